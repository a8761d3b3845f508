"""Lets in only the user's own page, and keeps that from reaching anything else."""

import re
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

# The port may be any, since `ssh -L` can give the page another.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(token: str) -> Middleware:
    """The token is never a cookie, which a browser would also send to every other local port."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        given = request.match_info.get("token") or request.query.get("token", "")
        if not _LOOPBACK.fullmatch(host):
            raise web.HTTPForbidden(text="This answers only as localhost. Reach it with ssh -L.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="This answers only its own page.")
        if not secrets.compare_digest(ascii(given), ascii(token)):
            raise web.HTTPForbidden(text="Open the whole address that `vkbrot view` printed.")
        return await handler(request)

    return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
