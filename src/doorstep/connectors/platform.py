"""What a connector provides, and the steps that all of their translations share."""

import base64
import hmac
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

import httpx

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.history.personal import Erasure
from doorstep.history.records import Event, Order, Update
from doorstep.tables.fields import local

Json = Any
_FURTHEST_AHEAD = timedelta(days=1)
"""A scan with no zone can seem to be this far in the future. Any later is a slip."""


@dataclass(frozen=True)
class Page:
    updates: list[Update]
    cursor: Json
    """Where the next page starts, or None after the last."""


@dataclass(frozen=True)
class Pull:
    """How to fetch all that has changed."""

    page: Callable[[httpx.Client, datetime | None, Json, Settings], Page]
    """Takes the time of the last whole pull, if there was one, and a cursor, at first None."""
    auth: Callable[[str], Callable[[httpx.Request], httpx.Request] | httpx.Auth]
    """Takes the account's address."""
    url: str | None = None
    """The address, where every account has the same."""
    check: Callable[[httpx.Response], None] | None = None
    """Raises `TryAgainError` for an answer that has a good status but means "later"."""


@dataclass(frozen=True)
class Platform:
    is_signed: Callable[[bytes, Mapping[str, str], str, Settings], bool]
    """Takes the raw body, the headers and the secret."""
    from_hook: Callable[[Json, Mapping[str, str], Settings], list[Update] | Erasure]
    pull: Pull | None = None
    is_ping: Callable[[bytes], bool] = lambda _: False
    """Whether a body is an unsigned test of the address, which changes nothing."""


def secret_named(name: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    raise DoorstepError(f"set {name} in the environment")


def signs(given: str, body: bytes, secret: str, *, as_hex: bool = False) -> bool:
    """Whether `given` is the body's HMAC-SHA256, in base64 unless `as_hex`."""
    digest = hmac.digest(secret.encode(), body, "sha256")
    expected = digest.hex().encode() if as_hex else base64.b64encode(digest)
    return hmac.compare_digest(given.encode(), expected)


@contextmanager
def translating(name: str) -> Iterator[None]:
    """The error's own words are left out, since they can quote a customer's details."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else type(error).__name__
        raise DoorstepError(f"what {name} sent is not as its docs describe ({cause})") from None


def moment(text: str, zone: tzinfo) -> datetime:
    return local(datetime.fromisoformat(text), zone).astimezone(UTC)


def new_order(order_id: str, placed_at: datetime, lines: list[Json], **fields: Any) -> Order:
    """An order, with the fields that have a value."""
    whole = {"item_count": sum(line["item_count"] for line in lines), "jobs": ["eta"]}
    return Order(order_id, placed_at, filled(fields) | whole | {"lines": list(map(filled, lines))})


def filled(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that have a value, less any half of a character that JSON has let through."""
    return {
        name: value.encode(errors="replace").decode() if isinstance(value, str) else value
        for name, value in fields.items()
        if value not in (None, "")
    }


def tracking(
    order_id: str | None,
    number: str | None,
    carrier: str | None,
    scans: Iterable[tuple[str, datetime]],
) -> Update:
    """A parcel's scans. It has been shipped once it is first seen on its way."""
    name = order_id or number
    if not name:
        raise KeyError("an order id or a tracking number")
    limit = datetime.now(UTC) + _FURTHEST_AHEAD
    events = [Event(name, kind, at, tracking_number=number) for kind, at in scans if at < limit]
    if moving := [event.at for event in events if event.event == "in_transit"]:
        fields = filled({"shipped_with": carrier}) or None
        events.append(Event(name, "shipped", min(moving), tracking_number=number, fields=fields))
    return Update(name, None, tuple(events))
