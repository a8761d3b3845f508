"""The `vkbrot` command: its subcommands, and its exit status."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Annotated, Any

import typer

from vkbrot.cli import batches, console, exploring, hardware, pictures, viewfinder, zooms
from vkbrot.cli.help import Command, Commands
from vkbrot.errors import VkbrotError, explain
from vkbrot.stopping import interrupt_once
from vkbrot.version import __version__

_INTERRUPTED = 130
_MALLOC_SETTINGS = {-8: 1, -3: 2**25, -1: 2**28}  # M_ARENA_MAX, M_MMAP_THRESHOLD, M_TRIM_THRESHOLD.

app = typer.Typer(
    cls=Commands,
    epilog="To begin: vkbrot render lotus",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _explained(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
        except BrokenPipeError:
            raise
        except (VkbrotError, OSError) as error:
            console.warn(explain(error), "red")
            raise typer.Exit(getattr(error, "exit_status", 1)) from None
        except KeyboardInterrupt as stop:
            console.warn(
                str(stop)
                or "Stopped. The files on disk are intact. Run the command again to go on."
            )
            raise typer.Exit(_INTERRUPTED) from None

    return run


for _command in (
    *(pictures.render, pictures.develop, pictures.merge, pictures.info),
    *(batches.check, batches.verify, exploring.explore, zooms.find, viewfinder.view),
    *(hardware.tune, hardware.devices, pictures.presets, hardware.bench, pictures.schema),
):
    app.command(cls=Command)(_explained(_command))


def _show_version(asked: bool) -> None:
    if asked:
        console.say(f"vkbrot {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Render Buddhabrot fractals on any GPU, from a quick sketch to a poster or a video."""
    console.show_notices()


def _keep_freed_memory() -> None:
    """By default glibc gives each thread a heap of its own, and hands large arrays back to the
    system at once. Faulting their pages in again is then a third of the time that developing takes.
    """
    with suppress(OSError):  # The system has another C library.
        for setting, value in _MALLOC_SETTINGS.items():
            ctypes.CDLL("libc.so.6").mallopt(setting, value)


def main() -> None:
    interrupt_once()
    _keep_freed_memory()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads slow the start.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Each Vulkan call releases the GIL, and may wait this long to get it back.
    sys.setswitchinterval(0.0002)
    gc.set_threshold(50_000)  # Imports make no garbage, so collecting would only slow the start.
    atexit.register(gc.freeze)  # A final garbage collection would only delay the exit.
    app(prog_name="vkbrot")
