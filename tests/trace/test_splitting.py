"""The splitting sampler: exact against its reference, and unbiased against plain sampling."""

import random

import numpy as np
import pytest
from helpers import scene
from reference_splitting import Splitting

import vkbrot
from vkbrot.knobs import KNOBS
from vkbrot.scene.window import Window
from vkbrot.trace.batch import Slice
from vkbrot.trace.plan import Branching
from vkbrot.trace.samplers import make_plan
from vkbrot.trace.workload import Workload

ON_THE_AXIS = {"center": -1.985441, "span": 0.000214}  # A copy of period 5.
CHAOTIC = {"center": "-0.7436+0.1318i", "span": 2e-11, "rotate": 30}
LAYERS = [{"escape": 150}, {"escape": [20, 90], "points": [3, 40]}]
SHORT = [{"escape": 12}]
CASES = {
    "folded": {"view": ON_THE_AXIS, "precision": "double"},
    "both images in view": {"view": {"center": "-1.7549-0.001i", "span": 0.009, "rotate": 20}},
    "detached in extended": {"view": CHAOTIC, "precision": "extended", "layers": [{"escape": 90}]},
    "detached in single": {"view": {"center": "-0.1011-0.9563i", "span": 0.001}, "size": 40},
    "one box": {"view": {"center": -0.5, "span": 2}, "sampler": "splitting"},
    "trapped": {"view": ON_THE_AXIS, "layers": [{"trapped": 60}, {"escape": 100}]},
    "a fold": {
        "view": {"center": "-1.7625-0.028i", "span": 3e-4},
        "formula": "burning-ship",
        "layers": [{"escape": 40}],
    },
    "typed, in extended": {
        "view": {"center": "0.3+0.4i", "span": 1e-3},
        "layers": SHORT,
        "precision": "extended",
        "formula": "z^3 - a*conj(z)/3 + c",
        "parameters": {"a": "0.9+0.1i"},
        "start": "c/2",
        "source": {"center": 0.1, "span": 3},
    },
    "a function": {
        "view": {"center": "1+0.5i", "span": 0.009},
        "formula": "sine",
        "precision": "double",
        "layers": SHORT,
    },
}


def zoom(**keys):
    return scene(**{"layers": LAYERS, "samples": 1} | keys)


def small_plan(context, recipe):
    """Fewer moves in the last box, and fewer draws, since the reference is slow."""
    draws, moves = make_plan(context, context.stream, recipe)
    return Branching(max(1, draws * 2**14 // recipe.samples_per_round), (*moves[:-1], 6))


def counts_of(context, recipe, plan, rounds, tuning=None, window=None):
    with Workload(context, recipe, plan, window) as workload:
        workload.run(rounds, tuning or {})
        return workload.histogram.read(workload.window)


@pytest.mark.parametrize("name", CASES)
def test_the_counts_are_those_of_the_reference(context, name):
    given = zoom(**CASES[name])
    recipe, rounds = given.to_recipe(), [0, 3, 2**24 - 1]
    plan, reference = small_plan(context, recipe), Splitting(given, recipe.precision)
    expected = reference.counts(rounds, *plan)
    assert expected[0].sum() > 300
    assert np.array_equal(counts_of(context, recipe, plan, rounds), expected)
    if name.startswith("detached"):
        assert reference.detached > 5 and name.endswith(recipe.precision)


def test_the_plan_is_that_of_the_reference_and_gives_the_samples_asked_for(context):
    given = zoom(view={"center": -1.7549, "span": 0.002})
    recipe = given.to_recipe()
    plan, reference = make_plan(context, context.stream, recipe), Splitting(given, recipe.precision)
    assert plan == reference.plan(recipe.samples_per_round)
    with np.errstate(all="ignore"):
        states = reference.last_states([0, 1], plan.draws, (*plan.moves[:-1], 1))
    assert len(states.step) * plan.moves[-1] == pytest.approx(2 * recipe.samples_per_round, rel=0.3)


def test_no_tuning_window_or_slice_changes_a_count(context):
    recipe, chance = zoom(**CASES["both images in view"]).to_recipe(), random.Random(1)
    plan = make_plan(context, context.stream, recipe)
    whole = counts_of(context, recipe, plan, [0, 1])
    for _ in range(2):
        tuning = {name: chance.choice(knob.choices) for name, knob in KNOBS.items()}
        window = Window(chance.randrange(40), chance.randrange(30), 50, 31)
        part = counts_of(context, recipe, plan, [1, 0], tuning | {"cache_slots": 0}, window)
        assert np.array_equal(part, whole[window.within(recipe.picture)])
    with Workload(context, recipe, plan) as workload, workload.tracer({}) as tracer:
        for number in range(3):
            tracer.trace([0, 1], workload.histogram, Slice(number, 3))
        tracer.drain()
        assert np.array_equal(workload.histogram.read(recipe.picture), whole)


def test_queues_that_overflow_lose_nothing_even_if_one_draw_overflows_them(context, monkeypatch):
    recipe = zoom(view={"center": "1i", "span": 2e-4}).to_recipe()
    plan = Branching(120, (60,) * (len(recipe.boxes) - 1) + (1,))
    expected = counts_of(context, recipe, plan, [0])
    monkeypatch.setattr("vkbrot.trace.chains._MOST_SEEDS", 60)
    with Workload(context, recipe, plan) as workload, workload.tracer({}) as tracer:
        grow, starts = tracer.chains.grow, []
        tracer.chains.grow = lambda start, level: starts.append(start) or grow(start, level)
        tracer.trace([0], workload.histogram)
        tracer.drain()
        assert expected.any() and np.array_equal(workload.histogram.read(recipe.picture), expected)
    assert any(isinstance(start, np.ndarray) for start in starts)  # Seeds came back to the host.


def test_windows_shards_and_a_second_run_give_one_digest():
    given = zoom(view=ON_THE_AXIS, samples=5 * 2**15)
    whole = vkbrot.render(given)
    assert whole.samples == 5 * 2**15 and whole.scene.recipe == 2
    vkbrot.render(given.changed({"samples": 2**16}), "a.film", memory="20kB")
    assert vkbrot.render(given, "a.film").digest == whole.digest
    shards = [vkbrot.render(given, f"{n}.film", shard=f"{n}/2") for n in (1, 2)]
    merged = vkbrot.merge(shards, "both.film")
    assert merged.digest == whole.digest and np.array_equal(merged.density(), whole.density())
