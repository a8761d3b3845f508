"""Work spread over the processor's cores."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Sized
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from queue import Full, Queue
from typing import Any, Generic, TypeVar

from vkbrot.progress import Progress, silent

A = TypeVar("A")
B = TypeVar("B")

CORES = os.cpu_count() or 1
# The threads for each stage. Several stages run at once, and more would mostly wait for the GIL.
THREADS = min(CORES, 8)
MOST_THREADS = 4096  # For pools whose threads mostly wait, and are started on demand.
_JOBS_FOR_ONE_THREAD_EACH = 6

_busy_jobs: set[object] = set()


class cached(Generic[B]):
    """Like `cached_property`, which in Python 3.11 makes all instances wait for one another."""

    def __init__(self, work: Callable[[Any], B]) -> None:
        self._work = work

    def __get__(self, instance: object, _: type | None = None) -> B:
        value: B = vars(instance).setdefault(self._work.__name__, self._work(instance))
        return value


def result_of(future: Future[B]) -> B:
    """Waits in short slices, since on Windows a signal cannot end a wait."""
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()


@contextmanager
def as_a_job() -> Iterator[None]:
    """Counts a job as busy. Beside many, more threads would only queue for Python's lock."""
    _busy_jobs.add(job := object())
    try:
        yield
    finally:
        _busy_jobs.remove(job)


def in_order(
    work: Callable[[A], B], items: Iterable[A], threads: int = 0
) -> Generator[B, None, None]:
    """Works like `map`, but on threads. It reads only a few items ahead of its results."""
    is_crowded = not threads and len(_busy_jobs) >= _JOBS_FOR_ONE_THREAD_EACH
    threads = threads or THREADS
    if is_crowded or (isinstance(items, Sized) and len(items) == 1):
        yield from map(work, items)
        return
    running: deque[Future[B]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads + threads // 2:
                yield result_of(running.popleft())
        while running:
            yield result_of(running.popleft())
    finally:
        pool.shutdown(cancel_futures=True)


def as_room_allows(
    tasks: Iterable[Callable[[], B]], room: Callable[[], int]
) -> Generator[B, None, None]:
    """Runs the tasks on threads, and yields their results in order.

    `room` tells how many may run now. A slow task does not keep later ones from starting.
    """
    started: deque[Future[B]] = deque()
    running: set[Future[B]] = set()
    with ThreadPoolExecutor(MOST_THREADS) as pool:
        for task in tasks:
            while len(running) >= room():
                running = wait(running, 0.1, FIRST_COMPLETED).not_done
                while started and started[0].done():
                    yield started.popleft().result()
            started.append(pool.submit(task))
            running.add(started[-1])
        while started:
            yield result_of(started.popleft())


def in_parallel(
    work: Callable[[A], B],
    items: Iterable[A],
    progress: Progress = silent,
    stage: str = "",
    threads: int = 0,
) -> Iterator[tuple[A, B]]:
    """Yields each item with its result, in order, and reports the progress."""
    listed = list(items)
    with closing(in_order(work, listed, threads)) as results:
        for done, item in enumerate(listed, 1):
            yield item, next(results)
            progress(stage, done, len(listed))


class _SourceFailedError(Exception):
    """Ends a consumer whose items will never all come."""


def broadcast(items: Iterator[A], consumers: Sequence[Callable[[Iterator[A]], None]]) -> None:
    """Gives all the items to each consumer, on a thread of its own. One failure ends them all."""
    queues: list[Queue[Any]] = [Queue(1) for _ in consumers]
    finished, failed = object(), object()

    def received(queue: Queue[Any]) -> Iterator[A]:
        while (item := queue.get()) is not finished:
            if item is failed:
                raise _SourceFailedError
            yield item

    def send(item: object) -> None:
        for queue, consuming in zip(queues, running, strict=True):
            while not consuming.done():
                with suppress(Full):
                    queue.put(item, timeout=0.05)
                    break

    with ThreadPoolExecutor(len(consumers)) as pool:
        running = [
            pool.submit(x, received(queue)) for x, queue in zip(consumers, queues, strict=True)
        ]
        try:
            for item in items:
                send(item)
                for consuming in filter(Future.done, running):
                    consuming.result()
        except BaseException:
            send(failed)
            raise
        send(finished)
        for consuming in running:
            result_of(consuming)
