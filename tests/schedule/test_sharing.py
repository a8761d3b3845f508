"""How one machine's devices share jobs, windows and tunings. One device is opened twice."""

from threading import Barrier

import pytest
from fakes import FakeExecutor, FakeWorker
from helpers import ROUND, scene

import vkbrot
from vkbrot.schedule.local import LocalExecutor
from vkbrot.schedule.worker import DeviceWorker
from vkbrot.trace.accumulator import Accumulator
from vkbrot.tune.tuner import Tuner

TWO = {"device": [0, 0]}


@pytest.fixture
def traced(monkeypatch):
    """Each batch, with its worker. The two workers' first batches must be in hand together."""
    batches, real, together = [], DeviceWorker.trace, Barrier(2)

    def trace(worker, item):
        workers = {other for other, _ in batches}
        batches.append((worker, item))
        if len(workers) < 2 and worker not in workers:
            together.wait(60)
        return real(worker, item)

    monkeypatch.setattr(DeviceWorker, "trace", trace)
    return batches


def test_jobs_get_a_device_each(traced):
    scenes = [scene(seed=n).named(f"job{n}") for n in range(4)]
    results = vkbrot.run(scenes, **TWO)
    assert traced[0][1].recipe != traced[1][1].recipe
    assert [x.digest for x in results] == [vkbrot.render(each).digest for each in scenes]


def test_a_device_that_runs_out_of_jobs_joins_a_long_one(monkeypatch):
    on_the_long_one, together = set(), Barrier(2)

    def wait_for_the_other(worker, item):
        if item.recipe.seed == 1 and worker not in on_the_long_one:
            on_the_long_one.add(worker)
            together.wait(60)

    workers = [FakeWorker(before_batch=wait_for_the_other) for _ in range(2)]
    monkeypatch.setattr(LocalExecutor, "start", lambda *_: FakeExecutor(*workers))
    monkeypatch.setattr("vkbrot.schedule.scheduler.BATCH_SECONDS", 0.2)
    # With the short one's size, its pace might be known, and one batch would take all its rounds.
    long = scene(seed=1, size="100x63").named("long")
    results = vkbrot.run([scene(samples=ROUND).named("short"), long])
    assert [x.error for x in results] == [None, None] and len(on_the_long_one) == 2


def test_devices_take_different_windows(traced):
    memory = vkbrot.check(scene())[0]["memory"] // 3
    film = vkbrot.render(scene(), memory=memory, **TWO)
    assert traced[0][1].window != traced[1][1].window
    assert film.digest == vkbrot.render(scene()).digest


def test_one_of_two_like_devices_searches_and_the_other_takes_what_it_finds(traced, monkeypatch):
    searchers, tunings, retune = [], {}, Accumulator.retune

    def update_cache(tuner):
        searchers.append(tuner)
        tuner.chooser.remember(tuner.stopwatch.recipe, {"walk_quorum": 15})

    def noting(accumulator, tuning):
        tunings[accumulator] = tuning
        retune(accumulator, tuning)

    monkeypatch.setattr(Tuner, "update_cache", update_cache)
    monkeypatch.setattr(Accumulator, "retune", noting)
    timed = scene(samples=None, time="1.5s", tune={"time": "0.5s", "space": {"walk_quorum": [70]}})
    film = vkbrot.render(timed, tune=True, checkpoint="0.3s", **TWO)
    assert len(searchers) == 1 and len(tunings) == 2 and {"walk_quorum": 15} in tunings.values()
    assert film.digest == vkbrot.render(scene(samples=film.samples)).digest
