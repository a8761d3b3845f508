"""Densities for NumPy, by layer, row and column."""

from pathlib import Path

import numpy as np

from vkbrot.film.stored import StoredFilm
from vkbrot.parallel import in_parallel
from vkbrot.progress import Progress
from vkbrot.scene.output import Output

_DTYPE = np.dtype(np.float64)


def write(path: Path, output: Output, film: StoredFilm, progress: Progress) -> None:
    _, height, width = film.shape
    with path.open("wb") as file:
        header = {"descr": _DTYPE.str, "fortran_order": False, "shape": film.shape}
        np.lib.format.write_array_header_1_0(file, header)
        start, stage = file.tell(), f"Writing {output.path.name}"
        for tile, density in in_parallel(film.density, film.picture.pieces(), progress, stage):
            for layer, plane in enumerate(density):
                for row, values in enumerate(plane, layer * height + tile.top):
                    file.seek(start + (row * width + tile.left) * _DTYPE.itemsize)
                    file.write(values.data)
