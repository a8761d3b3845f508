"""The sum of the counts that a cluster's workers hold, made by those workers as it is read.

A window goes in parcels of a few tiles. Each worker packs its part of a parcel, and Dask picks one
of them to add the parts. So the client gets each tile once, and a worker about one window in all.
"""

from collections.abc import Sequence
from dataclasses import replace
from threading import Lock
from typing import Any, NamedTuple

from vkbrot.cluster.connection import Connection
from vkbrot.cluster.proxy import HeldPartial
from vkbrot.cluster.session import Held, Parcel, add_parcels
from vkbrot.film import chunks
from vkbrot.film.partial import Counts, Partial
from vkbrot.scene.window import Window

# Within these limits, a parcel has one tile for each worker. A sum then takes about one task for
# each tile, however many workers there are. The lower limit keeps a worker's cores busy, and the
# upper one keeps its memory use low.
_LEAST_TILES_IN_A_PARCEL, _MOST_TILES_IN_A_PARCEL = 8, 64


class _Ordered(NamedTuple):
    parts: list[Any]  # The futures of each worker's parcel,
    total: Any  # and of their sum.


class ClusterSum:
    def __init__(self, connection: Connection, parts: Sequence[HeldPartial]) -> None:
        self._connection = connection
        self._parts, self._whole = parts, Partial.side_by_side(parts)
        self._workers = [part.worker for part in parts]
        pieces = list(self._whole.window.pieces())
        size = min(max(_LEAST_TILES_IN_A_PARCEL, len(parts)), _MOST_TILES_IN_A_PARCEL)
        self._parcels = [pieces[start : start + size] for start in range(0, len(pieces), size)]
        self._places = {piece: divmod(number, size) for number, piece in enumerate(pieces)}
        self._ordered: dict[int, _Ordered] = {}
        self._next_to_order = 0
        self._fetched: dict[int, dict[int, bytes]] = {}  # Each piece stays until it is read.
        self._lock = Lock()
        self._salvaged: ClusterSum | None = None

    def as_partial(self) -> Partial:
        return replace(self._whole, read=self._read, release=self._release, salvage=self._salvage)

    def _read(self, piece: Window) -> Counts:
        number, index = self._places[piece]
        with self._lock:
            if number not in self._fetched:
                self._fetched[number] = dict(enumerate(self._fetch(number)))
            data = self._fetched[number].pop(index)
        return chunks.decode(data, (self._parts[0].layers, piece.height, piece.width), "<u8")

    def _fetch(self, number: int) -> Parcel:
        """Returns a summed parcel, and orders enough later ones to keep every worker busy."""
        while self._next_to_order < min(number + len(self._parts) + 2, len(self._parcels)):
            self._ordered[self._next_to_order] = self._order(self._parcels[self._next_to_order])
            self._next_to_order += 1
        parcel: Parcel = self._connection.result_of(self._ordered[number].total, self._workers)
        del self._ordered[number]
        return parcel

    def _order(self, pieces: list[Window]) -> _Ordered:
        packed = [part.worker.submit(Held.pack, part.held, pieces) for part in self._parts]
        if len(packed) == 1:
            return _Ordered(packed, packed[0])
        arguments = self._parts[0].layers, pieces, *packed
        return _Ordered(packed, self._connection.submit(self._workers, add_parcels, *arguments))

    def _salvage(self) -> Partial | None:
        """Starts the sum again with only the workers that are still there and have not failed."""
        present = self._connection.presence.addresses(at_once=True)
        left = [
            part
            for index, part in enumerate(self._parts)
            if part.worker.address in present
            and not any(x.parts[index].status == "error" for x in self._ordered.values())
        ]
        self._ordered.clear()
        if len(left) in (0, len(self._parts)):
            return None
        self._salvaged = ClusterSum(self._connection, left)
        return self._salvaged.as_partial()

    def _release(self) -> None:
        self._ordered.clear()
        if self._salvaged:
            self._salvaged._release()
        self._whole.release()
