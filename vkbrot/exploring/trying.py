"""Sketches an idea, frames it and scores it."""

import cmath
import math

import numpy as np

from vkbrot.errors import InputError
from vkbrot.exploring import judging
from vkbrot.exploring.idea import Idea, Tree, Tried
from vkbrot.exploring.judging import Frame
from vkbrot.exploring.sketching import Trace
from vkbrot.exploring.tidy import rounded_view
from vkbrot.scene.model import Scene

_SIDE = 160  # The largest picture whose round has 2 million samples.


def tried(idea: Idea, trace: Trace) -> Tried:
    nothing = Tried(idea, 0.0, np.zeros(0))
    view = idea.tree["view"] | idea.for_the_sketch.get("view", {})
    small = {"view": view, "size": _SIDE, "bleed": 0, "tone": {}}
    try:
        scene = Scene.read(idea.tree | idea.for_the_sketch | small, "a try")
    except InputError:  # A random change can make an invalid scene.
        return nothing
    sketch, is_to_be_framed = trace(scene.to_recipe()), "view" in idea.for_the_sketch
    light = judging.light_of(sketch)
    if not (frame := judging.frame_of(light) if is_to_be_framed else Frame()):
        return nothing
    halves = judging.shown(light, frame)
    score, picture = judging.score_of(halves), halves.mean(axis=0)
    if not is_to_be_framed:
        return Tried(idea, score, picture)
    score *= 0 if judging.has_an_empty_layer(sketch, frame) else judging.wholeness_of(picture)
    view = view_of(frame, complex(*scene.view.center), scene.view.span, scene.view.rotate)
    framed = idea.tree | {"view": idea.tree["view"] | view}
    return Tried(idea, round(score, 2), picture).with_tree(framed)


def view_of(frame: Frame, center: complex, span: float, rotate: float) -> Tree:
    """Turns a frame within a picture into a view, given the picture's own view."""
    offset = complex(frame.right, frame.up) * cmath.rect(span, math.radians(rotate))
    return rounded_view(center + offset, frame.side * span)
