"""The mean of several films, which a frame with motion blur is developed from."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vkbrot.film.ledger import Ledger, Region
from vkbrot.film.rounds import Rounds
from vkbrot.film.stored import StoredFilm
from vkbrot.record import reading
from vkbrot.scene.model import Scene
from vkbrot.scene.window import Window


def digest_of_stills(digests: Iterable[str]) -> str:
    return hashlib.sha256(b"".join(map(bytes.fromhex, digests))).hexdigest()


def counted_part(scene: Scene) -> dict[str, Any]:
    """Returns a still's resolved scene without its tone, as a blurred frame records it."""
    return {key: x for key, x in scene.resolved(scene.rounds or 1).items() if key != "tone"}


@dataclass(frozen=True, eq=False, kw_only=True)
class MeanFilm(StoredFilm):
    """A mean of films, with densities but no counts. Its `scene` gives the colours and the tone."""

    films: tuple[StoredFilm, ...]

    @classmethod
    def of(cls, films: Sequence[StoredFilm], scene: Scene) -> Self:
        rounds = scene.rounds or sum(film.ledger.end for film in films)
        ledger = Ledger((Region(films[0].picture, Rounds.first(rounds)),))
        seconds = sum(film.seconds for film in films)
        path = films[0].path.parent
        return cls(path, scene.with_rounds(rounds), ledger, seconds, films=tuple(films))

    @property
    def digest(self) -> str:
        return digest_of_stills(film.digest for film in self.films)

    @property
    def samples(self) -> int:
        return sum(film.samples for film in self.films)

    @property
    def is_mirrored(self) -> bool:
        return all(film.is_mirrored for film in self.films)

    def summary(self, digest: str | None = None) -> dict[str, Any]:
        """Adds the stills to the record, and gives it a format that older readers refuse."""
        noises = [film.ledger.noise or math.nan for film in self.films]
        noise = math.sqrt(sum(x * x for x in noises)) / len(noises)
        return super().summary(digest) | {
            "format": reading.BLURRED_FORMAT,
            "noise": None if math.isnan(noise) else noise,
            "stills": [{"scene": counted_part(x.scene), "digest": x.digest} for x in self.films],
        }

    def density(self, window: Window, dtype: type = np.float64) -> NDArray[Any]:
        return self._mean(film.density(window, dtype) for film in self.films)

    def overview_density(self) -> NDArray[np.float32]:
        # A film caches its overview. Reading through a temporary copy frees that memory again.
        return self._mean(film.changed().overview_density() for film in self.films)

    def check_chunks(self, window: Window) -> None:
        for film in self.films:
            film.check_chunks(window)

    def _mean(self, densities: Iterable[NDArray[Any]]) -> NDArray[Any]:
        total = next(rest := iter(densities))
        for density in rest:
            total += density
        total /= len(self.films)
        return total
