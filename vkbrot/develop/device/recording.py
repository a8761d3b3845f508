"""A list of steps for a device, with the places of their data. Making one touches no device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.color import Planes
from vkbrot.files import shipped
from vkbrot.gpu.spirv import Module
from vkbrot.gpu.stream import Commands

SCRATCH_BYTES = 2**28  # The largest guide, with eight layers, takes nine tenths of this.
_ALIGNMENT = 256
_THREADS_AT_ONCE_PER_CORE = 2**20


def kernel_files() -> list[Path]:
    return sorted((shipped("spirv") / "develop").glob("*.spv"))


@cache
def kernel(name: str) -> Module:
    return Module((shipped("spirv") / "develop" / f"{name}.spv").read_bytes())


class DevicePlanes(NamedTuple):
    """Floats on the device, by plane, row and column."""

    address: int = 0
    number: int = 0
    width: int = 0
    height: int = 0

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def pushed(self) -> dict[str, Any]:
        """Returns the members of the kernels' struct `Planes`."""
        return {"values": self.address, "size": self.size}

    def part(self, first: int, number: int = 1) -> "DevicePlanes":
        address = self.address + 4 * first * self.width * self.height
        return self._replace(address=address, number=number)


class Upload(NamedTuple):
    array: NDArray[Any]
    address: int

    @property
    def threads(self) -> int:
        return self.array.size


class Dispatch(NamedTuple):
    kernel: str
    width: int
    rows: int
    push: dict[str, Any]

    @property
    def threads(self) -> int:
        return self.width * self.rows


class Foreign(NamedTuple):
    """Commands that the owner of some other data on the device records."""

    record: Callable[[Commands], None]
    threads: int


Step = Upload | Dispatch | Foreign


class Download(NamedTuple):
    address: int
    array: NDArray[Any]  # Each item of its first axis starts on a word in the device's memory.


class Recording:
    """A list of steps. Their data lie in scratch memory at `address`, only while they run."""

    def __init__(self, address: int) -> None:
        self.steps: list[Step] = []
        self.downloads: list[Download] = []  # They follow the last step.
        self._free, self._end = address, address + SCRATCH_BYTES

    def allocate(self, size: int) -> int:
        address, self._free = self._free, self._free + aligned(size)
        assert self._free <= self._end
        return address

    @contextmanager
    def temporaries(self) -> Iterator[None]:
        """Frees again whatever the block allocates."""
        free = self._free
        yield
        self._free = free

    def planes(self, number: int, size: tuple[int, int]) -> DevicePlanes:
        return DevicePlanes(self.allocate(4 * number * size[0] * size[1]), number, *size)

    def upload(self, array: NDArray[Any]) -> int:
        self.steps.append(Upload(array, address := self.allocate(array.nbytes)))
        return address

    def upload_planes(self, planes: Planes) -> DevicePlanes:
        number, height, width = planes.shape
        return DevicePlanes(self.upload(planes), number, width, height)

    def download_planes(self, planes: DevicePlanes) -> Planes:
        """Returns an array that is filled when the recording is run."""
        array = np.empty((planes.number, planes.height, planes.width), np.float32)
        self.downloads.append(Download(planes.address, array))
        return array

    def dispatch(self, name: str, over: DevicePlanes, /, **push: Any) -> None:
        """Runs a kernel with a thread for each value of these planes."""
        members = {key: x.pushed if isinstance(x, DevicePlanes) else x for key, x in push.items()}
        self.steps.append(Dispatch(name, over.width, over.number * over.height, members))

    def submissions(self, cores: int) -> list[list[Step]]:
        """Groups the steps so that none of the groups takes long on a device of this size."""
        submissions: list[list[Step]] = [[]]
        threads = 0
        for step in self.steps:
            if threads >= _THREADS_AT_ONCE_PER_CORE * cores:
                submissions.append([])
                threads = 0
            submissions[-1].append(step)
            threads += step.threads
        return submissions


def aligned(size: int, alignment: int = _ALIGNMENT) -> int:
    return -(-size // alignment) * alignment
