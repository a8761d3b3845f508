"""Reads a SPIR-V module's constants and structs by name, so that GLSL alone states their layout."""

import struct
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from enum import IntEnum
from functools import cache, cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_HEADER_WORDS = 5
_SUBGROUP_CAPABILITIES = range(61, 69)
_MAXIMALLY_RECONVERGES = 6023


class Op(IntEnum):
    NAME = 5
    MEMBER_NAME = 6
    EXTENSION = 10
    EXT_INST_IMPORT = 11
    EXT_INST = 12
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    CAPABILITY = 17
    TYPE_BOOL = 20
    TYPE_INT = 21
    TYPE_FLOAT = 22
    TYPE_VECTOR = 23
    TYPE_ARRAY = 28
    TYPE_RUNTIME_ARRAY = 29
    TYPE_STRUCT = 30
    TYPE_POINTER = 32
    CONSTANT = 43
    CONSTANT_NULL = 46
    SPEC_CONSTANT_TRUE = 48
    SPEC_CONSTANT_FALSE = 49
    SPEC_CONSTANT = 50
    SPEC_CONSTANT_COMPOSITE = 51
    SPEC_CONSTANT_OP = 52
    FUNCTION = 54
    FUNCTION_END = 56
    FUNCTION_CALL = 57
    DECORATE = 71
    MEMBER_DECORATE = 72
    VECTOR_SHUFFLE = 79
    COMPOSITE_CONSTRUCT = 80
    COMPOSITE_EXTRACT = 81
    CONVERT_F_TO_S = 110
    CONVERT_S_TO_F = 111
    F_CONVERT = 115
    BITCAST = 124
    S_NEGATE = 126
    F_NEGATE = 127
    I_ADD = 128
    F_ADD = 129
    F_SUB = 131
    F_MUL = 133
    VECTOR_TIMES_SCALAR = 142
    SELECT = 169
    F_ORD_LESS_THAN = 184
    SHIFT_RIGHT_ARITHMETIC = 195
    SHIFT_LEFT_LOGICAL = 196
    LABEL = 248
    RETURN_VALUE = 254


class Decoration(IntEnum):
    SPEC_ID = 1
    ARRAY_STRIDE = 6
    BUILT_IN = 11
    OFFSET = 35


class FloatControl(NamedTuple):
    capability: int
    execution_mode: int


_ROUND_TO_EVEN = FloatControl(capability=4467, execution_mode=4462)
_KEEP_INFINITIES = FloatControl(capability=4466, execution_mode=4461)


class Instruction(NamedTuple):
    op: int
    operands: tuple[int, ...]


class Module:
    """A compiled kernel. It must be unoptimized, so that it still has its names."""

    def __init__(self, code: bytes) -> None:
        words = struct.unpack(f"<{len(code) // 4}I", code)
        self.header = words[:_HEADER_WORDS]
        # Only a rewriter reads the functions, which are most of the module.
        self._declarations = _before_the_functions(_instructions_in(words[_HEADER_WORDS:]))
        start = _HEADER_WORDS + sum(1 + len(operands) for _, operands in self._declarations)
        self._functions = words[start:]
        self._size, self._layout = cache(self._find_size), cache(self._find_layout)
        self._writer = cache(self._make_writer)
        self._names: dict[int, str] = {}
        self._types: dict[int, Instruction] = {}
        self._members: dict[int, dict[str, int]] = defaultdict(dict)
        self._decorations: dict[tuple[int, ...], int] = {}
        self._values: dict[int, int] = {}
        self._derived_from: dict[int, tuple[int, ...]] = {}
        for instruction in self._declarations:
            self._note(instruction)

        self._constants = {
            self._names.get(target, "WORKGROUP_SIZE"): target
            for target in self._values
            if (target, Decoration.SPEC_ID) in self._decorations
        }
        self._used = self._find_used_ids() | {self._constants["WORKGROUP_SIZE"]}
        # A struct that is also used for variables has a second type, with no layout.
        self._structs = {
            self._names[target]: target
            for target in self._members
            if (target, 0, Decoration.OFFSET) in self._decorations
        }

    def _note(self, instruction: Instruction) -> None:
        op, operands = instruction
        if op == Op.NAME:
            self._names[operands[0]] = _string(operands[1:])
        elif op == Op.MEMBER_NAME:
            self._members[operands[0]][_string(operands[2:])] = operands[1]
        elif op in (Op.DECORATE, Op.MEMBER_DECORATE):
            self._decorations[operands[:-1]] = operands[-1]
        elif Op.TYPE_INT <= op <= Op.TYPE_POINTER:
            self._types[operands[0]] = Instruction(op, operands[1:])
        elif op in (Op.CONSTANT, Op.SPEC_CONSTANT):
            self._values[operands[1]] = operands[2]
        elif op in (Op.SPEC_CONSTANT_TRUE, Op.SPEC_CONSTANT_FALSE):
            self._values[operands[1]] = op == Op.SPEC_CONSTANT_TRUE
        elif op == Op.SPEC_CONSTANT_COMPOSITE:
            self._derived_from[operands[1]] = operands[2:]
        elif op == Op.SPEC_CONSTANT_OP:
            self._derived_from[operands[1]] = operands[3:]

    def _find_used_ids(self) -> set[int]:
        """Finds the IDs that the code or an array's length depends on.

        A literal may be mistaken for one.
        """
        used = set(self._functions)
        used |= {operands[1] for op, operands in self._types.values() if op == Op.TYPE_ARRAY}
        for target, sources in reversed(self._derived_from.items()):
            if target in used:
                used.update(sources)
        return used

    # Specialization constants.

    def default_of(self, constant: str) -> int:
        return self._values[self._constants[constant]]

    def specialization(self, constants: Mapping[str, int]) -> dict[int, int]:
        """Returns the values by constant ID, leaving out any that this kernel does not use."""
        if unknown := constants.keys() - self._constants.keys():
            raise KeyError(f"the kernel declares no constant {', '.join(sorted(unknown))}")
        return {
            self._decorations[target, Decoration.SPEC_ID]: int(constants[name])
            for name, target in self._constants.items()
            if name in constants and target in self._used
        }

    # The code.

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [*self._declarations, *_instructions_in(self._functions)]

    @property
    def uses_subgroups(self) -> bool:
        capabilities = (operands[0] for op, operands in self._declarations if op == Op.CAPABILITY)
        return any(capability in _SUBGROUP_CAPABILITIES for capability in capabilities)

    def id_of_function(self, name: str) -> int | None:
        return next((x for x, known in self._names.items() if known.startswith(f"{name}(")), None)

    def number_of_member(self, struct_type: int, member: str) -> int:
        return self._members[struct_type][member]

    def with_code(self, header: Sequence[int], instructions: Sequence[Instruction]) -> "Module":
        """Returns a copy with other instructions, which must keep the constants and structs."""
        changed = copy(self)
        changed.header, changed._declarations = tuple(header), _before_the_functions(instructions)
        changed._functions = tuple(_words_in(instructions[len(changed._declarations) :]))
        changed.instructions = list(instructions)
        return changed

    def code(
        self,
        rounds_to_even: Collection[int],
        keeps_infinities: Collection[int],
        *,
        reconverges: bool = False,
    ) -> bytes:
        """Returns the module's bytes, asking for these float controls at the widths that it uses.

        If it uses subgroups, it may also ask that their lanes join again after every branch.
        """
        widths = {operands[0] for op, operands in self._types.values() if op == Op.TYPE_FLOAT}
        wanted = [(_ROUND_TO_EVEN, width) for width in sorted(widths.intersection(rounds_to_even))]
        wanted += [(_KEEP_INFINITIES, x) for x in sorted(widths.intersection(keeps_infinities))]
        capabilities = [Instruction(Op.CAPABILITY, (x.capability,)) for x, _ in wanted]
        modes: list[tuple[int, ...]] = [(x.execution_mode, width) for x, width in wanted]
        extensions = []
        if reconverges and self.uses_subgroups:
            extensions = [Instruction(Op.EXTENSION, _words_of("SPV_KHR_maximal_reconvergence"))]
            modes.append((_MAXIMALLY_RECONVERGES,))

        instructions = capabilities
        for instruction in self._declarations:
            if instruction.op == Op.EXT_INST_IMPORT:
                instructions += extensions
            instructions.append(instruction)
            if instruction.op == Op.ENTRY_POINT:
                entry = instruction.operands[1]
                instructions += [Instruction(Op.EXECUTION_MODE, (entry, *mode)) for mode in modes]
        words = [*self.header, *_words_in(instructions), *self._functions]
        return struct.pack(f"<{len(words)}I", *words)

    # Structs and blocks.

    def size_of(self, name: str) -> int:
        """Returns the bytes that a struct takes in an array, or that a block takes."""
        return self._size(self._structs[name])

    def offset_of(self, name: str, member: str) -> int:
        return self._layout(self._structs[name])[member][0]

    def length_of(self, name: str, member: str) -> int:
        """Returns the length of a struct's member that is an array."""
        return self._items(self._layout(self._structs[name])[member][1])[0]

    def pack(self, name: str, values: Mapping[str, Any]) -> bytes:
        """Returns a block's bytes.

        Every member must be given. A short array is padded with zeros.
        """
        data = bytearray(self.size_of(name))
        self._writer(self._structs[name])(data, 0, values)
        return bytes(data)

    def unpack(self, name: str, data: bytes) -> dict[str, Any]:
        members: dict[str, Any] = self._read(data, 0, self._structs[name])
        return members

    def unpack_all(self, name: str, data: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        """Reads an array of structs whose members are all vectors, and gives each as a table."""
        structs, tables = data.reshape(-1, self.size_of(name)), {}
        for member, (offset, vector) in self._layout(self._structs[name]).items():
            length, stride, scalar = self._items(vector)
            tables[member] = structs[:, offset : offset + length * stride].view(
                self._format(scalar)
            )
        return tables

    def _find_layout(self, struct_type: int) -> dict[str, tuple[int, int]]:
        """Returns each member's offset and type."""
        member_types = self._types[struct_type].operands
        return {
            name: (self._decorations[struct_type, index, Decoration.OFFSET], member_types[index])
            for name, index in self._members[struct_type].items()
        }

    def _items(self, sequence_type: int) -> tuple[int, int, int]:
        """Returns the length, the stride and the items' type of an array or a vector."""
        op, (item_type, length) = self._types[sequence_type]
        if op == Op.TYPE_VECTOR:
            return length, self._size(item_type), item_type
        stride = self._decorations[sequence_type, Decoration.ARRAY_STRIDE]
        return self._values[length], stride, item_type

    def _format(self, scalar_type: int) -> str:
        op, operands = self._types[scalar_type]
        if op == Op.TYPE_FLOAT:
            return "<f" if operands[0] == 32 else "<d"
        if op == Op.TYPE_INT:
            return "<i" if operands[1] else "<I"
        return "<Q"  # An address.

    def _find_size(self, kind: int) -> int:
        op = self._types[kind].op
        if op in (Op.TYPE_ARRAY, Op.TYPE_VECTOR):
            length, stride, _ = self._items(kind)
            return length * stride
        if op != Op.TYPE_STRUCT:
            return struct.calcsize(self._format(kind))
        for array, declaration in self._types.items():
            if declaration == (Op.TYPE_RUNTIME_ARRAY, (kind,)):
                return self._decorations[array, Decoration.ARRAY_STRIDE]
        return max(offset + self._size(member) for offset, member in self._layout(kind).values())

    def _make_writer(self, kind: int) -> Callable[[bytearray, int, Any], None]:
        """Returns a function that writes a value of this type into some bytes, at a place."""
        op = self._types[kind].op
        if op == Op.TYPE_STRUCT:
            members = {x: (at, self._writer(of)) for x, (at, of) in self._layout(kind).items()}

            def write_members(data: bytearray, start: int, value: Any) -> None:
                if unmatched := members.keys() ^ value:
                    raise KeyError(f"{self._names[kind]} does not match in {sorted(unmatched)}")
                for name, (offset, write) in members.items():
                    write(data, start + offset, value[name])

            return write_members
        if op in (Op.TYPE_ARRAY, Op.TYPE_VECTOR):
            length, stride, item_type = self._items(kind)
            fewest, write_item = length if op == Op.TYPE_VECTOR else 0, self._writer(item_type)

            def write_items(data: bytearray, start: int, value: Any) -> None:
                if not fewest <= len(value) <= length:
                    raise ValueError(f"{len(value)} items were given for {length} places")
                for index, item in enumerate(value):
                    write_item(data, start + index * stride, item)

            return write_items
        return struct.Struct(self._format(kind)).pack_into

    def _read(self, data: bytes, start: int, kind: int) -> Any:
        op = self._types[kind].op
        if op == Op.TYPE_STRUCT:
            members = self._layout(kind).items()
            return {name: self._read(data, start + offset, x) for name, (offset, x) in members}
        if op in (Op.TYPE_ARRAY, Op.TYPE_VECTOR):
            length, stride, item_type = self._items(kind)
            return [self._read(data, start + n * stride, item_type) for n in range(length)]
        return struct.unpack_from(self._format(kind), data, start)[0]


def _before_the_functions(instructions: Iterable[Instruction]) -> list[Instruction]:
    return list(takewhile(lambda instruction: instruction.op != Op.FUNCTION, instructions))


def _words_in(instructions: Iterable[Instruction]) -> list[int]:
    return [x for op, operands in instructions for x in ((1 + len(operands)) << 16 | op, *operands)]


def _instructions_in(words: tuple[int, ...]) -> Iterator[Instruction]:
    position = 0
    while position < len(words):
        length, op = divmod(words[position], 1 << 16)
        yield Instruction(op, words[position + 1 : position + length])
        position += length


def _string(words: tuple[int, ...]) -> str:
    return struct.pack(f"<{len(words)}I", *words).split(b"\0")[0].decode()


def _words_of(text: str) -> tuple[int, ...]:
    count = len(text) // 4 + 1
    return struct.unpack(f"<{count}I", text.encode().ljust(4 * count, b"\0"))
