"""How long the verdict on a driver is kept."""

import platform
from pathlib import Path

from helpers import scene

import vkbrot
from vkbrot.trace.selfcheck import Check


def test_a_driver_is_checked_again_after_an_update_of_macos(monkeypatch):
    def checks_under(version):
        checks = []
        monkeypatch.setattr(platform, "mac_ver", lambda: (version, ("", "", ""), "arm64"))
        monkeypatch.setattr(Check, "passes", lambda check, *_: checks.append(check) or True)
        vkbrot.render(scene(size=16, samples=1))
        return len(checks)

    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("mac").absolute()))
    assert [checks_under(version) for version in ("14.5", "14.5", "14.6")] == [1, 0, 1]
