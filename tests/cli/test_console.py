"""Arguments, messages and the log."""

import re
from pathlib import Path

import pytest
from helpers import (
    ROUND,
    cli,
    cli_json,
    command_with,
    scene_file,
    spawn,
    wait_for,
)


@pytest.mark.parametrize(
    "command",
    [
        "info ~nobody-at-all/a.png",
        "develop ~nobody-at-all/a.film -o a.png",
        "render grey --tuning ~nobody-at-all/best.yaml",
        "render grey --tuning " + "workgroup_size=0," * 30,
        "render grey --cluster bogus://x",
        "render grey --preview --shard 2/3",
        "render grey --shard 4/3",
        "render grey --memory lots",
        "render grey --checkpoint 0",
        "render grey -o a.mp4",
        "merge a.film -o b.film",
        "presets gray",
        "render grey -o caf\udce9.png",
        "render grey --tuning .",
        "tune --sampler abacus",
    ],
    ids=lambda command: command[:45],
)
def test_a_bad_argument_exits_2_with_one_line(command):
    assert cli(*command.split(), status=2).stderr.count("\n") == 1


def test_a_name_stays_text_in_the_terminal():
    errors = cli("info", "[red]\x1b[2J.png", status=2).stderr
    assert "[red]\\x1b[2J.png" in errors


def test_a_log_has_the_time_on_each_line_and_a_quiet_one_only_what_is_wrong(night):
    Path("night/dog.yaml").write_text("sise: 1\nsed: 2")
    lines = cli("render", night, "-k", status=1).stderr.splitlines()
    assert all(re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", line) for line in lines)
    assert any("cat is done" in line for line in lines)
    quiet = cli("render", night, "-k", "--quiet", status=1)
    assert not quiet.stdout and len(quiet.stderr.splitlines()) == 2
    assert len(cli_json("render", "night/ant.yaml", "-q")) == 1
    assert cli("render", "night/ant.yaml").stdout


@pytest.mark.parametrize("budget", [{"samples": 10**5 * ROUND}, {"samples": None, "time": "1h"}])
def test_a_log_tells_the_rate_and_the_time_left(budget):
    talkative = command_with("vkbrot.cli.console._LOG_EVERY_SECONDS", 0)
    process = spawn("render", scene_file(**budget), "--no-tune", command=talkative)
    line = re.compile(r"Tracing: \d+% [\d.]+ \w samples/s \d:\d\d:\d\d left")
    wait_for(lambda: line.search(process.stderr.readline()), process)
    process.terminate()
    assert "is saved" in process.communicate()[1]


def test_the_summary_says_that_its_noise_is_from_before_denoising():
    summary = cli("render", scene_file(samples=None, noise="30%")).stdout
    assert re.search(r"noise [\d.]+% before any denoising", summary)
