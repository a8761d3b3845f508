"""Reads a SPIR-V module's constants and blocks by name, so that GLSL alone states their layout."""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from enum import IntEnum
from typing import Any

_HEADER_WORDS = 5
_SPEC_ID, _ARRAY_STRIDE, _OFFSET = 1, 6, 35  # Decorations.
_ROUND_TO_EVEN = {"capability": 4467, "mode": 4462}
_KEEP_INFINITIES = {"capability": 4466, "mode": 4461}


class Op(IntEnum):
    NAME = 5
    MEMBER_NAME = 6
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    CAPABILITY = 17
    INT = 21
    FLOAT = 22
    VECTOR = 23
    ARRAY = 28
    STRUCT = 30
    POINTER = 32
    FUNCTION = 54
    DECORATE = 71
    MEMBER_DECORATE = 72


class Module:
    def __init__(self, code: bytes) -> None:
        self._words = struct.unpack(f"<{len(code) // 4}I", code)
        self._names: dict[int, str] = {}
        self._types: dict[int, tuple[int, ...]] = {}
        self._members: dict[int, dict[str, int]] = defaultdict(dict)
        self._decorations: dict[tuple[int, ...], int] = {}
        for position, op, operands in self._declarations():
            if op == Op.NAME:
                self._names[operands[0]] = _string(operands[1:])
            elif op == Op.MEMBER_NAME:
                self._members[operands[0]][_string(operands[2:])] = operands[1]
            elif op in (Op.DECORATE, Op.MEMBER_DECORATE):
                self._decorations[operands[:-1]] = operands[-1]
            elif Op.INT <= op <= Op.POINTER:
                self._types[operands[0]] = (op, *operands[1:])
            elif op == Op.ENTRY_POINT:
                self._entry, self._after_entry = operands[1], position + 1 + len(operands)
        self.constant_ids = {"WORKGROUP_SIZE": 0} | {
            name: self._decorations[target, _SPEC_ID]
            for target, name in self._names.items()
            if (target, _SPEC_ID) in self._decorations
        }
        self._blocks = {name: target for target, name in self._names.items()}

    def _declarations(self) -> Iterator[tuple[int, int, tuple[int, ...]]]:
        position = _HEADER_WORDS
        while (op := self._words[position] & 0xFFFF) != Op.FUNCTION:
            length = self._words[position] >> 16
            yield position, op, self._words[position + 1 : position + length]
            position += length

    def code(self, rounds_to_even: Collection[int], keeps_infinities: Collection[int]) -> bytes:
        """The module, made to ask for these float controls at the widths that it uses."""
        used = {kind[1] for kind in self._types.values() if kind[0] == Op.FLOAT}
        capabilities: list[int] = []
        modes: list[int] = []
        for control, widths in (
            (_ROUND_TO_EVEN, rounds_to_even),
            (_KEEP_INFINITIES, keeps_infinities),
        ):
            for width in sorted(used.intersection(widths)):
                capabilities += [2 << 16 | Op.CAPABILITY, control["capability"]]
                modes += [4 << 16 | Op.EXECUTION_MODE, self._entry, control["mode"], width]
        words, split = self._words, self._after_entry
        parts = [*words[:_HEADER_WORDS], *capabilities, *words[_HEADER_WORDS:split], *modes]
        return struct.pack(
            f"<{len(words) + len(capabilities) + len(modes)}I", *parts, *words[split:]
        )

    def pack(self, block: str, values: Mapping[str, Any]) -> bytes:
        """A block's bytes. Every member must be given; an array may be given in part."""
        data = bytearray()
        self._write(data, 0, self._blocks[block], values)
        return bytes(data)

    def _write(self, data: bytearray, offset: int, kind: int, value: Any) -> None:
        op, *operands = self._types[kind]
        if op == Op.STRUCT:
            if unmatched := set(value) ^ set(self._members[kind]):
                raise KeyError(f"{self._names[kind]} does not match in {sorted(unmatched)}")
            for name, member in self._members[kind].items():
                start = offset + self._decorations[kind, member, _OFFSET]
                self._write(data, start, operands[member], value[name])
        elif op in (Op.ARRAY, Op.VECTOR):
            stride = (
                self._decorations.get((kind, _ARRAY_STRIDE)) or self._types[operands[0]][1] // 8
            )
            for index, item in enumerate(value):
                self._write(data, offset + index * stride, operands[0], item)
        else:
            if op == Op.FLOAT:
                form = "<f" if operands[0] == 32 else "<d"
            else:
                form = "<Q" if op == Op.POINTER else "<i" if operands[1] else "<I"
            data.extend(bytes(max(0, offset + struct.calcsize(form) - len(data))))
            struct.pack_into(form, data, offset, value)


def _string(words: tuple[int, ...]) -> str:
    return struct.pack(f"<{len(words)}I", *words).split(b"\0")[0].decode()
