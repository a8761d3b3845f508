"""What other vendors' compilers make of the kernels, with no such GPU: `make check-drivers`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from vkbrot import Scene
from vkbrot.files import shipped
from vkbrot.gpu.metal import for_metal
from vkbrot.trace.kernels import kernel
from vkbrot.trace.splice import spliced

HERE = Path(__file__).parent
TYPED = {"formula": "sin(z)/c + z^2.5 + c", "view": {"center": 0, "span": 4}}
ZOOM = {"view": {"center": [-1.15, 0.25], "span": 0.1}}
DEEP = {"view": {"center": [-1.25275, -0.343], "span": 0.004}, "size": 64}
TURNED = {"view": {"rotate": 25, "projection": {"zr_cr": 30}}, "layers": [{"trapped": 99}]}
SCENES = {
    "whole": ({}, "direct two_pass interleaved"),
    "turned": (TURNED, "direct two_pass interleaved"),
    "zoom": (ZOOM, "direct two_pass interleaved pilot split_weight"),
    "typed": (TYPED | ZOOM, "direct two_pass interleaved pilot split_weight"),
    "deep": (DEEP, "splitting"),
    "deep turned": (DEEP | {"view": DEEP["view"] | TURNED["view"]}, "splitting"),
    "deep typed": (TYPED | DEEP, "splitting"),
}
# These decide counts by their floats. The others only bound orbits, measure, or add integers.
EXACT = [
    pytest.param(name, keys | {"precision": precision}, id=f"{name}, {title}, {precision}")
    for title, (keys, names) in SCENES.items()
    for name in names.split()
    for precision in ["single", "double", *["extended"] * (title == "deep")]
]
OTHERS = [(x, {"precision": y}) for x in ("classify", "evaluate") for y in ("single", "double")]
OTHERS += [(name, None) for name in ("absorb", "carry", "checksum", "read_back")]


def built_for_amd(name, keys, *flags):
    """The code of an RDNA2 card, as RADV's compiler shows it."""
    (icd,) = Path("/usr/share/vulkan/icd.d").glob(f"radeon_icd*{os.uname().machine}*")
    driver = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], str(icd))
    driver |= {"RADV_FORCE_FAMILY": "navi21", "RADV_DEBUG": "shaders,shaderstats,nocache"}
    command = [sys.executable, HERE / "build_for_amd.py", name, json.dumps(keys), *flags]
    done = subprocess.run(command, env=os.environ | driver, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout + done.stderr


def inexact_fusions(code):
    """Fused multiply-adds, but for those by a power of two, which round as the two steps would."""
    found = []
    for shader in code.split("After RA:")[1:]:
        twos = {"0.5", "2.0", "4.0"}
        for value, operation, operands in re.findall(r"(%\d+):\S+ = (\w+) (.*)", shader):
            factors = [x.strip("-|") for x in re.sub(r":[^,]*", "", operands).split(", ")]
            if operation in ("p_create_vector", "p_parallelcopy") and factors[-1] in twos:
                twos.add(value)
            if re.match(r"v_(fma|mad|mac)\w*_f(32|64)", operation) and twos.isdisjoint(factors[:2]):
                found.append(f"{operation} {operands}")
    return found


@pytest.mark.parametrize(("name", "keys"), EXACT)
def test_amds_compiler_fuses_nothing_that_could_change_a_count(name, keys):
    code = built_for_amd(name, keys)
    assert "After RA:" in code and not inexact_fusions(code)
    assert set(re.findall(r"Spilled VGPRs: (\d+)", code)) == {"0"}


@pytest.mark.parametrize("precision", ["single", "double"])
def test_it_would_be_seen_if_it_did(precision):
    assert inexact_fusions(built_for_amd("two_pass", {"precision": precision}, "loose"))


@pytest.mark.parametrize(("name", "keys"), OTHERS)
def test_amds_compiler_builds_the_other_kernels(name, keys):
    assert "Spilled VGPRs: 0" in built_for_amd(name, keys)


def in_metal(module):
    """With the float control that MoltenVK offers, and that vkbrot so asks for."""
    Path("kernel.spv").write_bytes(module.code([], [32]))
    subprocess.run(["spirv-val", "--target-env", "vulkan1.2", "kernel.spv"], check=True)
    command = ["spirv-cross", "--msl", "--msl-version", "30000", "kernel.spv"]
    return subprocess.check_output(command, text=True)


def unoptimized_calls(code):
    """Of floating-point operations. Each function is named once more, where it is defined."""
    names = set(re.findall(r"optnone\]\][^(]*?(spvF\w+)\(", code))
    return sum(code.count(f"{name}(") - 1 for name in names)


@pytest.mark.parametrize(
    "name", sorted(x.stem for x in shipped("spirv").glob("*.spv") if "double" not in x.name)
)
def test_a_kernel_translates_to_metal_and_rewritten_it_calls_nothing_for_a_float(name):
    module = kernel(*name.split("."))
    if "." in name:
        module = spliced(module, Scene.read(TYPED, "typed").to_recipe().formula.compiled("single"))
    assert "kernel void main0" in (plain := in_metal(module))
    if "." in name and not name.startswith("ceiling"):
        assert unoptimized_calls(plain) > 30 and not unoptimized_calls(in_metal(for_metal(module)))
