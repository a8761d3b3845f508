from pathlib import Path

import numpy as np
import pytest
from helpers import film_of

from vkbrot import Scene


@pytest.fixture
def stored():
    view = {"center": [-1.2, 0.1], "span": 0.02}
    return Scene.load(film_of(np.ones((1, 64, 64)), view=view).path)


def test_a_stored_scene_keeps_its_samples_for_each_pixel_and_gains_the_precision_it_needs(stored):
    Path("a.yaml").write_text("extends: made.film\nsize: 4096")
    each = stored.samples.amount / 64**2
    for large in Scene.load("made.film", {"size": 4096}), Scene.load("a.yaml"):
        assert large.samples.per_pixel and large.samples.amount == pytest.approx(each)
        assert (stored.precision, large.to_recipe().precision) == ("single", "double")


def test_at_its_own_size_it_is_the_same_scene(stored):
    same = Scene.load("made.film", {"size": 64})
    assert same.resolved(same.rounds) == stored.resolved(stored.rounds)


def test_its_bleed_keeps_its_length_on_paper():
    film_of(np.ones((1, 20, 20)), size=10, bleed="5px", dpi=100)
    assert Scene.load("made.film", {"size": "1in", "dpi": 300}).pixels == (330, 330)
