"""Where the business seems to be."""

from collections.abc import Sequence
from datetime import datetime
from importlib.resources import files
from zoneinfo import ZoneInfo

import polars as pl

from doorstep.init.export import Export
from doorstep.init.wording import says

# Where most people live, in countries with several zones, largest first. The tz database lists
# a country's zones by geography, which would give Sydney the zone of Macquarie Island.
_POPULOUS = {
    "US": "America/New_York America/Chicago America/Los_Angeles America/Denver America/Phoenix",
    "CA": "America/Toronto America/Vancouver America/Edmonton America/Winnipeg America/Halifax",
    "AU": "Australia/Sydney Australia/Brisbane Australia/Perth Australia/Adelaide Australia/Darwin",
    "BR": "America/Sao_Paulo America/Manaus",
    "MX": "America/Mexico_City America/Tijuana America/Hermosillo America/Cancun",
    "RU": "Europe/Moscow Asia/Yekaterinburg",
    "ID": "Asia/Jakarta Asia/Makassar",
    "AR": "America/Argentina/Buenos_Aires",
    "CL": "America/Santiago",
    "CN": "Asia/Shanghai",
    "CY": "Asia/Nicosia",
    "DE": "Europe/Berlin",
    "EC": "America/Guayaquil",
    "ES": "Europe/Madrid",
    "KZ": "Asia/Almaty",
    "MY": "Asia/Kuala_Lumpur",
    "NZ": "Pacific/Auckland",
    "PT": "Europe/Lisbon",
    "UA": "Europe/Kyiv",
    "UZ": "Asia/Tashkent",
}
_OTHER_NAMES = {"UK": "GB", "UNITED KINGDOM": "GB", "GREAT BRITAIN": "GB", "USA": "US"}
_WITH_OFFSET = r"^(\d{4}-\d\d-\d\d[ T][\d:.]+) ?([-+]\d\d:?\d\d)$"


def countries() -> dict[str, str]:
    """Their names, by ISO 3166 code."""
    return {row[0]: row[1] for row in _table("iso3166.tab")}


def country_of(export: Export) -> str | None:
    """The preset's, or where most orders go."""
    if export.preset and export.preset.country:
        return export.preset.country
    headers = [header for header in export.cells.columns if says(header, "country")]
    header = min(headers, key=lambda name: not says(name, "ship|dest|deliver"), default=None)
    names = {name.upper(): code for code, name in countries().items()} | _OTHER_NAMES
    if header is None or not (words := export.words(header)):
        return None
    cells = export.cells[header].cast(pl.String)
    code = names.get(words[0].upper(), words[0].upper())
    return code if _zones(code) and (cells == words[0]).sum() > cells.count() / 2 else None


def timezone_of(export: Export, start: str | None, country: str | None) -> str | None:
    """The country's most populous zone that gives the file's offsets, or else its main zone."""
    populous = _POPULOUS.get(country or "", "").split()
    zones = [*populous, *_zones(country)]
    moments = _moments(export.cells[start]) if start and start in export.cells else []
    if any(moment.utcoffset() for moment in moments):
        zones += " ".join(_POPULOUS.values()).split() if country is None else []
        zones += [f"Etc/GMT{hours:+}" for hours in range(-14, 13)]  # for clocks that never change
        return next((zone for zone in zones if _gives_offsets(zone, moments)), None)
    return zones[0] if len(populous or zones) == 1 else None


def _moments(cells: pl.Series) -> list[datetime]:
    text = cells.cast(pl.String, strict=False)
    written = text.filter(text.str.contains(_WITH_OFFSET)).str.replace(_WITH_OFFSET, "$1$2")
    try:
        return list(map(datetime.fromisoformat, written.gather_every(len(written) // 200 + 1)))
    except ValueError:
        return []


def _gives_offsets(zone: str, moments: Sequence[datetime]) -> bool:
    return all(time.astimezone(ZoneInfo(zone)).utcoffset() == time.utcoffset() for time in moments)


def _zones(country: str | None) -> list[str]:
    return [zone for code, _, zone, *_ in _table("zone.tab") if code == country]


def _table(name: str) -> list[list[str]]:
    lines = (files("tzdata") / "zoneinfo" / name).read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]
