"""Everything that the command prints. Messages and progress go to standard error."""

import json
import logging
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from threading import RLock
from typing import Any

import typer
from rich.console import Console
from rich.progress import (
    BarColumn,
    ProgressColumn,
    Task,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from vkbrot.cli.json_progress import JsonProgress
from vkbrot.progress import Progress, log

_LOG_EVERY_SECONDS = 10  # Where there is no terminal to draw a bar on.

errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_tells_in_json = False  # Whether standard error has JSON objects, and nothing else.


def plain(text: object) -> str:
    """Escapes whatever a terminal would act on in a user's text."""
    return re.sub(
        "[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: repr(found[0])[1:-1], str(text)
    )


def say(text: object) -> None:
    if not _is_quiet():
        print(plain(text), flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value, default=str), flush=True)


def say_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200, quiet=_is_quiet()).print(table)


def warn(text: object, style: str | None = None) -> None:
    """Prints to standard error. If that is not a terminal, each line starts with the time."""
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    if _tells_in_json:
        level = {"red": "error", "yellow": "warning"}.get(style or "", "info")
        _tell_json({"time": now, "level": level, "message": str(text)})
    else:
        lines = (f"{now} {line}" if is_a_log() else line for line in plain(text).split("\n"))
        errors.print("\n".join(lines), style=style)


def _tell_json(value: Any) -> None:
    sys.stderr.write(json.dumps(value) + "\n")  # In one piece, since threads share the stream.
    sys.stderr.flush()


def is_a_log() -> bool:
    return _tells_in_json or not errors.is_terminal


def choose_progress(form: str) -> str:
    global _tells_in_json
    if form.lower() not in ("auto", "json"):
        raise typer.BadParameter("write json, or auto for bars in a terminal and lines in a log.")
    _tells_in_json = form.lower() == "json"
    return form


def note(text: object) -> None:
    log.info("%s", text)


def be_quiet(asked: bool) -> bool:
    if asked:
        log.setLevel(logging.WARNING)
    return asked


def _is_quiet() -> bool:
    return log.level > logging.INFO


class _Notices(logging.Handler):
    """Workers that run side by side often say the same thing, which is shown once."""

    _last = ""

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) != self._last:
            warn(message, "yellow" if record.levelno >= logging.WARNING else None)
        self._last = message


def show_notices() -> None:
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    choose_progress("auto")


@contextmanager
def progress() -> Iterator[Progress]:
    if _tells_in_json:
        yield JsonProgress(_tell_json)
        return
    bars = Bars(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        _SamplesPerSecond(),
        time_left := TimeRemainingColumn(),
        console=errors,
        transient=True,
        disable=_is_quiet() or not errors.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
    )
    tasks: dict[str, Task] = {}
    telling = RLock()

    def tell(name: str, done: float, total: float) -> None:
        with telling:
            # The next job has reached this stage, so its bar starts again.
            if name in tasks and done < tasks[name].fields["done"]:
                bars.remove_task(tasks.pop(name).id)
            if name not in tasks:
                bars.add_task(plain(name), total=1, first=done, done=done, logged=0.0)
                tasks[name] = bars.tasks[-1]
                tasks[name].completed = done / total if total else 1
            task = tasks[name]
            # Rich resets its speed estimate when the total changes, and a `time` budget keeps
            # changing it. So Rich is given a fraction.
            bars.update(task.id, completed=done / total if total else 1, done=done)
            if done >= total:
                bars.remove_task(tasks.pop(name).id)
            elif bars.disable and (task.elapsed or 0) - task.fields["logged"] > _LOG_EVERY_SECONDS:
                task.fields["logged"] = task.elapsed
                pace = f"{_SamplesPerSecond().render(task)} {time_left.render(task)} left"
                note(f"{name}: {done / total:.0%} {pace.strip()}")

    with bars:
        yield tell


class _SamplesPerSecond(ProgressColumn):
    def render(self, task: Task) -> Text:
        from vkbrot.scene.units import show_count

        samples = task.fields["done"] - task.fields["first"]
        if task.description != "Tracing" or not samples or not task.elapsed:
            return Text("")
        return Text(f"{show_count(samples / task.elapsed)} samples/s")
