"""Who may ask what, and how much. Every request passes here first."""

import hmac
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from doorstep.core.errors import DoorstepError

KEY_VARIABLE, QUOTE_KEY_VARIABLE = "DOORSTEP_API_KEY", "DOORSTEP_QUOTE_KEY"
MAX_BODY_BYTES = 2**21
SHORTEST_KEY = 16
STOREFRONT = frozenset(
    (
        *(f"/v1/eta/{name}" for name in ("quote", "quotes", "page", "cart", "options")),
        "/v1/prep/quote",
    )
)
"""All that the quote-only key, or a page of an allowed site, can reach.

Risk is not here: that key is public, and a risk tells what a customer or an address did before.
"""
_PAGES = frozenset(("/", "/docs", "/widget.js", "/shop"))
_PUBLIC = _PAGES | {"/openapi.json", "/healthz"}
_HOOKS = "/v1/hooks/"
"""Platforms cannot send our key, so these routes check their callers themselves."""
_ORDERS = "/v1/orders/"
_TOO_LARGE = f"the body is past the limit of {MAX_BODY_BYTES >> 20} MB"

Headers = Mapping[str, str]


@dataclass(frozen=True)
class Access:
    key: str = field(default="", repr=False)
    quote_key: str = field(default="", repr=False)
    origins: tuple[str, ...] = ()
    """The sites whose pages may ask for quotes."""

    def check(self, host: str) -> None:
        make = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'
        if not self.key and (self.quote_key or not _is_loopback(host)):
            cause = QUOTE_KEY_VARIABLE if self.quote_key else f"--host {host}"
            raise DoorstepError(f"{cause} needs an API key in {KEY_VARIABLE}. {make}")
        if any(0 < len(key) < SHORTEST_KEY for key in (self.key, self.quote_key)):
            raise DoorstepError(f"a key needs at least {SHORTEST_KEY} characters. {make}")
        if self.key and self.key == self.quote_key:
            raise DoorstepError(f"{QUOTE_KEY_VARIABLE} must differ from {KEY_VARIABLE}. {make}")
        for origin in self.origins:
            if not re.fullmatch(r"https?://[^/*\s]+", origin):
                raise DoorstepError(f"--allow-origin {origin} is not like https://shop.example")

    def may_quote(self, key: str) -> bool:
        is_right = hmac.compare_digest(key.encode(), self.quote_key.encode())
        return not self.key or (bool(key) and is_right)

    def is_trusted(self, headers: Headers) -> bool:
        return not self.key or _holds(headers, self.key)


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            self._check(scope["path"], _headers(scope))
            await self._app(scope, _limited(receive), send)
        except HTTPException as error:
            await _refused(scope, error.status_code, error.detail)(scope, receive, send)

    def _check(self, path: str, headers: Headers) -> None:
        access = self._access
        if not access.key and not asks_for_loopback(headers):
            raise HTTPException(
                403, f"ask for localhost, or set {KEY_VARIABLE} to serve under another name"
            )
        is_welcome = path in _PAGES or (
            path in STOREFRONT and headers.get("origin") in access.origins
        )
        if is_from_another_site(headers) and not is_welcome:
            raise HTTPException(
                403, "other sites' pages may only ask for quotes, and need --allow-origin"
            )
        if needs_key(path) and not access.is_trusted(headers):
            if not _holds(headers, access.quote_key):
                raise HTTPException(401, "send an API key, as Authorization: Bearer KEY")
            if path not in STOREFRONT:
                raise HTTPException(403, "this key is only for quotes")
        length = headers.get("content-length", "")
        if length.isdecimal() and float(length) > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)


def _headers(scope: Scope) -> Headers:
    """As Starlette's, where the first of a name counts, but quick to say that one is absent."""
    pairs = reversed(scope["headers"])
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in pairs}


def needs_key(path: str) -> bool:
    return path not in _PUBLIC and not path.startswith(_HOOKS)


def _refused(scope: Scope, status: int, why: str) -> Response:
    """A person who opens an order's address is sent to the console, which can ask for the key."""
    is_browsing = _headers(scope).get("accept", "").startswith("text/html")
    if is_browsing and scope["method"] == "GET" and scope["path"].startswith(_ORDERS):
        root = "../" * (scope["raw_path"].count(b"/") - 1)
        return RedirectResponse(f"{root}#order/{quote(scope['path'].removeprefix(_ORDERS))}", 303)
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": why}, status, challenge)


def asks_for_loopback(headers: Headers) -> bool:
    """If not, another site may have pointed its own name at this machine (DNS rebinding)."""
    return _is_loopback(re.sub(r":\d+$", "", headers.get("host", "")).strip("[]"))


def _is_loopback(host: str) -> bool:
    if host.lower() in ("localhost", "127.0.0.1"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _holds(headers: Headers, key: str) -> bool:
    given = headers.get("authorization", "").partition(" ")[2]
    return bool(key) and hmac.compare_digest(given.encode("latin-1"), key.encode())


def is_from_another_site(headers: Headers) -> bool:
    """Browsers say so themselves; older ones only name the page's origin."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _limited(receive: Receive) -> Receive:
    """For a body that is sent in chunks, with no length."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counting
