"""Locks and flushes, on a disk that has neither flock nor fsync for folders."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import ROOT, film_of, names_in, scene_file, spawn, wait_for

import vkbrot
from vkbrot.files import sync

WRITER = """
import time
from pathlib import Path
from vkbrot.drafts import draft_beside
from vkbrot.files import exclusive

with exclusive(Path("b.film")), draft_beside(Path("b.png")) as draft:
    draft.touch()
    print(draft, flush=True)
    time.sleep(300)
"""


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("the shim needs Linux and a C compiler")
    library = tmp_path_factory.mktemp("shim") / "plain_disk.so"
    source = ROOT / "tests" / "plain_disk.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    return str(library)


@pytest.fixture
def plain_disk(shim, monkeypatch):
    """For the processes that the test starts."""
    monkeypatch.setenv("LD_PRELOAD", shim)


def test_a_render_works_with_no_locks_and_leaves_only_its_files(plain_disk):
    process = spawn("render", scene_file(size=16, samples=1), "-o", "a.png")
    errors = process.communicate()[1]
    assert process.returncode == 0 and "Warning" not in errors, errors
    assert names_in() == ["a.film", "a.png", "a.yaml"]
    assert all(verdict["ok"] for verdict in vkbrot.verify(["a.film", "a.png"]))


def test_with_no_locks_a_live_run_keeps_others_out_and_a_killed_one_does_not(plain_disk):
    film_of(np.ones((1, 4, 4)))
    writer = spawn(command=[sys.executable, "-c", WRITER])
    draft = Path(writer.stdout.readline().strip())
    assert Path(".b.film.claims.lock").is_dir()
    refused = spawn("merge", "made.film", "-o", "b.film")
    assert "Another run is writing" in refused.communicate()[1] and draft.exists()
    writer.send_signal(signal.SIGKILL)
    wait_for(lambda: psutil.Process(writer.pid).status() == psutil.STATUS_ZOMBIE)
    allowed = spawn("merge", "made.film", "-o", "b.film")
    assert allowed.wait() == 0, allowed.communicate()
    assert names_in() == ["b.film", "made.film"]


def test_a_flush_that_really_fails_is_an_error(monkeypatch):
    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "fsync", fail)
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(OSError, match="Input/output"):
        sync(Path())
