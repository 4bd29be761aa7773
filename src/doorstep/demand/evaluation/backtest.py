"""`demand backtest`: every step that the tables allow, scored on past weeks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, Self

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, read_settings
from doorstep.demand.evaluation.forecasts import WEEKS_AVERAGED, RollingOrigin
from doorstep.demand.evaluation.pairs import latest_split, pair_errors
from doorstep.demand.evaluation.quantities import quantities, scores
from doorstep.demand.recipes.menus import finished_before
from doorstep.demand.supply.files import Files, sources_in
from doorstep.demand.supply.ingredients import weekly_terms
from doorstep.demand.weeks import first_weekday
from doorstep.demand.wording import counted
from doorstep.reports import Result
from doorstep.tables import Source, Table, read_moment

MOST_FOLDS = 156
_BASELINES = {"Orders": "same as last week", "Shares": "same as when last sold"}
_WARM_UP = timedelta(weeks=2)


@dataclass(frozen=True)
class Step:
    name: str
    error: float
    baseline: str
    baseline_error: float


@dataclass(frozen=True, repr=False)
class Backtest(Result):
    """A table is None where the files for its step were not given."""

    weeks: Sequence[date]
    lead_days: int
    """How long before each week its orders and shares were forecast."""
    orders: pl.DataFrame | None
    shares: pl.DataFrame | None
    quantities: pl.DataFrame | None
    pair_errors: tuple[float, float] | None
    read: Sequence[Table]

    @classmethod
    def of(cls, files: Files, folds: int, until: date) -> Self:
        if not 1 <= folds <= MOST_FOLDS:
            raise DoorstepError(f"a backtest takes 1 to {MOST_FOLDS} weeks, not {folds}")
        given = files.given
        if given >= {"volume", "menu_sales"}:
            files.check_weeks_agree(files.sales)
        can_buy = given >= {"volume", "menu_sales", "bill"}
        terms = weekly_terms(files.ingredients, files.bill) if can_buy else []
        lead = max((math.ceil(each.lead_days) for each in terms), default=0)
        weeks = _weeks(files, until, lead)[-folds:]
        past = RollingOrigin(files)
        orders = pl.concat(past.orders(week, lead) for week in weeks) if "volume" in given else None
        shares = (
            pl.concat(_share_rows(past.shares(week, lead)) for week in weeks)
            if "menu_sales" in given
            else None
        )
        bought = pl.concat(quantities(past, week, terms) for week in weeks) if can_buy else None
        split = None if files.history is None else latest_split(files.history, files.diets, until)
        pairs = None if split is None else pair_errors(*split, files.settings.seed)
        return cls(weeks, lead, orders, shares, bought, pairs, files.tables())

    def steps(self) -> list[Step]:
        """Each step's error, beside that of the better of its simple rules."""
        steps = []
        for name, column, rows in (
            ("Orders", "orders", self.orders),
            ("Shares", "share", self.shares),
        ):
            if rows is not None:
                misses = (pl.col(column, "baseline", "average") - pl.col("actual")).abs().sum()
                ours, last, average = rows.select(misses / pl.sum("actual")).row(0)
                averaged = f"the average of {WEEKS_AVERAGED[name]} weeks"
                theirs, baseline = min((last, _BASELINES[name]), (average, averaged))
                steps.append(Step(name, ours, baseline, theirs))
        if self.pair_errors is not None:
            ours, theirs = self.pair_errors
            steps.append(Step("Pairs in a box", ours, "independent draws", theirs))
        return steps

    def purchases(self) -> pl.DataFrame | None:
        """Waste, shortage and the part of ingredient-weeks covered, for us and the baselines."""
        return None if self.quantities is None else scores(self.quantities)

    def in_range(self) -> float | None:
        """How often actual orders fell in the 80% range."""
        if self.orders is None:
            return None
        inside: float = self.orders.select(pl.col("actual").is_between("low", "high").mean()).item()
        return inside

    def headline(self) -> str:
        over = f"Over {counted(len(self.weeks), 'week')}"
        if (bought := self.purchases()) is not None:
            ours, theirs, _ = bought.to_dicts()
            return (
                f"{over}, the plan would have run {ours['shortage']:.1%} short with "
                f"{ours['waste']:.1%} left over; repeating last week, {theirs['shortage']:.1%} "
                f"short with {theirs['waste']:.1%} left over."
            )
        step = self.steps()[0]
        return (
            f"{over}, {step.name.lower()} were off by {step.error:.1%}; "
            f'"{step.baseline}" was off by {step.baseline_error:.1%}.'
        )

    def summary(self) -> dict[str, Any]:
        bought = self.purchases()
        return {
            "weeks": self.weeks,
            "lead_days": self.lead_days,
            "steps": self.steps(),
            "orders_in_80_range": self.in_range(),
            "purchases": None if bought is None else bought.to_dicts(),
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        found = {"orders": self.orders, "shares": self.shares, "quantities": self.quantities}
        return {
            f"backtest_{name}.parquet": rows for name, rows in found.items() if rows is not None
        }

    def inputs(self) -> Sequence[Table]:
        return self.read


def backtest(
    config: Config = None,
    *,
    folds: int = 8,
    as_of: str | date | datetime | None = None,
    service_level: float | None = None,
    **tables: Source | None,
) -> Backtest:
    """Score each step on past menu weeks.

    Args:
        config: A settings file, or a dictionary of the same shape.
        folds: The number of weeks.
        as_of: Hide everything from this time on.
        service_level: The chance that an ingredient lasts its week.
        **tables: A keyword such as `menu=frame` replaces that table of `[demand]`.

    >>> len(doorstep.demand.backtest(volume="volume.csv", folds=2).weeks)
    2
    """
    settings = read_settings(config).overriding("demand", service_level=service_level)
    files = Files(sources_in(config, settings, tables), settings)
    return Backtest.of(
        files, folds, date.max if as_of is None else read_moment(as_of, settings).date()
    )


def _weeks(files: Files, until: date, lead: int) -> list[date]:
    """The finished weeks that have enough history before them."""
    warm_up, weeks = _WARM_UP + timedelta(lead), None
    if "menu_sales" in files.given:
        sold = finished_before(files.sales, until).frame["week"].unique().sort()
        # A week in which everything sold out says nothing of shares.
        informative = set(
            files.sales.frame.filter(~pl.col("sold_out"), pl.col("quantity") > 0)["week"]
        )
        weeks = [week for week in sold if week >= sold[0] + warm_up and week in informative]
    if weeks is None or "volume" in files.given:
        volume = files.volume
        dates = volume.rows.filter(pl.col("orders") > 0)["date"].unique().sort()
        first_day = first_weekday(files.settings) if volume.step == 1 else dates[0].weekday()
        first_day = weeks[0].weekday() if weeks else first_day
        traded = {day - timedelta((day.weekday() - first_day) % 7) for day in dates}
        weeks = sorted(traded if weeks is None else traded.intersection(weeks))
        last = min(until, volume.latest.date()) - timedelta(weeks=1)
        weeks = [week for week in weeks if dates[0] + warm_up <= week <= last]
    if not weeks:
        raise DoorstepError(
            f"a backtest needs a finished week with {warm_up.days} days of history before it, "
            "in both the volume and the menu sales where both are given"
        )
    return weeks


def _share_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Sold-out items' demand is unknown, so shares are compared among the others."""
    rows = rows.filter(~pl.col("sold_out")).rename({"quantity": "actual"})
    scaled = pl.col("share", "baseline", "average", "actual")
    return rows.select("week", "item", "is_new", (scaled / scaled.sum()).fill_nan(0))
