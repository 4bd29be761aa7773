"""What the calendar does to each site's sales: shut days, weekdays, seasons and events."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats
from doorstep.core.calendars import holidays_in
from doorstep.core.settings.calendar import CalendarSettings
from doorstep.demand.products.panel import Panel, summed
from doorstep.demand.series.calendar import SiteCalendar, SiteHistory
from doorstep.demand.series.counts import Series
from doorstep.demand.series.effects import calendar_factors
from doorstep.demand.series.events import Events
from doorstep.demand.series.regressors import MARGIN, days_covered
from doorstep.demand.wording import by_site

_MOST_EVENTS = 8
"""The number of events that the trees see one by one. The regression sees them all."""


@dataclass(frozen=True)
class Calendar:
    """Arrays by past and coming period, and site."""

    factors: Floats
    """Sales against an average period's. Zero when the site is shut, or its sales are unknown."""
    inputs: dict[str, Floats]
    remarks: Sequence[str]

    @classmethod
    def of(cls, panel: Panel, events: Events | None, settings: CalendarSettings) -> Self:
        sites = _site_totals(panel)
        holidays = holidays_in(
            settings, range(panel.start.year - 4, panel.start.year + 3), regional=True
        )
        factors, inputs, remarks = [], [], []
        for series in sites:
            days = days_covered(series, panel.horizon)
            values = events.at(series.site, days) if events else {}
            history = SiteHistory(series, panel.horizon, settings, holidays, values)
            site = SiteCalendar.of(history, "sales")
            is_open = np.concatenate([np.isfinite(site.values), ~site.is_closed])
            factors.append(calendar_factors(site.regressors, site.values, panel.step) * is_open)
            is_holiday = days.is_in([holiday.day for holiday in holidays]).to_numpy()
            daily = {"holiday": is_holiday * 1.0} | dict(list(values.items())[:_MOST_EVENTS])
            inputs.append(_inputs(daily, is_open, panel.step))
            remarks.append([*site.remarks, *site.regressors.remarks])
        stacked = {key: np.column_stack([site[key] for site in inputs]) for key in inputs[0]}
        return cls(
            np.column_stack(factors).astype(np.float32),
            stacked,
            by_site([each.site for each in sites], remarks),
        )


def _site_totals(panel: Panel) -> list[Series]:
    """Unknown before a site opened, after the table ends, and where all was sold out."""
    totals = summed(panel.sold, panel.site_of).astype(float)
    is_unknown = (totals == 0) & (summed(panel.is_sold_out, panel.site_of) > 0)
    is_unknown |= ~np.maximum.accumulate(totals > 0)
    is_unknown[panel.past - panel.unlogged :] = True
    names = panel.keys["site"].unique(maintain_order=True)
    days = panel.dates[: panel.past].to_frame()
    return [
        Series(
            name, panel.start, panel.step, total, days.with_columns(orders=total).filter(total > 0)
        )
        for name, total in zip(names, np.where(is_unknown, np.nan, totals).T, strict=True)
    ]


def _inputs(daily: dict[str, Floats], is_open: Flags, step: int) -> dict[str, Floats]:
    """Each event in the period, and in those beside it."""
    inputs = {
        "open after": np.append(is_open[1:], True),
        "open before": np.append(True, is_open[:-1]),
    }
    for name, values in daily.items():
        for shift in (-1, 0, 1) if step == 1 else (0,):
            inner = np.roll(np.nan_to_num(values), shift)[MARGIN:-MARGIN]
            inputs[f"event {name} {shift}"] = inner.reshape(-1, step).mean(axis=1)
    return inputs
