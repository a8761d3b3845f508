"""A journal that several processes share."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import optuna
import pytest
from optuna.storages.journal import JournalFileOpenLock

from vkbrot.errors import InputError
from vkbrot.tune.journal import JournalLock, open_journal

PATH = Path("shared.log")


def new_study(name):
    optuna.create_study(storage=open_journal(PATH), study_name=name)


def names():
    return optuna.get_all_study_names(open_journal(PATH))


@pytest.mark.parametrize("new_lock", [JournalLock, lambda path: JournalFileOpenLock(str(path))])
def test_a_line_that_another_is_writing_is_not_cut(new_lock):
    new_study("first")
    line = PATH.read_bytes().replace(b"first", b"second")
    with ThreadPoolExecutor() as threads, PATH.open("ab", buffering=0) as file:
        (lock := new_lock(PATH)).acquire()
        file.write(line[:20])
        third = threads.submit(new_study, "third")
        has_waited = wait([third], 0.2).not_done
        file.write(line[20:])
        lock.release()
    assert has_waited and names() == ["first", "second", "third"]


def test_a_live_holder_keeps_the_lock_however_long_it_takes_and_a_killed_one_loses_it():
    new_study("first")
    script = (
        "import pathlib, vkbrot.tune.journal as x; path = pathlib.Path('shared.log');"
        "(lock := x.JournalLock(path)).acquire(); path.open('a').write('{\"op_co'); input('\\n')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        ThreadPoolExecutor() as threads,
        subprocess.Popen([sys.executable, "-c", script], **pipes) as holder,
    ):
        holder.stdout.readline()
        (lock := JournalLock(PATH)).grace_period = 0.01  # Optuna would now take it by its age.
        taking = threads.submit(lambda: (lock.acquire(), lock.release()))
        has_waited = wait([taking], 0.3).not_done
        holder.kill()
        taking.result(20)
    new_study("second")
    assert has_waited and names() == ["first", "second"]


@pytest.mark.parametrize("text", ["My notes", "My notes\n", "SQLite format 3"])
def test_a_file_that_is_no_journal_is_refused_and_left_alone(text):
    PATH.write_text(text)
    with pytest.raises(InputError, match="not an Optuna journal"):
        open_journal(PATH)
    assert PATH.read_text() == text
