"""Holidays and weekends."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

from doorstep.core.errors import DoorstepError
from doorstep.core.settings.calendar import CalendarSettings

CATEGORIES = ("public", "bank", "optional", "regional")
_REGIONAL_SHARE = 0.2


@dataclass(frozen=True, order=True)
class Holiday:
    day: date
    name: str
    category: str


def holidays_in(
    calendar: CalendarSettings, years: Iterable[int], *, regional: bool = False
) -> list[Holiday]:
    """One holiday a day, under its weightiest category. Empty when no country is set.

    With no subdivision, a day that most of them keep is public. Those that at least a fifth keep
    are `regional`, for a caller that can learn how much they matter.
    """
    if calendar.country is None:
        return []
    found = _holidays(calendar.country.upper(), calendar.subdivision, tuple(sorted(years)))
    return [holiday for holiday in found if regional or holiday.category != "regional"]


def working_week(calendar: CalendarSettings) -> list[bool]:
    """Which days, from Monday, are business days in the calendar's country."""
    weekend = _country(calendar.country.upper()).weekend if calendar.country else {5, 6}
    return [day not in weekend for day in range(7)]


@lru_cache(maxsize=16)
def _holidays(country: str, subdivision: str | None, years: tuple[int, ...]) -> list[Holiday]:
    known = _country(country, subdivision)
    found = {} if subdivision else _of_subdivisions(country, known.subdivisions, years)
    for category in reversed(CATEGORIES):
        if category in known.supported_categories:
            days = _country(country, subdivision, years=years, categories=category)
            found |= {day: Holiday(day, name, category) for day, name in days.items()}
    return sorted(found.values())


def _of_subdivisions(
    country: str, subdivisions: tuple[str, ...], years: tuple[int, ...]
) -> dict[date, Holiday]:
    each = [_country(country, subdivision, years=years) for subdivision in subdivisions]
    names = {day: name for days in each for day, name in days.items()}
    kept_by = Counter(day for days in each for day in days)
    return {
        day: Holiday(day, names[day], "public" if count > len(each) / 2 else "regional")
        for day, count in kept_by.items()
        if count >= _REGIONAL_SHARE * len(each)
    }


def _country(country: str, subdivision: str | None = None, **options: Any) -> Any:
    import holidays

    try:
        return holidays.country_holidays(country, subdivision, language="en_US", **options)
    except NotImplementedError as error:
        raise DoorstepError(
            f'calendar: {error}. Use ISO 3166 codes, such as country = "GB", subdivision = "SCT"'
        ) from error
