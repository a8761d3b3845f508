from pathlib import Path

import pytest
from helpers import cli_json

from vkbrot.bench import ablation, precisions, suite, whole_jobs


def test_the_benchmark_measures_ceilings_scenes_optimizations_and_whole_jobs(monkeypatch):
    monkeypatch.setattr(
        whole_jobs, "JOBS", [job._replace(samples_per_pixel=1) for job in whole_jobs.JOBS[:1]]
    )
    monkeypatch.setattr(ablation, "STEPS", ablation.STEPS[::5])
    monkeypatch.setattr(ablation, "WIDTHS", [1])
    monkeypatch.setattr(precisions, "PRECISIONS", ["extended"])
    monkeypatch.setattr(suite, "_SCENES", suite._SCENES[::3])
    rows = cli_json("bench", "--time", "1s")
    assert {row["section"] for row in rows} == {
        *("ceiling", "scene", "width", "ladder", "precision", "job")
    }
    shallow = next(row for row in rows if row["name"].endswith("escape 20"))
    per_sample = 2 / shallow["samples_per_second"]
    assert shallow["points_per_second"] * per_sample == pytest.approx(0.8969, rel=0.005)
    assert 1 < shallow["steps_per_second"] * per_sample < 4 and shallow["noise_seconds"] > 0
    assert 0 < rows[-1]["tracing_seconds"] < rows[-1]["seconds"]
    assert "plain kernel" in Path("out/bench.html").read_text()
