"""Which tuning a render starts with on a device."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial

from vkbrot.gpu.adapter import Adapter
from vkbrot.knobs import Tuning
from vkbrot.progress import log
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.tuning import SearchSettings
from vkbrot.tune import cache as cached
from vkbrot.tune.kinds import kind_of, stored_kinds_of
from vkbrot.tune.results import TuningResult, labels_for


@dataclass(frozen=True)
class TuningRequest:
    """What the scene and the options say. It is the same for all workers."""

    pinned: dict[str, int] = field(default_factory=dict)  # By the scene.
    given: TuningResult | None = None  # By --tuning,
    folder: tuple[TuningResult, ...] = ()  # or these to choose from.
    tunes: bool | None = None  # By --tune and --no-tune.
    search: SearchSettings = field(default_factory=SearchSettings)

    @property
    def uses_cache(self) -> bool:
        return not self.given and not self.folder

    def pinning(self, values: Tuning) -> "TuningRequest":
        """Returns the request with these values overriding all others."""
        given = self.given and replace(self.given, tuning={**self.given.tuning, **values})
        return replace(self, pinned={**self.pinned, **values}, given=given)


class TuningChooser:
    """Chooses tunings for a device, and announces each choice once."""

    def __init__(self, adapter: Adapter, doing: str = "Tracing") -> None:
        self._adapter, self._doing = adapter, doing
        self._load = cache(partial(cached.load, adapter))
        self._adopted: dict[str, dict[str, int]] = {}  # From another worker, by kind.
        self._tell, self._warn = cache(log.info), cache(log.warning)

    def choose(self, recipe: Recipe, request: TuningRequest) -> dict[str, int]:
        found, origin = self._found(recipe, request)
        given = request.given.tuning if request.given else {}
        if request.given:
            self._warn_of_a_mismatch(request.given, recipe)
        if request.given and request.given.labels:
            origin = f"the tuning in {request.given.source}"
        elif request.pinned or given:
            origin += ", but for the values given"
        self._tell("%s on %s, with %s.", self._doing, self._adapter.name, origin)
        return found | request.pinned | given

    def cached(self, recipe: Recipe) -> dict[str, int] | None:
        return self._adopted.get(kind_of(recipe), self._stored(recipe))

    def adopt(self, recipe: Recipe, tuning: dict[str, int]) -> None:
        """Takes another worker's tuning, and caches it only if none was cached."""
        if self._stored(recipe) is None:
            self.remember(recipe, tuning)
        self._adopted[kind_of(recipe)] = tuning

    def remember(self, recipe: Recipe, tuning: Tuning) -> None:
        if cached.kind_for(self._adapter, recipe) != kind_of(recipe):
            self.forget(recipe)  # It would hide the new one.
        cached.save(self._adapter, kind_of(recipe), tuning)
        self._reload(recipe)

    def forget(self, recipe: Recipe) -> None:
        with suppress(OSError):
            cached.path_of(self._adapter, cached.kind_for(self._adapter, recipe)).unlink()
        self._reload(recipe)

    def _stored(self, recipe: Recipe) -> dict[str, int] | None:
        return self._load(cached.kind_for(self._adapter, recipe))

    def _reload(self, recipe: Recipe) -> None:
        self._load.cache_clear()
        self._adopted.pop(kind_of(recipe), None)

    def _found(self, recipe: Recipe, request: TuningRequest) -> tuple[dict[str, int], str]:
        kind = kind_of(recipe)
        if request.folder and (fitting := self._best_fit(request.folder, recipe)):
            return fitting.tuning, f"the tuning in {fitting.source}"
        if request.uses_cache and kind in self._adopted:
            return self._adopted[kind], f"another worker's tuning for {kind} scenes"
        if request.uses_cache and (tuning := self._stored(recipe)) is not None:
            return tuning, f"its cached tuning for {kind} scenes"
        return {}, "the default tuning"

    def _best_fit(self, results: tuple[TuningResult, ...], recipe: Recipe) -> TuningResult | None:
        """Picks a result for this device and kind, preferring the same kernels and driver."""
        wanted, kinds = labels_for(self._adapter, kind_of(recipe)), stored_kinds_of(recipe)

        def matches(result: TuningResult, *keys: str) -> list[bool]:
            return [result.labels.get(key) == wanted[key] for key in keys]

        fitting = [x for x in results if all(matches(x, "device")) and x.labels["kind"] in kinds]
        if not fitting:
            held = ", ".join(
                sorted({f"{x.labels['device']} ({x.labels['kind']})" for x in results})
            )
            message = "No tuning in the folder is for %s and %s scenes. It has: %s."
            self._warn(message, self._adapter.name, wanted["kind"], held)
        return max(fitting, key=lambda result: matches(result, "kernels", "driver"), default=None)

    def _warn_of_a_mismatch(self, result: TuningResult, recipe: Recipe) -> None:
        kind = kind_of(recipe)
        if (device := result.labels.get("device", self._adapter.name)) != self._adapter.name:
            message = "The tuning given is for another device, %s, so it may be slow on %s."
            self._warn(message, device, self._adapter.name)
        elif result.labels.get("kind", kind) not in stored_kinds_of(recipe):
            self._tell("The tuning given is for %s scenes, not %s.", result.labels["kind"], kind)
