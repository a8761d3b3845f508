"""What each sampler and precision can reach, and the way out for a scene that asks for more."""

from vkbrot.formula.fixed_point import LARGEST
from vkbrot.scene.fields import KeyedError
from vkbrot.scene.recipe import Recipe


def require_a_sampler_that_can_serve(recipe: Recipe, asked_version: int) -> None:
    """Refuses a settled recipe whose sampler or precision cannot trace it."""
    splits, is_extended = recipe.sampler == "splitting", recipe.precision == "extended"
    where = " for previous" if recipe.formula.has_previous else ""
    where = " for a projection" if any(recipe.projection) else where
    needed = 3 if where else 2
    if asked_version < needed and (splits or is_extended):
        key, value = ("sampler", "splitting") if splits else ("precision", "extended")
        raise KeyedError(
            key, f"recipe {asked_version} has no {key} `{value}`{where}. Set recipe: 3."
        )
    if is_extended and not splits:
        raise KeyedError("precision", "extended is for the splitting sampler. Set sampler: auto.")
    if is_extended and not recipe.formula.fits_fixed_point:
        raise KeyedError(
            "precision",
            "extended serves formulas with no division and no function but abs, conj, real and "
            f"imag, whose values inside the bailout stay under {LARGEST:g}. Write double.",
        )
    # The other samplers may draw stripes in single precision, if a scene asks for that.
    precision = recipe.precision if splits else "double"
    if not recipe.is_resolved_by(precision):
        better = "set precision: auto" if recipe.is_resolved_by("double") else "lower the size"
        raise KeyedError(
            "view",
            f"a pixel is {recipe.pixel:.2g} wide, under 128 steps of {precision} precision, so the "
            f"picture would be stripes. Here and at this size, its limit is a span of "
            f"{1.05 * recipe.least_span(precision):.2g}. Widen the span, or {better}.",
        )
