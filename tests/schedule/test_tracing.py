"""How rounds are handed out and saved, with workers whose speed and faults the tests choose."""

from itertools import count
from pathlib import Path
from threading import Barrier, Event

import pytest
from fakes import FakeExecutor, FakeWorker, fake_counts
from helpers import ROUND, scene

from vkbrot.errors import DeviceLostError, Interrupted
from vkbrot.film.rounds import Rounds
from vkbrot.film.stored import StoredFilm
from vkbrot.schedule.protocol import BATCH_SECONDS
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.settings import Settings
from vkbrot.schedule.tracing import trace_into
from vkbrot.stopping import Stop
from vkbrot.trace.tracer import Underway
from vkbrot.trace.windows import memory_for


def trace(wanted, *workers, stop=None, **settings):
    """Gives the film, which is seen to hold each of its rounds just once."""
    executor, path = FakeExecutor(*workers), Path("a.film")
    film = StoredFilm.open(path) if path.exists() else StoredFilm.blank(path, wanted)
    with Scheduler(Settings(**settings), stop or Stop(), lambda *_: executor) as scheduler:
        film = trace_into(film, None, wanted, scheduler).film
    (region,) = film.ledger.regions
    assert (
        film.counts(film.picture) == fake_counts(film.recipe, region.rounds, film.picture)
    ).all()
    return film


def test_batches_grow_from_one_round_to_their_time_and_no_further():
    film = trace(scene(samples=2000 * ROUND), worker := FakeWorker(0.01))
    sizes = [len(item.rounds) for item in worker.batches]
    assert sizes[0] == 1 and max(sizes) == BATCH_SECONDS / 0.01 and sum(sizes) == 2000
    assert film.is_complete and film.seconds == pytest.approx(20)


def test_a_few_last_rounds_join_the_batch_before_them():
    trace(scene(samples=450 * ROUND), worker := FakeWorker(0.01))
    assert [len(item.rounds) for item in worker.batches] == [1, 200, 249]


def test_two_workers_share_one_window():
    together = Barrier(2, timeout=60)
    workers = [
        FakeWorker(x, before_batch=lambda w, _: w.batches or together.wait()) for x in (1, 2)
    ]
    assert trace(scene(samples=40 * ROUND), *workers).is_complete
    assert all(worker.batches for worker in workers)


@pytest.mark.parametrize("windows", [1, 3])
def test_a_time_is_met_with_the_same_rounds_in_every_window(windows):
    timed = scene(samples=None, time="100s")
    memory = memory_for(recipe := timed.to_recipe(), recipe.picture) // windows
    film = trace(timed, worker := FakeWorker(0.5, memory))
    assert len({item.window for item in worker.batches}) >= windows
    assert film.is_complete and film.seconds == pytest.approx(100, rel=0.1)


def test_a_shard_traces_only_its_own_rounds():
    film = trace(scene(samples=7 * ROUND), FakeWorker(), shard=(2, 3))
    assert film.ledger.regions[0].rounds == Rounds.of([1, 4])


def test_a_lost_device_is_tried_again_as_long_as_there_is_progress_between_the_losses():
    def losing(period):
        calls = count(1)

        def lose(*_):
            if next(calls) % period == 0:
                raise DeviceLostError("Lost.")

        return FakeWorker(1, before_batch=lose)

    assert trace(scene(samples=12 * ROUND), losing(3), checkpoint=1).is_complete
    with pytest.raises(DeviceLostError):
        trace(scene(samples=13 * ROUND), losing(1))


def test_a_stop_saves_the_finished_rounds_and_the_next_run_traces_only_the_others():
    stop, wanted = Stop(), scene(samples=10 * ROUND)
    stopping = FakeWorker(2, before_batch=lambda w, _: len(w.batches) == 2 and stop.ask())
    with pytest.raises(Interrupted, match="is saved"):
        trace(wanted, stopping, stop=stop)
    assert trace(wanted, worker := FakeWorker(2)).is_complete
    assert [len(x.batches) for x in (stopping, worker)] == [3, 7]


@pytest.mark.parametrize(("time", "fraction", "is_warned_of"), [(10, 0.1, True), (60, 0.05, False)])
def test_a_slow_round_moves_the_progress_and_says_if_it_will_overrun_the_time(
    time, fraction, is_warned_of, caplog
):
    told, was_told = [], Event()

    def progress(stage, done, total):
        if stage == "Tracing" and done:
            told.append((done / total, "more than its 10 s" in caplog.text))
            was_told.set()

    def part_of_a_round(worker, _):
        worker.underway = Underway(0.1, 3.0)
        assert was_told.wait(60)

    worker = FakeWorker(30, before_batch=part_of_a_round)
    trace(scene(samples=None, time=time), worker, progress=progress)
    assert told[0] == (pytest.approx(fraction), is_warned_of)
    assert caplog.text.count("needs more than") == is_warned_of
