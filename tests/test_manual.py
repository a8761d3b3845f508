"""The manual's examples run, on small pictures, and its links and names are real."""

import re
import shlex
from pathlib import Path

import pytest
from developing import write_cmyk_profile
from helpers import ROOT, cli

from vkbrot import Scene
from vkbrot.api import calls
from vkbrot.jobs import preflight
from vkbrot.knobs import KNOBS
from vkbrot.scene import loading, model, sections
from vkbrot.scene.named_looks import LOOKS
from vkbrot.scene.output import Output
from vkbrot.scene.tone import Tone
from vkbrot.schedule.settings import Settings

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FEW_TRIES = {"tries": 4, "count": 1, "seed": 3}


def text_of(page):
    return PAGES[page].read_text("utf-8")


def examples(page):
    """Blocks marked `console` need a network, a GPU, a fresh machine or minutes. None is run."""
    return re.findall(r"^```(yaml|sh|python)\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


@pytest.fixture
def small(monkeypatch):
    load, tune = model.scenes_in, calls.autotune

    def shrunk(scene):
        changes = {"size": 24, "bleed": 0, "samples": 2**18}
        if any(output.size for output in scene.output):
            changes["output.size"] = 12
        return scene.changed(changes | ({"animate.frames": 2} if scene.animate else {}))

    for module in model, preflight:
        monkeypatch.setattr(module, "scenes_in", lambda *given: map(shrunk, load(*given)))
    monkeypatch.setattr(
        calls, "autotune", lambda *x, **given: tune(*x, **given | {"trials": 1, "time": 1})
    )
    explore = calls.explore
    monkeypatch.setattr(calls, "explore", lambda *x, **given: explore(*x, **given | FEW_TRIES))
    write_cmyk_profile()


def validate(name):
    """Does what `vkbrot check` does, without the trials that it times."""
    jobs = preflight.jobs_of(preflight.read_scenes([name], {}), settings := Settings())
    preflight.require_no_fault(preflight.checked(jobs, settings))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_the_examples_of_a_page_run_in_order(page, small):
    names = {}  # A page's Python blocks share these, as a notebook's cells do.
    for language, code in examples(page):
        if language == "yaml":  # Its first line is a comment with the file's name.
            Path(name := code.split()[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(code)
            validate(name)
        elif language == "python":
            exec(code, names)
        else:
            for program, *arguments in map(shlex.split, code.replace("\\\n", "").splitlines()):
                assert program == "vkbrot"
                cli(*arguments)


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = PAGES[page].parent / (name or page)
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings]


def test_every_key_knob_and_preset_is_in_the_manual():
    groups = sections.View, sections.Projection, sections.Layer
    keys = {key for section in (Scene, *groups, Tone, Output) for key in section.model_fields}
    pages = {"scenes.md": keys, "tuning.md": KNOBS, "gallery.md": loading.presets()}
    pages["animations.md"] = sections.Animation.model_fields | sections.Keyframe.model_fields
    for page, names in (pages | {"looks.md": LOOKS}).items():
        assert set(names) <= set(re.findall(r"[\w-]+", " ".join(text_of(page).split("`")[1::2])))
