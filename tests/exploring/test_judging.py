"""What is framed, scored and picked, on drawings whose worth is plain."""

import numpy as np
import pytest

from vkbrot.exploring.choosing import chosen
from vkbrot.exploring.idea import Idea, Tried
from vkbrot.exploring.judging import Frame, frame_of, score_of, shown

DOWN, RIGHT = (np.indices((160, 160)) + 0.5) / 160 - 0.5
PLACES = RIGHT - 1j * DOWN


def line(distance):
    return np.exp(-((distance / 0.006) ** 2))


def flower(petals, turn=0.0, center=0):
    z = PLACES - center
    edges = (
        abs(z) - size * (1 + 0.45 * np.cos(petals * (np.angle(z) + turn))) for size in (0.1, 0.2)
    )
    return sum(map(line, edges))


def sketched(density, counts=1000):
    return np.random.default_rng(0).poisson(counts * density, (2, *density.shape)).astype(float)


def tried(density):
    halves = shown(sketched(density), Frame(side=0.7))
    return Tried(Idea({}, "veil", "flowers"), score_of(halves), halves.mean(axis=0))


def test_a_frame_holds_a_thin_faint_ray_and_not_a_smooth_haze():
    haze = 0.03 * np.exp(-((abs(PLACES) / 0.4) ** 2))
    ray = 0.05 * line(DOWN) * (RIGHT > 0) * (RIGHT < 0.4)
    plain = frame_of(sketched(flower(4, center=-0.1j) + haze))
    assert plain == pytest.approx((0, -0.1, 0.67), abs=0.03)
    with_ray = frame_of(sketched(flower(4) + haze + ray))
    assert with_ray.right + with_ray.side / 2 > 0.4


@pytest.mark.parametrize("density", [0 * RIGHT, flower(4, center=0.3), line(abs(PLACES))])
def test_a_figure_that_is_blank_cut_off_or_tiny_gets_no_frame(density):
    assert frame_of(sketched(density)) is None


def test_rings_and_noise_score_nothing_and_a_figure_beats_a_blob():
    rings = sum(line(abs(PLACES) - radius) for radius in (0.1, 0.2, 0.3))
    assert tried(rings).score == 0
    assert score_of(shown(sketched(1 + 0 * RIGHT, counts=3), Frame())) == 0
    blob = np.exp(-((RIGHT / 0.25) ** 2) - (DOWN / 0.1) ** 2)
    assert tried(flower(5)).score > 3 * tried(blob).score


def test_a_turned_or_reflected_twin_is_never_picked():
    lopsided = flower(3) + 2 * flower(2, turn=0.5)
    tries = [tried(x) for x in (lopsided, lopsided[::-1], np.rot90(lopsided), flower(7))]
    picks = chosen(tries, 4)
    assert len(picks) == 2 and tries[3] in picks
    assert picks[0].score >= picks[1].score
    assert chosen(tries[1:], 4, known=tries[:1]) == [tries[3]]


@pytest.mark.parametrize(
    ("kinds", "families", "scores"),
    [
        ("aaaa", "wxyz", [1, 1, 1]),
        ("aaab", "wxyz", [1, 1, 0.8]),
        ("aaaa", "wwwz", [1, 1, 0.8]),
        ("aaab", "wxyw", [1, 1, 1]),
    ],
)
def test_a_new_kind_or_family_is_picked_though_it_scores_a_little_less(kinds, families, scores):
    rows = zip(kinds, families, (1, 1, 1, 0.8), (3, 4, 5, 7), strict=True)
    tries = [
        Tried(Idea({}, kind, family), score, tried(flower(petals)).picture)
        for kind, family, score, petals in rows
    ]
    assert [x.score for x in chosen(tries, 3)] == scores
