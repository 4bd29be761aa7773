"""Where the business seems to be."""

from collections.abc import Sequence
from datetime import datetime
from importlib.resources import files
from zoneinfo import ZoneInfo

import polars as pl

from doorstep.init.export import Export

_COUNTRY_HEADERS = ("Shipping Country", "Country Code (Shipping)", "dest_country", "country")
_WITH_OFFSET = r"^(\d{4}-\d\d-\d\d[ T][\d:.]+) ?([-+]\d\d:?\d\d)$"


def country_of(export: Export) -> str | None:
    """The preset's, or the commonest destination."""
    if export.preset and export.preset.country:
        return export.preset.country
    codes = [word.upper() for word in export.words(export.header(*_COUNTRY_HEADERS))[:1]]
    return next((code for code in codes if code in _zones()), None)


def timezone_of(export: Export, start: str | None, country: str | None) -> str | None:
    """A zone of the country that gives the offsets in the file, or its only zone."""
    zones = _zones().get(country or "", [])
    moments = _moments(export.cells[start]) if start else []
    if not moments:
        return zones[0] if len(zones) == 1 else None
    return next((zone for zone in zones if _gives_offsets(zone, moments)), None)


def _moments(cells: pl.Series) -> list[datetime]:
    text = cells.cast(pl.String, strict=False)
    written = text.filter(text.str.contains(_WITH_OFFSET)).str.replace(_WITH_OFFSET, "$1$2")
    try:
        return list(map(datetime.fromisoformat, written.gather_every(len(written) // 200 + 1)))
    except ValueError:
        return []


def _gives_offsets(zone: str, moments: Sequence[datetime]) -> bool:
    return all(time.astimezone(ZoneInfo(zone)).utcoffset() == time.utcoffset() for time in moments)


def _zones() -> dict[str, list[str]]:
    zones: dict[str, list[str]] = {}
    for line in (files("tzdata") / "zoneinfo" / "zone.tab").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            country, _, zone, *_ = line.split("\t")
            zones.setdefault(country, []).append(zone)
    return zones
