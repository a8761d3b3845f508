import hashlib
import json
import os
import random
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
import zarr
from helpers import ROUND, cli, cli_json, film_of, partial_of, scene, scene_file
from tracing import expected

import vkbrot
from vkbrot import Film, InputError, VkbrotError
from vkbrot.files import exclusive
from vkbrot.film import placing, writing
from vkbrot.film.noise import squared_noise
from vkbrot.film.rounds import Rounds
from vkbrot.film.stored import StoredFilm

ZOOM = {"view": {"center": [-1.15, 0.25], "span": 0.1}, "samples": 3_000_000, "recipe": 1}


def test_zarr_alone_reads_a_film_and_the_digest_is_as_documented():
    counts = np.random.default_rng(0).integers(0, 2**40, (2, 520, 2100), np.uint64)
    film = film_of(counts)
    group = zarr.open("made.film", mode="r")
    assert np.array_equal(group["counts"][:], counts)
    assert np.array_equal(group["overview"][:], counts.reshape(2, 260, 2, 1050, 2).sum(axis=(2, 4)))
    assert group.attrs["vkbrot"]["format"] == 1
    hashes = [
        hashlib.sha256(plane[top : top + 512, left : left + 512].tobytes()).digest()
        for plane in counts
        for top in (0, 512)
        for left in range(0, 2100, 512)
    ]
    assert (
        film.digest
        == hashlib.sha256(struct.pack("<3Q", 2, 520, 2100) + b"".join(hashes)).hexdigest()
    )


def test_a_render_holds_the_reference_counts_and_npy_holds_the_density(context):
    film = vkbrot.render(scene())
    assert np.array_equal(film.counts(), expected(context, scene(), range(4)))
    film.develop("a.npy")
    assert np.array_equal(np.load("a.npy"), film.counts() / (4 * ROUND))
    assert np.array_equal(np.load("a.npy"), film.density())
    path = film.path
    del film
    assert not path.exists()


@pytest.mark.parametrize("keys", [{}, ZOOM], ids=["uniform", "adaptive"])
def test_however_the_work_is_split_the_digest_is_the_same(keys):
    source = scene_file(**keys)
    # Each has a folder of its own, or it would take its counts from a film beside it.
    (whole,) = cli_json("render", source, "-o", "whole/a.film")

    cli("render", source, "-o", "more/a.film", "--set", "samples=1")
    (extended,) = cli_json("render", source, "-o", "more/a.film")
    assert 0 < extended["traced"] < whole["traced"] == whole["samples"]

    for shard in "12345":  # The last has no round.
        cli("render", source, "-o", f"{shard}.film", "--shard", f"{shard}/5")
    cli("merge", "1.film", "3.film", "-o", "1.film")
    assert not vkbrot.info("1.film")["complete"]
    cli("merge", "1.film", "2.film", "4.film", "5.film", "-o", "merged.film")
    Path("filled").mkdir()
    (filled,) = cli_json("render", source, "-o", Path("2.film").rename("filled/a.film"))

    memory = vkbrot.check(scene(**keys))[0]["memory"] // 5
    assert cli_json("check", source, "--memory", memory)[0]["windows"] == 6
    (windowed,) = cli_json("render", source, "-o", "windows/a.film", "--memory", memory)
    (shared,) = cli_json("render", source, "-o", "two/a.film", "--device", 0, "--device", 0)
    assert 0 < filled["traced"] < windowed["traced"] == shared["traced"] == whole["traced"]

    results = [extended, vkbrot.info("merged.film"), filled, windowed, shared]
    assert [(x["digest"], x["complete"]) for x in results] == [(whole["digest"], True)] * 5


def test_windows_narrower_than_the_fold_have_the_same_digest():
    small = scene(size="7x6")
    assert vkbrot.render(small, memory=60).digest == vkbrot.render(small).digest


def test_a_film_stopped_between_windows_goes_on_in_other_windows():
    def stop_after_two(stage, done, total):
        if stage == "Tracing" and done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vkbrot.render(scene(), "a.film", memory="15kB", progress=stop_after_two)
    partial = Film.open("a.film")
    assert not partial.complete and partial.counts().any()
    assert "incomplete" in cli("develop", "a.film", "-o", "a.png").stderr
    assert vkbrot.info("a.png")["complete"] is False
    assert vkbrot.render(scene(), "a.film", memory="26kB").digest == vkbrot.render(scene()).digest


def test_merge_refuses_overlap_and_other_counts_but_takes_other_colours():
    vkbrot.render(scene(), "a.film", shard="1/2")
    vkbrot.render(scene(), "b.film", shard="1/4")
    vkbrot.render(scene(view={"span": 3}, seed=1), "c.film", shard="2/2")
    vkbrot.render(scene(tone={"gamma": 2}).changed({"layers.color": "red"}), "d.film", shard="2/2")
    assert "both hold round 0" in cli("merge", "a.film", "b.film", "-o", "m.film", status=2).stderr
    assert "view.span, seed" in cli("merge", "a.film", "c.film", "-o", "m.film", status=2).stderr
    assert vkbrot.merge(["a.film", "d.film"], "c.film").complete
    assert Film.open("c.old1.film").scene.seed == 1


def test_a_folder_that_is_no_film_is_never_removed():
    Path("a.film").mkdir()
    Path("a.film/notes.txt").write_text("mine")
    cli("render", scene_file(), "-o", "a.film", status=2)
    cli("render", scene_file(), "-o", "a.film", "--force")
    assert Path("a.old1.film/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("harm", ["remove", "flip", "truncate", "swap"])
def test_a_missing_or_damaged_chunk_is_named(harm):
    film_of(np.arange(2 * 8 * 2100).reshape(2, 8, 2100))
    chunk = Path("made.film/counts/c.1.0.1")
    data = chunk.read_bytes()
    chunk.unlink()
    if harm != "remove":
        flipped = data[:40] + bytes([data[40] ^ 1]) + data[41:]
        other = chunk.with_name("c.0.0.1").read_bytes()
        chunk.write_bytes({"flip": flipped, "truncate": data[:20], "swap": other}[harm])
    assert "counts/c.1.0.1" in cli("develop", "made.film", "-o", "a.png", status=2).stderr
    assert "counts/c.1.0.1" in cli("info", "made.film", status=2).stderr
    assert not Path("a.png").exists()


def test_a_film_from_a_newer_version_is_refused_and_left_alone():
    vkbrot.render(scene(), "a.film")
    manifest = Path("a.film/zarr.json")
    manifest.write_text(text := manifest.read_text().replace('"format": 1', '"format": 2'))
    assert "Upgrade vkbrot" in cli("render", scene_file(), "-o", "a.film", status=2).stderr
    assert manifest.read_text() == text


def test_no_mangled_manifest_gives_a_traceback():
    film_of(np.ones((1, 4, 4)))
    manifest = Path("made.film/zarr.json")
    whole, chance, refused = manifest.read_text(), random.Random(2), 0
    for _ in range(400):
        node, key = json.loads(whole), "attributes"
        root = node
        while isinstance(node[key], dict | list) and node[key] and chance.random() < 0.85:
            node = node[key]
            key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        node[key] = chance.choice([None, -1, 10**30, 1.5, "x", [], {}, [[1]], float("nan"), True])
        manifest.write_text(json.dumps(root))
        try:
            vkbrot.info("made.film")
            Film.open("made.film").density()
        except InputError:
            refused += 1
    assert refused > 100


def test_a_second_run_on_one_film_is_refused():
    with exclusive(Path("a.film")), pytest.raises(VkbrotError, match="Another run is writing"):
        vkbrot.render(scene(), "a.film")


@pytest.mark.parametrize("fault", [SystemExit, OSError(28, "No space left on device")])
def test_a_checkpoint_that_dies_at_any_step_leaves_the_old_film_or_the_new(monkeypatch, fault):
    """SystemExit stands for a kill: the folder is copied as it is at that instant."""
    ones = np.ones((1, 4, 600), np.uint64)
    before = film_of(ones, "start.film")
    seen, real_sync, real_replace = set(), os.fsync, os.replace
    for step in range(100):
        left = [step]

        def failing(real, *arguments, left=left):
            left[0] -= 1
            if left[0] == -1:
                if fault is SystemExit:
                    shutil.copytree("a.film", "killed.film")
                raise fault
            return real(*arguments)

        for name in "a.film", "killed.film":
            shutil.rmtree(name, ignore_errors=True)
        store = StoredFilm.open(shutil.copytree(before.path, Path("a.film")))
        with monkeypatch.context() as patch:
            patch.setattr("vkbrot.parallel.THREADS", 1)
            patch.setattr(os, "fsync", lambda *arguments: failing(real_sync, *arguments))
            patch.setattr(os, "replace", lambda *arguments: failing(real_replace, *arguments))
            try:
                writing.save(store, partial_of(ones, [1]))
                break
            except (SystemExit, OSError, VkbrotError):
                pass
        after = StoredFilm.open(Path("killed.film" if fault is SystemExit else "a.film"))
        seen.add(rounds := after.ledger.end)
        assert (after.counts(after.picture) == rounds).all()
        last = writing.save(after, partial_of(ones, [2]))
        assert (zarr.open(last.path, mode="r")["counts"][:] == rounds + 1).all()
        assert not (last.path / "pending").exists()
    assert seen == {1, 2} and 10 < step < 99


def test_any_set_of_rounds_survives_as_runs():
    chance = random.Random(3)
    for _ in range(200):
        rounds = Rounds(chance.getrandbits(chance.randrange(70)))
        assert Rounds.from_runs(rounds.runs()) == rounds
    assert (Rounds.first(3000) - Rounds.of(np.arange(1, 3000, 3))).runs() == [
        [0, 2998, 3],
        [2, 3000, 3],
    ]


def test_a_noise_budget_is_met_and_the_figure_is_that_of_two_seeds():
    a, b = (
        vkbrot.render(scene(samples=None, noise="2%", seed=seed), f"{seed}.film") for seed in (1, 2)
    )
    assert a.noise <= 0.02 and a.complete
    mean = a.density().mean(axis=(1, 2))
    true_noise = np.sqrt(squared_noise(a.density(), b.density(), mean).max() / 2)
    assert 0.012 < true_noise < 0.022
    assert vkbrot.render(scene(samples=a.samples, seed=1)).digest == a.digest
    assert vkbrot.render(scene(samples=None, noise="2%", seed=1), "1.film").samples == a.samples


def test_a_time_budget_is_for_the_film_in_all_and_gives_every_window_the_same_samples():
    source = scene_file(samples=None, time="0.5s")
    (first,) = cli_json("render", source, "--memory", "40kB")
    (again,) = cli_json("render", source)
    assert first["complete"] and (again["traced"], again["digest"]) == (0, first["digest"])
    assert vkbrot.render(scene(samples=first["samples"])).digest == first["digest"]
    assert "--shard" in cli("render", source, "--shard", "1/2", status=2).stderr


def test_a_merge_in_place_that_is_interrupted_loses_nothing(monkeypatch):
    for shard in "12":
        vkbrot.render(scene(), f"{shard}.film", shard=f"{shard}/2")

    def interrupt(path):
        raise KeyboardInterrupt

    monkeypatch.setattr(placing, "discard", interrupt)
    with pytest.raises(KeyboardInterrupt):
        vkbrot.merge(["1.film", "2.film"], "1.film")
    assert vkbrot.info("1.film")["complete"]


def test_a_film_in_the_way_stays_until_there_are_counts_to_replace_it():
    before = vkbrot.render(scene(), "a.film").digest
    with pytest.raises(InputError, match="windows"):
        vkbrot.render(scene(size=500), "a.film", memory=1, force=True)
    assert vkbrot.info("a.film")["digest"] == before


def test_an_empty_view_never_meets_a_noise_budget():
    with pytest.raises(InputError, match="no points in view"):
        vkbrot.render(scene(samples=None, noise="1%", view={"center": 100}))


def test_a_noise_budget_goes_on_with_a_film_whose_noise_is_not_known_yet():
    assert vkbrot.render(scene(size=8, samples=70 * 2**17), "a.film").noise is None
    assert vkbrot.render(scene(size=8, samples=None, noise="5%"), "a.film").noise < 0.05
