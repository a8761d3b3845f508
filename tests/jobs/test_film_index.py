"""A job takes its counts from a film that is there."""

from pathlib import Path

from helpers import (
    ROUND,
    cli,
    scene,
    scene_file,
)
from nights import traced

import vkbrot
from vkbrot.film.stored import StoredFilm


def test_another_tone_takes_the_counts_of_a_film_that_is_there():
    assert traced(source := scene_file()) == [4]
    assert traced(source, "--set", "tone.gamma=1.1", "-o", "out/b.png") == [0]
    assert Path("out/b.film/counts/c.0.0.0").samefile("out/a.film/counts/c.0.0.0")
    assert vkbrot.info("out/b.film")["scene"]["tone"]["gamma"] == 1.1
    Path("c.yaml").write_text("extends: out/a.film\nsweep: {tone.gamma: [1, 2]}")
    assert traced("c.yaml", "-o", "far/{tone.gamma}.png") == [0, 0]

    digest = vkbrot.info("out/a.film")["digest"]
    more = "--set", f"samples={6 * ROUND}"
    assert traced(source, *more, "-o", "out/b.png") == [2]
    assert vkbrot.info("out/a.film")["digest"] == digest
    assert traced(source, *more) == [0] and not list(Path("out").glob("*.old*"))
    assert vkbrot.info("out/a.film")["digest"] == vkbrot.render(scene(samples=6 * ROUND)).digest


def test_no_film_lends_rounds_that_were_not_asked_for_or_damaged_counts():
    assert traced(source := scene_file()) == [4]
    assert traced(source, "--set", f"samples={3 * ROUND}", "-o", "out/few.png") == [3]
    assert traced(source, "--set", "seed=1", "-o", "out/other.png") == [4]
    for shard in "12":
        assert traced(source, "--shard", f"{shard}/2", "-o", f"out/{shard}.film") == [2]
    Path("out/a.film/counts/c.0.0.0").write_bytes(b"damaged")
    assert traced(source, "-o", "out/b.png") == [1]
    cli("verify", "out/b.film", "--retrace")


def test_a_timed_scene_in_another_tone_is_not_traced_again(slow_device):
    source = scene_file(samples=None, time="1m")
    assert traced(source) != [0] == traced(source, "--set", "tone.gamma=2", "-o", "out/b.png")


def test_a_forced_job_borrows_no_counts(slow_device):
    assert traced(source := scene_file()) == traced(source, "-o", "out/b.png", "--force") == [4]


def test_a_sweep_of_tones_opens_its_films_only_a_few_times_each(slow_device, monkeypatch):
    opened, real = [], StoredFilm.open
    monkeypatch.setattr(StoredFilm, "open", lambda path: opened.append(path) or real(path))
    gammas = [1 + n / 100 for n in range(24)]
    assert sum(traced(scene_file(sweep={"tone.gamma": gammas}))) == 4
    assert len(opened) <= 3 * len(gammas)
