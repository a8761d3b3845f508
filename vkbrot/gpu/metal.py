"""Rewrites a kernel's exact arithmetic so that Metal can optimize it.

MoltenVK turns each operation that must not be fused into a call of a function that is compiled with
no optimization. Without those marks Metal would fuse a product with the sum after it. But a product
that is written as a*b + 0 is fused already, and so is rounded by itself. Only the sign of a zero
can change, and no count depends on that.
"""

from functools import lru_cache

from vkbrot.gpu.rewriting import GLSL, Rewriter, is_precise
from vkbrot.gpu.spirv import Instruction, Module, Op

_CALLED = (Op.F_ADD, Op.F_SUB)  # Products are too, but none is left.


@lru_cache(64)
def for_metal(module: Module) -> Module:
    """The result must be built with the float control that keeps infinities.

    Otherwise Metal may reorder its sums.
    """
    out = Rewriter(module)
    lengths = {x[0]: x[2] for op, x in module.instructions if op == Op.TYPE_VECTOR}
    unmarked = {x[1] for op, x in module.instructions if op in _CALLED}

    def rewritten(instruction: Instruction) -> list[Instruction]:
        op, operands = instruction
        if is_precise(instruction) and operands[0] in unmarked:
            return []
        if op not in (Op.F_MUL, Op.VECTOR_TIMES_SCALAR):
            return [instruction]
        kind, result, a, b = operands
        code = []
        if op == Op.VECTOR_TIMES_SCALAR:
            copies, b = [b] * lengths[kind], out.new_id()
            code = [Instruction(Op.COMPOSITE_CONSTRUCT, (kind, b, *copies))]
        fma = (kind, result, out.glsl, GLSL["fma"], a, b, out.zero(kind))
        return [*code, Instruction(Op.EXT_INST, fma)]

    out.replace_each(rewritten)
    return out.finish()
