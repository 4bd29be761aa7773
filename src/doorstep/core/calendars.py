"""Public, bank and optional holidays."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from doorstep.core.errors import DoorstepError
from doorstep.core.settings.calendar import CalendarSettings

CATEGORIES = ("public", "bank", "optional")


@dataclass(frozen=True, order=True)
class Holiday:
    day: date
    name: str
    category: str


def holidays_in(calendar: CalendarSettings, years: Iterable[int]) -> list[Holiday]:
    """One holiday a day, under its weightiest category. Empty when no country is set."""
    if calendar.country is None:
        return []
    import holidays

    place = (calendar.country.upper(), calendar.subdivision)
    years = list(years)
    try:
        supported = holidays.country_holidays(*place).supported_categories
    except NotImplementedError as error:
        raise DoorstepError(
            f'calendar: {error}. Use ISO 3166 codes, such as country = "GB", subdivision = "SCT"'
        ) from error
    found = {
        day: Holiday(day, name, category)
        for category in reversed(CATEGORIES)
        if category in supported
        for day, name in holidays.country_holidays(
            *place, years=years, categories=category, language="en_US"
        ).items()
    }
    return sorted(found.values())
