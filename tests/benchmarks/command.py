"""Runs vkbrot as a user would, for the benchmarks."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import chdir


def timed(*arguments):
    """The seconds that a command takes, and the objects that it prints."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "vkbrot", *arguments, "--json", "--quiet"]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return time.perf_counter() - started, list(map(json.loads, lines))


def run_parts(*parts):
    """Those that the command line names, or all. Each has an empty folder."""
    by_name = {part.__name__: part for part in parts}
    for part in [by_name[name] for name in sys.argv[1:]] or parts:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            part()
