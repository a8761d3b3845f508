"""How long work tells of itself, and how it is spread over the processor's cores."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")

# Told a stage's name, and how much of its total is done. It may raise, to give the work up.
Progress = Callable[[str, float, float], None]

log = logging.getLogger("vkbrot")

THREADS = min(os.cpu_count() or 1, 16)  # Each holds tens of megabytes of tiles.


def silent(stage: str, done: float, total: float) -> None:
    """The Progress that shows nothing."""


def in_parallel(
    work: Callable[[A], B], items: Iterable[A], progress: Progress = silent, stage: str = ""
) -> Iterator[tuple[A, B]]:
    """Each item with its result, in order, with only a few results held at a time."""
    queue = list(items)
    running: deque[Future[B]] = deque()
    pool = ThreadPoolExecutor(THREADS)
    try:
        for index, item in enumerate(queue):
            ahead = queue[index + len(running) : index + THREADS + 2]
            running.extend(pool.submit(work, later) for later in ahead)
            yield item, running.popleft().result()
            progress(stage, index + 1, len(queue))
    finally:
        pool.shutdown(cancel_futures=True)
