"""Workers with the same GPU and driver share their tunings, and only one searches at a time."""

from dataclasses import replace

from vkbrot.scene.recipe import Recipe
from vkbrot.schedule.protocol import Worker, WorkItem
from vkbrot.tune.in_a_render import LONG_RENDER_SECONDS
from vkbrot.tune.kinds import kind_of


class TuningExchange:
    def __init__(self) -> None:
        self._known: dict[tuple[str, ...], dict[str, int]] = {}
        self._searchers: dict[tuple[str, ...], Worker] = {}

    def with_tuning(self, worker: Worker, item: WorkItem) -> WorkItem:
        """Adds the shared tuning to a work item.

        If another worker is already searching, it hides the job's length, so that this one does not
        tune itself.
        """
        if not item.tuning.uses_cache:
            return item
        would_search = item.tuning.tunes or item.seconds_ahead > LONG_RENDER_SECONDS
        if would_search and not self.may_search(worker, item.recipe):
            item = replace(item, seconds_ahead=0.0)
        return replace(item, shared_tuning=self.known(worker, item.recipe))

    def known(self, worker: Worker, recipe: Recipe) -> dict[str, int] | None:
        return self._known.get(_key(worker, recipe))

    def may_search(self, worker: Worker, recipe: Recipe) -> bool:
        """Tells whether this worker may search. The first to ask may, until it resigns."""
        return self._searchers.setdefault(_key(worker, recipe), worker) is worker

    def hear(self, worker: Worker, recipe: Recipe, learned: dict[str, int] | None) -> None:
        key = _key(worker, recipe)
        if learned is not None and (key not in self._known or self._searchers.get(key) is worker):
            self._known[key] = learned

    def resign(self, worker: Worker, recipe: Recipe) -> None:
        if self._searchers.get(key := _key(worker, recipe)) is worker:
            self._searchers.pop(key, None)


def _key(worker: Worker, recipe: Recipe) -> tuple[str, ...]:
    return worker.name, worker.driver, kind_of(recipe)
