"""A cluster on this machine, which no other process can use.

Dask runs any code that it is sent, and loopback is open to all of a machine's users. So every port
asks for keys that are made for this one cluster.
"""

import logging
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import distributed


class _WithNoWebServer:
    """Dask has no option for this, and its pages ask for no key."""

    def start_http_server(self, *_: object, **__: object) -> None:
        pass


class _Scheduler(_WithNoWebServer, distributed.Scheduler):  # type: ignore[misc]
    pass


class _Worker(_WithNoWebServer, distributed.Worker):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        # A terminal sends Ctrl-C to the workers too, but their counts must be collected first.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        super().__init__(*arguments, **options)


@contextmanager
def local_cluster(workers: int) -> Iterator[Any]:
    keys = distributed.Security.temporary()
    guarded = {"host": "127.0.0.1", "protocol": "tls", "security": keys}
    # Workers import from their folder, and Dask's usual one may be another user's.
    with tempfile.TemporaryDirectory(prefix="vkbrot-") as folder:
        worker = {"worker_class": _Worker, "nthreads": 1, "memory_limit": 0}
        worker |= {"local_directory": folder, "silence_logs": logging.CRITICAL}
        nanny = {"cls": distributed.Nanny, "options": guarded | worker}
        with distributed.SpecCluster(
            dict.fromkeys(range(workers), nanny),
            {"cls": _Scheduler, "options": guarded | {"port": 0, "dashboard": False}},
            security=keys,
            silence_logs=logging.CRITICAL,
        ) as cluster:
            yield cluster
