"""A driver is checked before it counts for a film: once for each kind of work, and then cached."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from threading import Lock

from vkbrot.errors import DeviceError
from vkbrot.formula.routines import Compiled
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.context import keep_context, take_context
from vkbrot.gpu.verdicts import remembered
from vkbrot.progress import log
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.config import KernelConfig
from vkbrot.trace.formula_check import evaluates_correctly
from vkbrot.trace.kernels import kernels_hash
from vkbrot.trace.selfcheck import Check, checks_for

_RIGHT, _RIGHT_WITHOUT_SUBGROUPS = "right", "right without subgroups"
_ADVICE = "Update its driver, or choose another --device."


class DriverChecks:
    """What is known of one device's driver. A failure is not cached, so it is tried again."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._verdicts: dict[str, str] = {}
        self._checking = Lock()
        self.needs_the_plain_kernel = False

    @property
    def rewrites_for_metal(self) -> bool:
        return self._adapter.rewrites_for_metal

    def require(self, recipe: Recipe, config: KernelConfig, check_in: Callable[[], None]) -> None:
        """Raises DeviceError unless the device counts correctly, if need be in a slower way."""
        with self._checking:
            try:
                self._require(recipe, config, check_in)
            except DeviceError:
                if not self.rewrites_for_metal:
                    raise
                log.warning(
                    "%s fails the driver check with the arithmetic that is rewritten for Metal, so "
                    "it runs without that, which may be far slower.",
                    self._adapter.name,
                )
                self._adapter = replace(self._adapter, rewrites_for_metal=False)
                self._verdicts.clear()
                self.needs_the_plain_kernel = False
                self._require(recipe, config, check_in)

    def _require(self, recipe: Recipe, config: KernelConfig, check_in: Callable[[], None]) -> None:
        for check in checks_for(recipe, config):
            verdict = self._verdict(repr(check), partial(self._run, check, check_in))
            if verdict == _RIGHT_WITHOUT_SUBGROUPS and not self.needs_the_plain_kernel:
                self.needs_the_plain_kernel = True
                log.warning(
                    "%s gives wrong counts with subgroup operations, so it runs with "
                    "subgroups: 0, which is right but slower. A newer driver may fix that.",
                    self._adapter.name,
                )
        routines = recipe.formula.compiled(recipe.precision)
        if routines != _routines_of_the_checks(recipe.precision):
            self._verdict(repr((recipe.precision, routines)), partial(self._run_formula, recipe))

    def _verdict(self, subject: str, find_out: Callable[[], str]) -> str:
        if subject not in self._verdicts:
            facts = kernels_hash(), self.rewrites_for_metal, subject
            passes = _RIGHT, _RIGHT_WITHOUT_SUBGROUPS
            self._verdicts[subject] = remembered(self._adapter, facts, find_out, passes)
        return self._verdicts[subject]

    def _run(self, check: Check, check_in: Callable[[], None]) -> str:
        adapter = self._adapter
        log.info("Checking %s once, on a %s scene.", adapter.name, check.scene_name)
        if check.passes(adapter, {}, check_in):
            return _RIGHT
        if adapter.has_subgroups and check.passes(adapter, {"subgroups": 0}, check_in):
            return _RIGHT_WITHOUT_SUBGROUPS
        raise DeviceError(
            f"{adapter.name} ({adapter.driver}) fails the driver check: it gives wrong counts for "
            f"a {check.scene_name} scene in {check.precision} precision. {_ADVICE}"
        )

    def _run_formula(self, recipe: Recipe) -> str:
        with ExitStack() as on_failure:
            context = on_failure.enter_context(take_context(self._adapter))
            context.device.rewrites_for_metal = self.rewrites_for_metal
            if evaluates_correctly(context, recipe):
                on_failure.pop_all()
                keep_context(context)  # A batch may have many formulas.
                return _RIGHT
        raise DeviceError(
            f"{self._adapter.name} ({self._adapter.driver}) fails the driver check: it works out "
            f"this formula wrongly in {recipe.precision} precision. {_ADVICE}"
        )


@cache
def _routines_of_the_checks(precision: str) -> Compiled:
    return Check("splitting", precision).scene.to_recipe().formula.compiled(precision)
