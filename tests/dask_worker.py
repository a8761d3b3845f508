"""Starts real Dask workers quickly, by forking a process that has done their imports."""

import asyncio
import multiprocessing
import os
import sys

FORKS = multiprocessing.get_context("forkserver")
LIBRARIES = ["distributed.worker", "filelock", "google_crc32c", "numcodecs", "pytest", "vulkan"]
FORKS.set_forkserver_preload([*LIBRARIES, "vkbrot.cluster.session"])


def start(address, home, fault="", **options):
    """`fault` is code that the worker runs first. What it prints goes to `home`/output."""
    environment = os.environ | {"XDG_CACHE_HOME": str(home)}
    process = FORKS.Process(target=_run, args=(address, home, environment, fault, options))
    process.start()
    return process


def _run(address, home, environment, fault, options):
    from distributed import Worker

    async def work():
        plain = {"nthreads": 1, "memory_limit": 0, "dashboard_address": "127.0.0.1:0"}
        async with Worker(address, host="127.0.0.1", **plain | options) as worker:
            await worker.finished()

    os.chdir(home)
    os.environ.clear()
    os.environ.update(environment)
    for stream in sys.__stdout__, sys.__stderr__:
        os.dup2(os.open("output", os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream.fileno())
    exec(fault, {})
    asyncio.run(work())
