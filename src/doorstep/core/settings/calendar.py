"""`[calendar]`: where the business is, and when it is shut."""

from datetime import date, time
from typing import Annotated, Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, field_validator

from doorstep.core.settings.section import Section

WeekdayName = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[WeekdayName, ...] = get_args(WeekdayName)
Weekday = Annotated[WeekdayName, BeforeValidator(lambda name: str(name).lower()[:3])]


class CalendarSettings(Section):
    country: str | None = None
    subdivision: str | None = None
    timezone: str = "UTC"
    closed_weekdays: tuple[Weekday, ...] = ()
    closed_dates: tuple[date, ...] = ()
    cutoff: time | None = None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def cutoff_share(self) -> float | None:
        """The cut-off as a share of the day."""
        return None if self.cutoff is None else (self.cutoff.hour + self.cutoff.minute / 60) / 24

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f'"{name}" is not a time zone such as "Europe/London"') from None
        return name

    @field_validator("closed_weekdays")
    @classmethod
    def _leaves_a_day(cls, days: tuple[WeekdayName, ...]) -> tuple[WeekdayName, ...]:
        if set(days) == set(WEEKDAYS):
            raise ValueError("at least one weekday must be open")
        return days
