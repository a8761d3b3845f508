"""A dive on a budget of samples."""

from pathlib import Path

import numpy as np
from helpers import cli, cli_json, scene_file

import vkbrot
from vkbrot.film.noise import squared_noise
from vkbrot.schedule.local import LocalExecutor


def dive(**keys):
    view, end = {"center": "-0.5+0.6i", "span": 1.5}, {"at": 1, "view": {"span": 0.08}}
    moving = {"view": view, "animate": {"frames": 4, "keys": [end]}, "layers": [{"escape": 20}]}
    return scene_file(**{"size": 32, "samples": 3e5, "output": "f.png"} | moving | keys)


def test_neighbouring_frames_have_one_grain_where_the_sampler_changes():
    for seed in 0, 1:
        vkbrot.run(dive(seed=seed, output=[f"{seed}/f.png", f"{seed}/f.film"]))
    films = [[vkbrot.Film.open(f"{seed}/f-000{n}.film") for seed in (0, 1)] for n in range(4)]
    assert {a.scene.sampler for a, _ in films} == {"uniform", "adaptive", "splitting"}
    densities = [(a.density(), b.density()) for a, b in films]
    noises = np.sqrt([squared_noise(a, b, a.mean(axis=(1, 2)))[0] for a, b in densities])
    assert abs(np.diff(np.log(noises))).max() < np.log(1.5)
    assert vkbrot.render(vkbrot.Scene.load("0/f-0003.png")).digest == films[3][0].digest


def test_a_finished_dive_needs_no_device_until_its_budget_changes(monkeypatch):
    (priced,) = cli_json("check", path := dive(size=8, samples=1))
    assert priced["sampler"] == "uniform, adaptive, splitting"
    cli("render", path, "--frames", "2-3")
    part = Path("f-0003.png").read_bytes()
    cli("render", path)
    assert Path("f-0003.png").read_bytes() == part
    monkeypatch.setattr(LocalExecutor, "start", None)
    assert cli_json("render", path)[0]["traced"] == 0
    cli("verify", "f-0003.png", "--scene", path)
    assert (
        "samples"
        in cli("verify", "f-0003.png", "--scene", path, "--set", "samples=1e6", status=1).stderr
    )
