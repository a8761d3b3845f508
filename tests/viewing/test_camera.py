import pytest
from helpers import scene

import vkbrot
from vkbrot.viewing.camera import Camera
from vkbrot.viewing.layout import Screen


def test_a_deep_zoom_has_a_renders_densities_even_with_a_neighbours_plan(device):
    camera, screen = Camera(device), Screen((24, 16), (24, 16))
    for center in "-1.25+0.1i", "-1.251+0.1i":
        deep = scene(size="24x16", samples=2**17, view={"center": center, "span": 0.005})
        exposure = camera.expose(deep, screen)
        while exposure.samples < 2**17 or not exposure.step:
            exposure = camera.expose(deep, screen, exposure)
    assert exposure.recipe.sampler == "splitting"
    rendered = vkbrot.render(deep.changed({"sampler": "splitting"})).density()
    assert exposure.densities[0].mean() == pytest.approx(rendered[0].mean(), rel=0.2)
