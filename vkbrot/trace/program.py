"""The kernels that follow orbits, specialized to a recipe."""

from dataclasses import dataclass

from vkbrot.errors import DeviceError
from vkbrot.formula.formula import Source
from vkbrot.formula.lean import AXIS_MARGIN_BITS
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.device import Device, Pipeline
from vkbrot.gpu.metal import for_metal
from vkbrot.gpu.spirv import Module
from vkbrot.scene.recipe import PASSES_PER_ROUND, Recipe
from vkbrot.trace.kernels import kernel
from vkbrot.trace.schedule import make_schedule
from vkbrot.trace.splice import spliced
from vkbrot.trace.wedges import Wedges


@dataclass(frozen=True)
class Switches:
    """What the benchmark turns off, or on. None changes a count."""

    classifies: bool = True
    finds_cycles: bool = True
    uses_bands: bool = True
    draws_neighbours: bool = True  # Neighbouring lanes get samples of one cell.
    specializes: bool = True  # To the view.
    meters_steps: bool = False


AS_IN_A_RENDER = Switches()


def require_precision(adapter: Adapter, recipe: Recipe) -> None:
    if recipe.precision == "double" and not adapter.has_float64:
        can_extend = recipe.formula.fits_fixed_point
        way_out = (
            "Add --set precision=extended, which needs no float64 (a stored scene also needs "
            "--set recipe=3 --set sampler=splitting)"
            if can_extend
            else "Widen the view"
        )
        raise DeviceError(
            f"This scene needs double precision, which {adapter.name} lacks. {way_out}, or choose "
            "another --device (a CPU device has it)."
        )


class Program:
    """A recipe's kernels. It is cheap to make, as the device keeps and shares the pipelines."""

    def __init__(self, device: Device, recipe: Recipe, switches: Switches = AS_IN_A_RENDER) -> None:
        require_precision(device.adapter, recipe)
        self.device, self.recipe, self.switches = device, recipe, switches
        self.schedule = make_schedule(recipe.layers, allow_bands=switches.uses_bands)
        is_general = not switches.specializes
        self.is_weighted = recipe.sampler == "adaptive" or is_general
        is_narrow = recipe.is_narrow and not is_general
        is_off_axis = is_narrow and abs(recipe.center[1]) > recipe.view_radius
        formula = recipe.formula
        routines = formula.compiled(recipe.precision)
        margin = AXIS_MARGIN_BITS[routines.step_value.precision] if routines.has_lean_step else 0
        self._constants = {
            "CLASSIC": formula.is_classic,
            "HAS_SOURCE": formula.source != Source(),
            "HAS_PREVIOUS": formula.has_previous,
            "HAS_BULBS": formula.has_bulbs,
            "MIRRORED": recipe.is_mirrored,
            "MAY_RETURN": formula.may_return(recipe.precision),
            "FINDS_CYCLES": switches.finds_cycles,
            "AXIS_MARGIN_BITS": margin,
            "FOLDED": recipe.is_folded,
            "ALIGNED": recipe.rotate % 90 == 0 and not is_general,
            "PROJECTED": any(recipe.projection) or is_general,
            "NARROW_VIEW": is_narrow,
            "OFF_AXIS": is_off_axis and formula.is_mirrored,
            "BELOW_AXIS": is_off_axis and recipe.center[1] < 0,
            "ODD_SIDES": bool(recipe.width % 2 or recipe.height % 2) or is_general,
            "WEIGHTED": self.is_weighted,
            "LATTICE_POINTS": recipe.lattice_points,
            "BANDED": self.schedule.is_banded,
            "HAS_SECTORS": recipe.has_sectors,
            "WEDGE_EDGES": len(Wedges.of(recipe.layers).edges),
            "PLOTS_TRAPPED": recipe.has_trapped_layer,
            "PASSES_TOGETHER": PASSES_PER_ROUND if switches.draws_neighbours else 1,
            "METERED": switches.meters_steps,
        }

    def module(self, name: str) -> Module:
        formula, precision = self.recipe.formula, self.recipe.precision
        module = spliced(kernel(name, precision), formula.compiled(precision))
        if precision == "extended":
            module = spliced(module, formula.compiled_to_fixed_point())
        return for_metal(module) if self.device.rewrites_for_metal else module

    def pipeline(self, name: str, **constants: int) -> Pipeline:
        return self.device.pipeline(self.module(name), self._constants | constants)
