"""The names of a sweep's jobs, and of their files."""

from pathlib import Path

import pytest

from vkbrot import Scene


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
