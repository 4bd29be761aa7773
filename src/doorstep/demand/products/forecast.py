"""`demand items`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.settings import Config, Settings, read_settings
from doorstep.demand.measures import read_whole
from doorstep.demand.products.adjustments import OVERRIDES, WHAT_IF, overridden, with_what_if
from doorstep.demand.products.model import ItemModel
from doorstep.demand.products.offers import Offers
from doorstep.demand.products.panel import Panel
from doorstep.demand.products.prediction import Prediction
from doorstep.demand.products.sales import Sales, read_item_sales
from doorstep.demand.result import DemandResult
from doorstep.demand.series.events import read_events
from doorstep.demand.weeks import first_weekday, week_of
from doorstep.demand.wording import counted, day, period_name
from doorstep.tables import Source, Table, read_moment

MOST_CSV_ROWS = 1_000_000
_DAYS_SHOWN = 91


@dataclass(frozen=True, repr=False)
class Items(DemandResult):
    """Each table has `quantity`, the mean; `low`, `median` and `high` are its 10%, 50% and 90%."""

    by_date: pl.DataFrame
    """By site, item and date. A what-if adds `baseline`, and overrides `before_override`."""
    by_week: pl.DataFrame
    by_item: pl.DataFrame
    """Over the whole horizon, with `recent`: what sold in as many periods before it."""
    totals: pl.DataFrame
    """All items together by date: `sold` in recent periods, then `quantity`."""
    step: int
    takings: tuple[float, float] | None
    """Of the items with a price: without the what-if, and with it. None with no such prices."""
    remarks: Sequence[str]
    read: Sequence[Table]

    def headline(self) -> str:
        dates = self.totals.drop_nulls("quantity")["date"]
        units = self.by_date["quantity"].sum()
        span = counted(len(dates), period_name(self.step))
        items = counted(self.by_item["item"].n_unique(), "item")
        text = f"Expect to sell {units:,.0f} units of {items} in the {span} from {day(dates[0])}."
        if (gain := self.what_if_gain) is not None:
            text += f" The what-if sells {abs(gain):,.0f} {'fewer' if gain < 0 else 'more'}"
            if self.takings:
                change = round(self.takings[1] - self.takings[0])
                text += f", and takings {'fall' if change < 0 else 'rise'} by {abs(change):,.0f}"
            text += "."
        return text

    @property
    def what_if_gain(self) -> float | None:
        if "baseline" not in self.by_date:
            return None
        supposed = pl.coalesce("^before_override$", "quantity")
        return float(self.by_date.select((supposed - pl.col("baseline")).sum()).item())

    def summary(self) -> dict[str, Any]:
        dates = self.totals.drop_nulls("quantity")["date"]
        return {
            "start": dates[0],
            "periods": len(dates),
            "days_a_period": self.step,
            "items": self.by_item["item"].n_unique(),
            "quantity": self.by_date["quantity"].sum(),
            "what_if_gain": self.what_if_gain,
            "what_if_takings": self.takings and self.takings[1] - self.takings[0],
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        tables = {"items": self.by_date, "item_weeks": self.by_week, "item_totals": self.by_item}
        return {f"{name}.parquet": table for name, table in tables.items()} | {
            f"{name}.csv": table.with_columns(pl.col(pl.Float64).round(3))
            for name, table in tables.items()
            if table.height <= MOST_CSV_ROWS
        }


def items(
    sales: Source,
    config: Config = None,
    *,
    horizon: int | None = None,
    events: Source | None = None,
    as_of: str | date | datetime | None = None,
    what_if: Source | None = None,
    overrides: Source | None = None,
) -> Items:
    """Forecast each item's sales by site and day, or by week for weekly sales.

    Args:
        sales: Order lines, or counts: `item`, `quantity`, and `date` or `placed_at`.
        config: A settings file, or a dictionary of the same shape.
        horizon: Days ahead, or weeks if `sales` is weekly. By default four weeks.
        events: A date, and a column for each event.
        as_of: Hide everything from this day on.
        what_if: A `price`, `discount` or `promotion` to suppose, for some items and dates or all.
        overrides: A planner's own `quantity`, for some items and dates.

    >>> doorstep.demand.items("restaurant/lines.csv", horizon=7).by_date["date"].n_unique()
    7
    """
    settings = read_settings(config)
    sold = read_item_sales(sales, settings)
    known_events = None if events is None else read_events(events, settings)
    supposed = None if what_if is None else read_whole(what_if, WHAT_IF, settings)
    planned = None if overrides is None else read_whole(overrides, OVERRIDES, settings)
    periods = 28 // sold.step if horizon is None else horizon
    panel = Panel.of(sold, sold.period_of(today(sold, as_of, settings)), periods)
    model = ItemModel.fit(panel, known_events, settings)

    prediction, extras, takings = model.predict(), {}, None
    if supposed is not None:
        extras["baseline"] = pl.Series(prediction.quantity.ravel())
        offers = with_what_if(supposed, panel, model.offers)
        baseline, prediction = prediction, model.predict(offers)
        if "price" in offers.values:
            takings = _takings(baseline, model.offers, panel), _takings(prediction, offers, panel)
    if planned is not None:
        before = prediction.quantity
        prediction = overridden(planned, prediction)
        changed = np.where(before == prediction.quantity, np.nan, before)
        extras["before_override"] = pl.Series(changed.ravel()).fill_nan(None)

    dates = prediction.dates
    week = week_of(pl.col("date"), first_weekday(settings)) if sold.step == 1 else pl.col("date")
    by_item = prediction.table(pl.repeat(0, len(dates), eager=True).alias("all")).drop("all")
    recent = (panel.sold[-periods:].sum(axis=0, dtype=float) * panel.unit)[panel.is_wanted]
    tables = (
        prediction.table(dates).with_columns(**extras),
        prediction.table(dates.to_frame().select(week=week)["week"]),
        by_item.with_columns(prediction.keys["is_new"], recent=recent),
    )
    by_date, by_week, by_item = (each if sold.has_sites else each.drop("site") for each in tables)
    read = [sold.table, known_events.table if known_events else None, supposed, planned]
    totals = _totals(panel, prediction.quantity.sum(axis=0))
    remarks = [*model.remarks, *staleness(sold, panel)]
    return Items(
        by_date, by_week, by_item, totals, sold.step, takings, remarks, list(filter(None, read))
    )


def today(sales: Sales, as_of: str | date | datetime | None, settings: Settings) -> date:
    return sales.end if as_of is None else read_moment(as_of, settings).date()


def staleness(sales: Sales, panel: Panel) -> list[str]:
    if panel.unlogged * panel.step < 7:
        return []
    last = sales.end - timedelta(1)
    return [f"{sales.table.name} ends on {day(last)}, so the days since then are unknown"]


def _takings(prediction: Prediction, offers: Offers, panel: Panel) -> float:
    prices = np.exp(offers.values["price"][panel.past :] + offers.usual_price)[:, panel.is_wanted]
    return float(np.nansum(prediction.quantity * prices.T))


def _totals(panel: Panel, coming: Floats) -> pl.DataFrame:
    shown = slice(
        max(panel.past - _DAYS_SHOWN // min(panel.step, 2), 0), panel.past - panel.unlogged
    )
    past = {"date": panel.dates[shown], "sold": (panel.sold[shown] @ panel.unit).astype(float)}
    ahead = {"date": panel.dates[panel.past :], "quantity": coming}
    return pl.concat([pl.DataFrame(past), pl.DataFrame(ahead)], how="diagonal")
