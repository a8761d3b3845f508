"""This machine's devices as workers."""

import sys

from helpers import scene_file, spawn

from vkbrot.gpu.adapter import choose


def test_a_program_that_renders_twice_hears_once_that_it_has_no_gpu():
    script = "import sys, vkbrot as v; [v.render(v.Scene.load(name)) for name in sys.argv[1:]]"
    files = scene_file("a.yaml"), scene_file("b.yaml", seed=2)
    program = spawn(*files, command=[sys.executable, "-c", script])
    errors = program.communicate()[1]
    assert program.returncode == 0, errors
    assert errors.count("Vulkan shows no GPU") == (1 if choose()[0].is_cpu else 0)
