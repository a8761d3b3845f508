"""The public Film class."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vkbrot.api.arguments import PathName, as_paths
from vkbrot.develop import outputs
from vkbrot.develop.developer import Developer
from vkbrot.develop.device.choice import Engines
from vkbrot.develop.levels import with_levels_read
from vkbrot.develop.looks import develop_looks, outputs_apart, require_the_same_counts
from vkbrot.drafts import clear_leftovers
from vkbrot.errors import InputError
from vkbrot.files import user_path
from vkbrot.film.beside import film_beside
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.darkness import warn_if_dark
from vkbrot.jobs.job import Still
from vkbrot.jobs.plan import Planner
from vkbrot.progress import Progress, silent
from vkbrot.record import reading
from vkbrot.replacing import Replacer
from vkbrot.scene.document import Text
from vkbrot.scene.model import Scene
from vkbrot.scene.restyling import restyled
from vkbrot.stopping import orderly_stop


class Film:
    """Counts on disk, with the scene and the samples that made them."""

    def __init__(self, store: StoredFilm) -> None:
        self._store = store

    @classmethod
    def open(cls, path: PathName) -> "Film":
        """Opens a film, or the film beside a picture, with that picture's colours and tone."""
        source = user_path(path)
        is_a_picture = reading.holds_a_scene(source) and not reading.is_film(source)
        return cls(film_beside(source) if is_a_picture else StoredFilm.open(source))

    @property
    def path(self) -> Path:
        return self._store.path

    @property
    def scene(self) -> Scene:
        """Returns the film's scene, with every default and `auto` replaced by the value used."""
        return self._store.scene

    @property
    def digest(self) -> str:
        return self._store.digest

    @property
    def samples(self) -> int:
        return self._store.samples

    @property
    def complete(self) -> bool:
        return self._store.is_complete

    @property
    def noise(self) -> float | None:
        """Returns the relative noise, or None until the film has been added to twice."""
        return self._store.ledger.noise

    def counts(self) -> NDArray[np.uint64]:
        """Returns all the counts, indexed by layer, row from the top, and column."""
        return self._store.counts(self._store.picture)

    def density(self) -> NDArray[np.float64]:
        """Returns each pixel's expected count for one sample, as a .npy output holds it."""
        return self._store.density(self._store.picture)

    def develop(
        self,
        *paths: PathName | Mapping[str, Any],
        changes: Mapping[str, Any] | None = None,
        preview: bool = False,
        grid: bool = False,
        looks: PathName | Iterable[PathName] = (),
        progress: Progress = silent,
    ) -> list[Path]:
        """Writes pictures. `changes` are dotted keys of colour and tone. The film stays.

        `looks` are names or files. Several give a picture each, and last a contact sheet.
        """
        given = [dict(path) if isinstance(path, Mapping) else str(path) for path in paths]
        names, changes = list(map(str, as_paths(looks))), dict(changes or {})
        preview = preview or grid or bool(names and not given and "output" not in changes)
        if preview and not given:
            given = [str(self.path.with_suffix(".png"))]
        changes = {Text.at("output", self.path.name): given} | changes
        scenes = with_levels_read(restyled(self.scene, names, changes))
        if not all(output.is_named for output in scenes[0].outputs):
            raise InputError("Name at least one picture to write, such as -o poster.png.")
        wanted = outputs_apart(scenes, self.scene.name)
        if preview:
            wanted = [[outputs.as_preview(x, self.scene) for x in each][:1] for each in wanted]
        paths_wanted = [output.path for output in chain(*wanted)]
        clear_leftovers(paths_wanted)
        (planner := Planner(scenes)).index.add(self._store)
        job = Still(self.scene, self.path)
        (replacer := Replacer()).expect(planner.conflicts_at(paths_wanted, job))
        warn_if_dark(self._store)
        with orderly_stop() as stop, closing(Engines()) as engines:
            engine = engines.engine_for(self._store, preview=preview, pictures=len(scenes))
            telling = stop.cancelling(progress)
            return develop_looks(
                *(self._store, scenes, wanted, replacer, engine),
                preview=preview,
                grid=grid,
                progress=telling,
            )

    def image(self, changes: Mapping[str, Any] | None = None, size: Any = None) -> Image.Image:
        """Returns the toned picture in 8 bits, and writes nothing. `size` is as an output's."""
        form = {"path": "image.png", "depth": 8} | ({} if size is None else {"size": size})
        changes = dict(changes or {}) | {
            Text.at(f"output.{key}", self.path.name): value for key, value in form.items()
        }
        (scene,) = with_levels_read(restyled(self.scene, [], changes))
        require_the_same_counts(self._store, scene)
        film = self._store.with_scene(scene)
        outputs.require_developable(film, scene.outputs, preview=False)
        with closing(Engines()) as engines:
            return outputs.image_of(film, scene.outputs[0], engines.engine_for(film))

    def _repr_png_(self) -> bytes:
        import imageio.v3 as imageio

        return imageio.imwrite("<bytes>", Developer(self._store).thumbnail(768), extension=".png")

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        width, height = self.scene.pixels
        return f"<Film {width}x{height}, {self.samples} samples, digest {self.digest[:12]}>"
