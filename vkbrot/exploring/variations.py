"""Variations of a scene, from near to far."""

import cmath
import re
from collections.abc import Iterator
from itertools import cycle
from random import Random

from vkbrot.exploring.families import run_lengths
from vkbrot.exploring.idea import Idea, Tree
from vkbrot.exploring.styles import layers_for, looks_for
from vkbrot.exploring.tidy import number_text, orbit_keys_of, tidy, view_tree
from vkbrot.formula.named import NAMED
from vkbrot.scene.fields import listed
from vkbrot.scene.fitting import fitted_view
from vkbrot.scene.model import Scene
from vkbrot.scene.named_looks import without_its_look

_DISTANCES = {"near": 0.25, "middle": 0.55, "far": 1.0}
_TERMS = "z", "conj(z)", "previous", "conj(previous)", "conj(z)^2", "c*z", "c*conj(z)"
_NAMES = "abdfghkm"
_DETAIL = 0.5  # A view that shows less of its figure than this is kept, and not fitted anew.
_ROOM = 1.9  # The view is this much wider than the figure, so that its variations have room.


def variations(scene: Scene, seed: int) -> Iterator[list[Idea]]:
    """Yields runs of ideas without end. Those of one run share a formula, and so their kernels."""
    chance, parent = Random(seed), _Parent(scene)
    for (kind, distance), length in zip(cycle(_DISTANCES.items()), run_lengths(), strict=False):
        yield parent.run(kind, distance, length, chance)


class _Parent:
    def __init__(self, scene: Scene) -> None:
        self._tree, resolved = tidy(scene), scene.resolved(1)
        named = NAMED.get(resolved["formula"])
        expression = named.expression if named else scene.formula
        self._expression = expression.replace("^power", f"^{resolved['power']:g}")
        self._parameters = {name: complex(*x) for name, x in scene.parameters.items()}
        self._orbits = orbit_keys_of(scene)
        # A named formula brings its own defaults, which must be written out once it is varied.
        usual = orbit_keys_of(Scene.read({}, "")) if named else self._orbits
        self._brought = {key: x for key, x in self._orbits.items() if x != usual[key]}
        center, span = fitted_view([scene.to_recipe()], None)
        is_a_detail = scene.view.span < _DETAIL * span
        self._wide = {} if is_a_detail else {"view": view_tree(center, _ROOM * span)}

    def run(self, kind: str, distance: float, length: int, chance: Random) -> list[Idea]:
        tree, parameters = dict(self._tree), self._parameters
        is_turned = bool(self._wide) and kind != "near" and chance.random() < 0.25
        if (not parameters and not is_turned) or chance.random() < distance - _DISTANCES["near"]:
            formula, parameters = self._with_other_terms(distance, chance)
            tree |= self._brought | {"formula": formula}
        if chance.random() < distance - 0.4:
            tree["layers"] = layers_for(chance.choice(["veil", "cloud", "angle"]), chance)
        stays_mirrored, ideas = chance.random() > 0.7 * distance, []
        for _ in range(length):
            moved = {k: _moved(x, distance, stays_mirrored, chance) for k, x in parameters.items()}
            varied = tree | {"parameters": {name: number_text(x, 3) for name, x in moved.items()}}
            if kind != "near":
                look = chance.choice(looks_for(tree.get("layers", {})))
                varied["tone"] = {"look": look} | without_its_look(tree).get("tone", {})
            if is_turned:
                varied["view"] = tree["view"] | {"projection": _projection(distance, chance)}
            family = f"{tree.get('formula')} {listed(tree.get('layers'))} {is_turned} {kind}"
            ideas.append(Idea(varied, kind, family, self._orbits | self._wide))
        return ideas

    def _with_other_terms(self, distance: float, chance: Random) -> tuple[str, dict[str, complex]]:
        """Returns the formula with a term more, or with one in place of another, or one less."""
        formula, parameters = self._expression, dict(self._parameters)
        terms = list(re.finditer(r" *\+ *(\w+)\*[\w^*]+(\(\w+\)(\^\d)?)?(?= *[-+]| *$)", formula))
        terms = [
            x for x in terms if x[1] in parameters and re.findall(r"\w+", formula).count(x[1]) == 1
        ]
        if terms and chance.random() < 0.4:
            term = chance.choice(terms)
            formula = formula[: term.start()] + formula[term.end() :]
            del parameters[term[1]]
            if parameters:
                return formula, parameters
        name = next((name for name in _NAMES if name not in parameters), _NAMES[0])
        term_text = chance.choice([x for x in _TERMS if f"*{x} " not in f"{formula} "])
        head = formula.removesuffix(" + c")
        parameters[name] = chance.choice([-1, 1]) * (0.12 + 0.45 * distance)
        return f"{head} + {name}*{term_text}{formula.removeprefix(head)}", parameters


def _moved(value: complex, distance: float, stays_real: bool, chance: Random) -> complex:
    growth = 1 + 0.5 * distance * chance.uniform(-1, 1)
    if stays_real and not value.imag:
        return value * growth * (-1 if chance.random() < distance - 0.6 else 1)
    return value * cmath.rect(growth, 1.8 * distance * chance.uniform(-1, 1))


def _projection(distance: float, chance: Random) -> Tree:
    angle = chance.choice([-1, 1]) * round(distance * chance.uniform(25, 75))
    return chance.choice([{"zr_cr": angle}, {"zi_ci": angle}, {"zr_cr": angle, "zi_ci": angle}])
