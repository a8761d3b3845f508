"""`vkbrot explore`, with few tries and small pictures."""

import os
import signal
from pathlib import Path

import pytest
import yaml
from helpers import cli, cli_json, names_in, scene_file

import vkbrot
from vkbrot.exploring import search

FEW = "--tries", 4, "--count", 2
VEIL = {"formula": "conj(z)^4 + a*z + c", "parameters": {"a": 0.9}, "view": {"span": 2.6}}
VEIL |= {"layers": {"escape": [6, 60], "count": 2}, "samples": "100/px"}


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    for effort in "_ON_A_CPU", "_ON_A_GPU", "_IN_A_HURRY":
        monkeypatch.setattr(search, effort, search.Effort(4, 4, 48, "100/px"))


def texts(picks):
    return [Path(pick["scene"]).read_text() for pick in picks]


def test_picks_are_the_same_on_any_tuning_and_later_runs_leave_them_alone(monkeypatch):
    first = cli_json("explore", "--seed", 3, *FEW)
    assert names_in("out/explore") == [
        *("01.png", "01.yaml", "02.png", "02.yaml", "sheet-01-02.contact.png")
    ]
    assert first[0]["score"] >= first[1]["score"] > 0
    tree = yaml.safe_load(texts(first)[0])
    assert tree["view"].keys() == {"center", "span"} and tree["samples"].endswith("/px")

    cli("render", first[0]["scene"], "--size", 48, "--samples", "100/px", "-o", "again.png")
    again, picked = vkbrot.info("again.png"), vkbrot.info(first[0]["picture"])
    assert again == picked | {"output": again["output"]}

    written = texts(first)
    Path(first[1]["scene"]).write_text(edited := written[1] + "seed: 5\n")
    monkeypatch.setattr("vkbrot.tune.cache.load", lambda *_: {"subgroups": 0})
    second = cli_json("explore", "--seed", 3, *FEW)
    assert texts(second) == written and texts(first) == [written[0], edited]
    assert [Path(x["scene"]).name for x in second] == ["01.yaml", "03.yaml"]


def test_a_run_with_no_seed_takes_a_new_one_and_says_it(monkeypatch):
    monkeypatch.setattr(search, "try_out", lambda *_: None)
    said = {cli("explore", status=1).stderr.split("--seed ")[1].split("\n")[0] for _ in range(3)}
    assert len(said) > 1 and all(x.endswith(" --tries 24.") for x in said)


def test_variations_differ_from_their_scene_and_details_lie_within_it():
    source = scene_file(**VEIL)
    for text in texts(cli_json("explore", source, "--seed", 0, "--tries", 9, "--count", 1)):
        assert yaml.safe_load(text)["parameters"] != VEIL["parameters"]
    picks = cli_json("explore", source, "--details", "--tries", 3, "--count", 2)
    for scene in (vkbrot.Scene.load(pick["scene"]) for pick in picks):
        assert scene.view.span < 1.2 and abs(complex(*scene.view.center)) < 1.5
        assert vkbrot.render(scene.changed({"samples": 1, "size": 32})).counts().any()


def test_ctrl_c_keeps_the_best_so_far():
    def progress(stage, done, total):
        if (stage, done) == ("Trying", 3):
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(vkbrot.Interrupted, match="Stopped after 3 tries"):
        vkbrot.explore(seed=3, tries=1000, count=1, progress=progress)
    cli("verify", "out/explore/01.png")


@pytest.mark.parametrize(
    "arguments", ["--details", "--count 0", "--tries 1000000", "--set seed=1", "nowhere.yaml"]
)
def test_a_bad_request_is_refused_before_any_work(arguments):
    assert cli("explore", *arguments.split(), status=2).stderr.count("\n") == 1
    assert not names_in()


def test_find_points_to_details_for_a_formula_that_it_does_not_know():
    assert "explore SCENE --details" in cli("find", "moth", status=2).stderr
