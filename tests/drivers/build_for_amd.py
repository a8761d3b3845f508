"""Builds one kernel for a scene. Under RADV's debug flags, the driver then prints its code.

Usage: build_for_amd.py KERNEL SCENE-AS-JSON [loose]. `loose` lets the compiler fuse at will.
"""

import json
import sys
from dataclasses import replace

from vkbrot import Scene
from vkbrot.gpu.adapter import adapters
from vkbrot.gpu.device import Device
from vkbrot.gpu.rewriting import is_precise
from vkbrot.trace.chains import chain_pipelines
from vkbrot.trace.config import resolve
from vkbrot.trace.direct import direct_pipeline
from vkbrot.trace.kernels import kernel
from vkbrot.trace.program import Program
from vkbrot.trace.two_pass import two_pass_pipeline


class LooseProgram(Program):
    def module(self, name):
        module = super().module(name)
        code = [x for x in module.instructions if not is_precise(x)]
        return module.with_code(module.header, code)


def pipelines(device, name, keys, is_loose):
    if keys is None:
        return [device.pipeline(kernel(name), {"WORKGROUP_SIZE": 128, "COUNTER_BITS": 8})]
    recipe = Scene.read(keys, "the scene").to_recipe()
    program = (LooseProgram if is_loose else Program)(device, recipe)
    config = resolve(program, recipe.picture, {"subgroups": int(name != "two_pass")})
    if name == "splitting":
        return chain_pipelines(program, config)
    if name in ("direct", "two_pass", "interleaved"):
        return [(direct_pipeline if name == "direct" else two_pass_pipeline)(program, config)]
    return [program.pipeline(name, WORKGROUP_SIZE=64)]


if __name__ == "__main__":
    import vkbrot.gpu.device

    vkbrot.gpu.device.THREADS = 1  # Or two kernels' code would be printed at once.
    with Device(replace(adapters()[0], max_allocation=2**32)) as opened:
        for pipeline in pipelines(opened, sys.argv[1], json.loads(sys.argv[2]), sys.argv[3:]):
            pipeline.wait_until_built()
