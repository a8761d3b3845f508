"""The open pages, and what each has yet to be sent.

Only the newest message on each subject is kept. So a slow connection skips pictures and never falls
behind, and a page that has just been loaded is told all that the others know.
"""

import asyncio
import json
import struct
from collections.abc import Sequence
from typing import Any

from vkbrot.viewing.layout import Screen

_PICTURE = "picture"
_MOST_PICTURES_UNSEEN = 3


def packed(kind: str, files: Sequence[bytes] = (), **fields: Any) -> str | bytes:
    """Returns JSON. With files, it gives the JSON's length, the JSON and then the files."""
    if not files:
        return json.dumps({"type": kind, **fields})
    header = json.dumps({"type": kind, **fields, "files": list(map(len, files))}).encode()
    return b"".join([struct.pack(">I", len(header)), header, *files])


class Page:
    def __init__(self, known: dict[str, str | bytes]) -> None:
        self.screen: Screen | None = None  # While it can be seen.
        self._unsent, self._pictures_unseen = dict(known), 0
        self._has_news = asyncio.Event()

    def put(self, subject: str, message: str | bytes) -> None:
        self._unsent[subject] = message
        self._has_news.set()

    def has_seen_a_picture(self) -> None:
        self._pictures_unseen = max(0, self._pictures_unseen - 1)
        self._has_news.set()

    async def next_message(self) -> str | bytes:
        while True:
            for subject in self._unsent:
                if subject != _PICTURE or self._pictures_unseen < _MOST_PICTURES_UNSEEN:
                    self._pictures_unseen += subject == _PICTURE
                    return self._unsent.pop(subject)
            self._has_news.clear()
            await self._has_news.wait()


class Pages:
    def __init__(self) -> None:
        self._open: list[Page] = []  # The one that was used last comes last.
        self._known: dict[str, str | bytes] = {}

    def open(self) -> Page:
        self._open.append(page := Page(self._known))
        return page

    def close(self, page: Page) -> None:
        self._open.remove(page)

    def bring_forward(self, page: Page) -> None:
        self._open.sort(key=lambda each: each is page)

    @property
    def screen(self) -> Screen | None:
        """Returns the screen that pictures are made for. Other pages scale them."""
        return next((page.screen for page in reversed(self._open) if page.screen), None)

    def tell(self, kind: str, which: object = "", /, **fields: Any) -> None:
        """Sends a message to all. `which` tells apart several subjects of one kind."""
        self._known[subject := f"{kind}{which}"] = message = packed(kind, **fields)
        for page in self._open:
            page.put(subject, message)

    def forget(self, kind: str) -> None:
        self._known = {x: message for x, message in self._known.items() if not x.startswith(kind)}
