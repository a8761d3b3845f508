"""Writes a formula's routines over the stubs of spirv/formula.glsl, in a compiled kernel."""

import struct
from functools import lru_cache

from vkbrot.formula.fixed_point import FixedRoutines, words_of
from vkbrot.formula.line import RECIPROCAL_MAGIC, Operation, Routine
from vkbrot.formula.routines import Compiled
from vkbrot.gpu.rewriting import Rewriter
from vkbrot.gpu.spirv import Module, Op

_ARITHMETIC = {"add": Op.F_ADD, "subtract": Op.F_SUB, "multiply": Op.F_MUL, "twice": Op.F_ADD}


@lru_cache(256)
def spliced(module: Module, compiled: Compiled | FixedRoutines) -> Module:
    rewriter = Rewriter(module)
    translate = _translate_to_fixed_point if isinstance(compiled, FixedRoutines) else _translate
    for stub, routine in compiled._asdict().items():
        if rewriter.begin(stub):
            rewriter.end(translate(rewriter, routine))
    return rewriter.finish()


def _translate_to_fixed_point(out: Rewriter, routine: Routine) -> list[int]:
    """Each operation becomes a call of its function in spirv/fixed_point.glsl."""
    word = out.type(Op.TYPE_INT, 32, 0)
    number, point = (out.type(Op.TYPE_VECTOR, word, length) for length in (2, 4))
    ids: list[int] = []
    for name, operands, value in routine.operations:
        if name == "input":
            *place, part = value
            whole = out.argument(point, *place)
            ids.append(out.emit(Op.VECTOR_SHUFFLE, number, whole, whole, 2 * part, 2 * part + 1))
        elif name == "constant":
            words = (out.constant(word, struct.pack("<I", x)) for x in words_of(value))
            ids.append(out.emit(Op.COMPOSITE_CONSTRUCT, number, *words))
        else:
            ids.append(out.call(f"fixed_{name}", number, *(ids[x] for x in operands)))
    return [ids[x] for x in routine.outputs]


def _translate(out: Rewriter, routine: Routine) -> list[int]:
    return _Translation(out, routine).results


class _Translation:
    def __init__(self, rewriter: Rewriter, routine: Routine) -> None:
        self._out, self._operations = rewriter, routine.operations
        self._is_double = routine.precision == "double"
        self._real = rewriter.type(Op.TYPE_FLOAT, 64 if self._is_double else 32)
        self._float, self._int = rewriter.type(Op.TYPE_FLOAT, 32), rewriter.type(Op.TYPE_INT, 32, 1)
        self._ids: list[int] = []
        for operation in routine.operations:
            self._ids.append(self._translate(operation))
        self.results = [self._ids[number] for number in routine.outputs]

    def _translate(self, operation: Operation) -> int:
        out, real, name = self._out, self._real, operation.name
        operands = [self._ids[number] for number in operation.operands]
        match name:
            case "input":
                return out.argument(real, *operation.value)
            case "constant":
                return self._constant(operation.value)
            case "add" if fused := self._fused_doubling(operation):
                return fused
            case "add" | "subtract" | "multiply" | "twice":
                return out.precise(out.emit(_ARITHMETIC[name], real, operands[0], operands[-1]))
            case "negate":
                return out.emit(Op.F_NEGATE, real, *operands)
            case "if less":
                return self._if_less(*operands)
            case "flush":
                value, tiny = operands
                size = out.emit_glsl("abs", real, value)
                return self._if_less(size, tiny, self._constant(0), value)
            case "exponent":
                biased = self._on_ints(Op.SHIFT_RIGHT_ARITHMETIC, self._bits_of(*operands), 23)
                return out.emit(Op.CONVERT_S_TO_F, real, self._on_ints(Op.I_ADD, biased, -127))
            case "power of two":
                whole = out.emit(Op.CONVERT_F_TO_S, self._int, *operands)
                biased = self._on_ints(Op.I_ADD, whole, 127)
                return self._from_bits(self._on_ints(Op.SHIFT_LEFT_LOGICAL, biased, 23))
            case "rough reciprocal":
                negated = out.emit(Op.S_NEGATE, self._int, self._bits_of(*operands))
                return self._from_bits(self._on_ints(Op.I_ADD, negated, RECIPROCAL_MAGIC))
        return out.emit_glsl(name, real, *operands)

    def _if_less(self, a: int, b: int, then: int, otherwise: int) -> int:
        is_less = self._out.emit(Op.F_ORD_LESS_THAN, self._out.type(Op.TYPE_BOOL), a, b)
        return self._out.emit(Op.SELECT, self._real, is_less, then, otherwise)

    def _fused_doubling(self, addition: Operation) -> int | None:
        """Doubling is exact, so fusing it with an addition changes nothing but the speed."""
        for doubled, other in addition.operands, addition.operands[::-1]:
            if (doubling := self._operations[doubled]).name == "twice":
                operands = self._constant(2), self._ids[doubling.operands[0]], self._ids[other]
                return self._out.precise(self._out.emit_glsl("fma", self._real, *operands))
        return None

    def _constant(self, value: float) -> int:
        return self._out.constant(self._real, struct.pack("<d" if self._is_double else "<f", value))

    def _on_ints(self, op: Op, value: int, number: int) -> int:
        constant = self._out.constant(self._int, struct.pack("<i", number))
        return self._out.emit(op, self._int, value, constant)

    def _bits_of(self, value: int) -> int:
        single = self._out.emit(Op.F_CONVERT, self._float, value) if self._is_double else value
        return self._out.emit(Op.BITCAST, self._int, single)

    def _from_bits(self, bits: int) -> int:
        single = self._out.emit(Op.BITCAST, self._float, bits)
        return self._out.emit(Op.F_CONVERT, self._real, single) if self._is_double else single
