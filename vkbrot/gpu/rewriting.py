"""Changes a SPIR-V module's code, with no compiler."""

import struct
from collections.abc import Callable, Sequence

from vkbrot.gpu.spirv import Instruction, Module, Op

_ID_BOUND = 3  # Its place in the header.
_NO_CONTRACTION = 42
GLSL = {"abs": 4, "floor": 8, "root": 31, "min": 37, "max": 40, "fma": 50}  # In GLSL.std.450.


def is_precise(instruction: Instruction) -> bool:
    """Tells whether an instruction is the mark that forbids fusing an operation."""
    return instruction.op == Op.DECORATE and instruction.operands[1] == _NO_CONTRACTION


class Rewriter:
    """Replaces function bodies: call `begin`, emit the code, and `end`. Values are SPIR-V IDs."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._bound: int = module.header[_ID_BOUND]
        self._code = list(module.instructions)
        self._declarations: list[Instruction] = []
        self._decorations: list[Instruction] = []
        self._body: list[Instruction] = []
        self._types = {
            (op, operands[1:]): operands[0]
            for op, operands in self._code
            if Op.TYPE_BOOL <= op <= Op.TYPE_VECTOR
        }
        self._zeros: dict[int, int] = {}
        self.glsl = self._code[self._find(Op.EXT_INST_IMPORT)].operands[0]

    def begin(self, function: str) -> bool:
        """Tells whether the module has it. It must take one `const` struct, and have no locals."""
        if (target := self._module.id_of_function(function)) is None:
            return False
        start = next(
            n for n, x in enumerate(self._code) if x.op == Op.FUNCTION and x.operands[1] == target
        )
        self._result_type = self._code[start].operands[0]
        self._argument_type, self._argument = self._code[start + 1].operands
        self._old_body = slice(self._find(Op.LABEL, start) + 1, self._find(Op.FUNCTION_END, start))
        return True

    def end(self, results: Sequence[int]) -> None:
        """Ends the function's body by returning these results as a vector."""
        vector = self.emit(Op.COMPOSITE_CONSTRUCT, self._result_type, *results)
        self._code[self._old_body] = [*self._body, Instruction(Op.RETURN_VALUE, (vector,))]
        self._body = []

    def replace_each(self, replacement: Callable[[Instruction], list[Instruction]]) -> None:
        self._code = [new for old in self._code for new in replacement(old)]

    def finish(self) -> Module:
        for op, added in (Op.FUNCTION, self._declarations), (Op.DECORATE, self._decorations):
            place = self._find(op)
            self._code[place:place] = added
        header = list(self._module.header)
        header[_ID_BOUND] = self._bound
        return self._module.with_code(header, self._code)

    def type(self, op: Op, *operands: int) -> int:
        if (op, operands) not in self._types:
            self._types[op, operands] = new = self.new_id()
            self._declarations.append(Instruction(op, (new, *operands)))
        return self._types[op, operands]

    def constant(self, kind: int, data: bytes) -> int:
        new, words = self.new_id(), struct.unpack(f"<{len(data) // 4}I", data)
        self._declarations.append(Instruction(Op.CONSTANT, (kind, new, *words)))
        return new

    def zero(self, kind: int) -> int:
        if kind not in self._zeros:
            self._zeros[kind] = self.new_id()
            self._declarations.append(Instruction(Op.CONSTANT_NULL, (kind, self._zeros[kind])))
        return self._zeros[kind]

    def argument(self, kind: int, member: str, *indices: int) -> int:
        number = self._module.number_of_member(self._argument_type, member)
        return self.emit(Op.COMPOSITE_EXTRACT, kind, self._argument, number, *indices)

    def emit(self, op: Op, kind: int, *operands: int) -> int:
        self._body.append(Instruction(op, (kind, new := self.new_id(), *operands)))
        return new

    def emit_glsl(self, function: str, kind: int, *operands: int) -> int:
        """Emits a call of one of GLSL's built-in functions."""
        return self.emit(Op.EXT_INST, kind, self.glsl, GLSL[function], *operands)

    def call(self, function: str, kind: int, *arguments: int) -> int:
        """Emits a call of one of the module's own functions, whose parameters must be `const`."""
        if (target := self._module.id_of_function(function)) is None:
            raise KeyError(f"the module has no function {function}")
        return self.emit(Op.FUNCTION_CALL, kind, target, *arguments)

    def precise(self, value: int) -> int:
        self._decorations.append(Instruction(Op.DECORATE, (value, _NO_CONTRACTION)))
        return value

    def new_id(self) -> int:
        self._bound += 1
        return self._bound - 1

    def _find(self, op: Op, start: int = 0) -> int:
        return next(n for n in range(start, len(self._code)) if self._code[n].op == op)
