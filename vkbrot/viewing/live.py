"""Keeps the pages' picture in step with the scene.

The state here belongs to the event loop, and threads do the work: one traces, one develops the
small picture that answers a change, and one the large ones that follow it.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count, takewhile
from typing import NamedTuple, TypeVar

from vkbrot.errors import explain
from vkbrot.progress import log
from vkbrot.scene.model import Scene
from vkbrot.schedule.protocol import GivenUpError
from vkbrot.viewing.camera import Camera
from vkbrot.viewing.darkroom import THUMBNAIL, Darkroom, Developed
from vkbrot.viewing.exposure import Exposure
from vkbrot.viewing.layout import Layout, Screen
from vkbrot.viewing.pages import Pages

T = TypeVar("T")

# A first picture is finished even if the scene moves on, or a drag would show none. This is for
# how long.
_PATIENCE = 1.0
_STILL_SECONDS = 0.06  # After this long with no change, a drag is taken to have ended.
_POLL_SECONDS, _SECONDS_BETWEEN_TRIES = 0.005, 0.1
_STEP_FOR_THE_LOOKS = 2  # Their thumbnails are made then, and again at the end.
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.5, 30.0
_QUICK_PIXELS_ON_A_GPU, _QUICK_PIXELS_ON_A_CPU = 640 * 360, 448 * 252


class _Take(NamedTuple):
    scene: Scene
    revision: int  # The session's number for this scene.
    number: int  # Takes are numbered in order, since another screen makes a new one too.


@dataclass(eq=False)
class _Shot:
    """One view on one screen. A change of tone keeps its exposure."""

    take: _Take
    screen: Screen
    exposure: Exposure | None = None


class Live:
    """`looks_of` gives a scene under each look that the pages show a thumbnail of."""

    def __init__(
        self,
        camera: Camera,
        darkroom: Darkroom,
        pages: Pages,
        looks_of: Callable[[Scene], dict[str, Scene]],
    ) -> None:
        self._camera, self._darkroom, self._pages = camera, darkroom, pages
        self._looks_of = looks_of
        is_cpu = camera.adapter.is_cpu
        self._quick_pixels = _QUICK_PIXELS_ON_A_CPU if is_cpu else _QUICK_PIXELS_ON_A_GPU
        self._shot: _Shot | None = None
        self._exposed: _Shot | None = None  # The newest that has an exposure.
        self._is_watched = self._is_answering = False
        self._take_of_the_looks: _Take | None = None
        self._takes, self._aimed_at = count(), 0.0
        self._shown = -1, -1, False  # The picture's take, its step, and whether it was fine.
        self._to_trace, self._to_answer, self._to_refine = (asyncio.Event() for _ in range(3))
        self._device = asyncio.Lock()
        self._tracing, self._answering, self._refining = (ThreadPoolExecutor(1) for _ in range(3))

    def aim(self, scene: Scene, revision: int, screen: Screen | None) -> None:
        """Sets the scene and the screen to trace for. With no screen, the tracing pauses."""
        self._is_watched, shot = screen is not None, self._shot
        take = _Take(scene, revision, next(self._takes))
        self._to_trace.set()
        if screen is None:
            return
        self._aimed_at = time.monotonic()
        if not shot or (shot.screen, shot.take.scene.to_recipe()) != (screen, scene.to_recipe()):
            self._shot = _Shot(take, screen)
        elif shot.take.revision != revision:
            shot.take = take
            self._to_answer.set()
        self._to_refine.set()

    async def run(self) -> None:
        try:
            await asyncio.gather(
                self._whenever(self._to_trace, self._trace),
                self._whenever(self._to_answer, self._answer),
                self._whenever(self._to_refine, self._refine),
            )
        finally:
            self._camera.give_up()
            self._tracing.submit(self._camera.close)
            for thread in self._tracing, self._answering, self._refining:
                thread.shutdown(wait=False)

    async def on_the_device(
        self, work: Callable[[], T], is_wanted: Callable[[float], bool] = lambda seconds: True
    ) -> T:
        """Waits its turn, and then runs some work. That is given up once it is not wanted."""
        async with self._device:
            loop = asyncio.get_running_loop()
            started, running = loop.time(), _on(self._tracing, work)
            try:
                while not (await asyncio.wait([running], timeout=_POLL_SECONDS))[0]:
                    if not is_wanted(loop.time() - started):
                        self._camera.give_up()
            finally:
                running.cancel()  # If this task is cancelled, no one will read the result.
            return running.result()

    async def thumbnail(self, scene: Scene) -> bytes:
        """Traces another scene, between the steps of the pages' own."""

        def make() -> bytes:
            exposure = self._camera.expose(scene, THUMBNAIL)
            exposure = self._camera.expose(scene, THUMBNAIL, exposure)
            return self._darkroom.thumbnail(exposure, scene)

        while True:
            await _until(lambda: self._is_watched and self._is_still, _SECONDS_BETWEEN_TRIES)
            with suppress(GivenUpError):
                return await self.on_the_device(make, partial(self._is_undisturbed, self._shot))

    def _is_undisturbed(self, shot: _Shot | None, seconds: float) -> bool:
        return shot is self._shot

    @property
    def _is_still(self) -> bool:
        """Tells whether the last change has been answered, and no other has followed it."""
        has_paused = time.monotonic() > self._aimed_at + _STILL_SECONDS
        return has_paused and not (self._is_answering or self._to_answer.is_set())

    async def _whenever(self, woken: asyncio.Event, work: Callable[[], Awaitable[None]]) -> None:
        """A failure is shown, and the work is tried again: soon at first, and at any change."""
        retry: asyncio.TimerHandle | None = None
        delay = _FIRST_RETRY_SECONDS
        while await woken.wait():
            woken.clear()
            try:
                await work()
            except GivenUpError:
                woken.set()
            except Exception as error:
                log.warning("%s", message := explain(error))
                self._pages.tell("trouble", message=message)
                if retry:
                    retry.cancel()
                retry = asyncio.get_running_loop().call_later(delay, woken.set)
                delay = min(2 * delay, _LAST_RETRY_SECONDS)
            else:
                if delay > _FIRST_RETRY_SECONDS:
                    self._pages.tell("trouble", message=None)
                delay = _FIRST_RETRY_SECONDS

    async def _trace(self) -> None:
        await _until(lambda: not self._to_answer.is_set())  # No picture is traced in vain.
        shot = self._shot
        if not (shot and self._is_watched) or (shot.exposure and shot.exposure.is_last):
            return
        patience = 0 if shot.exposure else _PATIENCE

        def is_wanted(seconds: float) -> bool:
            return self._is_watched and (shot is self._shot or seconds < patience)

        if shot.exposure:
            await _until(lambda: self._is_still or shot is not self._shot)
        if shot is self._shot:
            step = partial(self._camera.expose, shot.take.scene, shot.screen, shot.exposure)
            shot.exposure, self._exposed = await self.on_the_device(step, is_wanted), shot
            if not shot.exposure.step:
                self._to_answer.set()
            self._to_refine.set()
        self._to_trace.set()

    async def _answer(self) -> None:
        if not ((shot := self._exposed) and (exposure := shot.exposure)):
            return
        take, pixels = shot.take, min(self._quick_pixels, exposure.layout.area)
        layout = Layout.of(take.scene, shot.screen, pixels) if exposure.step else exposure.layout
        develop = partial(self._darkroom.quick, exposure, take.scene, layout)
        try:
            self._is_answering = True
            self._show(take, exposure, await _on(self._answering, develop), is_fine=False)
        finally:
            self._is_answering = False

    async def _refine(self) -> None:
        await _until(lambda: self._is_still)
        shot = self._shot
        if not (shot and self._is_watched and (exposure := shot.exposure)):
            return
        take, is_last = shot.take, exposure.is_last
        if not (exposure.step or is_last) or (take.number, exposure.step, True) <= self._shown:
            return

        def is_wanted() -> bool:
            return shot is self._shot and take is shot.take

        smaller = Layout.of(take.scene, shot.screen, exposure.layout.area / 4)
        around = exposure.layout if is_last else smaller
        develop = partial(self._darkroom.fine, exposure, take.scene, around, is_wanted)
        self._show(take, exposure, await _on(self._refining, develop), is_fine=True)
        are_due = exposure.step >= _STEP_FOR_THE_LOOKS and self._take_of_the_looks is not take
        if is_last or are_due or not self._take_of_the_looks:
            self._take_of_the_looks = take
            looks = await _on(self._refining, partial(self._looks_of, take.scene))
            for name, scene in takewhile(lambda _: is_wanted(), looks.items()):
                jpeg = await _on(self._refining, partial(self._darkroom.thumbnail, exposure, scene))
                self._pages.tell("look", name, files=[jpeg], name=name)

    def _show(
        self, take: _Take, exposure: Exposure, developed: Developed, *, is_fine: bool
    ) -> None:
        """Sends a picture, unless a newer one has overtaken it."""
        if (rank := (take.number, exposure.step, is_fine)) <= self._shown:
            return
        self._shown, scene = rank, take.scene
        self._pages.tell(
            "picture",
            files=[x.jpeg for x in developed.prints],
            pixels=[x.pixel for x in developed.prints],
            revision=take.revision,
            center=scene.view.center,
            rotate=scene.view.rotate,
            samples=exposure.samples,
            gamma=scene.tone.gamma_at(developed.levels),
            ground=developed.ground,
            is_empty=not exposure.densities.any(),
            is_last=is_fine and exposure.is_last,
        )


async def _until(condition: Callable[[], bool], seconds: float = _POLL_SECONDS) -> None:
    while not condition():
        await asyncio.sleep(seconds)


def _on(thread: ThreadPoolExecutor, work: Callable[[], T]) -> asyncio.Future[T]:
    return asyncio.get_running_loop().run_in_executor(thread, work)
