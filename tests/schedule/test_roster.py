"""Who gets which workers."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from fakes import FakeWorker
from helpers import wait_for

from vkbrot.schedule.roster import Roster
from vkbrot.stopping import Stop, StoppedError


@pytest.fixture
def stop():
    return Stop()


@pytest.fixture
def threads(stop):
    with ThreadPoolExecutor(4) as pool:
        yield pool
        stop.ask()


def ask(roster, candidates):
    with roster.reserve(candidates, patience=0) as reserved:
        return reserved()


def test_a_lone_job_gets_all_the_workers_once_its_patience_is_over(stop):
    present = [FakeWorker(), FakeWorker()]
    with Roster(stop).reserve(present.copy, patience=60) as reserved:
        assert reserved() == present[:1]
    assert ask(Roster(stop), present.copy) == present


def test_a_job_waits_for_a_worker_until_one_is_free_or_there_is_a_stop(stop, threads):
    roster, present = Roster(stop), [FakeWorker()]
    with roster.reserve(present.copy, patience=0):
        second = threads.submit(ask, roster, present.copy)
        with pytest.raises(TimeoutError):
            second.result(0.05)
    assert second.result(30) == present
    with roster.reserve(present.copy, patience=0):
        third = threads.submit(ask, roster, present.copy)
        stop.ask()
        assert isinstance(third.exception(30), StoppedError)


def test_windows_that_lose_all_their_workers_go_on_while_another_job_waits(stop, threads):
    roster, present, looks = Roster(stop), [FakeWorker()], []

    def candidates():
        looks.append(None)
        return list(present)

    with roster.reserve(candidates, patience=0) as reserved:
        other_job = threads.submit(ask, roster, candidates)
        wait_for(lambda: len(looks) > 1)
        present.clear()
        windows = [threads.submit(reserved) for _ in range(2)]
        with pytest.raises(TimeoutError):
            windows[0].result(0.2)
        present.append(FakeWorker())
        assert [x.result(30) for x in (other_job, *windows)] == [present] * 3
