"""The manual's own commands, on loopback; and addresses and keys that do not fit."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import dask
import psutil
import pytest
from helpers import ROOT, cli, scene, scene_file, spawn, wait_for
from ports import ports_of, refuses

import vkbrot

KEYS, BY_HAND, SLURM = re.findall(
    r"^```bash\n(.*?)^```", (ROOT / "docs" / "clusters.md").read_text(), re.DOTALL | re.MULTILINE
)
STAND_INS = 'hostname() { echo 127.0.0.1; }; srun() { "$@"; }; sleep() { :; }'


def make_keys(home):
    """Gives Dask's configuration for them."""
    environment = os.environ | {"HOME": str(Path(home).absolute())}
    subprocess.run(["bash", "-ec", KEYS], env=environment, check=True, capture_output=True)
    return dask.config.collect([Path(home, "vkbrot-keys")], env={})


@contextmanager
def running(script):
    """Runs a script with loopback for its address, and keeps its cluster up for the block."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = script.replace("10.0.0.1", "127.0.0.1").replace("8786", str(port))
    script = script.replace("dask worker", "dask worker --host 127.0.0.1")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = spawn(
        f"exec 2> errors; {STAND_INS}\n{script}touch rendered; wait",
        command=["bash", "-ec"],
        env=os.environ | {"HOME": str(Path.cwd()), "PATH": path},
        start_new_session=True,
    )
    try:
        wait_for(Path("rendered").exists, shell)
        yield psutil.Process(shell.pid), port
    finally:
        os.killpg(shell.pid, signal.SIGKILL)
        print(Path("errors").read_text())


def has_no_pages(port):
    for page in "", "health", "metrics", "json/identity.json", "info/main/workers.html":
        with pytest.raises(HTTPError, match="404"):
            build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/{page}", timeout=30)
    return True


def error_for(address, configuration, status):
    with dask.config.set(dask.config.merge(dask.config.config, configuration)):
        return cli("render", scene_file(seed=1), "--cluster", address, status=status).stderr


@pytest.mark.parametrize("script", [BY_HAND, SLURM], ids=["by hand", "Slurm"])
def test_the_manuals_cluster_renders_and_lets_in_only_those_with_its_keys(script, monkeypatch):
    monkeypatch.setattr("vkbrot.cluster.address.CONNECTING_SECONDS", 0.2)
    keys = make_keys(".")
    scene_file("poster.yaml")
    with running(script) as (shell, port):
        assert vkbrot.info("out/poster.png")["digest"] == vkbrot.render(scene()).digest
        assert refuses(port)
        for host, other in ports_of(shell):
            assert host == "127.0.0.1" and (refuses(other) or has_no_pages(other))
        assert "starts with tls://" in error_for(f"127.0.0.1:{port}", {}, status=3)
        assert "write tls://" in error_for(f"tcp://127.0.0.1:{port}", keys, status=2)
        assert "same keys" in error_for(f"tls://127.0.0.1:{port}", make_keys("other"), status=3)
    assert Path("vkbrot-keys").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("address", "tls", "words"),
    [
        ("tls://127.0.0.1:0", {}, "needs keys"),
        ("tls://127.0.0.1:0", {"ca-file": "no.pem", "client": {"cert": "no.pem"}}, "be read"),
        ("tls://127.0.0.1:0", {"ca-file": "a.yaml", "client": {"cert": "a.yaml"}}, "be read"),
        ("ucx://127.0.0.1:0", {}, "no ucx://"),
        ("http://127.0.0.1:0", {}, "no http://"),
        ("nowhere", {}, "HOST:PORT"),
    ],
)
def test_an_address_that_cannot_work_is_refused_with_its_cause(address, tls, words):
    assert words in error_for(address, {"distributed": {"comm": {"tls": tls}}}, status=2)
