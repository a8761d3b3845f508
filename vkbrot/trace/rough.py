"""Runs spirv/rough.comp until its samples are drawn, and spirv/share.comp on what it leaves."""

from vkbrot.gpu.stream import Commands
from vkbrot.trace.pacer import Pacer
from vkbrot.trace.rig import Rig, Word
from vkbrot.trace.route import FIRST_LEG

MOST_SAMPLES_AT_ONCE = 2**31
_MOST_DISPATCHES_AT_ONCE = 64
_ORBIT_BYTES = {"single": 40, "double": 64}
_SAMPLE_BYTES = 32
_SHARE_GROUP_SIZE = 64
_MOST_TO_SHARE_PER_CORE = 4096
_SPREAD = 1 / 8  # The share of the view that a lattice of peers covers, at most.


class RoughTracer:
    def __init__(self, rig: Rig) -> None:
        self._rig, launch = rig, rig.launch
        self._pacer = Pacer(32)
        lists = launch.groups * (launch.tuning["vector_width"] + 2)
        places = lists * launch.tuning["rough_group_size"]
        self._parked = rig.buffer(places * _ORBIT_BYTES[rig.recipe.precision])
        self._waiting = rig.buffer(4 * lists)
        self._most_to_share = rig.device.adapter.cores * _MOST_TO_SHARE_PER_CORE
        self._to_share = rig.buffer(_SAMPLE_BYTES * self._most_to_share * (rig.recipe.sharers > 1))

    def drop_parked(self, commands: Commands) -> None:
        commands.clear(self._waiting)

    def trace(self, cells: int, passes: int) -> None:
        """The last orbits stay parked."""
        rig = self._rig
        for first_leg in rig.launch.first_legs:
            with rig.stream.submission(rig.note) as commands:
                commands.clear(rig.stream.status, 4 * Word.DRAWN, 4)
            rig.stream.finish()
            while rig.status[Word.DRAWN] < cells * passes:
                self._submit(self._pacer, cells, passes, first_leg)

    def settle(self) -> None:
        self._rig.stream.finish()
        pacer = Pacer(self._pacer.amount)
        while self._rig.status[Word.PARKED]:
            self._submit(pacer, cells=0, passes=0, first_leg=FIRST_LEG)
        self._rig.stream.finish()

    def _submit(self, pacer: Pacer, cells: int, passes: int, first_leg: int) -> None:
        rig, launch, samples = self._rig, self._rig.launch, cells * passes
        checks, size = launch.constants["WEIGHTED"], launch.tuning["rough_group_size"]
        rough = rig.pipeline("rough", WORKGROUP_SIZE=size, CACHE_SLOTS=0, CHECKS_WRAPS=checks)
        turns = min(launch.turns, pacer.amount)
        dispatches = min(pacer.amount // turns, _MOST_DISPATCHES_AT_ONCE)
        # Empty places take time too, so the queue is only a few times as long as it last was.
        room = min(self._most_to_share // 16 + 3 * rig.status[Word.TO_SHARE], self._most_to_share)

        def listen(seconds: float, status: list[int]) -> None:
            rig.note(seconds, status)
            # Once the samples run out, lanes idle, and the time says nothing about the next batch.
            if not samples or status[Word.DRAWN] < samples:
                pacer.record(turns * dispatches, seconds)

        with rig.stream.submission(listen) as commands:
            commands.clear(rig.stream.status, 4 * Word.TO_SHARE, 4)
            for _ in range(dispatches):
                if not checks:
                    rig.counters.make_room(commands, launch.most_added(turns))
                commands.dispatch(
                    rough,
                    (launch.groups, 1),
                    cells=rig.cells.address,
                    shifts=rig.shifts.address,
                    parked=self._parked.address,
                    waiting=self._waiting.address,
                    to_share=self._to_share.address,
                    room_to_share=room,
                    last_cell=rig.all_cells - 1,
                    cell_count=cells,
                    passes=passes,
                    first_leg=first_leg,
                    turns=turns,
                )
            if rig.recipe.sharers > 1:
                self._share(commands, room)
        rig.stream.make_room()

    def _share(self, commands: Commands, room: int) -> None:
        recipe, rows = self._rig.recipe, 64
        commands.dispatch(
            self._rig.pipeline("share", WORKGROUP_SIZE=_SHARE_GROUP_SIZE),
            (-(-room * recipe.sharers // (_SHARE_GROUP_SIZE * rows)), rows),
            to_share=self._to_share.address,
            squared_spread=recipe.span * recipe.span * _SPREAD**2 / recipe.sharers,
        )
