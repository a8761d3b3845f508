"""Cached tunings are found by their kind, and studies by their name. Both hash a recipe's repr."""

import pytest

from vkbrot import Scene
from vkbrot.tune.kinds import stored_kinds_of

# As vkbrot 0.1.0 gives them. If one changes, users lose their tunings and studies.
RELEASED = [
    ({}, "screen", "7bb02c651f4a0bfc"),
    ({"size": 6000}, "poster", "cb72adf0f75c507d"),
    ({"layers": [{"trapped": 30}]}, "screen-trapped", "5cce5410d8668826"),
    ({"power": 3}, "screen-power3", "a28bf754acdcc958"),
    ({"formula": "burning-ship"}, "screen-burning-ship", "442d04e636939556"),
    (
        {"formula": "z^3 + a*conj(z) + c", "parameters": {"a": "0.5+0.25i"}},
        "screen-formula5c761c",
        "9af18faef272b345",
    ),
    (
        {
            "formula": "c*sin(z) + 0.5*i",
            "start": 0,
            "source": {"center": 0, "span": 4},
            "bailout": 2,
        },
        "screen-formulad517be",
        "141afbeb6831dad1",
    ),
    (
        {"view": {"projection": {"zr_cr": 30}}, "precision": "double"},
        "screen-projected-double",
        "8719c98242fdf160",
    ),
    ({"view": {"center": "-1+0.3i", "span": 0.1}}, "zoom", "61251695d5594d26"),
    (
        {"view": {"center": -1.985441, "span": 2e-05}, "recipe": 2},
        "splitting-extended",
        "df53e6b7ed981ac1",
    ),
    ({"layers": [{"escape": [100, 100000]}]}, "deep", "3a3aaf7d49d5eb1e"),
]


@pytest.mark.parametrize(("keys", "kind", "fingerprint"), RELEASED)
def test_a_scene_keeps_its_kind_and_its_fingerprint(keys, kind, fingerprint):
    recipe = Scene.read({"size": 64} | keys, "test").to_recipe()
    assert (stored_kinds_of(recipe)[0], recipe.fingerprint()) == (kind, fingerprint)
