"""Formulas as people type them, and what a scene makes of them."""

import logging
import random
import re
from pathlib import Path

import numpy as np
import pytest
from formulas import WIDE
from helpers import cli, cli_json, scene, scene_file

import vkbrot
from vkbrot import InputError, Scene
from vkbrot.formula.named import NAMED
from vkbrot.scene.animation import Timeline


def formula_of(formula, **keys):
    plain = {
        "view": {"center": 0, "span": 4},
        "start": 0,
        "bailout": 2,
        "source": {"center": 0, "span": 4},
    }
    keys = keys if formula in NAMED else plain | keys
    return scene(formula=formula, **keys).to_recipe().formula


@pytest.mark.parametrize(
    ("plain", "spellings"),
    [
        ("mandelbrot", ["z**2 + c", "z\u00b2+c", "Z^2 + C", "z = z*z + c", "c + z^{2};"]),
        ("mandelbrot", ["z_{n+1} = z_n^2 + c", "f(z) = zz + c", "z \u2192 z^(6/3) + c"]),
        ("z^3 - 2*z + c", ["z^3 - 2z + c", "z\u00b7z\u00b7z \u2212 2 z + c", "z^3 - 2(z) + c"]),
        ("c*sin(z) + 0.5*i", ["c sin(z) + .5i", "SIN[z]\u00d7c + 5e-1j", "sin(z)c + i/2"]),
        ("exp(z) + 1/z^2 + c", ["e^z + z^-2 + c", "e**(z) + z\u207b\u00b2 + c"]),
        ("-(z^2) + real(c)*log(z)", ["-z^2 + Re(c) ln(z)"]),
        (
            "mandelbrot",
            [
                "z_n = z_{n-1}^2 + c",
                "z(k+1) = z(k)^2 + c",
                "z\u2099 = z\u2099\u208b\u2081\u00b2 + c",
            ],
        ),
        ("z^2 + c*z - 1", ["z_n+1 = z_n^2 + cz_n - 1", "z_n = z_n^2 + c * z_n - 1"]),
        (
            "z^2 + c + previous/2",
            ["z_{n+1} = z_n^2 + c + z_{n-1}/2", "z[n+1] = z^2 + c + z[n - 1]/2"],
        ),
        ("z^2 + c*previous", ["z_n = z_{n-1}^2 + cz_{n-2}", "z(k+1) = z(k)^2 + c z(k-1)"]),
        ("z^2 + z*(-c)", ["z^2 + z * -c"]),
        ("z^2 + z*(-0.5) + c", ["z^2+z*-0.5+c"]),
        ("z^8 + c*z*pi", ["z^2^3 + cz \u03c0"]),
    ],
)
def test_the_ways_of_typing_a_formula_all_mean_it(plain, spellings):
    assert [formula_of(text).step for text in spellings] == [formula_of(plain).step] * len(
        spellings
    )


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("z^2 + ", 6, "not the end"),
        ("z^2 + (c", 7, "never closed"),
        ("z^2 + c)", 8, "expected a sign"),
        ("z^2 + k", 7, "parameters: {k: 0.5}"),
        ("z2 + c", 1, "z^2"),
        ("sine(z) + c", 1, "Did you mean sin?"),
        ("z_n = z_n-1^2 + c", 7, "Write z_{n-1} for another step, or z_n - 1"),
        ("z_n+1 = z_n^2 + c + 2*z_n\u22121", 23, "Write z_{n-1} for another step, or z_n - 1"),
        ("z_n^2 + c + z_n+1", 13, "or z_n + 1"),
        ("z[n+1] = z[n+1]^2 + c", 10, "being worked out"),
        ("z_n = z_n^2 + c + z_{n-1}", 7, "being worked out"),
        ("z_n = z^2 + c + z_{n-1}", 7, "any step"),
        ("z = z^2 + c + z_{n-1}", 15, "or previous"),
        ("z_{n+1} = z_{n-2} + c", 11, "last two steps"),
        ("z^2 + c + zold", 11, "called previous"),
        ("z[i]^2 + c", 1, "two meanings"),
        ("z^2 + z_i + c", 7, "imag(z)"),
        ("z^2 + z* + c", 8, "conj(z)"),
        ("z^2+z*-c", 6, "conj(z)"),
        ("z* z + c", 2, "conj(z)"),
        ("(z^2)* - c", 6, "conj(z)"),
        ("z*^2 + c", 3, "conj(z)"),
        ("z^* + c", 3, "conj(z)"),
        ("z^2 + x + c", 7, "real(z)"),
        ("z^2 + iy + c", 7, "imag(z)"),
        ("z^2 + az + c", 7, "parameters: {a: 0.5}"),
        ("z^2 + c*gamma(z)", 9, "The functions are"),
        ("csin(z)", 1, "c*sin"),
        ("sin z + c", 5, "sin(z)"),
        ("1/2z + c", 4, "two meanings"),
        ("e^2z + c", 4, "two meanings"),
        ("|z|^2 + c", 1, "cabs"),
        ("sqr(z) + c", 1, "two meanings"),
        ("z^2 + 0,5c", 8, "comma"),
        ("z^2 + c/(1 - 1)", 8, "zero"),
        ("z + c*9^60", 8, "limit"),
        ("__import__('os').system('touch x')", 3, "not known"),
        ("(" * 30 + "z + c" + ")" * 30, 21, "nested"),
    ],
)
def test_an_error_points_at_its_column(text, column, words):
    message = cli("check", scene_file(formula=text), status=2).stderr
    assert f"a.yaml:1: formula: column {column}: " in message and words in message
    assert message.splitlines()[-1].split(" ", 1)[1] == " " * (3 + column) + "^"  # Past the time.


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"formula": "z+" * 10**6}, "500 characters"),
        ({"formula": "z+" * 100 + "c"}, "150 numbers"),
        ({"formula": "tan(" * 13 + "z+c" + ")" * 13}, "12 functions"),
        ({"formula": "celtik"}, "Did you mean celtic?"),
        ({"formula": "c^2"}, "no z"),
        ({"formula": "z^2 + 0.3"}, "start: c"),
        ({"formula": "z^3 - z + c", "power": 3}, "power: .* does not use"),
        ({"power": 9}, r"z\^9 \+ c"),
        ({"parameters": {"a": 1}}, "neither"),
        ({"parameters": {"sin": 1}}, "parameters.sin: this cannot"),
        ({"formula": "julia", "parameters": {"a": "much"}}, "parameters.a: "),
        ({"formula": "z^2 + c*3^a", "parameters": {"a": 60}}, "with these values"),
        ({"start": "z + c"}, "start: column 1.*expression in c"),
        ({"animate": {"keys": [{"at": 1, "parameters": {"a": 1}}]}}, "not in `parameters`"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_cause(keys, words):
    with pytest.raises(InputError, match=words):
        scene(**keys)


@pytest.mark.parametrize("parameters", [{}, {"n": 2}])
def test_an_index_is_never_read_as_a_factor(parameters):
    with pytest.raises(InputError, match=r"z_{n(-1)?}") as caught:
        scene(formula="z^2 + c + z(n-1)", parameters=parameters)
    assert "Give it a value" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        *((f"a{x}", getattr(np, f"arc{x}")) for x in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]),
        ("cotan", lambda z: 1 / np.tan(z)),
        ("sign", np.sign),
        ("arg", np.angle),
        ("log10", np.log10),
    ],
)
def test_the_hint_for_a_missing_function_is_that_function(name, function):
    with pytest.raises(InputError) as caught:
        scene(formula=f"{name}(z) + c")
    offered = re.search(r"Write (.*)\.\n", str(caught.value))[1]
    z = np.array([0.3 + 0.4j, -1.2 + 0.1j, -0.2 - 1.5j, 1.1 - 0.7j])
    formula = formula_of(f"{offered} + c", start=0.3, bailout=2, source={"span": 4})
    real, imag = formula.next([z.real, z.imag], [np.zeros(4), np.zeros(4)])
    assert real + 1j * imag == pytest.approx(function(z))


def test_no_mangled_formula_gives_a_traceback():
    chance, accepted = random.Random(1), 0
    pieces = [*"zc()^*/+-2.e \u00b2\u207b{i", "sin(", "1e9", "0", "a", "z^2", "+c", ")"]
    for _ in range(600):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 6)))
        try:
            formula_of(f"{text}+z*c*a", parameters={"a": 0}).compiled("single")
            accepted += 1
        except InputError:
            pass
    assert 50 < accepted < 550


@pytest.mark.parametrize("name", NAMED)
def test_an_expression_that_equals_a_named_formula_takes_its_name_and_defaults(name):
    typed = scene(formula=NAMED[name].expression.upper(), parameters=dict(NAMED[name].parameters))
    assert typed.resolved(1) == scene(formula=name).resolved(1)
    assert Scene.read(typed.resolved(1), "stored").to_recipe() == typed.to_recipe()


def test_defaults_follow_a_change_of_formula_and_given_values_stay():
    changed = scene(formula="magnet", view={"span": 1}).changed({"formula": "lambda"})
    assert (changed.bailout, changed.start) == (16, (0.5, 0))
    assert (changed.view.center, changed.view.span) == ((0.25, 0), 1)
    assert scene(formula="z*z*z + c").resolved(1) == scene(power=3).resolved(1)


@pytest.mark.parametrize(
    ("formula", "keys", "shortcuts"),
    [
        ("z^p + c", {"parameters": {"p": 2}}, ["mirror", "bulbs"]),
        ("z^2 + c", {"start": "c"}, ["mirror"]),
        ("z^2 + c", {"source": {"center": "0.1i"}}, ["bulbs"]),
        ("z^2 + c", {"shortcuts": ["mirror"]}, ["mirror"]),
        ("z^3 + a*z + c", {"parameters": {"a": 0.5}}, ["mirror"]),
        ("z^3 + a*z + c", {"parameters": {"a": "0.5i"}}, []),
        ("z^2 + i*c", {}, []),
        ("celtic", {}, ["mirror"]),
        ("buffalo", {}, []),
        ("z^2 + imag(z) + c", {}, []),
        ("tanh(z) + cosh(c) + tan(z)/sinh(c)", {}, ["mirror"]),
        ("z^2.5 + c", {}, ["mirror"]),
        ("z^2.5 + c", {"start": -1}, []),
        ("z^2 + c*log(-2)", {}, []),
        ("sqrt(z + conj(z)) + c", {}, []),
    ],
)
def test_the_resolved_scene_names_the_shortcuts_that_are_proved(formula, keys, shortcuts):
    keys = WIDE | {"start": 0} | keys
    assert scene(formula=formula, **keys).resolved(1)["shortcuts"] == shortcuts


@pytest.mark.parametrize(
    ("formula", "may_return"),
    [("z^3 - z + c", False), ("z^3 - 3z + c", True), ("z^2/(z - 1.5) + c", True), ("lambda", True)],
)
def test_blocks_go_untested_only_where_an_escaped_orbit_can_only_grow(formula, may_return):
    assert formula_of(formula).may_return("single") == may_return


def test_a_probe_frames_a_new_formula_once_for_a_sweep_and_says_so(caplog):
    keys = {"formula": "(z - a)^2 + a + c/2", "start": "a", "bailout": 9, "parameters": {"a": 3}}
    assert scene(**keys, source={"span": 9}).view.center == pytest.approx((2.6, 0), abs=0.3)
    with caplog.at_level(logging.INFO, "vkbrot"):
        scenes = Scene.load_all(scene_file(**keys, sweep={"parameters.a": [-2, 0, 3]}))
    (view,) = {each.view for each in scenes}
    assert 6 < view.span < 11 and caplog.text.count(f"span: {view.span}") == 1
    assert scenes[0].resolved(1)["view"]["span"] == view.span


def test_parameters_are_animated_in_one_view():
    keys = [{"at": 1, "parameters": {"a": "3+1i"}}]
    formula = {"formula": "(z - a)^2 + a + c", "start": "a", "bailout": 9, "parameters": {"a": -1}}
    timeline = Timeline(scene(**formula, animate={"frames": 3, "keys": keys}))
    frames = [timeline.frame(number) for number in range(3)]
    assert frames[1].parameters == {"a": (1, 0.5)}
    assert len({frame.view for frame in frames}) == 1 and frames[0].view.span > 5


def test_light_from_the_edge_of_the_source_is_warned_of():
    assert "edge of `source`" in cli("check", scene_file(source={"span": 1.5})).stderr
    assert "edge" not in cli("check", scene_file(source={"span": 5})).stderr


def test_a_formula_whose_orbits_never_move_is_explained():
    errors = cli("render", scene_file(size=8, formula="c*z^2", start=0, samples=1)).stderr
    assert "Check `start`" in errors


def test_a_picture_carries_its_formula_and_makes_its_counts_again():
    Path("a.yaml").write_text(
        "size: 32\nsamples: 1\nformula: Z = z\u00b3 + Az + c\nparameters: {A: 0.3+0.1i}\n"
        "start: c/2\nsource: {center: 0.1, span: 3}\n",
        "utf-8",
    )
    (first,) = cli_json("render", "a.yaml", "-o", "a.png")
    assert vkbrot.render(Scene.load("a.png")).digest == first["digest"]
    other = cli("render", "a.yaml", "-o", "a.png", "--set", "parameters.a=0.3")
    assert "parameters" in other.stderr
