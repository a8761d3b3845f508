"""The splitting sampler: exact against its reference, and unbiased against plain sampling."""

import random
from fractions import Fraction
from math import prod

import numpy as np
import pytest
from helpers import scene
from reference_splitting import Splitting

import vkbrot
from vkbrot.knobs import KNOBS
from vkbrot.scene.window import Window
from vkbrot.trace import branching
from vkbrot.trace.batch import Slice
from vkbrot.trace.plan import Branching
from vkbrot.trace.samplers import make_plan
from vkbrot.trace.workload import Workload

ON_THE_AXIS = {"center": -1.985441, "span": 0.000214}  # A copy of period 5.
CHAOTIC = {"center": "-0.7436+0.1318i", "span": 2e-11, "rotate": 30}
LAYERS = [{"escape": 150}, {"escape": [20, 90], "points": [3, 40]}]
SHORT, LONG = [{"escape": 12}], [{"escape": [14, 60]}, {"escape": [9, 40], "points": [12, 30]}]
STEEP = [{"escape": [30, 80]}]  # In single precision, c has too few digits for many of these.
EDGE = "-0.1+0.65i"
TURNED = {"zr_cr": -30, "zi_ci": -30}
TURNED_IN_ALL_PLANES = {"zr_cr": 10, "zi_ci": -15, "zr_ci": 35, "zi_cr": -20, "cr_ci": 50}
CASES = {
    "folded": {"view": ON_THE_AXIS, "precision": "double", "layers": [{"escape": 60}]},
    "both images in view": {"view": {"center": "-1.7549-0.001i", "span": 0.009, "rotate": 20}},
    "detached in extended": {"view": CHAOTIC, "precision": "extended", "layers": [{"escape": 90}]},
    "detached in recipe 2": {
        "view": {"center": "-0.1011-0.9563i", "span": 0.001},
        "size": 40,
        "recipe": 2,
        "layers": [{"escape": 60}],
    },
    "one box": {"view": {"center": -0.5, "span": 2}, "layers": LONG},
    "anchored": {"view": {"center": EDGE, "span": 0.02}, "layers": STEEP},
    "anchored, projected and mirrored": {
        "view": {"center": "-1-0.02i", "span": 0.05, "projection": TURNED},
        "layers": STEEP,
    },
    "detached and projected": {
        "view": {"center": EDGE, "span": 1e-3, "projection": TURNED_IN_ALL_PLANES},
        "layers": [{"escape": 60}],
        "size": 40,
    },
    "with every z1 in view": {
        "view": {"center": 0, "span": 0.05, "projection": {"zr_cr": 45, "zi_ci": 45}},
        "layers": SHORT,
    },
    "projected in extended": {
        "view": {"center": EDGE, "span": 1e-4, "projection": TURNED_IN_ALL_PLANES},
        "layers": LONG,
        "precision": "extended",
    },
    "trapped": {"view": ON_THE_AXIS, "layers": [{"trapped": 40}, {"escape": [6, 50]}]},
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
    "anchored, with previous and a fold": {
        "view": {"center": "-0.2+0.3i", "span": 1e-3},
        "formula": "conj(z)^2 + c - 0.3*previous",
        "start": "c/3",
        "bailout": 2,
        "source": {"span": 4},
        "layers": STEEP,
    },
    "sectors, folded": {
        "view": {"center": -0.6, "span": 0.009},
        "layers": {"escape": 50, "count": 4, "by": "angle", "angle": [90, 450]},
    },
    "sectors, with both images in view": {
        "view": {"center": "-0.6-0.001i", "span": 0.009, "rotate": 20},
        "source": {"center": -0.25},
        "layers": [{"escape": 30, "angle": [100, 200]}, {"escape": 20, "angle": [170, 50]}],
    },
    "a function": {
        "view": {"center": "1+0.5i", "span": 0.009},
        "formula": "sine",
        "precision": "double",
        "layers": SHORT,
    },
}


def zoom(**keys):
    return scene(**{"layers": LAYERS, "samples": 1, "sampler": "splitting"} | keys)


def small_plan(recipe):
    """Short chains, and every second level of length left out, since the reference is slow."""
    boxes = sum(level.least_escape == 1 for level in recipe.levels)
    lengths = [4 * (n % 2) for n in range(len(recipe.levels) - boxes, 0, -1)]
    return Branching(20_000, (*[17] * (boxes - 1), 5, *lengths))


def counts_of(context, recipe, plan, rounds, tuning=None, window=None):
    with Workload(context, recipe, plan, window) as workload:
        workload.run(rounds, tuning or {})
        return workload.histogram.read(workload.window)


@pytest.mark.parametrize("name", CASES)
def test_the_counts_are_those_of_the_reference(context, name):
    given = zoom(**CASES[name])
    recipe, rounds = given.to_recipe(), [0, 2**24 - 1]
    plan, reference = small_plan(recipe), Splitting(given, recipe.precision)
    expected = reference.counts(rounds, *plan)
    assert expected[0].sum() > 100
    assert np.array_equal(counts_of(context, recipe, plan, rounds), expected)
    assert reference.detached > 5 or not name.startswith("detached")
    assert reference.anchored > 5 or not name.startswith("anchored")


def test_the_pilot_finds_what_the_reference_does(context, monkeypatch):
    monkeypatch.setattr(branching, "MOST_PILOT_SEEDS", 1024)
    given = zoom(view={"center": -1.7549, "span": 0.02}, layers=[{"escape": [8, 20]}])
    recipe = given.to_recipe()
    with branching.pilot_chains(context, context.stream, recipe) as chains:
        found = branching.findings_of(chains, recipe.levels)
    assert [x[1:] for x in found] == Splitting(given, recipe.precision).findings(1024)


@pytest.mark.parametrize(
    ("yields", "is_used"),
    [
        (("0.9", "0.9", "0.9", "0.9"), [False, False, False, False]),
        (("0.5", "0.5", "0.1", "0.9"), [False, True, False, True]),
        (("0.01", "0.01", "0.07", "0.8"), [True, True, True, False]),
        (("0.1", "0", "0", "0"), [True, False, False, False]),
    ],
)
def test_a_plan_has_the_levels_of_length_that_it_needs_and_the_samples_asked_for(yields, is_used):
    view, layers = {"center": -1.7549, "span": 0.04}, [{"escape": [24, 99]}]
    recipe = zoom(view=view, layers=layers).to_recipe()
    yields = [Fraction(x) for x in ("0.01", "1/16", *yields)]
    steps = [Fraction(20 + 4 * level.least_escape) for level in recipe.levels]
    plan = branching.branching_for(
        recipe, list(map(branching.Finding, recipe.levels, yields, steps))
    )
    assert list(map(bool, plan.moves)) == [True, True, *is_used]
    last = max(place for place, moves in enumerate(plan.moves) if moves)
    samples = plan.draws * prod(yields[: last + 1]) * prod(filter(None, plan.moves))
    assert float(samples) == pytest.approx(recipe.samples_per_round, rel=0.01)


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
    plan = Branching(120, (60,) * (len(recipe.levels) - 1) + (1,))
    expected = counts_of(context, recipe, plan, [0])
    monkeypatch.setattr("vkbrot.trace.chains._MOST_SEEDS", 60)
    monkeypatch.setattr("vkbrot.trace.chains._MOST_SEEDS_PER_CHAIN", 0)
    with Workload(context, recipe, plan) as workload, workload.tracer({}) as tracer:
        grow, starts = tracer.chains.grow, []
        tracer.chains.grow = lambda start, level: starts.append(start) or grow(start, level)
        tracer.trace([0], workload.histogram)
        tracer.drain()
        assert expected.any() and np.array_equal(workload.histogram.read(recipe.picture), expected)
    assert any(isinstance(start, np.ndarray) for start in starts)  # Seeds came back to the host.


def test_queues_grow_when_they_are_too_small_and_the_counts_stay_the_same(context, monkeypatch):
    recipe = zoom(view={"center": "1i", "span": 2e-4}).to_recipe()
    plan = Branching(120, (60,) * (len(recipe.levels) - 1) + (1,))
    expected = counts_of(context, recipe, plan, [0, 1])
    monkeypatch.setattr("vkbrot.trace.chains._MOST_SEEDS", 60)
    with Workload(context, recipe, plan) as workload, workload.tracer({}) as tracer:
        for number in 0, 1:  # The second begins while the chains of the first are under way.
            tracer.trace([number], workload.histogram)
        tracer.drain()
        assert tracer.chains.capacity > 1000
        assert expected.any() and np.array_equal(workload.histogram.read(recipe.picture), expected)


def test_windows_shards_and_a_second_run_give_one_digest():
    given = zoom(view=ON_THE_AXIS, samples=5 * 2**15)
    whole = vkbrot.render(given)
    assert whole.samples == 5 * 2**15 and whole.scene.recipe == 3
    vkbrot.render(given.changed({"samples": 2**16}), "a.film", memory="20kB")
    assert vkbrot.render(given, "a.film").digest == whole.digest
    shards = [vkbrot.render(given, f"{n}.film", shard=f"{n}/2") for n in (1, 2)]
    merged = vkbrot.merge(shards, "both.film")
    assert merged.digest == whole.digest and np.array_equal(merged.density(), whole.density())
