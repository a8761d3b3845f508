"""A sweep's values, and the names and captions that they give."""

from pathlib import Path

import pytest
from helpers import cli, scene_file
from PIL import Image

from vkbrot import InputError, Scene
from vkbrot.develop.sheet import ContactSheet


def jobs_of(sweep, output=None):
    Path("p.yaml").write_text(f"view: {{center: 0, span: 4}}\nsweep: {sweep}")
    return Scene.load_all("p.yaml", {"output": output})


@pytest.mark.parametrize(
    ("sweep", "output", "paths"),
    [
        ("{seed: [1, 2]}", None, "out/p-1.png out/p-2.png"),
        ("{seed: [1, 2]}", {"depth": 8}, "out/p-1.png out/p-2.png"),
        ("{seed: [1, 2]}", "x/{name}.png", "x/p-1.png x/p-2.png"),
        ("{seed: [1, 2]}", "x/{name}_{seed}.png", "x/p_1.png x/p_2.png"),
        ("{seed: [1, 2], dpi: [9]}", "{seed}/{name}.png", "1/p.png 2/p.png"),
        ("{seed: [1, 2], dpi: [8, 9]}", "{dpi}{name}.png", "8p-1.png 9p-1.png 8p-2.png 9p-2.png"),
        ("{source: [{span: 1}, {span: 2}]}", "{name}{source.span}.png", "p1.png p2.png"),
        ("{seed: [1, 2]}", "{name}.film", "p-1.film p-2.film"),
        ("{tone.glow: [0, 1]}", "{name}.film", "p.film p.film"),
        ("{formula: [z^2+c/2, z^2+c*2]}", "{formula}.png", "z_2+c_2.png z_2+c_2~2.png"),
    ],
)
def test_a_name_in_a_path_tells_apart_the_jobs_that_the_rest_of_it_does_not(sweep, output, paths):
    assert [job.outputs[0].path.as_posix() for job in jobs_of(sweep, output)] == paths.split()


def test_values_that_differ_only_in_their_signs_give_jobs_with_different_names():
    names = [job.name for job in jobs_of("{formula: [z^2+c/2, z^3+c, z^2+c*2, z^2+c^2]}")]
    assert names == ["p-z_2+c_2", "p-z_3+c", "p-z_2+c_2~2", "p-z_2+c_2~3"]


@pytest.mark.parametrize(
    ("sweep", "values"),
    [
        ("view.rotate: {from: 0, to: 0.3, count: 4}", "0 0.1 0.2 0.3"),
        ("view.center: {from: -1, to: [1, -2], count: 3}", "-1 0-1i 1-2i"),
        ("view.span: {from: 2, to: 1, count: 4}", "2 1.6666667 1.3333333 1"),
        ("layers.escape: {from: 100, to: 1k, count: 8}", "100 229 357 486 614 743 871 1000"),
    ],
)
def test_a_range_gives_the_jobs_of_its_list(sweep, values):
    listed = f"{{{sweep.partition(':')[0]}: [{values.replace(' ', ', ')}]}}"
    assert jobs_of(f"{{{sweep}}}") == jobs_of(listed)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("{from: 1, to: 2, step: 1}", "has from, to and count"),
        ("{from: 1, to: 3, count: 4}", "does not hold 4 different"),
        ("{from: 1, to: 1e12, count: 1e9}", "Write 2 to 10000"),
        ("{from: a, to: 3, count: 2}", "not a finite number"),
    ],
)
def test_a_bad_range_is_refused_at_its_line(typed, message):
    with pytest.raises(InputError, match=f"p.yaml:2: sweep.seed: .*{message}"):
        jobs_of(f"{{seed: {typed}}}")


def test_the_contact_sheet_shows_the_values_as_they_were_typed():
    sweep = {"formula": ["z^2 + c", "z*z + c"], "view.rotate": ["0", "1e1"], "seed": [1]}
    cli("render", scene_file(size=8, samples=1, sweep=sweep))
    wanted = ContactSheet(4)
    wanted.caption(3, "z*z + c, rotate: 1e1")
    wanted.save(Path("wanted.png"))
    left, _, right, bottom = wanted.box_of(3)
    with Image.open("out/a.contact.png") as made, Image.open("wanted.png") as plain:
        strips = [x.crop((left, bottom, right, x.height)) for x in (made, plain)]
    assert strips[0].tobytes() == strips[1].tobytes() and len(strips[0].getcolors()) > 2
