"""What a plan finds, with no device and with nothing written."""

import shutil
from pathlib import Path

import pytest
from helpers import ROOT, ROUND, scene
from nights import TWO_FRAMES

import vkbrot
from vkbrot.jobs.job import film_name, job_of
from vkbrot.jobs.plan import Planner

FILM, PICTURE = Path("a.film"), Path("a.png")


def plan_of(force=False, **keys):
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    job = job_of(scene(**{"output": "a.png"} | keys))
    plan = Planner([job.scene], force=force).plan(job)
    assert before == {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    return plan


def test_a_new_job_lacks_all_its_files_and_nothing_is_in_its_way():
    plan = plan_of()
    assert plan.mismatches == {FILM: "is missing", PICTURE: "is missing"}
    assert plan.needs_counts and not plan.conflicts and not plan.film.is_saved


@pytest.mark.parametrize(
    ("keys", "differences", "goes_on", "seconds_in_the_way"),
    [
        ({}, {}, True, 0),
        ({"tone": {"gamma": 2}}, {PICTURE: "tone.gamma"}, True, 0),
        ({"output": {"path": "a.png", "depth": 8}}, {PICTURE: "output.depth"}, True, 0),
        ({"samples": 5 * ROUND}, {FILM: "samples", PICTURE: "samples"}, True, 0),
        ({"samples": None, "time": "20s"}, {}, True, 0),
        ({"samples": None, "time": "1m"}, {FILM: "time", PICTURE: "time"}, True, 0),
        ({"samples": 3 * ROUND}, {FILM: "samples", PICTURE: "samples"}, False, 20),
        ({"seed": 1}, {FILM: "seed", PICTURE: "seed"}, False, 20),
    ],
)
def test_a_plan_names_what_differs_and_what_would_be_lost(
    keys, differences, goes_on, seconds_in_the_way, slow_device
):
    vkbrot.run(scene(output="a.png"))
    plan = plan_of(**keys)
    assert plan.mismatches == {path: f"differs in {key}" for path, key in differences.items()}
    assert (plan.film.is_saved, plan.needs_counts) == (goes_on, FILM in differences)
    assert sum(sum(x.work.values()) for x in plan.conflicts.values()) == seconds_in_the_way


def test_an_animations_plan_has_its_missing_frames_and_those_past_its_end(slow_device):
    vkbrot.run(scene(output="f.png", animate=TWO_FRAMES | {"frames": 3}))
    Path("f-0001.png").unlink()
    assert plan_of(output="f.png", animate=TWO_FRAMES | {"frames": 3}).to_do == [1]
    plan = plan_of(output="f.png", animate=TWO_FRAMES)
    assert [conflict.path.name for conflict in plan.surplus] == ["f-0002.png"]


def test_a_scene_that_names_no_recipe_goes_on_with_the_film_in_its_place():
    shutil.copytree(ROOT / "tests" / "fixtures" / "recipe-1-zoom.film", FILM)
    stored = vkbrot.Scene.load(FILM).given()
    keys = {key: x for key, x in stored.items() if key not in ("recipe", "sampler", "precision")}
    assert plan_of(**keys).job.recipe.version == 1 and not plan_of(**keys).needs_counts
    assert plan_of(force=True, **keys).job.recipe.version > 1


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({}, "e0cf6b6c6a4ac5d7"),
        ({"formula": "z^3 - z + c", "view": {"span": 3}}, "c3f1c8ea0842ac41"),
        ({"view": {"center": [-1.15, 0.25], "span": 0.1}, "recipe": 1}, "71e4bcc7edb0dced"),
        ({"view": {"center": [-1.15, 0.25], "span": 1e-4}, "recipe": 2}, "c3eda5ba800f9d14"),
        ({"layers": [{"trapped": 100}], "view": {"projection": {"zr_cr": 30}}}, "e4a997c6ccab4767"),
    ],
)
def test_the_film_of_a_frame_has_the_name_that_it_had_in_0_1(keys, name):
    assert film_name(scene(**keys)) == f"{name}.film"
