"""How much of a device's memory is left for counts."""

from dataclasses import dataclass

from vkbrot.gpu.adapter import Adapter
from vkbrot.knobs import KNOBS
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.chains import bytes_for_chains
from vkbrot.trace.two_pass import bytes_for_orbits

_FOR_THE_DRIVER = 2**24  # And a twentieth of the whole, which also covers a hungrier tuning.
_FOR_DEVELOPING = 2**28  # At most an eighth. Where that is too little, the host develops.
_FOR_THE_SYSTEM = 3 * 2**30  # Where it shares the memory. vkbrot's own host side takes up to 2 GB.
_BYTES_PER_CELL = 8


@dataclass(frozen=True)
class DeviceMemory:
    usable: int
    cores: int
    cap: int | None = None  # On the counts, by --memory.

    @classmethod
    def of(cls, adapter: Adapter, cap: int | None = None, *, users: int = 1) -> "DeviceMemory":
        free = adapter.free_memory()
        if adapter.shares_host_memory:
            import psutil

            available = psutil.virtual_memory().available
            free = min(free, max(available - _FOR_THE_SYSTEM, available // 4))
        share = (int(free * 0.95) - _FOR_THE_DRIVER) // users
        for_developing = 0 if adapter.is_cpu else min(_FOR_DEVELOPING, share // 8)
        return cls(share - for_developing, adapter.cores, cap)

    def for_counts(self, recipe: Recipe) -> int:
        """Returns the bytes left for counts: at least a quarter, as the driver may lend more."""
        left = max(self.usable - bytes_for_tracing(recipe, self.cores), self.usable // 4, 2**20)
        return min(left, self.cap or left)


def bytes_for_tracing(recipe: Recipe, cores: int) -> int:
    """Returns the memory needed for all but the counts, with the default tuning."""
    if recipe.sampler == "splitting":
        return 2 * bytes_for_chains(recipe, cores)  # The next job's pilot may run meanwhile.
    lists = 2 if recipe.sampler == "adaptive" else 1  # The plan, besides the classified cells.
    threads = cores * KNOBS["threads_per_core"].gpu
    return lists * recipe.cells * _BYTES_PER_CELL + bytes_for_orbits(recipe, cores, threads)
