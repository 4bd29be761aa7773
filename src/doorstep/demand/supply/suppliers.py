"""The days on which a supplier takes orders and delivers."""

import math
import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Self, cast

import numpy as np

from doorstep.core.calendars import holidays_in
from doorstep.core.settings.calendar import WEEKDAYS, CalendarSettings

EVERY_DAY = "1111111"
_PHRASES = {"daily": "mon-sun", "every day": "mon-sun", "weekdays": "mon-fri"}


def week_mask(text: str) -> str | None:
    """NumPy's mask for days such as "Mon, Thu" or "Mon-Fri". None if they cannot be read."""
    text = _PHRASES.get(text.lower(), text.lower())
    days: set[int] = set()
    for span in re.split(r"(?:[\s,;/&+]|\band\b)+", re.sub(r"\s*(?:[-–]|\bto\b)\s*", "-", text)):
        ends = [name[:3] for name in span.split("-")]
        if len(ends) > 2 or not set(ends) <= set(WEEKDAYS):
            return None
        first, last = ([*map(str, WEEKDAYS)].index(name) for name in (ends[0], ends[-1]))
        days |= {(first + n) % 7 for n in range((last - first) % 7 + 1)}
    return "".join(str(int(day in days)) for day in range(7))


@dataclass(frozen=True)
class Supplier:
    """Days are counted from `today`. Nothing is ordered or delivered on a public holiday."""

    today: date
    lead_days: int
    order_days: np.busdaycalendar
    delivery_days: np.busdaycalendar

    @classmethod
    def of(
        cls, today: date, lead_days: float, orders: str, delivers: str, calendar: CalendarSettings
    ) -> Self:
        days = (_working_days(mask, calendar, today.year) for mask in (orders, delivers))
        return cls(today, math.ceil(lead_days), *days)

    def first_delivery(self, day: int = 0) -> int:
        """When an order would come that is placed as soon as it can be from `day` on."""
        ordered = self._rolled(day, self.order_days, forward=True)
        return self._rolled(ordered + self.lead_days, self.delivery_days, forward=True)

    def last_delivery(self, day: int) -> int:
        return self._rolled(day, self.delivery_days, forward=False)

    def last_order(self, delivery: int) -> int:
        return self._rolled(delivery - self.lead_days, self.order_days, forward=False)

    def date_of(self, day: int) -> date:
        return self.today + timedelta(day)

    def _rolled(self, day: int, days: np.busdaycalendar, *, forward: bool) -> int:
        return (_working_day(self.date_of(day), days, forward) - self.today).days


@lru_cache(10_000)
def _working_day(day: date, days: np.busdaycalendar, forward: bool) -> date:
    found = np.busday_offset(day, 0, "forward" if forward else "backward", busdaycal=days)
    return cast(date, found.item())


@cache
def _working_days(mask: str, calendar: CalendarSettings, year: int) -> np.busdaycalendar:
    holidays = holidays_in(calendar, range(year, year + 3))
    return np.busdaycalendar(mask, [each.day for each in holidays if each.category != "optional"])
