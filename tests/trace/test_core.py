"""The pieces of the tracing core, each with its own lifetime."""

import gc
import weakref
from concurrent.futures import Future

import numpy as np
import pytest
import reference
from helpers import scene
from tracing import disguised, expected, trace, workload_of

from vkbrot.errors import DeviceError, WorkerError
from vkbrot.gpu.device import Pipeline
from vkbrot.scene.window import Window
from vkbrot.schedule.protocol import GivenUpError
from vkbrot.semaphore import WeightedSemaphore
from vkbrot.trace.accumulator import Accumulator
from vkbrot.trace.batch import Slice
from vkbrot.trace.config import resolve
from vkbrot.trace.histogram import HEADROOM, Histogram
from vkbrot.trace.plan import grid
from vkbrot.trace.program import Program
from vkbrot.trace.schedule import DONE, make_schedule
from vkbrot.trace.windows import memory_for

NARROW = {"counter_bits": 4, "cache_slots": 256, "merge_adds": 1}


def accumulator_of(workload, memory=None):
    config = resolve(workload.program, workload.window, {})
    return Accumulator(workload.samples, 0, config, memory or WeightedSemaphore())


def counts_of(partial):
    counts = partial.read(partial.window)
    partial.release()
    return counts


def test_a_tuning_is_swapped_between_batches_on_the_same_cells_and_counts(context):
    with workload_of(context, scene()) as workload, accumulator_of(workload) as accumulator:
        for number, tuning in enumerate([NARROW, {"subgroups": 0}, {"step_budget": 64}]):
            accumulator.retune(tuning)
            accumulator.trace([number])
        assert np.array_equal(counts_of(accumulator.hand_over()), trace(context, scene(), range(3)))


def test_a_histogram_that_was_handed_over_is_read_while_another_is_traced_into(context):
    with workload_of(context, scene()) as workload, accumulator_of(workload) as accumulator:
        accumulator.trace([0])
        first, reads = accumulator.hand_over(), []
        with context.stream.checking_in(lambda: reads.append(first.read(first.window))):
            accumulator.trace([1])
        first.release()
        assert np.array_equal(counts_of(accumulator.hand_over()), trace(context, scene(), [1]))
    assert len(reads) > 3 and (np.array(reads) == trace(context, scene(), [0])).all()


def test_with_memory_for_one_histogram_the_next_waits_for_its_release(context):
    recipe = scene().to_recipe()
    memory = WeightedSemaphore(1.5 * memory_for(recipe, recipe.picture))
    with workload_of(context, scene()) as workload, accumulator_of(workload, memory) as accumulator:
        accumulator.trace([0])
        assert not accumulator.secure()
        held = [accumulator.hand_over()]
        with context.stream.checking_in(lambda: held and held.pop().release()):
            accumulator.trace([1])
        assert np.array_equal(counts_of(accumulator.hand_over()), trace(context, scene(), [1]))


@pytest.mark.parametrize("run", [1, 8, 256])
def test_the_slices_of_a_batch_add_up_to_it(context, run):
    with workload_of(context, scene()) as workload:
        total = 0
        for number in range(7):
            workload.run([0, 1], {}, cells=Slice(number, 7, run))
            total += workload.histogram.read(workload.window)
    assert np.array_equal(total, trace(context, scene(), [0, 1]))


def test_a_window_in_several_buffers_has_the_same_counts(context):
    with (
        disguised(context, max_allocation=20_000) as cramped,
        workload_of(cramped, scene()) as workload,
    ):
        assert len(workload.histogram.buffers) > 4
        with accumulator_of(workload) as accumulator:
            accumulator.trace([0])
            accumulator.retune(NARROW)
            accumulator.trace([1])
            assert np.array_equal(
                counts_of(accumulator.hand_over()), trace(context, scene(), [0, 1])
            )


def test_pages_take_hardly_more_memory_than_was_planned(context):
    picture = scene(size=2100)
    recipe = picture.to_recipe()
    with (
        disguised(context, max_allocation=2**25) as cramped,
        workload_of(cramped, picture, grid(recipe, 1)) as workload,
    ):
        taken = sum(page.size for page in workload.histogram.buffers)
    assert 2**25 < taken < 1.02 * memory_for(recipe, recipe.picture)


@pytest.mark.parametrize("bits", [4, 32])
def test_unchecked_adds_are_carried_before_they_wrap(context, bits):
    """The low words start as if all their headroom were used: 2^32 real adds would take minutes."""
    picture = scene(size=4, layers=[{"escape": [40, 300]}])  # So that no cell is direct.
    with (
        workload_of(context, picture) as workload,
        workload.tracer({"counter_bits": bits}) as tracer,
    ):
        histogram = workload.histogram
        histogram.begin_adding(tracer.config.counters)
        with context.stream.submission() as commands:
            histogram.ensure_headroom(commands, HEADROOM - 1)
        context.stream.upload(histogram.buffers[0], np.full(4 * 8, 2**32 - 5, np.uint32))
        before = histogram.read(workload.window)
        tracer.trace([0], histogram)
        tracer.drain()
        assert before.min() > 2**32 - 6 and not workload.samples.direct_cells
        assert np.array_equal(
            histogram.read(workload.window) - before, expected(context, picture, [0])
        )


def test_a_wait_for_a_kernel_can_be_given_up():
    def check_in():
        raise GivenUpError

    with pytest.raises(GivenUpError):
        Pipeline(None, 1, Future()).wait_until_built(check_in)


def test_a_tracer_outlives_the_pipelines_that_later_ones_push_out(context, monkeypatch):
    monkeypatch.setattr("vkbrot.gpu.device._KEPT_PIPELINES", 1)
    with (
        disguised(context) as other,
        workload_of(other, scene()) as workload,
        workload.tracer({}) as first,
    ):
        first.trace([0], workload.histogram)
        first.drain()
        for width in 2, 4:
            with workload.tracer({"vector_width": width}) as later:
                pushed_out = weakref.ref(later.direct.pipeline)
                pushed_out().wait_until_built()
        del later
        workload.tracer({"vector_width": 2}).close()
        gc.collect()
        assert pushed_out() is None
        first.trace([1], workload.histogram)
        first.drain()
        assert np.array_equal(
            workload.histogram.read(workload.window), trace(context, scene(), [0, 1])
        )


@pytest.mark.parametrize("facts", [{"nanoseconds_per_tick": 0.0}, {}], ids=["stopped", "none"])
def test_a_device_whose_clock_tells_nothing_is_timed_by_the_host(context, facts):
    with disguised(context, **facts) as untimed, workload_of(untimed, scene()) as workload:
        untimed.device.timestamp_bits *= bool(facts)
        assert workload.run([0], {}).seconds > 1e-4


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        ({"size": 2048}, {"counter_bits": 32, "band_order": 1, "zoom_stride": 0}),
        ({"size": "A1"}, {"counter_bits": 8, "band_order": 1}),
        ({"size": "A0"}, {"counter_bits": 8, "band_order": 2}),
        ({"size": 65536}, {"counter_bits": 4, "cache_slots": 0, "merge_adds": 0}),
        ({"view": {"span": 0.1, "center": "-1+0.3i"}}, {"zoom_stride": 12, "merge_adds": 0}),
    ],
)
def test_a_config_tells_what_a_gpus_kernels_really_get(context, keys, wanted):
    recipe = scene(**keys, layers=None).to_recipe()
    with disguised(context, kind="discrete GPU", cores=132) as gpu:
        program = Program(gpu.device, recipe)
        config = resolve(program, recipe.picture, {"zoom_stride": 12, "step_budget": 2**20})
        assert config.tuning.items() >= wanted.items()
        assert resolve(program, recipe.picture, config.tuning) == config
        assert config.checks_wraps or config.most_added(config.most_iterations) <= HEADROOM


CLASSIFIED = {
    "whole": {"layers": [{"escape": 12}, {"escape": [6, 400]}]},
    "a corner": {"view": {"center": [0.3, 0.6], "span": 0.7, "rotate": 20}},
    "trapped": {"layers": [{"trapped": 90}], "view": {"center": -1.2, "span": 0.8}},
    "cubic ship": {"formula": "burning-ship", "power": 3},
    "fifth power, projected": {"power": 5, "view": {"projection": {"zr_ci": 40}}},
}


@pytest.mark.parametrize("name", CLASSIFIED)
def test_each_verdict_of_the_classifier_holds_for_the_samples_of_its_cell(context, name):
    picture = scene(**CLASSIFIED[name], size=256, sampler="uniform")
    recipe = picture.to_recipe()
    cells = grid(recipe, recipe.coarsest_depth)[::11]
    with workload_of(context, picture, cells) as workload:
        samples = workload.samples
        listed = context.stream.download(samples.cells, cells.nbytes).view(np.uint32).reshape(-1, 2)
    direct, two_pass = listed[: samples.direct_cells], listed[len(cells) - samples.two_pass_cells :]
    direct, first_segments = direct & ~np.array([0, 511], np.uint32), direct[:, 1] & 511
    kept = {*map(tuple, direct), *map(tuple, two_pass)}
    culled = np.array([cell for cell in cells if tuple(cell) not in kept])
    assert len(kept) == len(direct) + len(two_pass) and len(culled) > len(cells) / 10
    assert len(two_pass) < len(cells) / 6 and (len(direct) > 0) == (name != "trapped")
    assert not reference.counts(picture, [0], cells=culled, window=Window(0, 0, 256, 256)).any()

    cx, cy, _ = reference.draw(direct, 0, [0], np.float32)
    tests = make_schedule(recipe.layers).segments[1:]
    steps = reference.escape_steps(picture, cx, cy, 1000)
    wanted = [next(x.on_escape for x in tests if step <= x.last_step) for step in steps]
    assert DONE not in wanted and np.array_equal(first_segments.repeat(32), wanted)


def test_rounds_that_a_worker_holds_are_never_traced_into_it_again(context):
    with workload_of(context, scene()) as workload, accumulator_of(workload) as accumulator:
        accumulator.trace([0, 1])
        with pytest.raises(WorkerError, match="already traced"):
            accumulator.trace([1, 2])
        assert accumulator.hand_over() is None


def test_counts_that_no_round_names_are_never_handed_over(context, monkeypatch):
    def absorb(into, other, real=Histogram.absorb):
        real(into, other)
        raise DeviceError("Out of memory.")

    with workload_of(context, scene()) as workload, accumulator_of(workload) as accumulator:
        accumulator.trace([0])
        accumulator.secure()
        accumulator.trace([1])
        monkeypatch.setattr(Histogram, "absorb", absorb)
        with pytest.raises(WorkerError):
            accumulator.secure()
        assert accumulator.hand_over() is None
