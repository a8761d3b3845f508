"""The tuner and the benchmark on a real device."""

import csv
import json
from pathlib import Path

import pytest
import yaml
from helpers import cli, cli_json, scene, scene_file
from PIL import Image

import vkbrot
from vkbrot.errors import DeviceLostError
from vkbrot.trace.exposure import Exposure
from vkbrot.trace.workload import Workload
from vkbrot.tune import store

SEARCH = {"space": {"workgroup_size": [32, 64], "walk_quorum": [15, 50]}}


def test_tune_writes_its_outputs_and_render_picks_the_result_up():
    source = scene_file("<b>.yaml", tune=SEARCH)
    (tuned,) = cli_json("tune", source, "-o", "t")
    assert yaml.safe_load(Path("t/best.yaml").read_text()) == tuned["tuning"]
    trials = list(csv.DictReader(Path("t/trials.csv").read_text().splitlines()))
    assert len(trials) == 4 and all(float(trial["relative_time"]) > 0 for trial in trials)
    assert Image.open("t/best.png").size == (101, 67)
    page = Path("t/report.html").read_text()
    assert "&lt;b&gt;" in page and "<b>" not in page and "http" not in page
    assert "cached tuning for screen scenes" in cli("render", source).stderr
    assert (
        cli_json("render", source, "-o", "b.film", "--tuning", "t/best.yaml")[0]["tuning"]
        == tuned["tuning"]
    )


def test_given_values_come_before_the_cached_and_default_ignores_both(device):
    store.save(
        device.adapter, "screen", {"workgroup_size": 32, "walk_quorum": 15, "skim_quorum": 70}
    )
    source = scene_file(tuning={"walk_quorum": 85})

    def used(name, *flags):
        tuning = cli_json("render", source, "-o", f"{name}.film", *flags)[0]["tuning"]
        return tuning["workgroup_size"] == 32, tuning["walk_quorum"]

    assert used("a") == (True, 85)
    assert used("b", "--tuning", "Walk-Quorum=0") == (False, 0)
    assert used("c", "--tuning", "default") in [(False, 60), (False, 70)]
    assert "vector_width?" in cli("render", source, "--tuning", "vector_widht=2", status=2).stderr


@pytest.mark.parametrize(("key", "fault"), [("kernels", "another version"), ("tuning", "damaged")])
def test_a_stale_or_damaged_entry_is_ignored_with_a_notice(device, key, fault):
    store.save(device.adapter, "screen", {"workgroup_size": 32})
    path = store.path_of(device.adapter, "screen")
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: "?"}))
    errors = cli("render", scene_file()).stderr
    assert fault in errors and "default tuning" in errors


def test_a_study_survives_an_interruption(caplog):
    def interrupt(stage, done, total):
        if done >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(vkbrot.Interrupted):
        vkbrot.autotune(scene(tune=SEARCH), trials=4, progress=interrupt)
    with caplog.at_level("INFO", "vkbrot"):
        assert vkbrot.autotune(scene(tune=SEARCH), trials=4)[0].trials == 4
    assert "from the 2 trials" in caplog.text


def test_wrong_counts_and_a_lost_device_cost_one_trial_each(monkeypatch):
    real_add = Exposure.add_passes

    def add(exposure, table):
        point = tuple(exposure._rig.launch.tuning[knob] for knob in SEARCH["space"])
        if point == (32, 15):
            raise DeviceLostError("Lost.")
        real_add(exposure, table[:-32] if point == (32, 50) else table)

    monkeypatch.setattr(Exposure, "add_passes", add)
    (tuned,) = vkbrot.autotune(scene(tune=SEARCH), output="t")
    assert (tuned.trials, tuned.rejected) == (4, 2) and tuned.tuning["workgroup_size"] != 32
    assert "another checksum" in Path("t/report.html").read_text()


def test_a_slow_default_is_beaten_in_the_race_and_on_a_real_batch(monkeypatch):
    def run(workload, exposure):
        real_run(workload, exposure)
        portions.append(workload.portion)
        work = workload.portion.rounds * workload.portion.share
        return work * (0.2 if exposure._rig.launch.tuning["workgroup_size"] == 32 else 0.3)

    real_run, portions = Workload.run, []
    monkeypatch.setattr(Workload, "run", run)
    (tuned,) = vkbrot.autotune(scene(tune=SEARCH), output="t")
    assert tuned.tuning["workgroup_size"] == 32 and tuned.real_gain == pytest.approx(0.5)
    assert portions[-5].share < 1 and portions[-4:] == [(4, 1)] * 4
    assert "50.0% faster than the default on a real batch" in Path("t/report.html").read_text()


def test_the_benchmark_measures_ceilings_scenes_and_the_ladder():
    rows = cli_json("bench", "--time", "1s")
    assert {row["section"] for row in rows} == {"ceiling", "scene", "width", "ladder"}
    shallow = next(row for row in rows if row["name"].endswith("escape 20"))
    assert 2 * shallow["points_per_second"] / shallow["samples_per_second"] == pytest.approx(
        0.8969, rel=0.005
    )
    assert shallow["noise_seconds"] > 0 and "plain kernel" in Path("out/bench.html").read_text()
