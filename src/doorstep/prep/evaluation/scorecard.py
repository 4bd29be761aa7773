"""Each outlet's scorecard: trend, slow hours and dishes, couriers' wait and wrong marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

import numpy as np
import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.names import all_folded
from doorstep.prep.data.label_bounds import LabelBounds
from doorstep.prep.data.log import KitchenLog
from doorstep.prep.data.orders import Layout
from doorstep.prep.data.outcomes import PREP, WAIT, Outcomes
from doorstep.prep.data.outlets import outlet_names
from doorstep.prep.evaluation.significance import is_clearly_positive
from doorstep.prep.features.imputation import Imputer, donors_among
from doorstep.reports import Result, for_people
from doorstep.tables import Table

_FEWEST_DAYS, FEWEST_ORDERS = 5, 20
_LEAST_TREND, _LEAST_SLOWNESS = 0.05, 0.1
_GAP, _ERROR = pl.col("gap"), pl.col("error")


@dataclass(frozen=True, repr=False)
class Scorecard(Result):
    outlets: pl.DataFrame
    """A row for each. Those that have slowed most come first, then the slowest, then tiny ones."""
    slow: pl.DataFrame
    """Each `outlet`'s slow hours and dishes: `kind`, `name` and how much `slower`, worst first."""
    weekly: pl.DataFrame
    """Each outlet's median minutes, by week."""
    start: datetime
    end: datetime
    read: tuple[Table, ...]

    @classmethod
    def of(cls, log: KitchenLog, days: int) -> Self:
        """The latest `days` against as many before, or else the two halves of the history."""
        end = log.clock()
        span = min(timedelta(days=days), (end - log.frame["placed_at"][0]) / 2)
        orders = _timed(log).filter(pl.col("placed_at").is_between(end - 2 * span, end, "left"))
        is_latest = pl.col("placed_at") >= end - span
        latest = orders.filter(is_latest)
        earlier = orders.filter(~is_latest)
        if not latest["minutes"].count():
            raise DoorstepError("no recent order has a preparation time. Raise --days")
        table = latest.group_by("outlet").agg(
            pl.last("vendor_id"),
            orders=pl.len(),
            median_minutes=pl.median("minutes"),
            courier_wait=pl.median("wait"),
            wrongly_marked=pl.mean("is_wrong"),
        )
        lines = latest.explode("dish").drop_nulls("dish")
        lines = lines.with_columns(key=all_folded(lines["dish"]))
        by_dish = lines.with_columns(pl.min("dish").over("key"))
        slow = pl.concat([_slowest(latest, latest, "hour"), _slowest(latest, by_dish, "dish")])
        slow = slow.sort(-pl.col("slower"), "outlet", "name")
        for part in (_trends(latest, earlier), _in_words(slow)):
            table = table.join(part, "outlet", "left")
        is_thin = pl.col("orders") < FEWEST_ORDERS
        slowed = pl.when(trend="slower").then(-pl.col("change"))
        table = table.sort(slowed, is_thin, -pl.col("median_minutes"), "outlet", nulls_last=True)
        week = pl.col("placed_at").dt.truncate("1w").dt.date().alias("week")
        weekly = orders.group_by("outlet", week).agg(pl.median("minutes")).sort("outlet", "week")
        return cls(table, slow, weekly, end - span, end, log.tables)

    def headline(self) -> str:
        slower = self.outlets.filter(trend="slower")
        if slower.is_empty():
            first = self.outlets.drop_nulls("median_minutes").row(0, named=True)
            trend = (
                "No outlet has clearly slowed"
                if self.outlets["trend"].count()
                else "There are too few days to see a trend"
            )
            return (
                f"{trend}. The slowest is {first['outlet']}, at "
                f"{first['median_minutes']:.1f} minutes an order."
            )
        worst = slower.row(0, named=True)
        return (
            f"Talk to {worst['outlet']} first: its orders take {worst['change']:.0%} longer than "
            f"before. Of {self.outlets.height:,} outlets, {slower.height:,} slowed."
        )

    def summary(self) -> dict[str, Any]:
        return {"start": self.start, "end": self.end, "outlets": self.outlets.to_dicts()}

    def tables(self) -> dict[str, pl.DataFrame]:
        return for_people(outlets=self.outlets, slow=self.slow, outlets_by_week=self.weekly)

    def inputs(self) -> Sequence[Table]:
        return self.read


def _timed(log: KitchenLog) -> pl.DataFrame:
    """Each order's believable minutes, and their log `gap` from what is usual for its size."""
    orders, layout = log.frame, Layout.of(log.frame, ())
    imputer = Imputer.of(layout.arrays(donors_among(orders, layout)), layout)
    arrays = imputer.filled(layout.arrays(orders))
    outcomes = Outcomes.of(orders, log.settings.prep.bad_labels)
    bounds = LabelBounds.of(arrays, outcomes)
    minutes = bounds.trusted(arrays, outcomes)
    recorded = outcomes.minutes[:, PREP]
    return orders.select(
        "placed_at",
        "vendor_id",
        outlet=outlet_names(orders),
        day=pl.col("placed_at").dt.date(),
        hour=pl.col("placed_at").dt.strftime("%H:00"),
        dish=pl.col("lines").list.eval(pl.element().struct["item"]).list.unique(),
        minutes=minutes[:, PREP],
        wait=minutes[:, WAIT],
        gap=bounds.slowness(arrays, minutes[:, PREP]),
        is_wrong=np.where(np.isnan(recorded), np.nan, np.isnan(minutes[:, PREP])),
    ).fill_nan(None)


def _means(orders: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Mean gaps, with standard errors that take each day as one observation."""
    daily = orders.drop_nulls("gap").group_by(*keys, "day").agg(_GAP.mean())
    means = daily.group_by(keys).agg(_GAP.mean(), error=_GAP.std() / pl.len().sqrt(), days=pl.len())
    return means.filter(pl.col("days") >= _FEWEST_DAYS)


def _is_clear(gap: pl.Expr, error: pl.Expr, least: float) -> pl.Expr:
    return (gap > least) & is_clearly_positive(gap / error, pl.min_horizontal("^days.*$") - 1)


def _trends(latest: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    change = _GAP - pl.col("gap_right")
    error = (_ERROR**2 + pl.col("error_right") ** 2).sqrt()
    trend = (
        pl.when(_is_clear(change, error, _LEAST_TREND))
        .then(pl.lit("slower"))
        .when(_is_clear(-change, error, _LEAST_TREND))
        .then(pl.lit("quicker"))
        .otherwise(pl.lit("steady"))
    )
    both = _means(latest, "outlet").join(_means(earlier, "outlet"), "outlet")
    return both.select("outlet", trend=trend, change=change.exp() - 1)


def _slowest(orders: pl.DataFrame, rows: pl.DataFrame, kind: str) -> pl.DataFrame:
    """The hours or dishes that are clearly slower than the rest of their outlet's orders."""
    usual = orders.group_by("outlet").agg(usual=_GAP.mean())
    rows = rows.join(usual, "outlet").with_columns(_GAP - pl.col("usual"))
    slow = _means(rows, "outlet", kind).filter(_is_clear(_GAP, _ERROR, _LEAST_SLOWNESS))
    return slow.select("outlet", kind=pl.lit(kind), name=kind, slower=_GAP.exp() - 1)


def _in_words(slow: pl.DataFrame) -> pl.DataFrame:
    told = pl.format("{} (+{}%)", "name", (100 * pl.col("slower")).round().cast(int))
    hours, dishes = (
        told.filter(kind=kind).str.join("; ").replace("", None) for kind in ("hour", "dish")
    )
    return slow.group_by("outlet").agg(slow_hours=hours, slow_dishes=dishes)
