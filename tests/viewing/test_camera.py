from dataclasses import replace

import pytest
from helpers import scene

import vkbrot
from vkbrot.gpu.adapter import choose
from vkbrot.viewing.camera import Camera
from vkbrot.viewing.layout import Screen


@pytest.mark.parametrize("span", [0.1, 0.005])
def test_a_gpus_first_picture_has_a_renders_densities_whatever_it_spares(device, span):
    device.adapter = replace(device.adapter, kind="discrete GPU")
    camera, device.adapter = Camera(device), choose()[0]
    zoom = scene(size=64, samples=2**21 if span > 0.01 else 2**17)
    zoom = zoom.changed({"view": {"center": "-1.25+0.1i", "span": span}})
    first = camera.expose(zoom, Screen((64, 64), (64, 64)))
    assert first.recipe.sampler == "uniform" or max(first.plan.moves) < 32
    rendered = vkbrot.render(zoom).density()
    assert first.densities[0].mean() == pytest.approx(rendered[0].mean(), rel=0.2)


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
