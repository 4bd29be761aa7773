"""Only whoever started the app may use it, and only from the app's own pages."""

import hmac
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

from doorstep.service.guard import asks_for_loopback, is_from_another_site

_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data:; form-action 'self'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    if not asks_for_loopback(request.headers):
        return PlainTextResponse("Open this app as localhost or 127.0.0.1", 403)
    # The secret is in the path, as a cookie would go to every other port of this machine too.
    secret, slash, path = request.scope["path"][1:].partition("/")
    if not (slash and hmac.compare_digest(secret.encode(), request.app.state.secret.encode())):
        return PlainTextResponse("Open the whole address that is in doorstep's window", 403)
    request.scope["path"] = f"/{path}"
    is_link_home = request.method == "GET" and not path
    if is_from_another_site(request.headers) and not is_link_home:
        return PlainTextResponse("Other sites' pages cannot use this app", 403)
    response = await answer(request)
    response.headers.update(_HEADERS)
    return response
