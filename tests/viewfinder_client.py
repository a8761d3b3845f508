"""Talks to `vkbrot view` as its page does, for the tests and the benchmark."""

import asyncio
import io
import json
import time
from contextlib import contextmanager

import aiohttp
import numpy as np
from PIL import Image


class Client:
    """`heard` lists all messages, each with the time `at` which it came."""

    def __init__(self, run, socket):
        self._run, self._socket, self.heard = run, socket, []

    def send(self, text):
        self._run(self._socket.send_str(text))

    def ask(self, kind, **fields):
        self.send(json.dumps({"type": kind, **fields}))
        return self.next("done")

    def change(self, **fields):
        return self.ask("change", **fields)

    def watch(self, width, height, margin=0):
        return self.ask("watch", window=[width, height], room=[width - margin, height - margin])

    def hear(self, seconds=60):
        """Raises TimeoutError if nothing comes, and ConnectionError if the socket is closed."""
        data = self._run(self._socket.receive(seconds)).data
        if isinstance(data, bytes):
            end = 4 + int.from_bytes(data[:4])
            message = json.loads(data[4:end])
            message["files"] = [data[end : (end := end + size)] for size in message["files"]]
        elif isinstance(data, str):
            message = json.loads(data)
        else:
            raise ConnectionError(self._socket.close_code)
        if message["type"] == "picture":
            self.send('{"type": "seen"}')
        self.heard.append(message | {"at": time.perf_counter()})
        return self.heard[-1]

    def next(self, kind):
        while (message := self.hear())["type"] != kind:
            pass
        return message

    def last(self, kind, is_wanted=lambda message: True):
        """Gives the newest message of a kind, once that is one which is wanted."""
        message = next((x for x in reversed(self.heard) if x["type"] == kind), None)
        while not (message and is_wanted(message)):
            message = self.next(kind)
        return message

    def all(self, kind):
        return [message for message in self.heard if message["type"] == kind]

    @property
    def state(self):
        return self.last("state")

    def picture(self, *, is_last=False):
        """Waits for one of the scene as it now is."""
        return self.last(
            "picture", lambda x: x["revision"] == self.state["revision"] and x["is_last"] >= is_last
        )


@contextmanager
def connected(address, **headers):
    async def connect():
        session = aiohttp.ClientSession()
        try:
            url = address.replace("/?", "/socket?")
            return session, await session.ws_connect(url, headers=headers, max_msg_size=0)
        except BaseException:
            await session.close()
            raise

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        session, socket = runner.run(connect())
        try:
            yield Client(runner.run, socket)
        finally:
            runner.run(session.close())


def pixels_of(file):
    return np.asarray(Image.open(io.BytesIO(file)).convert("RGB"), float)
