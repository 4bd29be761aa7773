"""The commented TOML, one section at a time."""

import json
from collections.abc import Iterator, Mapping, Sequence, Set

from doorstep.core.settings.reading import Condition, ReadingSettings
from doorstep.init.features import Candidate
from doorstep.init.matching import Mapped
from doorstep.tables import Schema
from doorstep.tables.cells.words import word_of
from doorstep.tables.headers import plain


def quoted(value: str | float | Sequence[str]) -> str:
    """As TOML, and safe in a comment."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def features(chosen: Sequence[str], found: Sequence[Candidate]) -> Iterator[str]:
    yield "# Other columns to use as model inputs. List only what is known at checkout."
    yield "features = ["
    yield from (f"    {quoted(header)}," for header in chosen)
    yield from (f"    # {quoted(c.header)},  # {c.description}" for c in found if not c.leakage)
    yield "]"
    if late := [candidate for candidate in found if candidate.leakage]:
        yield "# These look filled in after delivery, so they would flatter a backtest:"
        yield from (f"#   {quoted(candidate.header)} ({candidate.leakage})" for candidate in late)


def columns(
    found: Mapping[str, str], guessed: Set[str], lacking: Sequence[str], unused: Sequence[str]
) -> Iterator[str]:
    yield "[columns]"
    yield "# role = header. A column named as its role needs no line."
    for role, header in found.items():
        if plain(role) != plain(header):
            remark = "  # by its values alone" if role in guessed else ""
            yield f"{role} = {quoted(header)}{remark}"
    yield from (f'# {role} = ""  # needed, and not found' for role in lacking)
    if unused:
        yield f"# Not used: {quoted(unused)}"


def shipment_columns(found: Mapping[str, str], schema: Schema) -> Iterator[str]:
    yield "[reading.shipment_columns]"
    yield "# The same, for the file given as --shipments."
    for role in schema.roles:
        header = found.get(role.name)
        if header is None and role.needed:
            yield f'# {role.name} = ""  # needed, and not found'
        elif header and (role.outcome or role.name in schema.key):
            yield f"{role.name} = {quoted(header)}"
        elif header:
            yield f"# {role.name} = {quoted(header)}  # only if new orders have it at checkout"


def status(meanings: Mapping[str, str | None]) -> Iterator[str]:
    yield "[status]"
    yield "# word = delivered, open, cancelled, returned, lost or ignore. Plain words need no line."
    for word, given in {word_of(w): (w, meaning) for w, meaning in meanings.items()}.values():
        yield f'{quoted(word)} = "{given}"' if given else f'# {quoted(word)} = ""  # choose one'


def reading(exports: Mapped, given: ReadingSettings) -> Iterator[str]:
    export, found = exports[0]
    yield "[reading]"
    if "encoding" in given.model_fields_set:
        yield f"encoding = {quoted(given.encoding)}"
    orders = {each.spelling.date_order for each, _ in exports} - {None}
    if order := given.date_order or (orders.pop() if len(orders) == 1 else None):
        yield f'date_order = "{order}"  # for files whose own dates do not show it'
    if mark := export.spelling.decimal or given.decimal:
        yield f'decimal = "{mark}"'
    if "repeated_ids" in given.model_fields_set:
        yield f'repeated_ids = "{given.repeated_ids}"'
    elif export.preset and export.preset.has_parcels:
        yield 'repeated_ids = "parcels"  # a split order arrives with its last parcel'
    else:
        yield '# repeated_ids = "newest"  # or "parcels", where rows of one id disagree'
    if export.preset and (added := [name for name in export.preset.per_line if name in found]):
        yield f"per_line = {quoted(added)}  # added up over an order's lines"


def where(conditions: Mapping[str, Condition]) -> Iterator[str]:
    yield "[reading.where]"
    yield '# Leave out reverse, pickup and digital orders: header = { never = ["Pickup"] }'
    yield from (f"{quoted(h)} = {{ never = {quoted(c.never)} }}" for h, c in conditions.items())


def calendar(country: str | None, timezone: str | None) -> Iterator[str]:
    yield "[calendar]"
    yield f"country = {quoted(country)}" if country else '# country = "GB"  # for public holidays'
    yield f"timezone = {quoted(timezone)}" if timezone else '# timezone = "Europe/London"'
    yield '# closed_weekdays = ["sun"]'


def job(name: str, given: Mapping[str, str | float], hints: Mapping[str, str]) -> Iterator[str]:
    yield f"[{name}]"
    yield from (f"{setting} = {quoted(value)}" for setting, value in given.items())
    yield from (f"# {setting} = {hint}" for setting, hint in hints.items() if setting not in given)


def run(orders: str, shipments: str | None) -> Iterator[str]:
    yield "[run.eta]"
    yield "# Where `doorstep run` finds each day's export, from this file's folder."
    yield f"orders = {quoted(orders)}"
    if shipments:
        yield f"shipments = {quoted(shipments)}"


def eta_hints(found: Mapping[str, str], *, is_tracked: bool) -> dict[str, str]:
    hints = {"on_time": "0.95"}
    if not {"promised_date", "promised_at"} & set(found):
        hints["current_promise"] = '"3-5 business days"  # gives the report its baseline'
    if not is_tracked and "shipped_at" in found:
        hints["transit"] = '"2-5 business days"  # your carrier\'s published time, once shipped'
    elif not is_tracked:
        hints["rules"] = "{ packing_days = 1, table = [{ days = 6 }], buffer_days = 2 }"
    return hints
