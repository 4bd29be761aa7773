"""The words by which a header shows its role. Patterns are searched for in `words_of` a header."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from doorstep.tables.headers import words_of


@dataclass(frozen=True)
class HeaderPatterns:
    patterns: tuple[str, ...]
    """Likeliest first. Each matches from the start of a word."""
    unless: str = "$^"

    def best(self, headers: Iterable[str], tie: Callable[[str], float] = len) -> str | None:
        """Of headers that are as likely, the one that is least by `tie`."""
        possible = [header for header in headers if not says(header, self.unless)]
        for pattern in self.patterns:
            if fitting := [header for header in possible if says(header, pattern)]:
                return min(fitting, key=tie)
        return None


def says(header: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})", words_of(header)))


def _both(one: str, other: str) -> str:
    return rf"(?:{one}).*\b(?:{other})|(?:{other}).*\b(?:{one})"


_ID = r"id\b|no\b|nr\b|num|ref|uuid|code|key"
_PARCEL = r"tracking|awb|waybill|consignment|shipment|parcel|trip|delivery|booking|job"
_ORDER = r"order|pedido|commande|bestell|auftrag"
_SELLER = r"vendor|seller|supplier|merchant|restaurant|venue|outlet|store|shop|warehouse"
_ORIGIN = rf"origin|source|from\b|pick|sender|shipper|{_SELLER}"
_DESTINATION = r"dest|ship|deliver|to\b|drop|recipient|consignee|receiver"
_OF_ANOTHER = r"customer|user|product|item|line|payment|status|type|external|parent"
_PLANNED = (
    r"promis|estimat|expect|eta\b|edd\b|schedul|due\b|target|plan|sla\b|commit|by\b|deadline|limit"
    r"|required|wanted|preferred|slot|previst"
)
_LEAVING = r"ship|d[ie]spatch|fulfil|pick|collect|hand|carrier|sent\b|envi|exped|versand|depart"
_ARRIVING = r"deliver|receiv|arriv|drop|pod\b|entreg|livr|liefer|geliefert|zustell|zugestellt"
NO_EVENT = (
    rf"{_PLANNED}|updat|modif|birth|dob\b|sign ?up|regist|member|since|account|expir|export"
    r"|refund|return|rto\b|cancel|review|rat(ed|ing)|attempt|cutoff|restock|remit|settle|payout"
)
"""Times that are not when an order was placed, sent or delivered."""
NO_ARRIVAL = (
    rf"{NO_EVENT}|{_LEAVING}|{_ORDER}|pa(id|y)|approv|invoic|bill|complet|clos|pack|ready|start"
    r"|confirm|accept|creat|process|print|label"
)

START = HeaderPatterns(
    (
        r"placed|ordered|purchas|checkout|sale|sold|compra",
        rf"{_ORDER}|po\b",
        r"creat|book|acknowledg|transact|submit|request",
        r"^(date|time|date ?time|time ?stamp|datum|fecha|data)( utc| local)?$",
        r"invoice|paid",
    ),
    unless=rf"{NO_EVENT}|deliver|ship(ped|ping)|d[ie]spatch|pick|ready|complet|approv"
    "|customer creat",
)
LATER = {
    "cancelled_at": HeaderPatterns(("cancel",), "request"),
    "rated_at": HeaderPatterns(("review|rat(ed|ing)",)),
    "closed_at": HeaderPatterns((r"rto\b|returned",)),
    "promised_date": HeaderPatterns(
        (_PLANNED,), r"ship(?!ment)|d[ie]spatch|pick|pay|invoice|ready|stock"
    ),
    "ready_at": HeaderPatterns(("ready|prepared",), _PLANNED),
    "packed_at": HeaderPatterns(("pack(ed|ing|\\b)",), _PLANNED),
    "delivered_at": HeaderPatterns(
        (_both("actual", _ARRIVING), "delivered", _ARRIVING),
        rf"{NO_EVENT}|carrier|out for|(courier|rider|driver) arriv|hub|warehouse|creat",
    ),
    "shipped_at": HeaderPatterns((r"shipped|d[ie]spatched|picked", _LEAVING), rf"{NO_EVENT}|creat"),
}
"""Times that follow the order, in the order in which they claim their columns."""

_PLACES = {
    "postcode": r"zip|post ?code|postal|pin ?code|pin\b|cep\b|plz\b|eircode",
    "city": r"city|town|suburb|cidade|ciudad|ville|stadt|ort\b",
    "region": r"state|province|region|county|prefecture|estado|uf\b",
    "zone": r"(sub)?zone",
    "lat": r"lat\b|latitude",
    "lon": r"lo?ng?\b|longitude",
}
OTHERS = {
    "order_id": HeaderPatterns(
        (
            rf"^({_ORDER}) ?({_ID}|name)",
            _both(_ORDER, _ID),
            rf"^({_ORDER})\w*$|(invoice|receipt|transaction|sale|ticket) ?({_ID})|^invoice$",
            rf"({_PARCEL}) ?({_ID})|^(awb|waybill)$",
            rf"^({_ID}|number|reference)$",
        ),
        rf"{_OF_ANOTHER}|of\b|zip|post",
    ),
    "tracking_number": HeaderPatterns((rf"tracking ?({_ID}|$)|awb|waybill",)),
    "delivered": HeaderPatterns((r"^(was |is )?delivered$",)),
    "status": HeaderPatterns(
        (r"(deliver|ship|track)\w* status", r"^(order )?status$|^tag$|^order state$"), "pay|late"
    ),
    **{
        f"origin_{part}": HeaderPatterns((_both(_ORIGIN, words),))
        for part, words in _PLACES.items()
    },
    **{
        f"dest_{part}": HeaderPatterns(
            (_both(_DESTINATION, words), rf"^(?!.*\bbill).*\b(?:{words})", words), _ORIGIN
        )
        for part, words in _PLACES.items()
    },
    "prep_minutes": HeaderPatterns((r"prep|kpt\b|cook",), rf"{_PLANNED}|prepaid"),
    "wait_minutes": HeaderPatterns((_both("rider|courier|driver", "wait"),)),
    "vendor_id": HeaderPatterns((rf"^({_SELLER}) ?({_ID})", rf"^({_SELLER})( name)?$")),
    "customer_id": HeaderPatterns((rf"^(customer|user|buyer|client) ?({_ID})",)),
    "carrier": HeaderPatterns(
        (
            r"(carrier|courier)( name| code| company| partner)?$",
            r"^slug$|(shipping|delivery|logistics) (company|partner|provider)",
        )
    ),
    "service": HeaderPatterns(
        (
            r"service( level| type| name| code)?$",
            r"(ship|deliver|freight)\w* (method|mode|option|speed|type)|route type",
        )
    ),
    "product_id": HeaderPatterns((r"sku\b", rf"^(product|item|stock|article) ?({_ID})")),
    "category": HeaderPatterns((r"^(product |item )?category", "product (group|type)")),
    "payment_type": HeaderPatterns((r"payment (method|mode|type)|^payment$",)),
    "rating": HeaderPatterns(
        (r"rating|review score|stars",), "driver|rider|courier|person|restaurant"
    ),
    "weight_g": HeaderPatterns((r"^weight", "weight|peso|gewicht|poids"), "volum|dimension|charge"),
    "item_count": HeaderPatterns(
        (r"(item|product)s? count|(number|no|total) (of )?items", r"quantity|qty")
    ),
    "price": HeaderPatterns(
        (
            r"sub ?total",
            r"order (total|value|amount)",
            r"^(grand )?total( price| amount| value)?$",
            r"^(unit |item |product )?price|^amount$",
        ),
        "ship|tax|refund|discount",
    ),
    "items": HeaderPatterns((r"^(order )?items( in order| ordered)?$",)),
    "cuisine": HeaderPatterns(("cuisine|type of food",)),
    "orders": HeaderPatterns(
        (r"^((total|daily|number of|no of|num) )?orders$|order count|^volume$",)
    ),
    "site": HeaderPatterns(
        (r"^(site|store|shop|branch|outlet|warehouse|depot|location)( name| id)?$",)
    ),
    "item": HeaderPatterns(
        (
            r"^(line ?)?(item|product|dish|recipe|meal|article)( name| title)?$",
            r"^description$|sku\b",
            rf"^(product|item|meal|stock) ?({_ID})",
        ),
    ),
    "quantity": HeaderPatterns((r"quantity|qty|^units|^sold$",), "refund|return|stock"),
}
"""Roles that are not times. A column may hold two of the `SHARED` ones, for different jobs."""
SHARED = ("tracking_number", "site", "item", "quantity")
