"""Times as positions on a line of steps: days, hours or minutes."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.settings.eta import Unit

STEP_SECONDS = {"day": 86_400, "hour": 3600, "minute": 60}
_EPOCH = datetime(1970, 1, 1)
_HAIR = 1e-3


@dataclass(frozen=True)
class Timeline:
    """A position's whole part is its step, and a promise of a step is kept until that step ends.

    Days follow the local wall clock. Hours and minutes follow standard time, so that a clock
    change stretches no journey; they are named by their end, which belongs to them.
    """

    unit: Unit
    timezone: str
    tick: int = 1
    """The steps between one advance of live state and the next."""

    @property
    def per_day(self) -> int:
        return 86_400 // STEP_SECONDS[self.unit]

    @property
    def tick_length(self) -> timedelta:
        return timedelta(days=self.tick / self.per_day)

    @cached_property
    def _zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @cached_property
    def _standard_offset(self) -> float:
        moment = datetime(2020, 1, 1, tzinfo=self._zone)
        return ((moment.utcoffset() or timedelta()) - (moment.dst() or timedelta())).total_seconds()

    def positions(self, times: pl.Series) -> Floats:
        """An empty time is infinitely far off."""
        if self.unit == "day":
            times = times.dt.replace_time_zone(None)
        seconds = (times.dt.epoch("us") / 1e6).fill_null(np.inf).to_numpy()
        return np.asarray((seconds + self._shift) / STEP_SECONDS[self.unit])

    def position(self, moment: datetime) -> float:
        if self.unit == "day":
            moment = moment.astimezone(self._zone).replace(tzinfo=UTC)
        return (moment.timestamp() + self._shift) / STEP_SECONDS[self.unit]

    def first_step(self, day: date) -> int:
        return round(self.position(datetime.combine(day, time(), self._zone)))

    def tick_at(self, moment: datetime) -> int:
        """The tick that is running at `moment`; all earlier ones are over."""
        return int(self.position(moment) // self.tick)

    def moment(self, position: float) -> datetime:
        wall = _EPOCH + timedelta(seconds=round(position * STEP_SECONDS[self.unit]))
        if self.unit == "day":
            return wall.replace(tzinfo=self._zone)
        standard = wall.replace(tzinfo=UTC) - timedelta(seconds=self._standard_offset)
        return standard.astimezone(self._zone)

    def label(self, step: int) -> date | datetime:
        """A step as the date or local time that a customer is told."""
        return _EPOCH.date() + timedelta(step) if self.unit == "day" else self.moment(step + 1)

    def labels(self, steps: Ints) -> pl.Series:
        if self.unit == "day":
            return pl.Series(steps, dtype=pl.Int32).cast(pl.Date)
        seconds = (steps + 1) * STEP_SECONDS[self.unit] - int(self._standard_offset)
        utc = pl.Series(seconds * 1_000_000, dtype=pl.Int64).cast(pl.Datetime("us", "UTC"))
        return utc.dt.convert_time_zone(self.timezone)

    def steps(self, labels: pl.Series) -> Floats:
        """The last step that keeps each promised date or time."""
        if labels.dtype == pl.Date:
            evenings = labels.cast(pl.Datetime("us")) + timedelta(hours=23, minutes=59, seconds=59)
            labels = evenings.dt.replace_time_zone(self.timezone, ambiguous="latest")
        return np.asarray(np.floor(self.positions(labels)))

    @cached_property
    def _shift(self) -> float:
        return 0 if self.unit == "day" else self._standard_offset - _HAIR
