"""How long work tells of itself."""

import logging
from collections.abc import Callable

# Called with a stage's name, the work done and the total. It may raise to cancel the work.
Progress = Callable[[str, float, float], None]

log = logging.getLogger("vkbrot")


def silent(stage: str, done: float, total: float) -> None:
    """Ignores the progress. It is the default wherever a Progress is taken."""


class Stage(str):
    """A stage's name that also knows the name of its job, since several jobs run at once."""

    job: str


def of_job(job: str, progress: Progress) -> Progress:
    """Returns the same progress, with each stage marked as this job's."""

    def tell(stage: str, done: float, total: float) -> None:
        (marked := Stage(stage)).job = job
        progress(marked, done, total)

    return tell
