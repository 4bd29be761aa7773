"""Any other provider's webhook, read as `[connectors.generic]` says."""

from collections.abc import Mapping
from datetime import UTC, datetime

from doorstep.connectors.platform import Json, Platform, moment, signs, tracking
from doorstep.core.errors import DoorstepError
from doorstep.core.names import folded
from doorstep.core.settings import Settings
from doorstep.core.settings.connectors import GenericHook
from doorstep.history.records import Update


def _is_signed(body: bytes, headers: Mapping[str, str], secret: str, settings: Settings) -> bool:
    given = headers.get(_mapping(settings).signature_header, "").removeprefix("sha256=")
    return signs(given, body, secret) or signs(given.lower(), body, secret, as_hex=True)


def _from_hook(body: Json, _: Mapping[str, str], settings: Settings) -> list[Update]:
    """A value is looked for in each event, and then in the whole body."""
    mapping, updates = _mapping(settings), []
    names = {folded(word): name for word, name in mapping.status.items()}
    events = _at(mapping.events, body) if mapping.events else body
    for event in events if isinstance(events, list) else [events]:
        paths = (mapping.order_id, mapping.tracking_number, mapping.event, mapping.at)
        order_id, number, word, time = (_at(path, event) or _at(path, body) for path in paths)
        if word is None or time is None:
            raise KeyError(mapping.event if word is None else mapping.at)
        if name := names.get(folded(str(word))):
            if isinstance(time, str):
                at = moment(time, settings.calendar.zone)
            else:
                at = datetime.fromtimestamp(time, UTC)
            order_id, number = (value and str(value) for value in (order_id, number))
            updates.append(tracking(order_id, number, None, [(name, at)]))
    return updates


def _mapping(settings: Settings) -> GenericHook:
    if settings.connectors.generic is None:
        raise DoorstepError("this hook needs [connectors.generic] in the settings")
    return settings.connectors.generic


def _at(path: str, value: Json) -> Json:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


GENERIC = Platform(_is_signed, _from_hook)
