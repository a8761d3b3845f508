"""`vkbrot tune` and `--tune` on a real device, whose clock is made to name a winner."""

import csv
import json
import os
import re
import signal
from pathlib import Path

import optuna
import pytest
import yaml
from helpers import ROUND, cli, cli_json, command_with, scene, scene_file, spawn
from PIL import Image

import vkbrot
from vkbrot.errors import DeviceError, DeviceLostError
from vkbrot.jobs import estimates
from vkbrot.trace.batch import ALL_CELLS
from vkbrot.trace.tracer import CellTracer, Seconds
from vkbrot.tune import cache

SEARCH = {"space": {"workgroup_size": [32, 64], "step_budget": [16384, 4096]}, "time": 600}
WIDE = {"step_budget": [256, 1024, 4096], "threads_per_core": list(range(100, 130))}
STORAGE = "--storage", "sqlite:///tune.db"


@pytest.fixture(autouse=True)
def device(monkeypatch):
    """A round takes 1 s, half of it direct. A workgroup of 32 halves that part.

    A test may set `before_tracing`, which gets the knobs and the slice. If that gives True, the
    rounds are traced twice.
    """
    real = CellTracer.trace

    def trace(tracer, rounds, into, cells=ALL_CELLS):
        for _ in range(1 + bool(trace.before_tracing(tracer.config.knobs, cells))):
            real(tracer, rounds, into, cells)
        tracer.work = len(rounds) / cells.of

    def times(tracer):
        half = getattr(tracer, "work", 0) / 2
        return Seconds(half / 2 if tracer.config.knobs.workgroup_size == 32 else half, half, half)

    trace.before_tracing = lambda knobs, cells: False
    monkeypatch.setattr(CellTracer, "trace", trace)
    monkeypatch.setattr(CellTracer, "times", property(times))
    return trace


def digest_of(samples):
    return vkbrot.render(scene(samples=samples), tune=False).digest


def test_a_folder_is_tuned_once_for_each_kind_and_check_times_with_the_result(night, monkeypatch):
    scene_file("night/dog.yaml", layers=[{"trapped": 20}], sweep={"seed": [1, 2]})
    tuned = cli_json(
        "tune", night, "-o", "t", "--set", "tune.space.workgroup_size=[32, 64]", "--trials=2"
    )
    assert [x["kind"] for x in tuned] == ["screen", "screen-trapped"]
    seen, run_for = [], estimates.run_for
    monkeypatch.setattr(estimates, "run_for", lambda *x: seen.append(x[1]) or run_for(*x))
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("empty").absolute()))
    errors = cli("check", "night/ant.yaml", "night/dog.yaml", "--tuning", "t").stderr
    assert all(f"with the tuning in {x['best']}" in errors for x in tuned)
    assert seen[0] == tuned[0]["tuning"] and seen[-1] == tuned[1]["tuning"]


def test_a_bad_scene_in_a_folder_stops_tune_before_any_search(night):
    Path("night/zebra.yaml").write_text("sise: 1")
    assert "zebra.yaml:1" in cli("tune", night, status=2).stderr
    assert not Path("out").exists()


def test_tune_writes_its_files_and_render_goes_on_with_its_film_and_its_tuning():
    source = scene_file("<b>.yaml", tune=SEARCH, tuning={"walk_quorum": 15})
    Path("t").mkdir()
    Path("t/report.html").write_text("Mine")
    (tuned,) = cli_json("tune", source, "-o", "t")
    assert tuned["tuning"].items() >= {"workgroup_size": 32, "walk_quorum": 15}.items()
    assert tuned["samples_per_second"] / tuned["default_samples_per_second"] == pytest.approx(4 / 3)
    assert tuned["verdict"].startswith("33.3% faster") and tuned["trials"] == 4
    labels = {key: tuned[key] for key in ("device", "driver", "kind")}
    assert (
        yaml.safe_load(Path(tuned["best"]).read_text()).items() > (labels | tuned["tuning"]).items()
    )
    trials = list(csv.DictReader(Path("t/trials.csv").read_text().splitlines()))
    assert sorted(float(trial["relative_time"]) for trial in trials) == [0.75, 0.75, 1, 1]
    page = Path("t/report.html").read_text()
    assert "&lt;b&gt;" in page and "<b>" not in page and "http:" not in page and "33.3%" in page
    assert Path("t/report.old1.html").read_text() == "Mine"

    assert Image.open("t/best.png").size == scene().pixels
    assert tuned["digest"] == vkbrot.info("t/best.png")["digest"] == digest_of(ROUND)
    going_on = cli("render", source, "-o", "t/best.png")
    assert "cached tuning for screen scenes" in going_on.stderr
    assert vkbrot.info("t/best.film")["digest"] == (whole := digest_of(4 * ROUND))
    (given,) = cli_json("render", scene_file(), "--tuning", "t/best.yaml")
    assert given["tuning"] == tuned["tuning"]

    (again,) = cli_json("tune", source, "-o", "t")
    assert again["digest"] == whole and len(list(Path("t").glob("*.old*"))) == 1


def test_the_picture_has_no_more_than_the_scene_asks_for_and_the_report_weighs_the_knobs(
    monkeypatch,
):
    monkeypatch.setattr("vkbrot.tune.command._PICTURE_SECONDS", 100)
    (tuned,) = vkbrot.autotune(scene(tune={"space": WIDE}), trials=10, output="t")
    assert tuned.digest == digest_of(4 * ROUND)
    assert tuned.trials == 10 and "Which knobs mattered" in Path("t/report.html").read_text()


@pytest.mark.parametrize("fault", ["wrong", "lost", "unbuilt"])
@pytest.mark.parametrize("command", ["tune", "render"])
def test_a_faulty_candidate_costs_one_trial_and_no_count(device, caplog, fault, command):
    def before_tracing(knobs, cells):
        is_faulty = (knobs.workgroup_size, knobs.step_budget) == (64, 4096)
        if is_faulty and fault != "wrong":
            raise (DeviceLostError if fault == "lost" else DeviceError)("Broken.")
        return is_faulty

    device.before_tracing = before_tracing
    if command == "tune":
        (tuned,) = vkbrot.autotune(scene(tune=SEARCH))
        assert (tuned.trials, tuned.rejected, tuned.tuning["workgroup_size"]) == (4, 1, 32)
    else:
        with caplog.at_level("INFO", "vkbrot"):
            (result,) = vkbrot.run(scene(tune=SEARCH), tune=True)
        assert "4 trials, 1 rejected" in caplog.text and result.tuning["workgroup_size"] == 32
        assert result.digest == digest_of(4 * ROUND)


def test_with_memory_for_one_histogram_a_render_tunes_itself_at_a_checkpoint(context):
    memory = vkbrot.check(scene())[0]["memory"] * 3 // 2
    timed = scene(tune=SEARCH, samples=None, time=0.2)
    film = vkbrot.render(timed, tune=True, memory=memory)
    assert cache.load(context.adapter, "screen")["workgroup_size"] == 32
    assert film.digest == digest_of(film.samples)


def test_a_search_with_too_little_time_says_how_much_it_needs(context, caplog):
    (tuned,) = vkbrot.autotune(scene(tune=SEARCH | {"time": 0.01}))
    begun = 1 if context.adapter.is_cpu else 4  # A GPU compiles some trials ahead.
    assert tuned.trials <= begun and re.search(r"with --time \d+m", caplog.text)


def test_where_a_whole_batch_has_no_count_to_check_no_trial_wins(caplog):
    dark = scene(tune=SEARCH, view={"center": "30+30i", "span": 1}, sampler="uniform")
    (tuned,) = vkbrot.autotune(dark)
    assert tuned.trials == 4 and tuned.gain == 0 and "no tuning can be checked" in caplog.text


def test_a_leader_that_is_wrong_only_on_a_whole_batch_does_not_win(device):
    device.before_tracing = lambda knobs, cells: knobs.workgroup_size == 32 and cells.of == 1
    (tuned,) = vkbrot.autotune(scene(tune=SEARCH), output="t")
    assert tuned.gain == 0 and "another digest" in Path("t/report.html").read_text()
    assert tuned.digest == digest_of(ROUND)


def test_an_interrupted_search_writes_its_report_and_goes_on(device, caplog):
    def before_tracing(knobs, cells):
        if knobs.step_budget == 4096:
            device.before_tracing = lambda knobs, cells: False
            os.kill(os.getpid(), signal.SIGINT)

    device.before_tracing = before_tracing
    with pytest.raises(vkbrot.Interrupted):
        vkbrot.autotune(scene(tune=SEARCH), output="t")
    assert "stopped before" in Path("t/report.html").read_text()
    assert not Path("t/best.yaml").exists()
    with caplog.at_level("INFO", "vkbrot"):
        assert vkbrot.autotune(scene(tune=SEARCH))[0].trials == 4
    assert "trials of an earlier run" in caplog.text


def test_a_study_in_a_database_is_readable_and_is_not_mixed_with_another():
    command = "tune", scene_file(tune=SEARCH), *STORAGE, "--study", "ours", "--sampler", "random"
    (tuned,) = cli_json(*command, "--trials", 2, "--start", "workgroup_size=32")
    study = optuna.load_study(study_name="ours", storage=STORAGE[1])
    assert study.user_attrs.items() >= {key: tuned[key] for key in ("device", "driver")}.items()
    assert study.trials[0].params == {"workgroup_size": 32, "step_budget": 16384}
    assert study.best_value == pytest.approx(ROUND / 0.75) and study.user_attrs["kernels"]
    assert "differs in scene" in cli(*command, "--set", "size=50", status=2).stderr
    vkbrot.autotune(scene(tune=SEARCH), storage=STORAGE[1], study="ours", trials=1, fresh=True)
    lengths = {x.study_name: x.n_trials for x in optuna.get_all_study_summaries(STORAGE[1])}
    assert lengths == {"ours": 1, "ours.old1": 2}


def test_two_processes_work_on_one_study(context):
    source = scene_file(size=16, tune={"space": WIDE, "time": 600})
    small_batches = command_with("vkbrot.tune.sizes._BATCHES_IN_A_TUNING", 10**5)
    command = "tune", source, *STORAGE, "--trials", 9, "--json", "-o"
    processes = [spawn(*command, x, command=small_batches) for x in "ab"]
    names = {json.loads(process.communicate()[0])["study"] for process in processes}
    trials = optuna.load_study(study_name=names.pop(), storage=STORAGE[1]).trials
    in_flight = 1 if context.adapter.is_cpu else 5  # In each process.
    assert not names and 9 <= len(trials) <= 9 + 2 * in_flight
    assert len({str(x.params) for x in trials}) > 5
