"""What could not be finished is refused before any work."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import (
    cli,
    names_in,
    scene_file,
)
from nights import traced

import vkbrot


def test_a_batch_with_a_bad_scene_or_a_shared_path_is_refused_before_any_work():
    good = scene_file("good.yaml")
    assert "bad.yaml" in cli("render", good, scene_file("bad.yaml", power=1), status=2).stderr
    swept = scene_file(sweep={"seed": [1, 2]}, output="out/same.png")
    assert "written twice" in cli("render", good, swept, status=2).stderr
    other = scene_file(seed=1, output="out/good.tif")
    assert "good.film would be written twice" in cli("render", good, other, status=2).stderr
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"a/p.yaml": "", "b/p.yaml": ""}, "by a/p.yaml and by b/p.yaml, which have one name"),
        ({"p.yaml": "sweep: {seed: [1, 2]}\noutput: a.png"}, "Put {name} in the path."),
    ],
)
def test_jobs_that_would_write_one_file_are_told_apart(files, advice):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    assert advice in cli("check", *files, status=2).stderr


def test_jobs_that_the_disk_cannot_hold_are_the_faults(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 10**6}))
    large = scene_file("large.yaml", size=2000)
    assert "of disk" in cli("render", large, scene_file(), status=2).stderr
    assert traced(large, "a.yaml", "--keep-going", status=1) == [0, 4]


def test_what_cannot_be_written_is_refused_before_any_work(monkeypatch):
    Path("file").touch()
    assert "not a folder" in cli("render", "grey", "-o", "file/a.png", status=2).stderr
    assert "65500" in cli("render", "grey", "--set", "size=65501x2", "-o", "a.jpg", status=2).stderr
    usage = shutil.disk_usage(".")._replace(free=10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "1.0 GB free" in cli("render", "grey", "--set", "size=40000", status=2).stderr
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert "not writable" in cli("render", "grey", status=2).stderr
    assert names_in() == ["file"]


def test_the_disk_check_covers_the_disk_of_every_output(monkeypatch):
    if Path("/dev/shm").stat().st_dev == Path().stat().st_dev:
        pytest.skip("there is no second disk")
    real = shutil.disk_usage
    monkeypatch.setattr(
        shutil, "disk_usage", lambda x: real(x)._replace(free=99) if "shm" in str(x) else real(x)
    )
    assert (
        "in /dev/shm"
        in cli("check", "grey", "-o", "a.film", "-o", "/dev/shm/a.png", status=2).stderr
    )


def test_extends_merges_a_list_in_order():
    Path("a.yaml").write_text("seed: 1\nview: {span: 2, rotate: 10}\noutput: a.png")
    Path("b.yaml").write_text("extends: a.yaml\nseed: 2\ntime: 5s")
    Path("c.yaml").write_text("view: {span: 1}\nsamples: 1e6")
    Path("d.yaml").write_text("extends: [grey, a.yaml, b.yaml, c.yaml]\nsize: 9")
    merged = vkbrot.Scene.load("d.yaml")
    assert (merged.seed, merged.view.span, merged.view.rotate) == (2, 1, 10)
    assert (len(merged.layers), merged.time, merged.output, merged.pixels) == (1, None, (), (9, 9))
    for level in range(15):
        Path(f"{level}.yaml").write_text(f"extends: [{f'{level + 1}.yaml, ' * 9}]")
    Path("15.yaml").write_text("seed: 1")
    assert "the limit" in cli("check", "0.yaml", status=2).stderr
    Path("e.yaml").write_text("extends: [a.yaml, e.yaml]")
    assert "circle" in cli("check", "e.yaml", status=2).stderr
