"""One scene, and what the pages do to it. It outlives them, so a reload loses nothing."""

import asyncio
import re
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

from vkbrot.errors import VkbrotError, explain
from vkbrot.progress import log
from vkbrot.scene.model import Scene
from vkbrot.schedule.settings import Settings
from vkbrot.viewing.camera import Camera
from vkbrot.viewing.controls import Controls
from vkbrot.viewing.darkroom import Darkroom
from vkbrot.viewing.history import History
from vkbrot.viewing.layout import Screen
from vkbrot.viewing.live import Live
from vkbrot.viewing.pages import Page, Pages, packed
from vkbrot.viewing.posters import renderings_of
from vkbrot.viewing.requests import Change, Go, Plain, Request, Save, Watch, read_request
from vkbrot.viewing.scene_files import SceneFiles, WouldReplaceError
from vkbrot.viewing.suggestions import MOST_SUGGESTIONS, Suggestions, copies_in, variations_of

_SECONDS_BETWEEN_LOOKS_AT_FILES = 0.25


class Session:
    def __init__(
        self,
        scene: Scene,
        files: SceneFiles,
        camera: Camera,
        darkroom: Darkroom,
        settings: Settings,
    ) -> None:
        self._history, self._files, self._settings = History(scene), files, settings
        self._pages, self._controls = Pages(), Controls(scene, camera.adapter)
        self._live = Live(camera, darkroom, self._pages, self._controls.looks_of)
        self._adapter = camera.adapter
        self._revision, self._told, self._saved = 0, scene, scene
        self._editing = asyncio.Lock()
        self._seeds = count()  # So that each press gives other variations.
        self._suggested: list[Scene] = []
        self._errands: dict[str, asyncio.Task[None]] = {}

    @property
    def unsaved(self) -> Scene | None:
        return None if self._history.scene is self._saved else self._history.scene

    async def run(self) -> None:
        self._publish()
        try:
            await asyncio.gather(self._live.run(), self._follow_the_files())
        finally:
            for errand in self._errands.values():
                errand.cancel()

    @contextmanager
    def opened(self) -> Iterator[Page]:
        page = self._pages.open()
        try:
            yield page
        finally:
            self._pages.close(page)
            self._aim()

    async def hear(self, page: Page, text: str | bytes) -> None:
        """Each request but `seen` is answered with `done`, after the state that it has led to."""
        try:
            if (request := read_request(text)).type == "seen":
                page.has_seen_a_picture()
                return
            self._pages.bring_forward(page)
            async with self._editing:
                await self._carry_out(page, request)
                self._publish()
            answer: dict[str, Any] = {"revision": self._revision}
        except WouldReplaceError as error:
            answer = {"would_replace": str(error)}
        except Exception as error:  # Whatever it is, the page must not be left waiting.
            answer = _fault(error)
        page.put("done", packed("done", **answer))

    async def _carry_out(self, page: Page, request: Request) -> None:
        history = self._history
        match request:
            case Watch():
                page.screen = Screen(request.window, request.room)
            case Change():
                start = history.start_of(request.gesture)
                scene = await asyncio.to_thread(self._controls.changed, start, request)
                history.add(scene, request.gesture)
            case Go() if request.suggestion < len(self._suggested):
                history.add(self._suggested[request.suggestion])
            case Save():
                save = partial(self._files.save, history.scene, may_replace=request.replace)
                path, self._saved = await asyncio.to_thread(save), history.scene
                self._start("saved", self._tell_of_the_save(path, self._revision))
            case Plain(type="rest"):
                page.screen = None
            case Plain(type="undo"):
                history.undo()
            case Plain(type="redo"):
                history.redo()
            case Plain(type="variations"):
                seed = next(self._seeds)
                self._offer(request.type, variations_of(history.scene, seed, self._adapter))
            case Plain(type="copies"):
                self._offer(request.type, copies_in(history.scene))
            case Plain(type="dismiss"):
                self._offer(None, iter(()))

    def _publish(self) -> None:
        history = self._history
        self._revision += history.scene is not self._told
        self._told = history.scene
        self._aim()
        self._pages.tell(
            "state",
            **self._controls.state_of(history.scene),
            name=history.scene.name,
            device=self._adapter.name,
            revision=self._revision,
            can_undo=bool(history.past),
            can_redo=bool(history.future),
            is_saved=not self.unsaved,
        )

    def _aim(self) -> None:
        self._live.aim(self._told, self._revision, self._pages.screen)

    async def _follow_the_files(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS_AT_FILES)
            async with self._editing:
                try:
                    if self._files.have_changed():
                        was_saved, scene = not self.unsaved, self._history.scene
                        self._history.add(await asyncio.to_thread(self._files.followed, scene))
                        self._saved = self._history.scene if was_saved else self._saved
                        self._pages.tell("file", message=None)
                        self._publish()
                except (VkbrotError, OSError) as error:
                    self._pages.tell("file", message=explain(error))

    def _start(self, name: str, errand: Coroutine[None, None, None]) -> None:
        """Runs some slow work beside the rest, in place of any earlier with this name."""
        if name in self._errands:
            self._errands[name].cancel()
        self._errands[name] = asyncio.create_task(errand)

    async def _tell_of_the_save(self, path: Path, revision: int) -> None:
        log.info("Wrote %s.", path)
        commands: list[dict[str, str]] = []
        tell = partial(
            self._pages.tell, "saved", path=str(path), revision=revision, commands=commands
        )
        try:
            renderings = await asyncio.to_thread(renderings_of, path)
            commands += [{"title": x.title, "command": x.command} for x in renderings]
            for command, rendering in zip(commands, renderings, strict=True):
                tell()
                trial = partial(rendering.time, self._settings)
                command["time"] = await self._live.on_the_device(trial)
            tell()
        except (VkbrotError, OSError) as error:
            tell(message=explain(error))

    def _offer(self, kind: str | None, source: Suggestions) -> None:
        self._suggested = []
        self._pages.forget("suggestion")
        self._start("offer", self._suggest(kind, islice(source, MOST_SUGGESTIONS)))

    async def _suggest(self, kind: str | None, source: Suggestions) -> None:
        found, tell = self._suggested, partial(self._pages.tell, "offer", of=kind)
        tell(count=0, is_finished=False)
        try:
            while suggestion := await asyncio.to_thread(next, source, None):
                caption, scene = suggestion
                jpeg, number = await self._live.thumbnail(scene), len(found)
                found.append(scene)
                tell(count=len(found), is_finished=False)
                self._pages.tell("suggestion", number, files=[jpeg], number=number, caption=caption)
            tell(count=len(found), is_finished=True)
        except Exception as error:
            tell(count=len(found), is_finished=True, message=explain(error))


def _fault(error: Exception) -> dict[str, Any]:
    """The page marks a column itself, and knows which control the error is about."""
    message = explain(error)
    if found := re.search(r"formula: column (\d+): (.*)", message):
        return {"error": found[2], "column": int(found[1])}
    return {"error": re.sub(r"^[^\n]*?: (formula|parameters\S*|layers\S*): ", "", message)}
