"""Each load or store at an address says how it is aligned, and a driver may rely on that.

glslc can get it wrong: for an array whose stride is less aligned than its `buffer_reference_align`,
and for a struct with a `bool`, which it stores one member at a time. No validator sees all of this.
"""

from math import gcd

import pytest
from helpers import ROOT

from vkbrot.gpu.spirv import Decoration, Module, Op

MODULES = sorted((ROOT / "spirv").rglob("*.spv"))
LOAD, STORE, ACCESS_CHAIN = 61, 62, 65
ALIGNED = 2
OF_A_BUFFER = 32  # The most that a kernel may ask of an address from the host.


def claims_of(instructions):
    """Yields the alignment that each access claims, and the one that its layout assures."""
    types, constants, decorations, type_of, assured = {}, {}, {}, {}, {}
    for op, operands in instructions:
        if op in (Op.DECORATE, Op.MEMBER_DECORATE):
            decorations[operands[:-1]] = operands[-1]
        elif Op.TYPE_INT <= op <= Op.TYPE_POINTER:
            types[operands[0]] = op, operands[1:]
        elif op == Op.CONSTANT:
            constants[operands[1]] = operands[2]
        elif op in (LOAD, ACCESS_CHAIN, Op.FUNCTION_CALL, Op.COMPOSITE_EXTRACT):
            type_of[operands[1]] = operands[0]

        if op == ACCESS_CHAIN and operands[2] in type_of:
            _, result, base, *indices = operands
            alignment, inner = assured.get(base, OF_A_BUFFER), types[type_of[base]][1][1]
            for index in indices:
                kind, parts = types[inner]
                if kind == Op.TYPE_STRUCT:
                    member = constants[index]
                    step = decorations.get((inner, member, Decoration.OFFSET), 0)
                    inner = parts[member]
                else:
                    size = types[parts[0]][1][0] // 8 if kind == Op.TYPE_VECTOR else 0
                    stride = decorations.get((inner, Decoration.ARRAY_STRIDE), size)
                    step, inner = stride * constants.get(index, 1), parts[0]
                alignment = gcd(alignment, step)
            assured[result] = alignment
        elif op == LOAD and operands[3:] and operands[3] & ALIGNED:
            yield operands[4], assured[operands[2]]
        elif op == STORE and operands[2:] and operands[2] & ALIGNED:
            yield operands[3], assured[operands[0]]


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_no_access_claims_more_alignment_than_it_has(path):
    claims = set(claims_of(Module(path.read_bytes()).instructions))
    assert claims
    assert not [(claim, real) for claim, real in claims if not claim or real % claim]
