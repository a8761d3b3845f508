"""Scenes as people type them."""

import json
import random
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml
from helpers import ROOT, cli, cli_json

from vkbrot import InputError, Scene
from vkbrot.scene import units
from vkbrot.scene.changes import parse_change

CLEAN = """\
size: 4096x4096
view: {center: [-0.4, 0.1], span: 3.2}
samples: 1000000000
layers:
  - color: "#ff8800"
    escape: [20, 10000]
  - {color: red, escape: 10000}
output: "out/é x.png"
"""


def load(text, name="s.yaml"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Scene.load(name)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("\n", "\r\n"),
        ("\n", " \t\n"),
        ("  ", "\t"),
        (": ", ":\t"),
        (" [", "\u00a0["),
        ('"#ff8800"', "\u201c#ff8800\u201d"),
        ('"out/é x.png"', "\u2018out/é x.png\u2019"),
        ('"#ff8800"', "#ff8800"),
        ('"#ff8800"', "#F80  # orange"),
        ("color: red", "color: #f00"),
        ("color", "Colour"),
        ("center", "CENTRE"),
        ("red", "Red"),
        ("size: ", "size:"),
        ("span: 3.2", "span:3.2"),
        ("3.2", "3,2"),
        ("[-0.4, 0.1]", "[-0,4, 0,1]"),
        ("[-0.4, 0.1]", "-0.4 + 0.1j"),
        ("[-0.4, 0.1]", "\u22124e-1+1e-1i"),
        ("10000]", "10,000]"),
        ("10000}", "10,000}"),
        ("10000}", "1e4}"),
        ("[20, 10000]", "20..10k"),
        ("1000000000", "1e9"),
        ("1000000000", "1_000_000_000"),
        ("1000000000", "1,000,000,000"),
        ("1000000000", "1 000 000 000"),
        ("1000000000", "1G"),
        ("4096x4096", "4096 x 4096"),
        ("4096x4096", "4096\u00d74096 px"),
        ("4096x4096", "4096"),
        ("4096x4096", "[4096,4096]"),
        ("4096x4096", "4096 4096"),
        ("4096x4096", "4 096"),
        ("[-0.4, 0.1]", "-0.4 0.1"),
        ("[-0.4, 0.1]", "(-0.4, 0.1)"),
        ("[-0.4, 0.1]", "-0.400 000 + 0.1i"),
        ("[20, 10000]", "20 10000"),
        ("10000}", "10 000}"),
        ('"#ff8800"', "rgb(255, 136, 0)"),
        ("color: red", "color: RGB(100%, 0%, 0%)"),
        ('"#ff8800"', "#ff8800ff"),
        ('"#ff8800"', "#f80f"),
        ('"#ff8800"', "0xFF8800"),
        ('"#ff8800"', "rgba(255, 136, 0, 1.0);"),
        ('"#ff8800"', "rgb(255 136 0 / 100%)"),
        ('"#ff8800"', "hsl(32, 100%, 50%)"),
        ("color: red", "color: hsla(360deg, 100%, 50%, 1)"),
        ("3.2", "16/5"),
        (CLEAN, f"```yaml\n{CLEAN}```\n"),
        ("samples", "seed:\nsamples"),
        ("samples", "size: 4096x4096\nsamples"),
        ("{color: red, escape: 10000}", "{<<: [&a {escape: 10000}, {color: blue}], color: red}"),
    ],
)
def test_a_retyped_scene_is_the_clean_one(clean, typed):
    assert clean in CLEAN
    assert load(CLEAN.replace(clean, typed)) == load(CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_scene_may_be_saved_in_any_usual_encoding(encoding):
    assert load(("# Größe \u2013 20 €\n" + CLEAN).encode(encoding)) == load(CLEAN)


@pytest.mark.parametrize("remark", ["", "# \u00e9\n", "# \u201cmy\u201d \u00d7 2\n"])
@pytest.mark.parametrize("minus", ["\u2212", "\u2013"])
def test_valid_utf_8_is_always_read_as_that(remark, minus):
    assert load(f"{remark}view:\n  center: [{minus}0.5, 0.25]").view.center == (-0.5, 0.25)


def test_a_copy_with_another_seed_has_that_seed_in_its_recipe():
    scene = Scene.load("grey")
    copy = scene.model_copy(update={"seed": 5})
    assert (scene.to_recipe().seed, copy.to_recipe().seed) == (0, 5)
    assert scene == Scene.load("grey") != copy


def test_a_mapping_is_read_as_a_file_would_be():
    text = "extends: grey\nView: {centre: [-1, 0.5]}\nsweep: {seed: [1, 2]}"
    Path("scene.yaml").write_text(text)
    assert Scene.load_all(yaml.safe_load(text), {"dpi": 9}) == Scene.load_all(
        "scene.yaml", {"dpi": 9}
    )
    assert Scene.load(Scene.load("moth").resolved(1)).to_recipe() == Scene.load("moth").to_recipe()
    with pytest.raises(InputError, match="the mapping: sise: unknown key"):
        Scene.load({"sise": 1})


def test_render_has_short_options_for_the_size_the_samples_and_the_look():
    cli("render", "moth", "-o", "a.png", "--size", "12x8", "--samples", "2k/px", "--look", "gold")
    changes = {"size": "12x8", "samples": "2k/px", "tone.look": "gold"}
    wanted = Scene.load("moth", changes)
    assert Scene.load("a.png").resolved(1) == wanted.resolved(1) and not wanted.tone.paper
    assert Scene.load("a.png").rounds == wanted.rounds == 2
    assert "--size: size: " in cli("render", "moth", "--size", "big", status=2).stderr


def test_json_and_an_empty_file_are_scenes():
    assert load(json.dumps(yaml.safe_load(CLEAN), indent="\t")) == load(CLEAN)
    assert load("").resolved(1) == load("# nothing\n---\n").resolved(1) == Scene().resolved(1)


def test_the_values_are_those_meant(monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    scene = load(CLEAN).changed({"seed": "010", "output": "~/a b.png"})
    assert (scene.pixels, scene.view.center, scene.seed) == ((4096, 4096), (-0.4, 0.1), 10)
    assert (scene.layers[0].escape, scene.layers[1].color) == ((20, 10000), "#ff0000")
    assert scene.output[0].path == Path("/home/someone/a b.png")
    assert scene.rounds == 2


@pytest.mark.parametrize(
    ("keys", "pixels"),
    [
        ({"size": "A0"}, (9933, 14043)),
        ({"size": "a4 Landscape", "dpi": 72}, (842, 595)),
        ({"size": "24x36in"}, (7200, 10800)),
        ({"size": "B2", "dpi": 254}, (5000, 7070)),
        ({"size": "US Letter landscape", "bleed": "1/8in"}, (3376, 2626)),
        ({"size": "8 1/2 x 11in"}, (2550, 3300)),
        ({"size": "4K"}, (3840, 2160)),
        ({"size": "1080p portrait"}, (1080, 1920)),
        ({"size": "60 x 90 cm", "dpi": 254, "bleed": "3mm"}, (6060, 9060)),
    ],
)
def test_paper_sizes_become_pixels(keys, pixels):
    scene = Scene.read(keys, "")
    assert scene.pixels == Scene.read(scene.resolved(1), "").pixels == pixels


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("10m", 600), ("1h 30min", 5400), ("1e2", 100), ("0,5 s", 0.5)],
)
def test_durations_take_units(text, seconds):
    assert units.duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nsise: 4", r"s.yaml:2: sise: unknown key. Did you mean size\?"),
        ("view:\n  spam: 4", r"s.yaml:2: view.spam: .*Did you mean span\?"),
        (
            "layers:\n- {}\n- escape: [5000, 500]",
            r"s.yaml:3: layers\[1\].escape: the minimum, 5000, .* Write \[500, 5000\]",
        ),
        ("seed: 1\n\nseed: 2", "s.yaml:3: 'seed' is already set at s.yaml:1"),
        ("view: {span: .nan}", ":1: view.span: .* not a finite number"),
        ("view: {center: [inf, 0]}", "not a finite number"),
        ("view: {span: 1e999}", "too large"),
        ("view:\n  span: 1,500", ":2: .*two meanings"),
        ("layers: {escape: 1.000}", "two meanings"),
        ("sweep: {view.span: [1,5, 2,5]}", "one number or two"),
        ("layers: {color: 255 0 64}", r"rgb\(255, 0, 64\)"),
        ("layers: {color: [255, 0, 64]}", r"rgb\(255, 0, 64\)"),
        ("layers: {color: 'rgb(1.0, 0, 0.5)'}", "whole numbers from 0 to 255"),
        ("layers: {escape: 20 100}", r"Write \[20, 100\] or 20100"),
        ("layers: {points: 20 100}", r"Write \[20, 100\] or 20100"),
        ("layers:\n  escape: 20,500", r":2: .*Write \[20, 500\] or 20500"),
        ("layers: {escape: 20,500}", r"Write \[20, 500\] or 20500"),
        ("layers: {escape: 100,10k}", r"Write \[100, 10k\] or 100.10k"),
        ("view:\n  center: 0,1", r"Write \[0, 1\] or 0.1"),
        ("view:\n  center: 0,1i", r"Write \[0, 1\] or 0.1i"),
        ("start: -1,1", r"Write \[-1, 1\] or -1.1"),
        ("size: 100,100", "Write 100x100 or 100100"),
        ("size: 100,400px", "Write 100x400 or 100400"),
        ("size: 60,90cm", "Write 60x90cm or 60.90cm"),
        ("sweep: {view.rotate: '0,90'}", r"Write \[0, 90\], or one number"),
        ("layers: {color: '#ff880080'}", 'not opaque. Write "#ff8800"'),
        ("layers: {color: 'rgba(0, 0, 255, 0.5)'}", 'not opaque. Write "#0000ff"'),
        ("layers: {color: 'hsl(0, 1.0, 0.5)'}", "two percentages"),
        ("view: fitt", r"s.yaml:1: view: 'fitt' is not known. Did you mean fit\?"),
        ("view: wide", "view: expected keys and values, such as center"),
        ("look: ember", r"Did you mean tone.look\?"),
        ("centre: 0", r"Did you mean view.center or source.center\?"),
        ("gama: 1", r"Did you mean tone.gamma\?"),
        ("view: {seed: 1}", "Did you mean seed, at the top"),
        ("view.span: 2", r"Write view: {span: \.\.\.}"),
        ("supersample: 2", "raise `size`.*output.size"),
        ("max_iter: 500", "escape: "),
        ("formula: multibrot", "Choose from mandelbrot"),
        ("seed: 1".encode("utf-16-le"), "Save the YAML as UTF-8"),
        ("size: 800 600", "Write 800x600 or 800600"),
        ("size: 100 150cm", "Write 100x150cm"),
        ("size: 60/90cm", "not a finite number"),
        ("view: {center: 1 0 2}", "not two numbers"),
        ("view: {span: 1/0}", "divides by zero"),
        ("sweep: {seed: 1 100}", r"Write \[1, 100\]"),
        ("zoom: 350", r"center: .*span: 0.0114"),
        ("view: {xmin: -2}", r"center: .*span: 3"),
        ("size: 0x10", "each side must be 1 to 131072"),
        ("size: 131073", "each side must be 1 to 131072"),
        ("size: A9", "not A0 to A5"),
        ("layers: []", "1 to 8 layers"),
        ("layers: {escape: 10, points: [20, 30]}", "the layer is empty"),
        ("layers: {escape: 10, trapped: 10}", "escape or trapped"),
        ("layers: {escape: 2e8}", "out of range"),
        ("layers: {color: rde}", r"Did you mean red\?"),
        ("samples: 1G\ntime: 1m", ":2: time: .*Keep one"),
        ("samples: 1e30", "over the limit"),
        ("view: {span: 1e-13}", "double precision"),
        ("output: a.xif", "no suffix of a known format. Choose from .png"),
        ("output: {path: a.jpg, depth: 16}", "has 8 bits"),
        ("output: out/{sead}.png", r"Did you mean seed\?"),
        ("tuning:\n  vector_width: 3", ":2: tuning.vector_width: choose from 1, 2, 4"),
        ("tone: {black: 99.9}", "lower percentile"),
        ("recipe: 4", "newer vkbrot"),
        ("size: [1,\nseed: 2", "not valid YAML"),
        ("just words", "keys and values"),
        ("extends: s.yaml", "circle"),
        ("a: &a [*a]", "no finished &anchor"),
        ("size: " + "[" * 5000, "nest"),
        ("#" * 2**20 + "\n", "over 1 MiB"),
        ("sweep: {seed: &s [" + "1, " * 200 + "2], dpi: *s}", "the limit is 10000"),
        (
            "a0: &a0 [1, 1]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "over 100000 values",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_scene_is_refused_with_its_place_and_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_every_mistake_in_a_file_is_told_at_once():
    with pytest.raises(InputError) as caught:
        load("veiw: {}\nsample:\nlayers: [{escpe: 5, color: tael}]\n")
    lines = sorted(str(caught.value).splitlines())
    assert [line.split(": ")[0] for line in lines] == [f"s.yaml:{n}" for n in (1, 2, 3, 3)]
    assert [line.split()[-1] for line in lines] == ["view?", "samples?", "teal?", "escape?"]


@pytest.mark.parametrize(
    ("text", "point"),
    [("-0.16,1.03", (-0.16, 1.03)), ("1,-2", (1, -2)), ("0,0.5", (0, 0.5)), ("1,0", (1, 0))],
)
def test_a_comma_parts_a_point_unless_it_may_be_a_decimal_one(text, point):
    assert Scene().changed({"view.center": text}).view.center == point


@pytest.mark.parametrize(
    ("text", "point"), [("-1 0", (-1, 0)), ("0 0.65", (0, 0.65)), ("0,5 -0,25", (0.5, -0.25))]
)
def test_a_space_parts_a_point(text, point):
    assert load(f"view:\n  center: {text}").view.center == point


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("view:\n  center: -0,75", "view: {center: -0.75}"),
        ("view:\n  center: -0,5", "view: {center: -0.5}"),
        ("view:\n  span: 0,5", "view: {span: 0.5}"),
        ("layers:\n  escape: 10,000", "layers: {escape: 10000}"),
        ("samples: 1,000,000", "samples: 1e6"),
        ("sweep: {samples: '1,000,000'}", "samples: 1e6"),
        ("size: 1,920", "size: 1920"),
        ("size: 29,7cm", "size: 29.7cm"),
    ],
)
def test_a_comma_with_one_meaning_is_part_of_its_number(text, meant, caplog):
    assert load(text).resolved(1) == load(meant).resolved(1) and not caplog.messages


@pytest.mark.parametrize(
    "name", ["take:1.png", "a\u00a0b.png", "a \u201cb\u201d: c.png", "color: #fff,.png"]
)
def test_no_repair_changes_a_valid_name(name):
    plain = name if ": " not in name else f"'{name}'"
    scene = load(f"size: \u00a064\noutput:\n  - {plain}\n  - b.png")
    assert [str(output.path) for output in scene.output] == [name, "b.png"]
    assert str(Scene.load("grey", dict([parse_change(f"output={plain}")])).output[0].path) == name


def test_names_from_other_programs_and_arrays_from_numpy_are_understood():
    assert load("formula: Mandelbar").formula == "tricorn"
    changed = Scene.load_all(
        "grey", {"view.center": np.array([-1, 0.5]), "sweep.seed": np.arange(2)}
    )
    assert [(x.view.center, x.seed) for x in changed] == [((-1, 0.5), 0), ((-1, 0.5), 1)]
    assert Scene(view={"center": np.array([1, 2])}).view.center == (1, 2)


@pytest.mark.parametrize(
    ("text", "size"), [("4G", 4e9), ("1,5 GiB", 1.5 * 2**30), ("2Mi", 2**21), ("1e3", 1e3)]
)
def test_memory_takes_decimal_and_binary_units(text, size):
    assert units.size_in_bytes(text) == size


def test_set_takes_dotted_keys_and_yaml_values():
    sets = ["layers.0.escape=[20,500]", "layers[1].color=#00f", "layers.gain=2", "time=1m"]
    sets += ["tone.colormap=[#000, #fff]", "samples=10/px", "size=64"]
    cli("render", "nebulabrot", "-o", "a.film", *(f"--set={change}" for change in sets))
    resolved = cli_json("info", "a.film")[0]["scene"]
    assert resolved["layers"][0]["escape"] == [20, 500]
    assert resolved["layers"][1] == {"color": "#0000ff", "escape": [1, 1000], "gain": 2}
    assert resolved["tone"]["colormap"] == ["#000000", "#ffffff"]
    assert "--set: view.span" in cli("check", "grey", "--set", "view.span=x", status=2).stderr


def test_extends_merges_keys_from_a_file_beside_it_and_a_sweep_names_its_outputs():
    Path("sub").mkdir()
    Path("sub/base.yaml").write_text("extends: nebulabrot\nview: {span: 2}\noutput: base.png")
    Path("sub/top.yaml").write_text(
        "extends: base.yaml\ntime: 5s\nview: {center: 0}\n"
        "sweep: {seed: [1, 2], view.rotate: [0, 45]}\noutput: o/{seed}-{view.rotate}.png\n"
        "---\nextends: base.yaml"
    )
    *swept, plain = Scene.load_all("sub/top.yaml")
    assert [x.output[0].path.name for x in swept] == ["1-0.png", "1-45.png", "2-0.png", "2-45.png"]
    assert (swept[3].view.span, swept[3].view.center, swept[3].samples) == (2, (0, 0), None)
    assert (plain.name, plain.output) == ("top-2", ())


def test_no_mangled_scene_gives_a_traceback():
    chance, refused = random.Random(1), 0
    texts = [CLEAN, *(path.read_text() for path in sorted((ROOT / "configs").glob("*.yaml")))]
    scraps = [
        *":,-[]{}#&*!|>'\"%@~\n\t\0",
        "1e99",
        "<<: ",
        "---\n",
        "sweep: ",
        "null",
        "\u0663",
        "{a}",
    ]
    for _ in range(1500):
        text = chance.choice(texts)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(scraps) + text[at + chance.choice([0, 1, 5]) :]
        Path("s.yaml").write_bytes(text.encode())
        try:
            Scene.load_all("s.yaml")
        except InputError:
            refused += 1
    assert 500 < refused < 1500


def test_any_value_under_any_key_is_read_or_refused():
    keys = [*Scene.model_fields, "extends", "sweep", "sweep.seed", "view.center", "view.projection"]
    keys += [
        "layers.0",
        "layers.0.tone",
        *(f"tone.{key}" for key in ("colormap", "palette", "levels", "look", "black", "paper")),
        *(f"output.{key}" for key in ("crop", "size", "proof")),
        "layers.count",
        "tune.space",
        "animate.keys",
        "output.path",
    ]
    values = [
        None,
        "",
        "x",
        0,
        -1,
        1e308,
        True,
        [],
        [[]],
        [None, None],
        {},
        {"a": [1]},
        {1: 2},
        "{",
    ]
    refused = 0
    for key in keys:
        for value in values:
            try:
                Scene.load_all("grey", {key: value})
            except InputError:
                refused += 1
    assert refused > len(keys) * len(values) / 2


def test_the_schema_takes_every_preset_and_flags_a_misspelt_key():
    schema = json.loads(cli("schema").stdout)
    for path in (ROOT / "configs").glob("*.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"view": {"spam": 1}}, schema)


@pytest.mark.parametrize(
    ("change", "message"),
    [("view=fitt", "view: .*Did you mean fit"), ("layers.0.colr=#fff", ".*Did you mean color")],
)
def test_a_mistyped_change_names_its_option_and_what_was_meant(change, message):
    with pytest.raises(InputError, match=f"^--set: {message}"):
        Scene.load("lotus", dict([parse_change(change)]))
