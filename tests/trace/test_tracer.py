"""A tracer tells how far a batch has come."""

import pytest
from helpers import scene

from vkbrot.semaphore import WeightedSemaphore
from vkbrot.trace.accumulator import Accumulator
from vkbrot.trace.config import resolve
from vkbrot.trace.program import Program
from vkbrot.trace.samplers import make_plan, new_samples

ZOOM = {"size": 128, "view": {"center": [-1.15, 0.25], "span": 1e-3}, "sampler": "splitting"}


@pytest.mark.parametrize("keys", [{"size": 256}, ZOOM], ids=["cells", "chains"])
def test_the_fraction_rises_within_a_batch_on_a_cpu(context, keys):
    if not context.adapter.is_cpu:
        pytest.skip("a GPU traces the batch in one submission")
    recipe, seen = scene(**keys).to_recipe(), []
    program, plan = Program(context.device, recipe), make_plan(context, context.stream, recipe)
    config = resolve(program, recipe.picture, {})
    with (
        new_samples(context, program, plan, recipe.picture) as samples,
        Accumulator(samples, 0, config, WeightedSemaphore()) as accumulator,
        context.stream.checking_in(lambda: seen.append(accumulator.underway.fraction)),
    ):
        accumulator.trace([0, 1])
        assert accumulator.underway == (0, 0)
    assert len({x for x in seen if 0 < x < 1}) > 1 and max(seen) <= 1
