"""A cluster on this machine, which no other process can use.

Dask runs any code that it is sent, and loopback is open to all of a machine's users. So every port
asks for keys that are made for this one cluster.

The cluster has a process of its own. If the client started the workers, each would run the user's
script again, as Python's `multiprocessing` does.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
import distributed

from vkbrot.drafts import write_text
from vkbrot.errors import DeviceError

_POLL_SECONDS = 0.02


class _WithNoWebServer:
    """Turns off Dask's web server, whose pages ask for no key. Dask has no option for that."""

    def start_http_server(self, *_: object, **__: object) -> None:
        pass


class _Scheduler(_WithNoWebServer, distributed.Scheduler):  # type: ignore[misc]
    pass


class _Worker(_WithNoWebServer, distributed.Worker):  # type: ignore[misc]
    pass


@contextmanager
def local_client(workers: int) -> Iterator[Any]:
    """Starts a cluster, and yields a client of it."""
    keys = distributed.Security.temporary()
    with (
        # Dask imports from its scratch folder, and its usual one may be another user's.
        tempfile.TemporaryDirectory(prefix="vkbrot-") as folder,
        subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        ) as server,
    ):
        address_file = Path(folder, "address")
        assert server.stdin
        server.stdin.write(pickle.dumps((workers, keys, address_file)))
        while not address_file.exists():
            if server.poll() is not None:
                raise DeviceError(
                    "The local cluster did not start. Try --device all, which needs no cluster."
                )
            time.sleep(_POLL_SECONDS)
        address = address_file.read_text()
        with distributed.Client(address, security=keys, set_as_default=False) as client:
            yield client


def serve() -> None:
    """Runs the cluster until its standard input is closed, or the client has died."""
    # The workers inherit these settings. Only the client stops them, after collecting their counts.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    workers, keys, address_file = pickle.load(sys.stdin.buffer)
    guarded = {"host": "127.0.0.1", "protocol": "tls", "security": keys}
    worker = {"worker_class": _Worker, "nthreads": 1, "memory_limit": 0}
    worker["silence_logs"] = logging.CRITICAL
    nanny = {"cls": distributed.Nanny, "options": guarded | worker}
    with (
        dask.config.set(temporary_directory=str(address_file.parent)),
        distributed.SpecCluster(
            dict.fromkeys(range(workers), nanny),
            {"cls": _Scheduler, "options": guarded | {"port": 0, "dashboard": False}},
            security=keys,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        write_text(address_file, cluster.scheduler_address)
        sys.stdin.buffer.read()
