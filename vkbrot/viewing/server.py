"""Serves the page's files and its socket on loopback, from a thread of its own."""

import asyncio
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

from aiohttp import WSMsgType, web

from vkbrot.errors import InputError
from vkbrot.viewing.guard import add_headers, guard
from vkbrot.viewing.pages import Page
from vkbrot.viewing.requests import MOST_BYTES
from vkbrot.viewing.session import Session

USUAL_PORT = 8737
_HOST = "127.0.0.1"
_PAGE = Path(__file__).parent / "page"
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HEARTBEAT_SECONDS = 20  # So that a page behind a dead tunnel is soon known to be gone.


@contextmanager
def serving(session: Session, port: int | None) -> Iterator[str]:
    """Yields the page's address."""
    token, loop = secrets.token_hex(24), asyncio.new_event_loop()
    with _listening(port) as listener:
        task = loop.create_task(_serve(session, token, listener))
        (thread := Thread(target=_run, args=[loop, task], daemon=True)).start()
        try:
            yield f"http://{_HOST}:{listener.getsockname()[1]}/?token={token}"
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.join()
            loop.close()


def _run(loop: asyncio.AbstractEventLoop, task: asyncio.Task[None]) -> None:
    with suppress(asyncio.CancelledError):
        loop.run_until_complete(task)


def _listening(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((_HOST, USUAL_PORT))
    try:
        return socket.create_server((_HOST, port or 0))
    except (OSError, OverflowError) as error:
        raise InputError(f"--port {port}: {error}. Choose another, or 0 for any.") from None


async def _serve(session: Session, token: str, listener: socket.socket) -> None:
    runner = web.AppRunner(_application(session, token), access_log=None, shutdown_timeout=0.05)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        await session.run()
    finally:
        await runner.cleanup()


def _application(session: Session, token: str) -> web.Application:
    files = {path.name: path for path in _PAGE.iterdir() if path.suffix in _TYPES}

    async def index(request: web.Request) -> web.Response:
        text = (_PAGE / "index.html").read_text("utf-8").replace("{token}", token)
        return web.Response(text=text, content_type="text/html")

    async def file(request: web.Request) -> web.Response:
        """The token is in its path, so that a module's imports carry it too."""
        if not (path := files.get(request.match_info["name"])):
            raise web.HTTPNotFound
        return web.Response(text=path.read_text("utf-8"), content_type=_TYPES[path.suffix])

    async def talk(request: web.Request) -> web.WebSocketResponse:
        connection = web.WebSocketResponse(
            max_msg_size=MOST_BYTES, heartbeat=_HEARTBEAT_SECONDS, compress=False
        )
        await connection.prepare(request)
        with session.opened() as page:
            sending = asyncio.create_task(_send(page, connection))
            try:
                async for message in connection:
                    if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                        await session.hear(page, message.data)
            finally:
                sending.cancel()
        return connection

    application = web.Application(middlewares=[guard(token)], client_max_size=MOST_BYTES)
    application.on_response_prepare.append(add_headers)
    application.add_routes(
        [web.get("/", index), web.get("/socket", talk), web.get("/{token}/{name}", file)]
    )
    return application


async def _send(page: Page, connection: web.WebSocketResponse) -> None:
    with suppress(ConnectionError):
        while message := await page.next_message():
            if isinstance(message, str):
                await connection.send_str(message)
            else:
                await connection.send_bytes(message)
