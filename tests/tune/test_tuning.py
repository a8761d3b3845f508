"""The tuner on a real device. Where a test needs a winner, the device's clock is made to say so."""

import csv
import json
import os
import re
import signal
import threading
from pathlib import Path
from time import sleep
from types import SimpleNamespace

import optuna
import pytest
import yaml
from helpers import ROUND, cli, cli_json, command_with, scene, scene_file, spawn
from PIL import Image

import vkbrot
from vkbrot.errors import DeviceError, DeviceLostError
from vkbrot.gpu.adapter import choose
from vkbrot.trace.batch import ALL_CELLS
from vkbrot.trace.defaults import default_tuning
from vkbrot.trace.splitting import SplittingTracer
from vkbrot.trace.tracer import CellTracer, Seconds
from vkbrot.tune import cache
from vkbrot.tune.kinds import kind_of
from vkbrot.tune.proposals import Proposals
from vkbrot.tune.search import Search
from vkbrot.tune.sizes import Run
from vkbrot.tune.stopwatch import Stopwatch, Timing
from vkbrot.tune.trials import Trials
from vkbrot.tune.tuner import _MOST_CANDIDATES_AHEAD, Tuner

USUAL_CELLS = default_tuning(choose()[0], scene().to_recipe())["cells_at_once"]
SEARCH = {"space": {"workgroup_size": [32, 64], "cells_at_once": [USUAL_CELLS, 512]}, "time": 600}
LONG = 80 * ROUND
STORAGE = "--storage", "sqlite:///tune.db"


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """A round takes 0.25 s, so a batch is 8. With a workgroup of 32, its direct part is halved."""
    real = Stopwatch.time

    def time(stopwatch, tuning, rounds, cells, most_seconds=None):
        real(stopwatch, tuning, rounds, cells)
        seconds = 0.125 * len(rounds) / cells.of
        return Timing(seconds / 2 if tuning["workgroup_size"] == 32 else seconds, seconds)

    def time_the_default(stopwatch, rounds, parts):
        return Run(Seconds(*[0.125 * rounds / parts] * 3), has_counts=True)

    monkeypatch.setattr(Stopwatch, "time", time)
    monkeypatch.setattr(Stopwatch, "_time_the_default", time_the_default)
    monkeypatch.setattr("vkbrot.tune.sizes._TRIAL_SECONDS", 0.7)


@pytest.fixture
def slow_trials(monkeypatch):
    """By the wall clock that a tuning reads, each trial takes 100 s, and all else takes none."""
    real, trials = Trials.run, []
    monkeypatch.setattr(Trials, "run", lambda *x: trials.append(x) or real(*x))
    wall_clock = SimpleNamespace(perf_counter=lambda: 100.0 * len(trials))
    for module in "tune.tuner", "jobs.tuning":
        monkeypatch.setattr(f"vkbrot.{module}.time", wall_clock)
    # As with any trials that slow, a GPU too builds no candidate ahead.
    monkeypatch.setattr("vkbrot.tune.tuner._MOST_CANDIDATES_AHEAD", 0)


def digest_of(samples, **keys):
    return vkbrot.render(scene(samples=samples, **keys), tune=False).digest


def test_tune_writes_its_files_and_render_goes_on_with_its_film_and_its_tuning():
    source = scene_file("<b>.yaml", tune=SEARCH, samples=LONG, tuning={"walk_quorum": 15})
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

    held = vkbrot.info("t/best.png")
    assert Image.open("t/best.png").size == (101, 63) and 16 * ROUND < held["samples"] < LONG
    assert tuned["digest"] == held["digest"] == digest_of(held["samples"])
    going_on = cli("render", source, "-o", "t/best.png")
    assert "cached tuning for screen scenes" in going_on.stderr
    assert vkbrot.info("t/best.film")["digest"] == digest_of(LONG)
    (given,) = cli_json("render", scene_file(), "--tuning", "t/best.yaml")
    assert given["tuning"] == tuned["tuning"]


def test_trials_never_add_more_than_the_scene_asks_for():
    (tuned,) = vkbrot.autotune(scene(tune=SEARCH, samples=11 * ROUND), output="t")
    assert tuned.digest == digest_of(11 * ROUND)


@pytest.mark.parametrize("fault", ["wrong", "lost", "unbuilt"])
@pytest.mark.parametrize("command", ["tune", "render"])
def test_a_faulty_candidate_costs_one_trial_and_no_count(monkeypatch, caplog, fault, command):
    real = CellTracer.trace

    def trace(tracer, rounds, *arguments):
        real(tracer, rounds, *arguments)
        if (tracer.config.knobs.workgroup_size, tracer.config.knobs.cells_at_once) == (64, 512):
            if fault != "wrong":
                raise (DeviceLostError if fault == "lost" else DeviceError)("Broken.")
            real(tracer, rounds, *arguments)

    monkeypatch.setattr(CellTracer, "trace", trace)
    monkeypatch.setattr("vkbrot.tune.in_a_render.LONG_RENDER_SECONDS", 0)
    long = scene(tune=SEARCH, samples=LONG)
    if command == "tune":
        (tuned,) = vkbrot.autotune(long, output="t")
        assert (tuned.trials, tuned.rejected, tuned.tuning["workgroup_size"]) == (4, 1, 32)
        assert tuned.digest == digest_of(vkbrot.info("t/best.film")["samples"])
    else:
        monkeypatch.setattr("vkbrot.schedule.queue.RoundQueue._seconds_ahead", lambda *_: 1e4)
        with caplog.at_level("INFO", "vkbrot"):
            (result,) = vkbrot.run(long)
        assert "4 trials, 1 rejected" in caplog.text and result.tuning["workgroup_size"] == 32
        assert result.digest == digest_of(LONG)


@pytest.mark.parametrize(
    "keys",
    [
        pytest.param({"view": {"center": -1.985441, "span": 2e-5}}, id="splitting"),
        pytest.param(
            {"layers": [{"escape": [2000, 2400]}], "sampler": "uniform"}, id="rare orbits"
        ),
    ],
)
def test_a_wrong_candidate_is_caught_where_a_thin_slice_has_no_counts(monkeypatch, keys):
    def doubling(real):
        def trace(tracer, *arguments):
            for _ in range(1 + (tracer.config.knobs.steps_between_tests == 64)):
                real(tracer, *arguments)

        return trace

    monkeypatch.setattr("vkbrot.tune.stopwatch._PROBES_IN_A_SLICE", 10**4)
    monkeypatch.setattr("vkbrot.tune.stopwatch._FEWEST_CELLS_IN_A_PROBE", 1)
    search = {"space": {"steps_between_tests": [32, 64]}, "time": 600}
    sparse = scene(size=32, tune=search, samples=10**9, **keys)
    with monkeypatch.context() as patch:
        for tracer in (CellTracer, SplittingTracer):
            patch.setattr(tracer, "trace", doubling(tracer.trace))
        (tuned,) = vkbrot.autotune(sparse, output="t")
    assert (tuned.trials, tuned.rejected) == (2, 1)
    assert tuned.digest == digest_of(vkbrot.info("t/best.film")["samples"], size=32, **keys)


def test_a_trapped_scenes_trials_take_runs_of_cells_and_still_add_up(monkeypatch):
    real, runs = CellTracer.trace, set()

    def trace(tracer, rounds, into, cells=ALL_CELLS):
        runs.add(cells.run if cells.of > 1 else 0)
        real(tracer, rounds, into, cells)

    monkeypatch.setattr(CellTracer, "trace", trace)
    layers = [{"trapped": 30}]
    (tuned,) = vkbrot.autotune(scene(tune=SEARCH, samples=10**9, layers=layers), output="t")
    assert max(runs) > 1
    assert tuned.digest == digest_of(vkbrot.info("t/best.film")["samples"], layers=layers)


@pytest.mark.parametrize(
    ("seconds", "trials", "advice"),
    [(0.5, 1, ["1m"]), (110, 1, ["3m"]), (150, 2, ["4m"]), (600, 4, [])],
)
def test_a_search_leaves_time_for_its_race_and_says_how_much_more_it_needs(
    slow_trials, caplog, seconds, trials, advice
):
    (tuned,) = vkbrot.autotune(scene(tune=SEARCH | {"time": seconds}))
    assert tuned.trials == trials and re.findall(r"with --time (\w+)", caplog.text) == advice


def test_a_study_that_is_slow_to_record_a_trial_gets_no_more_for_that(slow_trials, monkeypatch):
    """The tuner goes on while the study's thread is in the middle of its work."""
    tell, read, is_reading = Proposals.tell, Search._read_trials, threading.Semaphore(0)

    def read_slowly(search):
        if threading.current_thread() is not threading.main_thread():
            is_reading.release()
            sleep(0.3)
        return read(search)

    monkeypatch.setattr(Search, "_read_trials", read_slowly)
    monkeypatch.setattr(Proposals, "tell", lambda *x: tell(*x) or is_reading.acquire(timeout=60))
    (tuned,) = vkbrot.autotune(scene(tune=SEARCH | {"time": 0.5}))
    assert tuned.trials == 1


def test_where_a_whole_batch_has_no_count_to_check_no_trial_joins_the_film_or_wins(caplog):
    dark = scene(tune=SEARCH, samples=LONG, view={"center": "30+30i", "span": 1}, sampler="uniform")
    (tuned,) = vkbrot.autotune(dark, output="t")
    assert tuned.trials == 4 and vkbrot.info("t/best.film")["samples"] == ROUND
    assert tuned.gain == 0 and "no tuning can be checked" in caplog.text


def test_a_leader_that_is_wrong_only_on_a_full_batch_does_not_win(monkeypatch):
    real = CellTracer.trace

    def trace(tracer, rounds, into, cells):
        is_faulty = tracer.config.knobs.workgroup_size == 32 and cells.of == 1
        real(tracer, rounds[is_faulty:], into, cells)

    with monkeypatch.context() as patch:
        patch.setattr(CellTracer, "trace", lambda *x: trace(*x) if len(x) == 4 else real(*x))
        (tuned,) = vkbrot.autotune(scene(tune=SEARCH, samples=LONG), output="t")
    assert tuned.gain == 0 and "another digest" in Path("t/report.html").read_text()
    assert tuned.digest == digest_of(vkbrot.info("t/best.film")["samples"])


def test_a_knob_that_only_slices_favour_does_not_cost_the_gain_of_the_others(monkeypatch):
    honest = Stopwatch.time

    def time(stopwatch, tuning, rounds, cells, most_seconds=None):
        timing = honest(stopwatch, tuning, rounds, cells)
        factor = 1 if tuning["cells_at_once"] == USUAL_CELLS else 0.9 if cells.of > 1 else 2
        return timing._replace(two_pass=factor * timing.two_pass)

    monkeypatch.setattr(Stopwatch, "time", time)
    (tuned,) = vkbrot.autotune(scene(tune=SEARCH, samples=LONG), output="t")
    assert (tuned.tuning["workgroup_size"], tuned.tuning["cells_at_once"]) == (32, USUAL_CELLS)
    assert tuned.gain == pytest.approx(1 / 3)
    assert tuned.digest == digest_of(vkbrot.info("t/best.film")["samples"])


def test_a_lap_that_is_given_rounds_traces_all_their_cells(monkeypatch):
    """After a lost device, a new stopwatch may find a round too slow for a whole lap."""
    real = Tuner._run_lap

    def run_lap(tuner, *arguments):
        sizes = tuner._stopwatch.sizes
        tuner._stopwatch.sizes = sizes._replace(race_slices=2)
        real(tuner, *arguments)
        tuner._stopwatch.sizes = sizes

    monkeypatch.setattr(Tuner, "_run_lap", run_lap)
    (tuned,) = vkbrot.autotune(scene(tune=SEARCH, samples=LONG), trials=2, output="t")
    assert tuned.digest == digest_of(vkbrot.info("t/best.film")["samples"])


def test_candidates_are_built_ahead_as_for_a_gpu(monkeypatch):
    real = Proposals.__init__
    monkeypatch.setattr(Proposals, "__init__", lambda *x: real(*x[:3], ahead=4))
    wide = {"step_budget": [256, 1024, 4096], "threads_per_core": list(range(100, 130))}
    (tuned,) = vkbrot.autotune(scene(tune=SEARCH | {"space": wide}), trials=14, output="t")
    assert tuned.trials == 14 and "Which knobs mattered" in Path("t/report.html").read_text()


def test_a_render_tunes_itself_only_when_it_is_long_or_asked(monkeypatch, context):
    source = scene_file(tune=SEARCH)

    def errors(folder, *flags):
        """A folder of its own, since a film beside it would be taken and nothing traced."""
        return cli("render", source, "-o", f"{folder}/a.film", *flags).stderr

    def expect_seconds(seconds):
        monkeypatch.setattr("vkbrot.schedule.queue.RoundQueue._seconds_ahead", lambda *_: seconds)

    assert "Tuning for" not in errors("short")
    expect_seconds(61)
    assert "Tuning for" not in errors("refused", "--no-tune")
    assert "Tuning for" not in errors("given", "--tuning", "default")
    memory = vkbrot.check(scene())[0]["memory"] * 3 // 2
    assert "Tuning for" not in errors("cramped", "--memory", memory)
    assert "Tuning for screen scenes" in errors("long")
    expect_seconds(1)
    assert "tuned itself" in errors("asked", "--tune")
    assert cache.load(context.adapter, "screen") == {"workgroup_size": 32}
    assert vkbrot.info("asked/a.film")["digest"] == vkbrot.info("short/a.film")["digest"]
    expect_seconds(61)
    assert "Tuning for" not in errors("cached")


def test_a_short_search_does_not_overwrite_a_better_cached_tuning(context):
    cache.save(context.adapter, "screen", {"workgroup_size": 32})
    (tuned,) = vkbrot.autotune(scene(tune=SEARCH), trials=1)
    assert tuned.gain > 0.3 and cache.load(context.adapter, "screen") == {"workgroup_size": 32}


def test_an_interrupted_search_keeps_whole_rounds_writes_its_report_and_goes_on(
    monkeypatch, caplog
):
    real, signalled = CellTracer.trace, []

    def trace(tracer, rounds, into, cells):
        if cells.number == 1 and tracer.config.knobs.cells_at_once == 512 and not signalled:
            signalled.append(os.kill(os.getpid(), signal.SIGINT))
        real(tracer, rounds, into, cells)

    long = scene(tune=SEARCH, samples=LONG)
    with monkeypatch.context() as patch, pytest.raises(vkbrot.Interrupted):
        patch.setattr(CellTracer, "trace", trace)
        vkbrot.autotune(long, output="t")
    assert (
        "stopped before" in Path("t/report.html").read_text() and not Path("t/best.yaml").exists()
    )
    film = vkbrot.Film.open("t/best.film")
    assert film.samples >= 16 * ROUND and film.digest == digest_of(film.samples)

    (journal,) = Path(".cache/vkbrot/studies").iterdir()
    journal.write_bytes(journal.read_bytes()[:-7])
    with caplog.at_level("INFO", "vkbrot"):
        assert vkbrot.autotune(long)[0].trials == 4
        assert "trials of an earlier run" in caplog.text
        vkbrot.autotune(scene(tune=SEARCH | {"space": {"workgroup_size": [64]}}))
        assert "differs in space" in caplog.text
        journal.write_text("[1]\n")
        assert vkbrot.autotune(long, trials=1)[0].trials == 1 and "damaged" in caplog.text


def test_a_study_in_a_database_is_readable_and_is_not_mixed_with_another():
    command = "tune", scene_file(tune=SEARCH), *STORAGE, "--study", "ours", "--sampler", "random"
    (tuned,) = cli_json(*command, "--trials", 2, "--start", "workgroup_size=32")
    study = optuna.load_study(study_name="ours", storage=STORAGE[1])
    assert study.user_attrs.items() >= {key: tuned[key] for key in ("device", "driver")}.items()
    assert study.trials[0].params == {"workgroup_size": 32, "cells_at_once": USUAL_CELLS}
    assert study.best_value == pytest.approx(ROUND / 0.1875) and study.user_attrs["kernels"]
    assert "differs in scene" in cli(*command, "--set", "size=50", status=2).stderr
    cli(*command, "--trials", 1, "--fresh")
    lengths = {x.study_name: x.n_trials for x in optuna.get_all_study_summaries(STORAGE[1])}
    assert lengths == {"ours": 1, "ours.old1": 2}


def test_two_processes_work_on_one_study(context):
    space = {"step_budget": [256, 1024, 4096], "threads_per_core": list(range(100, 130))}
    source = scene_file(size=16, tune={"space": space, "time": 600})
    small_batches = command_with("vkbrot.tune.sizes._BATCHES_IN_A_TUNING", 10**4)
    command = "tune", source, *STORAGE, "--trials", 12, "--json", "-o"
    processes = [spawn(*command, x, command=small_batches) for x in "ab"]
    names = {json.loads(process.communicate()[0])["study"] for process in processes}
    trials = optuna.load_study(study_name=names.pop(), storage=STORAGE[1]).trials
    in_flight = 1 if context.adapter.is_cpu else 1 + _MOST_CANDIDATES_AHEAD  # In each process.
    assert not names and 12 <= len(trials) <= 12 + 2 * in_flight
    assert len({str(x.params) for x in trials}) > 8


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


def test_pinned_knobs_and_a_race_that_tells_nothing_leave_the_cache_as_it_was(context):
    cache.save(context.adapter, "screen", {"walk_quorum": 50})
    for pinned in {}, {"step_budget": 256}:
        (tuned,) = vkbrot.autotune(scene(tune=SEARCH, tuning=pinned), trials=1)
        assert tuned.gain == 0 and cache.load(context.adapter, "screen") == {"walk_quorum": 50}
