"""Formulas that share a kind of tuning, and tunings that were stored for one formula."""

import shutil
from dataclasses import replace

import pytest
from helpers import ROOT

from vkbrot import Scene
from vkbrot.files import cache_folder
from vkbrot.trace.defaults import default_tuning
from vkbrot.tune import cache
from vkbrot.tune.choice import TuningChooser, TuningRequest
from vkbrot.tune.kinds import kind_of
from vkbrot.tune.results import read_folder

STORED = ROOT / "tests" / "fixtures" / "tunings-0.1"
MOTH = {"steps_between_tests": 8, "walk_quorum": 50}


def recipe_of(preset, **changes):
    return Scene.load(preset, changes).to_recipe()


@pytest.fixture
def adapter(context):
    """The one that the stored tunings are for."""
    name, driver = "llvmpipe (LLVM 15.0.6, 256 bits)", "llvmpipe Mesa 22.3.6 (LLVM 15.0.6)"
    return replace(context.adapter, name=name, driver=driver, cores=2)


@pytest.mark.parametrize(
    ("preset", "changes", "kind", "steps", "merges"),
    [
        ("nebulabrot", {}, "screen", 32, 1),
        ("lotus", {}, "screen", 32, 0),
        ("starfish", {}, "screen-light-short", 16, 1),
        ("burning-ship", {}, "screen-light-long", 32, 0),
        ("moth", {}, "screen-medium-short", 8, 0),
        ("compass", {}, "screen-medium-short", 8, 0),
        ("grey", {"formula": "sine", "layers": {"escape": 9999}}, "screen-heavy-long", 4, 0),
    ],
)
def test_kinds_and_defaults_follow_the_same_groups(adapter, preset, changes, kind, steps, merges):
    recipe = recipe_of(preset, **changes)
    tuning = default_tuning(replace(adapter, kind="discrete GPU"), recipe)
    assert kind_of(recipe) == kind
    assert (tuning["steps_between_tests"], tuning["merge_adds"]) == (steps, merges)


def test_a_tuning_for_one_formula_serves_the_next_of_its_group(adapter):
    TuningChooser(adapter).remember(recipe_of("moth"), MOTH)
    chosen = [TuningChooser(adapter).cached(recipe_of(x)) for x in ("compass", "starfish")]
    assert chosen == [MOTH, None]


def test_a_released_cache_applies_until_that_formula_is_tuned_again(adapter):
    shutil.copytree(STORED / "cache", cache_folder() / "tunings")
    chooser, moth = TuningChooser(adapter), recipe_of("moth")
    chooser.remember(recipe_of("compass"), {"walk_quorum": 70})
    assert chooser.choose(moth, TuningRequest()) == MOTH
    chooser.remember(moth, {"walk_quorum": 85})
    assert chooser.choose(moth, TuningRequest()) == {"walk_quorum": 85}
    assert cache.load(adapter, kind_of(moth)) == {"walk_quorum": 85}


def test_a_released_folder_applies_with_no_warning(adapter, caplog):
    request = TuningRequest(folder=read_folder(STORED / "folder"))
    assert TuningChooser(adapter).choose(recipe_of("moth"), request).items() >= MOTH.items()
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
