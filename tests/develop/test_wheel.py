"""Palettes and levels for layers by angle."""

import numpy as np
import pytest
from developing import clouds, developed
from helpers import film_of, scene

import vkbrot

SECTORS = {"escape": 99, "count": 4, "by": "angle"}
PALETTE = ["red", "lime", "blue", "yellow"]


def colors_of(*mixtures, layers=SECTORS, palette=PALETTE):
    """Of even patches, each with these shares of the same total in its layers."""
    counts = np.transpose([1200 * np.divide(x, sum(x)) for x in mixtures])
    counts = counts[:, None, :].repeat(20, axis=1).repeat(20, axis=2)
    picture = developed(film_of(counts, layers=layers, tone={"palette": palette, "exposure": -2}))
    return picture[10, 10::20]


def test_each_sector_has_its_own_colour_and_the_last_blends_into_the_first():
    *pure, between = colors_of(*np.eye(4), [1, 0, 0, 1])
    wanted = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]]
    assert np.allclose(pure / np.max(pure, axis=1, keepdims=True), wanted, atol=0.03)
    red, green, blue = between
    assert 0.2 * red < green < 0.8 * red and blue < 0.03


def test_hues_that_cancel_give_a_pale_colour_whichever_they_are():
    first, second, all_four = colors_of([1, 0, 1, 0], [0, 1, 0, 1], [1, 1, 1, 1])
    assert np.allclose([first, second], all_four, atol=0.01) and first.min() > 0.75 * first.max()


def test_a_single_sector_leaves_the_palette_a_row():
    layers = {"escape": [9, 999], "count": 4, "angle": [0, 90]}
    first, last = colors_of([1, 0, 0, 0], [0, 0, 0, 1], layers=layers)
    assert first.argmax() == 0 and last[1] > 0.9 * last[0] > 0.1


def test_sectors_are_as_bright_as_the_layer_that_they_were_cut_from():
    counts, tone = clouds(40, 30, 4), {"palette": ["white", "white"], "black": "auto"}
    counts[0] //= 20  # With levels of its own, this one would be brightened.
    cut = developed(film_of(counts, "cut.film", layers=SECTORS, tone=tone))
    whole = developed(film_of([counts.sum(axis=0)], "whole.film", tone=tone))
    assert whole.std() > 0.1 and cut == pytest.approx(whole, abs=0.005)


def test_the_halves_of_a_folded_picture_differ_in_hue_and_not_in_brightness():
    picture = scene(size=32, layers=SECTORS, tone={"palette": PALETTE})
    assert picture.to_recipe().is_folded
    film = vkbrot.render(picture)
    colored, grey = developed(film), developed(film, tone__palette=["white", "white"])
    assert np.abs(colored - colored[:, ::-1]).max() > 0.3 and grey.max() > 0.5
    assert grey == pytest.approx(grey[:, ::-1], abs=0.01)
