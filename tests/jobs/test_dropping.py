"""--drop-films."""

import shutil
from pathlib import Path

from helpers import (
    cli,
    cli_json,
    scene_file,
)
from nights import traced


def test_dropped_films_leave_pictures_that_still_count_as_done(slow_device):
    scene_file("looks.yaml", sweep={"tone.gamma": [1, 2]})
    scene_file("timed.yaml", seed=1, samples=None, time="5s")
    scene_file("named.yaml", seed=2, output=["out/named.png", "out/named.film"])
    assert traced(".", "--drop-films")[:3] == [4, 0, 4]
    assert [path.name for path in Path("out").glob("*.film")] == ["named.film"]
    assert not any(job["pending"] for job in cli_json("check", "."))
    assert not any(traced(".")) and len(list(Path("out").glob("*.film"))) == 1
    assert len(cli_json("verify", "out/batch.manifest.json")) == 5
    assert traced("timed.yaml", "--set", "time=1m") != [0]
    Path("out/looks-2.png").unlink()
    assert traced("looks.yaml") == [0, 4]
    shutil.rmtree("out/looks-2.film")  # Not dropped, but lost.
    assert traced("looks.yaml") == [0, 4]


def test_an_input_or_a_shard_is_never_dropped():
    cli("render", scene_file())
    cli("render", "out/a.film", "--drop-films")
    cli("render", "a.yaml", "--shard", "1/2", "-o", "part/a.png", "--drop-films")
    assert Path("out/a.film").is_dir() and Path("part/a.film").is_dir()
