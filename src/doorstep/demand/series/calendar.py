"""One site's calendar: the past periods that show demand, and the coming ones that are shut."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats
from doorstep.core.calendars import Holiday
from doorstep.core.settings.calendar import CalendarSettings
from doorstep.demand.series.closures import closed_ahead, has_closed, is_part_finished, shut_periods
from doorstep.demand.series.counts import Series
from doorstep.demand.series.effects import OFFSET
from doorstep.demand.series.regressors import Regressors, build_regressors, days_covered


@dataclass(frozen=True)
class SiteHistory:
    """All that is known of a site when it is forecast."""

    series: Series
    horizon: int
    calendar: CalendarSettings
    holidays: Sequence[Holiday]
    events: Mapping[str, Floats]
    """Values on `days_covered`."""
    may_be_part_finished: bool = True
    last_order_anywhere: date = date.min


@dataclass(frozen=True)
class SiteCalendar:
    values: Floats
    """By past period, log(orders + OFFSET). NaN where unknown, shut or part-finished."""
    regressors: Regressors
    is_closed: Flags
    """By coming period."""
    remarks: Sequence[str]

    @classmethod
    def of(cls, site: SiteHistory, noun: str) -> Self:
        """`noun` is what the series counts, such as "orders"."""
        series, step = site.series, site.series.step
        values = np.log(np.where(shut_periods(series), np.nan, series.orders) + OFFSET)
        days = days_covered(series, site.horizon)
        regressors = build_regressors(days, step, np.isfinite(values), site.holidays, site.events)
        is_closed, remarks = closed_ahead(series, site.horizon, regressors, site.calendar)
        if series.rows.height and has_closed(series, site.last_order_anywhere):
            is_closed[:] = True
            remarks = [f"no {noun} since {series.last_order}, so none are forecast"]
        is_ordinary = not regressors.on_occasion[len(values) - 1]
        if site.may_be_part_finished and is_ordinary and is_part_finished(values, step):
            values[-1] = np.nan
            remarks.append(f"{series.dates(-1, 0)[0]} looks part-finished, so it is not used")
        return cls(values, regressors, is_closed, remarks)
