"""The arithmetic that is rewritten for Metal, run on the device at hand."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import ROOT, cli, scene_file

import vkbrot
from vkbrot.gpu import adapter
from vkbrot.gpu.metal import for_metal
from vkbrot.gpu.rewriting import is_precise
from vkbrot.gpu.spirv import Instruction, Op
from vkbrot.trace import program
from vkbrot.trace.kernels import kernel
from vkbrot.trace.selfcheck import Check


@pytest.fixture
def mac(context, monkeypatch):
    """The only device is this one, under MoltenVK's name."""
    disguised = replace(context.adapter, driver="MoltenVK 1.4", rewrites_for_metal=True)
    monkeypatch.setattr(adapter, "_adapters", lambda: (disguised,))
    return disguised


def test_no_operation_is_left_that_metal_would_call():
    def marked(module):
        targets = {x.operands[0] for x in module.instructions if is_precise(x)}
        called = Op.F_ADD, Op.F_SUB, Op.F_MUL, Op.VECTOR_TIMES_SCALAR
        return {op for op, x in module.instructions if op in called and x[1] in targets}

    plain = kernel("pilot", "single")
    assert len(marked(plain)) == 4 and not marked(for_metal(plain))


@pytest.mark.parametrize(
    "key", [("zoom", "single"), ("trapped and projected", "single"), ("splitting", "extended")]
)
def test_the_checks_keep_their_digests(mac, key):
    assert Check(*key).passes(mac, {})


def test_a_typed_formula_keeps_its_digest(mac, caplog):
    entry = json.loads((ROOT / "tests/fixtures/formula-digests.json").read_text())["formula: sine"]
    assert vkbrot.render(vkbrot.Scene.read(entry["scene"], "sine")).digest == entry["digest"]
    assert "rewritten" not in caplog.text


def test_a_driver_that_gets_it_wrong_runs_without_it(mac, monkeypatch):
    def miscompiled(module):
        code = [Instruction(Op.F_ADD if op == Op.F_MUL else op, x) for op, x in module.instructions]
        return module.with_code(module.header, code)

    right = json.loads(cli("render", scene_file(), "-o", "right/a.film", "--json").stdout)
    Path(".cache/vkbrot/checks").unlink()
    monkeypatch.setattr(program, "for_metal", miscompiled)
    done = cli("render", "a.yaml", "-o", "wrong/a.film", "--json")
    assert "rewritten for Metal" in done.stderr
    result = json.loads(done.stdout)
    assert result["traced"] and result["digest"] == right["digest"]
