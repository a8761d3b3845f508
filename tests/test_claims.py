"""The lock for file systems that have none."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from helpers import spawn, wait_for

from vkbrot import claims
from vkbrot.claims import claiming

FOLDER = Path("lock")


def is_free():
    with claiming(FOLDER) as is_mine:
        return is_mine


def age_the_claim():
    (claim,) = FOLDER.iterdir()
    os.utime(claim, (0, time.time() - claims.LEASE_SECONDS - 5))
    return claim


def test_many_that_ask_at_once_never_hold_it_together():
    inside, seen = [], []

    def ask(_):
        with claiming(FOLDER) as is_mine:
            if is_mine:
                inside.append(1)
                time.sleep(0.001)
                seen.append(len(inside))
                inside.pop()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, range(400)))
    assert set(seen) == {1} and is_free() and not FOLDER.exists()


def test_a_claim_from_another_machine_holds_until_its_lease_ends():
    FOLDER.mkdir()
    (FOLDER / "elsewhere-1-abc").touch()
    assert not is_free()
    age_the_claim()
    assert is_free() and not FOLDER.exists()


def test_a_holder_renews_its_lease(monkeypatch):
    monkeypatch.setattr(claims, "LEASE_SECONDS", 0.1)
    with claiming(FOLDER):
        claim = age_the_claim()
        wait_for(lambda: time.time() - claim.stat().st_mtime < 1, seconds=4)


def test_a_run_that_ctrl_z_has_stopped_keeps_its_claim():
    script = "import pathlib, time; from vkbrot.claims import claiming\n"
    script += "with claiming(pathlib.Path('lock')): print(flush=True); time.sleep(300)"
    holder = spawn(command=[sys.executable, "-c", script])
    holder.stdout.readline()
    holder.send_signal(signal.SIGSTOP)
    wait_for(lambda: psutil.Process(holder.pid).status() == psutil.STATUS_STOPPED)
    age_the_claim()
    assert not is_free()
