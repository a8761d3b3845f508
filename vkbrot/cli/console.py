"""Everything that the command prints. Messages and progress go to standard error."""

import json
import logging
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from threading import RLock
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from vkbrot.progress import Progress, log

_LOG_EVERY_SECONDS = 10  # Where there is no terminal to draw a bar on.

errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def plain(text: object) -> str:
    """Users' text, with nothing left in it that a terminal would act on."""
    return re.sub(
        "[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: repr(found[0])[1:-1], str(text)
    )


def say(text: object) -> None:
    print(plain(text), flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value, default=str), flush=True)


def say_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def warn(text: object, style: str | None = None) -> None:
    errors.print(plain(text), style=style)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else None)


def show_notices() -> None:
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)


class _Stage:
    def __init__(self, done: float) -> None:
        self.first, self.latest = done, done
        self.started = self.changed = self.logged = time.monotonic()
        self.bar: TaskID | None = None

    def pace(self, name: str, done: float, total: float) -> str:
        from vkbrot.scene.units import show_count

        if done != self.latest:
            self.latest, self.changed = done, time.monotonic()
        if done <= self.first:
            return ""
        rate = (done - self.first) / max(self.changed - self.started, 1e-3)
        left = max(0, (total - done) / rate - (time.monotonic() - self.changed))
        speed = f"{show_count(rate)} samples/s, " if name == "Tracing" else ""
        return f"{speed}{timedelta(seconds=round(left))} left"


@contextmanager
def progress() -> Iterator[Progress]:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bars = Bars(
        *columns,
        TextColumn("{task.fields[pace]}"),
        console=errors,
        transient=True,
        disable=not errors.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
    )
    stages: dict[str, _Stage] = {}
    telling = RLock()

    def tell(name: str, done: float, total: float) -> None:
        with telling:
            if name not in stages or done < stages[name].latest:
                earlier, stages[name] = stages.get(name), _Stage(done)
                stages[name].bar = earlier.bar if earlier else bars.add_task(plain(name), pace="")
            stage = stages[name]
            pace = stage.pace(name, done, total)
            assert stage.bar is not None
            bars.update(stage.bar, completed=done, total=total, pace=pace)
            if done >= total:
                bars.remove_task(stage.bar)
                del stages[name]
            elif bars.disable and time.monotonic() - stage.logged > _LOG_EVERY_SECONDS:
                stage.logged = time.monotonic()
                warn(f"{name}: {done / total:.0%} {pace}")

    with bars:
        yield tell
