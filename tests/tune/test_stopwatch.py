"""What the tuner measures and checks on a real device."""

from contextlib import contextmanager

import pytest
from helpers import scene

from vkbrot.trace.batch import ALL_CELLS
from vkbrot.trace.samplers import make_plan
from vkbrot.trace.splitting import SplittingTracer
from vkbrot.trace.tracer import CellTracer
from vkbrot.trace.workload import Workload
from vkbrot.tune.stopwatch import Stopwatch, WrongCountsError


@contextmanager
def stopwatch_for(context, **keys):
    recipe = scene(size=32, **keys).to_recipe()
    with Workload(context, recipe, make_plan(context, context.stream, recipe)) as workload:
        yield Stopwatch(workload.samples, workload.histogram, {}, 600, batch_seconds=0.15)


@pytest.mark.parametrize(
    "keys",
    [
        pytest.param({"view": {"center": -1.985441, "span": 2e-5}}, id="splitting"),
        pytest.param({"layers": [{"escape": [2000, 2400]}], "sampler": "uniform"}, id="rare"),
    ],
)
def test_a_wrong_candidate_is_caught_where_a_thin_slice_has_no_counts(context, monkeypatch, keys):
    def doubling(real):
        def trace(tracer, *arguments):
            for _ in range(1 + (tracer.config.knobs.step_budget == 4096)):
                real(tracer, *arguments)

        return trace

    monkeypatch.setattr("vkbrot.tune.stopwatch._CHECKS_IN_A_TRIAL", 10**4)
    monkeypatch.setattr("vkbrot.tune.stopwatch._FEWEST_CELLS_IN_A_CHECK", 1)
    for tracer in CellTracer, SplittingTracer:
        monkeypatch.setattr(tracer, "trace", doubling(tracer.trace))
    with stopwatch_for(context, **keys) as stopwatch:
        assert not stopwatch.check({"step_budget": 1024}).is_cut_short
        with pytest.raises(WrongCountsError):
            stopwatch.check({"step_budget": 4096})


def test_a_trapped_scenes_trials_take_runs_of_cells(context, monkeypatch):
    real, runs = CellTracer.trace, set()

    def trace(tracer, rounds, into, cells=ALL_CELLS):
        runs.add(cells.run if cells.of > 1 else 0)
        real(tracer, rounds, into, cells)

    with stopwatch_for(context, layers=[{"trapped": 30}]) as stopwatch:
        monkeypatch.setattr(CellTracer, "trace", trace)
        stopwatch.sizes = stopwatch.sizes._replace(slices=2)
        stopwatch.time_trial({})
    assert min(runs) > 1


def test_a_run_that_was_cut_short_leaves_nothing_in_the_next(context):
    with stopwatch_for(context) as stopwatch:
        stopwatch.lap_rate({})
        digest = stopwatch.digest()
        assert stopwatch.time_trial({"step_budget": 64}, most_seconds=0).is_cut_short
        assert stopwatch.digest() != digest
        stopwatch.lap_rate({"counter_bits": 8})
        assert stopwatch.digest() == digest
