import signal
import socket
import sys
from pathlib import Path

from helpers import cli, scene_file, spawn, wait_for
from viewfinder_client import connected


def test_bad_arguments_are_refused_before_anything_is_served():
    assert "poster.yaml" in cli("view", "-o", "a.png", status=2).stderr
    assert "2 scenes" in cli("view", scene_file(sweep={"seed": [1, 2]}), status=2).stderr
    assert "--port" in cli("view", "--port", 70000, status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("view", "--port", taken.getsockname()[1], status=2).stderr


def test_the_browser_gets_no_token_as_an_argument_and_ctrl_c_prints_what_is_unsaved(monkeypatch):
    Path("browser.py").write_text("import sys; open('opened', 'w').write(sys.argv[1])")
    monkeypatch.setenv("BROWSER", f"{sys.executable} browser.py %s")
    server = spawn("view", scene_file(), "--port", 0)
    address = server.stdout.readline().strip()
    wait_for(lambda: Path("opened").exists() and Path("opened").read_text(), server)
    page = Path(Path("opened").read_text().removeprefix("file://"))
    assert address in page.read_text() and not page.parent.stat().st_mode & 0o077
    with connected(address) as client:
        client.change(look="gold")
        server.send_signal(signal.SIGINT)
        errors = server.communicate()[1]
    assert server.returncode == 130 and "tone: {look: gold}" in errors and not page.exists()
