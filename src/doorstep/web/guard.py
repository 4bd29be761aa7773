"""Only this machine's browser may use the app, and only from the app's own pages."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

from doorstep.service.guard import is_loopback

_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data:; form-action 'self'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    host = request.headers.get("host", "")
    name, colon, port = host.rpartition(":")
    # Another site could point its own name at this machine, and so pass for the app.
    if not is_loopback((name if colon and port.isdecimal() else host).strip("[]")):
        return PlainTextResponse("Open this app as localhost or 127.0.0.1", 403)
    origin = request.headers.get("origin")
    is_ours = origin in (None, f"http://{host}", f"https://{host}")
    is_ours &= request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    is_link_home = request.method == "GET" and request.scope["path"] == "/" and origin is None
    if not (is_ours or is_link_home):
        return PlainTextResponse("Other sites' pages cannot use this app", 403)
    response = await answer(request)
    response.headers.update(_HEADERS)
    return response
