"""`tone.gamma: auto`."""

from pathlib import Path

import numpy as np
import pytest
from developing import developed
from helpers import cli, cli_json, film_of, scene, scene_file

import vkbrot

TYPED = {"formula": "z^3 + a*conj(z) + c", "parameters": {"a": 0.9}, "size": 32, "samples": 1}


def veiled(veil, ground=0, path="made.film", **tone):
    """A white core, a veil of this density round it, and a ground."""
    counts = np.full((1, 50, 50), 1e6 * ground)
    counts[:, 10:40, 10:40], counts[:, 22:28, 22:28] = 1e6 * veil, 1e6
    return film_of(counts, path, tone={"gamma": "auto"} | tone)


def gamma_of(path):
    return vkbrot.info(path)["scene"]["tone"]["gamma"]


@pytest.mark.parametrize(
    ("veil", "curve"), [(0.12, "gamma"), (0.2, "gamma"), (0.35, "gamma"), (0.03, "log")]
)
def test_a_veil_of_any_density_becomes_a_midtone(veil, curve):
    assert developed(veiled(veil, curve=curve))[15, 15, 0] == pytest.approx(0.3, abs=0.03)


def test_a_fog_is_not_lifted_with_the_veil():
    assert developed(veiled(0.12, ground=0.06))[0, 0, 0] < 0.08


def test_it_is_the_default_only_for_a_formula_with_no_name():
    assert scene(**TYPED).tone.gamma == scene(**TYPED, tone={"look": "ember"}).tone.gamma == "auto"
    assert scene(**TYPED, animate={"keys": [{"at": 1, "tone": {"gamma": 2}}]}).tone.gamma == 0.8
    assert scene(formula="z*z + c").tone.gamma == 0.8
    assert scene(**TYPED, tone={"gamma": 2}).tone.gamma == 2


def test_it_goes_along_with_shared_levels():
    veiled(0.12, path="a.film").develop("a.png")
    veiled(0.35, path="b.film", gamma=1.5).develop("b.png")
    for source, gamma in (
        ("a.film", gamma_of("a.png")),
        ("a.png", gamma_of("a.png")),
        ("b.png", 1.5),
    ):
        veiled(0.25, path=f"{source}.film").develop("c.png", changes={"tone.levels": source})
        assert gamma_of("c.png") == gamma


def test_a_picture_holds_the_number_and_is_up_to_date_only_with_that_or_auto():
    source = scene_file(**TYPED, output="a.png")
    cli("render", source)
    written, gamma = Path("a.png").stat().st_mtime_ns, gamma_of("a.png")
    cli("render", source)
    assert Path("a.png").stat().st_mtime_ns == written and gamma > 1
    cli("verify", "a.png", "--scene", source)
    cli("render", source, "--set", "tone.gamma=0.8")
    assert "tone.gamma" in cli("verify", "a.png", "--scene", source, status=1).stderr
    cli("render", source)
    assert gamma_of("a.png") == gamma


@pytest.mark.parametrize("levels", ["auto", "steady"])
def test_an_animation_has_one_gamma(levels):
    animate = {"frames": 2, "keys": [{"at": 1, "view": {"span": 1.2}}]}
    source = scene_file(**TYPED, animate=animate, output="{frame}.png", tone={"levels": levels})
    cli("render", source)
    assert gamma_of("0000.png") == gamma_of("0001.png") > 0.8
    cli("verify", "0000.png", "0001.png", "--scene", source)
    assert cli_json("render", source)[0]["traced"] == 0
