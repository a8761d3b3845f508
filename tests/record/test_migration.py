"""Version 0.1 stored these formulas as typed, and gave them a meaning that is now refused."""

import shutil
from pathlib import Path

import pytest
from helpers import ROOT, cli_json

import vkbrot
from vkbrot.record.migration import migrated

FILES = sorted((ROOT / "tests" / "fixtures" / "misread").iterdir())


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_misread_formula_opens_and_makes_its_counts_again(path):
    assert vkbrot.verify(path)[0]["ok"]
    film = vkbrot.render(vkbrot.Scene.load(path))
    assert film.counts().any() and film.digest == vkbrot.info(path)["digest"]


def test_such_a_film_is_extended_and_opens_again():
    shutil.copytree(FILES[0], path := Path(FILES[0].name))
    (more,) = cli_json("render", path, "-o", path, "--set", "samples=1e6")
    assert 0 < more["traced"] < more["samples"] and vkbrot.verify(path)[0]["ok"]


@pytest.mark.parametrize(
    "text",
    [
        "z[n+1] = z[n]^2 + c + a*z[n-1]",
        "z_n = z_{n-1}^2 + c",
        "z[i+1] = z_i^2 + c",
        "z**2 + z*-0.5 + z * -c + z_n - 1",
    ],
)
def test_a_formula_of_today_is_left_as_it_is(text):
    assert migrated({"formula": text}) == {"formula": text}
