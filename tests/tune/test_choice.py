"""Which tuning a render uses."""

import json
from pathlib import Path

import pytest
import yaml
from helpers import cli, cli_json, scene, scene_file

import vkbrot
from vkbrot.tune import cache
from vkbrot.tune.kinds import kind_of


def test_given_values_come_before_the_cached_and_default_ignores_both(context):
    cache.save(context.adapter, "screen", {"step_budget": 256, "threads_per_core": 100})
    source = scene_file(tuning={"threads_per_core": 200})

    def used(name, *flags):
        tuning = cli_json("render", source, "-o", f"{name}/a.film", *flags)[0]["tuning"]
        return tuning["step_budget"] == 256, tuning["threads_per_core"]

    assert used("a") == (True, 200)
    assert used("b", "--tuning", "Threads-Per-Core=300") == (False, 300)
    assert used("c", "--tuning", "default") in [(False, 512), (False, 8192)]
    assert "vector_width?" in cli("render", source, "--tuning", "vector_widht=2", status=2).stderr


def test_a_folder_gives_the_result_that_fits_and_one_for_another_device_is_warned_of(context):
    here = {"device": context.adapter.name, "driver": context.adapter.driver, "kind": "screen"}
    results = {"a": {"device": "Abacus"}, "b": {"kind": "zoom"}, "c": {"driver": "old"}, "d/e": {}}
    Path("team/d").mkdir(parents=True)
    scene_file("team/scene.yaml")
    for number, (name, labels) in enumerate(results.items(), 100):
        Path(f"team/{name}.yaml").write_text(
            yaml.safe_dump(here | labels | {"threads_per_core": number})
        )
    Path("team/d/e.old1.yaml").write_text(yaml.safe_dump(here | {"threads_per_core": 104}))
    (result,) = cli_json("render", scene_file(), "--tuning", "team")
    assert result["tuning"]["threads_per_core"] == 103
    assert (
        "another device, Abacus"
        in cli("render", "a.yaml", "-o", "b.film", "--tuning", "team/a.yaml").stderr
    )
    assert (
        "No tuning in the folder" in cli("render", scene_file(power=3), "--tuning", "team").stderr
    )


@pytest.mark.parametrize(("key", "fault"), [("driver", "another driver"), ("tuning", "damaged")])
def test_a_stale_or_damaged_entry_is_ignored_with_a_notice(context, key, fault):
    cache.save(context.adapter, "screen", {"workgroup_size": 32})
    path = cache.path_of(context.adapter, "screen")
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: "?"}))
    errors = cli("render", scene_file()).stderr
    assert fault in errors and "default tuning" in errors


def test_an_entry_of_an_earlier_release_still_applies(context):
    cache.save(context.adapter, "screen", {"workgroup_size": 32})
    path = cache.path_of(context.adapter, "screen")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"kernels": "earlier"}))
    assert cache.load(context.adapter, "screen") == {"workgroup_size": 32}


def test_scenes_that_want_different_tunings_are_of_different_kinds():
    names = [
        "nebulabrot",
        "anti",
        "four-dimensions",
        "burning-ship",
        "zoom-crown",
        "zoom-deep",
        "long-loops",
    ]
    scenes = [*map(vkbrot.Scene.load, names), scene(size="A0"), scene(power=3)]
    assert len({kind_of(each.to_recipe()) for each in scenes}) == len(scenes)
