"""The questions that settle how an export is read: its columns, place, spelling and words."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

import holidays
import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.init.draft import Draft
from doorstep.init.export import SPELLING, Export, look_at
from doorstep.init.place import countries
from doorstep.tables.headers import AND
from doorstep.tables.shipments import SHIPMENTS
from doorstep.web.forms import Answers, Field, Problems, placed
from doorstep.web.labels import ROLES, STATUSES, label_of
from doorstep.web.store import Upload

_OF_ANY_ORDER = ("order_id", "placed_at", "delivered_at")
_WORK_IT_OUT = {"": "Work it out from the file"}
READING = (
    Field(
        "reading.date_order",
        "A date such as 01/02/2025 is",
        options=_WORK_IT_OUT | {"dmy": "1 February", "mdy": "2 January", "ymd": "Year first"},
    ),
    Field(
        "reading.decimal",
        "One and a half is written",
        options=_WORK_IT_OUT | {".": "1.5", ",": "1,5"},
    ),
    Field(
        "reading.repeated_ids",
        "Where rows of one order disagree",
        options={"": "Tell me", "newest": "Keep the newest", "parcels": "They are its parcels"},
    ),
    Field(
        "reading.encoding",
        "The file was saved as",
        options={
            "": "UTF-8, as most are",
            "cp1252": "Excel's plain CSV, Western",
            "cp1250": "Excel's plain CSV, Central European",
            "cp1251": "Excel's plain CSV, Cyrillic",
            "cp932": "Excel's plain CSV, Japanese",
            "gb18030": "Excel's plain CSV, Chinese",
            "utf-16": "Unicode text (UTF-16)",
        },
        hint="If it is right, accents and signs such as £ look right in the values.",
    ),
)


@dataclass(frozen=True)
class ColumnsForm:
    """Only `reading` is there for a file that cannot be opened yet."""

    reading: list[Field]
    found: list[Field] = field(default_factory=list)
    others: list[Field] = field(default_factory=list)
    tracking: list[Field] = field(default_factory=list)
    features: list[Field] = field(default_factory=list)
    place: list[Field] = field(default_factory=list)

    @property
    def fields(self) -> list[Field]:
        return [each for group in vars(self).values() for each in group]

    def placed(self, message: str, upload: Upload) -> Problems:
        is_tracking = upload.tracking and message.startswith(upload.tracking)
        fields = [*self.reading, *self.tracking] if is_tracking else self.fields
        return placed(message, fields, [upload.name, upload.tracking])


def draft_of(upload: Upload, **sections: Mapping[str, Any]) -> Draft:
    reading = upload.settings.get("reading", {})
    spelling = json.dumps({name: reading[name] for name in sorted(SPELLING & reading.keys())})
    export, tracking = upload.paths
    return Draft(
        _look_at(export, spelling, export.stat().st_mtime_ns),
        _look_at(tracking, spelling, tracking.stat().st_mtime_ns) if tracking else None,
        Settings.checked(upload.settings | sections),
        (upload.name, upload.tracking),
    )


@lru_cache(maxsize=4)
def _look_at(path: Path, spelling: str, _changed: int) -> Export:
    export = look_at(path, Settings.checked({"reading": json.loads(spelling)}))
    if export.cells.is_empty():
        raise DoorstepError(f"{export.name} has no rows")
    return export


def columns_form(upload: Upload) -> tuple[ColumnsForm, Draft | None, Problems]:
    given = upload.settings.get("reading", {})
    reading = [replace(f, usual=[given.get(f.name.removeprefix("reading."), "")]) for f in READING]
    try:
        draft = draft_of(upload)
    except DoorstepError as problem:
        form = ColumnsForm(reading)
        return form, None, form.placed(str(problem), upload)
    found, guessed = draft.matches.headers, draft.matches.by_values
    is_sales = draft.served and all(job.is_demand for job in draft.served)
    roles = list(dict.fromkeys([*ROLES, *found]))
    shown = [role for role in roles if role in found or (role in _OF_ANY_ORDER and not is_sales)]
    if draft.tracking and "delivered_at" not in found:
        shown.remove("delivered_at")
    form = ColumnsForm(
        reading,
        _roles("columns", shown, draft.export, found, guessed),
        _roles("columns", [role for role in roles if role not in shown], draft.export, found),
        _tracking(draft),
        _features(draft),
        _place(draft),
    )
    return form, draft, {}


def words_form(draft: Draft) -> list[Field]:
    options = {"": "Choose…"} | STATUSES
    return [
        Field(f"status.{word}", word, usual=[meaning or ""], options=options, needed=True)
        for word, meaning in draft.status.items()
    ]


def section(values: Answers, name: str) -> dict[str, str]:
    """The answers to the fields named `name.something`."""
    prefix = f"{name}."
    return {k.removeprefix(prefix): given[0] for k, given in values.items() if k.startswith(prefix)}


def settled(form: ColumnsForm, values: Answers) -> dict[str, Any]:
    """The form's answers as settings."""
    reading: dict[str, Any] = section(values, "reading")
    if not form.place:
        return {"reading": reading}
    return {
        "columns": section(values, "columns"),
        "features": values.get("features", []),
        "reading": reading | {"shipment_columns": section(values, "tracking")},
        "calendar": {"country": None} | section(values, "calendar"),
    }


def samples(export: Export) -> dict[str, str]:
    """The first few values under each header, and under each date joined to a time of day."""
    cells = export.cells.select(pl.all().cast(pl.String, strict=False))
    joined = {AND.join(pair): pl.concat_str(pair, separator=" ") for pair in _joinable(export)}
    found = {}
    for column in cells.with_columns(**joined):
        first = column.filter(column != "").head(500).unique(maintain_order=True)
        values = [f"{value:.32}" for value in first.head(3)]
        found[column.name] = " · ".join(values if len("".join(values)) < 42 else values[:2])
    return found


def _joinable(export: Export) -> list[tuple[str, str]]:
    return [*export.clocks.items(), *((d, c) for d in export.times for c in export.bare_clocks)]


def _roles(
    group: str,
    roles: Iterable[str],
    export: Export,
    found: Mapping[str, str],
    guessed: Iterable[str] = (),
) -> list[Field]:
    headers = {name: name for name in export.cells.columns}
    joined = {name: name for name in map(AND.join, _joinable(export))}
    fields = []
    for role in roles:
        # The reader takes a column that is named as a role, unless it is given another.
        is_fixed = role in found and export.header(role)
        options = ({} if is_fixed else {"": "Not in this file"}) | headers
        options |= joined if role.endswith("_at") else {}
        hint = "A guess from the values alone. Check it." if role in guessed else ""
        usual = [found.get(role, "")]
        fields.append(Field(f"{group}.{role}", label_of(role), "select", usual, options, hint))
    return fields


def _tracking(draft: Draft) -> list[Field]:
    if draft.tracking is None:
        return []
    found = draft.shipment_columns
    read = [role.name for role in SHIPMENTS.roles if role.outcome and role.name in found]
    roles = dict.fromkeys([*SHIPMENTS.key, "shipped_at", "delivered_at", "status", *read])
    return _roles("tracking", roles, draft.tracking, found)


def _features(draft: Draft) -> list[Field]:
    options = {header: header for header in draft.features}
    options |= {
        c.header: f"{c.header} ({c.description})" for c in draft.candidates if not c.leakage
    }
    if not (options and draft.takes_features):
        return []
    hint = "Tick only what you know when the order is placed."
    return [
        Field("features", "Other columns to learn from", "checks", draft.features, options, hint)
    ]


def _place(draft: Draft) -> list[Field]:
    known = holidays.list_supported_countries()
    names = dict(sorted(((c, n) for c, n in countries().items() if c in known), key=lambda p: p[1]))
    zones = sorted({"UTC", *(zone for zone in available_timezones() if "/" in zone)})
    return [
        Field(
            "calendar.country",
            "Country",
            usual=[draft.country or ""],
            options={"": "No public holidays"} | names,
            hint="For its public holidays.",
        ),
        Field(
            "calendar.timezone",
            "Time zone",
            usual=[draft.timezone or ""],
            options={"": "Choose…"} | {zone: zone.replace("_", " ") for zone in zones},
            hint="Of the business, and of times that name none.",
            needed=True,
        ),
    ]
