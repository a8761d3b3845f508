"""`--progress json`."""

import json
from pathlib import Path

from helpers import ROUND, cli, scene_file
from nights import TWO_FRAMES

from vkbrot.cli.json_progress import JsonProgress
from vkbrot.progress import of_job


def objects_in(result):
    return list(map(json.loads, result.stderr.splitlines()))


def test_each_job_has_its_own_pace_and_is_told_once_a_second_and_at_its_end():
    written, moments = [], iter([0, 0.1, 0.5, 2, 2.1, 2.2, 2.3])
    progress = JsonProgress(written.append, lambda: next(moments))
    for name, done in ("a", 20), ("b", 0), ("a", 25), ("a", 40), ("b", 50), ("a", 100), ("a", 100):
        of_job(name, progress)("Tracing", done, 100)
    found = [(x["name"], x["done"], x["seconds_left"]) for x in written]
    assert found == [("a", 20, None), ("b", 0, None), ("a", 40, 6), ("b", 50, 2), ("a", 100, 0)]


def test_every_line_is_progress_or_a_notice(night):
    Path("night/dog.yaml").write_text("sise: 1\nsed: 2")
    scene_file("night/eel.yaml", seed=9, animate=TWO_FRAMES, output="out/eel.png")
    result = cli("render", night, "-k", "--progress", "json", "--json", status=1)
    notices = [x for x in objects_in(result) if "message" in x]
    assert [x["message"].count("unknown key") for x in notices if x["level"] == "error"] == [2]
    progress = [x for x in objects_in(result) if x not in notices]
    assert all(list(x) == ["name", "stage", "done", "total", "seconds_left"] for x in progress)
    last = {(x["name"], x["stage"]): (x["done"], x["total"], x["seconds_left"]) for x in progress}
    for name in "ant", "bee", "cat":
        assert last[name, "Tracing"] == (4 * ROUND, 4 * ROUND, 0)
        assert last[name, "Developing"] == (63, 63, 0)
    assert last["eel", "Frames"] == (2, 2, 0) and last[None, "Jobs"] == (4, 4, 0)
    assert len(result.stdout.splitlines()) == 5


def test_a_refusal_is_an_object_too_and_the_next_command_is_in_text_again():
    (refusal,) = objects_in(cli("render", "gone.yaml", "--progress=json", status=2))
    assert refusal["level"] == "error" and "gone.yaml" in refusal["message"]
    assert "{" not in cli("info", "gone.png", status=2).stderr
    assert "write json" in cli("render", "grey", "--progress=xml", status=2).stderr
