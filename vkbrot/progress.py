"""How long work tells of itself."""

import logging
from collections.abc import Callable

# Told a stage's name, and how much of its total is done. It may raise, to give the work up.
Progress = Callable[[str, float, float], None]

log = logging.getLogger("vkbrot")


def silent(stage: str, done: float, total: float) -> None:
    """The Progress that shows nothing."""
