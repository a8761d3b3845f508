from random import Random

import pytest
from helpers import scene

from vkbrot.viewing.layout import Layout, Screen


def test_the_paper_lies_in_the_middle_of_a_picture_that_covers_the_window():
    chance = Random(0)
    for _ in range(200):
        size = [chance.choice([1, 63, 700, 5000, 40000]) for _ in "xy"]
        shown = scene(size=size, bleed=chance.choice([0, 9]), samples=1)
        window = chance.choice([1, 300, 5000]), chance.choice([1, 301, 3000])
        screen = Screen(window, (max(1, window[0] - 68), max(1, window[1] - 68)))
        layout = Layout.of(shown, screen, chance.choice([5000, 1e9]))
        paper, whole = layout.paper_scene(shown), layout.whole_scene(shown)
        assert max(layout.whole) <= 2048 and min(layout.trim) <= max(2, min(size))
        assert whole.to_recipe().pixel == pytest.approx(paper.to_recipe().pixel)
        left, top, right, bottom = layout.box_of(layout.paper, layout)
        assert (left % 1, top % 1, right - left, bottom - top) == (0, 0, *paper.pixels)


def test_a_poster_is_traced_at_the_screens_size_with_its_shape_and_bleed():
    layout = Layout.of(scene(size="2000x4000", bleed=100), Screen((1000, 500), (900, 420)))
    assert layout == Layout(whole=(1000, 500), trim=(200, 400), bleed=10)
