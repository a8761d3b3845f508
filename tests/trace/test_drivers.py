"""Drivers that are wrong, hidden or small, and the checks that find it out."""

import json
import os
import shutil
import subprocess
from ctypes.util import find_library
from dataclasses import replace
from pathlib import Path

import pytest
import reference_pilot
from helpers import cli, cli_json, scene, scene_file, spawn
from reference_splitting import Splitting
from tracing import disguised, expected, trace

import vkbrot
from vkbrot.gpu import memory
from vkbrot.gpu.binding import vk
from vkbrot.gpu.spirv import Instruction, Op
from vkbrot.trace import program, selfcheck, splice
from vkbrot.trace.defaults import default_tuning
from vkbrot.trace.kernels import kernel
from vkbrot.trace.memory import DeviceMemory, bytes_for_tracing
from vkbrot.trace.pacer import Pacer
from vkbrot.trace.windows import memory_for, split_into_windows

ZOOM = {"size": 40, "view": {"center": [-1.15, 0.25], "span": 0.1}, "samples": 1, "recipe": 1}
DEEP = {"size": 16, "view": {"center": -1.985441, "span": 0.000214}, "samples": 1}


@pytest.fixture
def unchecked():
    """A cache that knows no driver yet."""
    Path(".cache/vkbrot/checks").unlink()


def miscompile(monkeypatch, name):
    """In this kernel, floats that should be multiplied are added."""

    def faulty(asked, precision):
        module = kernel(asked, precision)
        code = [Instruction(Op.F_ADD if op == Op.F_MUL else op, x) for op, x in module.instructions]
        return module.with_code(module.header, code) if asked == name else module

    monkeypatch.setattr(program, "kernel", faulty)


@pytest.mark.parametrize("key", selfcheck.EXPECTED, ids=" in ".join)
def test_a_check_expects_the_reference(key):
    given, rounds = selfcheck.Check(*key).scene, range(selfcheck.ROUNDS)
    recipe = given.to_recipe()
    plan = selfcheck.plan_for(recipe)
    if recipe.sampler == "splitting":
        results = [Splitting(given, recipe.precision).counts(rounds, *plan)]
    else:
        results = [expected(None, given, rounds, cells=plan.leaves)]
    assert results[0][0].sum() > 1000 or results[0][1].sum() > 1000
    if recipe.sampler == "adaptive":
        cells = selfcheck.cells_for_the_pilot(recipe)
        results += [reference_pilot.findings(given, cells, selfcheck.PILOT_PASSES, key[1])]
    assert selfcheck.digest_of(*results) == selfcheck.EXPECTED[key]


def test_a_driver_is_checked_once_and_again_if_its_verdict_is_damaged(unchecked):
    source = scene_file()
    assert "Checking" in cli("render", source).stderr
    assert "Checking" not in cli("render", source, "--set", "seed=1").stderr
    for verdict in Path(".cache/vkbrot/checks").iterdir():  # A GPU has one for developing too.
        verdict.write_bytes(b"\xff")
    assert "Checking" in cli("render", source, "--set", "seed=2").stderr


def test_wrong_subgroup_code_is_left_for_the_plain_kernel_with_a_word(unchecked, monkeypatch):
    right = vkbrot.render(scene(), tuning="subgroups=0").digest
    shutil.rmtree(".cache/vkbrot/checks")
    miscompile(monkeypatch, "interleaved")
    for name in "first", "cached":
        done = cli("render", scene_file(), "-o", f"{name}/a.film", "--tuning=subgroups=1", "--json")
        result = json.loads(done.stdout)
        assert "subgroups: 0" in done.stderr and result["tuning"]["subgroups"] == 0
        assert result["digest"] == right


@pytest.mark.parametrize(
    ("name", "keys"), [("direct", {}), ("pilot", ZOOM), ("split_weight", ZOOM), ("splitting", DEEP)]
)
def test_a_miscompiled_kernel_is_refused_and_saves_nothing(unchecked, monkeypatch, name, keys):
    miscompile(monkeypatch, name)
    assert "fails the driver check" in cli("render", scene_file(**keys), status=3).stderr
    assert not Path("out/a.film").exists()


@pytest.mark.parametrize(
    "keys", [{"formula": "z^3 - z/5 + c"}, {"formula": "z^3 - z/7 + c", "precision": "double"}]
)
def test_a_typed_formula_is_checked_on_its_first_use(monkeypatch, keys):
    vkbrot.render(scene(precision=keys.get("precision", "single"), samples=1))
    monkeypatch.setitem(splice._ARITHMETIC, "subtract", Op.F_ADD)
    with pytest.raises(vkbrot.DeviceError, match="works out this formula wrongly"):
        vkbrot.render(scene(view={"center": 0, "span": 4}, **keys))


def test_a_module_that_asks_for_reconvergence_has_the_extension_and_the_mode():
    name, mode = b"SPV_KHR_maximal_reconvergence\0", (6023).to_bytes(4, "little")
    asking, plain = (
        kernel(x, "single").code([], [], reconverges=True) for x in ("interleaved", "two_pass")
    )
    assert name in asking and mode in asking[:1000]
    assert plain == kernel("two_pass", "single").code([], [])


def test_a_driver_whose_library_does_not_load_is_named():
    icd = {"library_path": "libGLX_absent.so.0", "api_version": "1.3.0"}
    Path("icd.json").write_text(json.dumps({"file_format_version": "1.0.0", "ICD": icd}))
    only = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], str(Path("icd.json").resolve()))
    process = spawn("devices", env=os.environ | only)
    assert "libGLX_absent.so.0: cannot open" in process.communicate()[1]
    assert process.returncode == 3


def test_a_loader_that_only_the_sdk_has_is_found():
    listing = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True).split()
    Path("sdk/lib").mkdir(parents=True)
    loader = next(x for x in listing if x.endswith(f"/{find_library('vulkan')}"))
    Path("sdk/lib/libvulkan.so.1").symlink_to(loader)
    Path("libvulkan.so.1").write_text("This hides the system's loader. " * 10)
    hidden = os.environ | {"LD_LIBRARY_PATH": str(Path.cwd())}
    assert "loader is not installed" in spawn("devices", env=hidden).communicate()[1]
    process = spawn("render", scene_file(), "--json", env=hidden | {"VULKAN_SDK": "sdk"})
    assert json.loads(process.communicate()[0])["digest"] == vkbrot.render(scene()).digest


def test_a_device_with_no_memory_heaps_is_listed_as_unusable(context, monkeypatch):
    from vkbrot.gpu import adapter

    nothing = vk.VkPhysicalDeviceMemoryProperties()
    monkeypatch.setattr(vk, "vkGetPhysicalDeviceMemoryProperties", lambda _: nothing)
    bare = adapter._describe(0, context.adapter.handle)
    monkeypatch.setattr(adapter, "_adapters", lambda: (bare,))
    assert "which lacks memory" in cli("render", scene_file(), status=3).stderr
    assert cli_json("check", "a.yaml")[0]["windows"] is None


def test_a_small_gpu_keeps_most_of_its_memory_for_counts(context):
    small = replace(
        context.adapter, kind="discrete GPU", cores=16, memory=2**29, extensions=frozenset()
    )
    a2 = vkbrot.Scene.load("nebulabrot", {"size": "A2"}).to_recipe()
    assert len(split_into_windows(a2, DeviceMemory.of(small).for_counts(a2))) == 2


@pytest.mark.parametrize(("available", "most"), [(16, 13), (2, 0.5)])
def test_shared_memory_leaves_the_system_enough(context, monkeypatch, available, most):
    import psutil

    facts = psutil.virtual_memory()._replace(available=available * 2**30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: facts)
    laptop = replace(context.adapter, kind="integrated GPU", memory=2**35, extensions=frozenset())
    assert 0.8 * most < DeviceMemory.of(laptop).usable / 2**30 < most


@pytest.mark.parametrize("keys", [{"size": 256}, ZOOM, DEEP])
def test_what_is_reserved_is_about_what_a_gpu_allocates(context, monkeypatch, keys):
    sizes, real = [], memory.Buffer.__init__

    def noting(self, device, size, *, mapped=False):
        sizes.append(size * (not mapped))
        real(self, device, size, mapped=mapped)

    monkeypatch.setattr(memory.Buffer, "__init__", noting)
    given = scene(**keys | {"layers": [{"escape": 8}]})
    with disguised(context, kind="discrete GPU", cores=4) as gpu:
        trace(gpu, given, [])
    recipe = given.to_recipe()
    taken = sum(sizes) - memory_for(recipe, recipe.picture)
    assert taken - 2**20 < bytes_for_tracing(recipe, 4) < 2.5 * taken


def test_intel_gets_no_plot_blocks_since_its_compiler_spills_them(context):
    zoom, gpu = scene(**ZOOM).to_recipe(), replace(context.adapter, kind="integrated GPU")
    strides = [
        default_tuning(replace(gpu, vendor=x), zoom)["zoom_stride"] for x in ("Intel", "AMD")
    ]
    assert strides == [0, 8]


def test_a_driver_that_is_slow_over_any_submission_still_gets_work_of_a_useful_size():
    pacer = Pacer(4096)
    for _ in range(20):
        pacer.record(pacer.amount, 0.2)
    assert pacer.amount == 256
