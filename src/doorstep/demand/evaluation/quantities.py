"""What would have been bought for a past week, each at its lead time, and what was used."""

import math
from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.settings.calendar import CalendarSettings
from doorstep.demand.baskets import Baskets
from doorstep.demand.evaluation.forecasts import RollingOrigin
from doorstep.demand.series.counts import ONLY_SITE, SIZE
from doorstep.demand.series.sizes import with_known_sizes
from doorstep.demand.supply.chain import unchosen_by_site
from doorstep.demand.supply.coming import Choices, Periods, whole_sizes
from doorstep.demand.supply.files import Files
from doorstep.demand.supply.ingredients import Terms
from doorstep.demand.supply.needs import Workload, plan_site
from doorstep.demand.supply.real_orders import NO_LINES

METHODS = {
    "bought": "doorstep",
    "baseline": "same as last week",
    "padded": "last week, padded to buy as much as doorstep",
}


def quantities(past: RollingOrigin, week: date, terms: Sequence[Terms]) -> pl.DataFrame:
    """By ingredient: `bought`, `baseline` and `used`."""
    files, frames = past.files, []
    # Each order is placed exactly its lead time ahead, even if suppliers were on holiday then.
    settings = files.settings.model_copy(update={"calendar": CalendarSettings()})
    leads = np.array([math.ceil(each.lead_days) for each in terms])
    for lead in map(int, np.unique(leads)):
        chosen = np.flatnonzero(leads == lead).tolist()
        scenario_forecast = past.scenario_forecast(week, lead)
        shares = past.shares(week, lead)
        items = shares["item"]
        bill = files.bill.spelled_as(items)
        bill.coverage(items, shares["share"])  # refuses a bill that covers nothing
        baskets = files.baskets_before(scenario_forecast.as_of.date())
        periods = Periods.of(scenario_forecast, shares["week"])
        pooled = unchosen_by_site(files, scenario_forecast, periods, baskets, pooled=True)
        unchosen = pooled[ONLY_SITE]
        amounts = {key: bill.amounts(items, key)[:, chosen] for key in unchosen.boxes}
        choices = Choices.of(shares, periods, NO_LINES)
        due = [terms[place] for place in chosen]
        workload = Workload(ONLY_SITE, periods, choices, unchosen, None, {}, amounts, due)
        cover = plan_site(settings, workload).cover

        week_before = scenario_forecast.dates[0] - timedelta(weeks=1)
        baseline = _use(files, baskets, week_before, items, shares["baseline"], are_shares=True)
        used = _use(files, baskets, week, items, shares["quantity"], are_shares=False)
        unit_cost = pl.Series([each.unit_cost for each in terms], dtype=pl.Float64)
        rows = files.bill.ingredients.with_columns(
            week=week, lead_days=lead, unit_cost=unit_cost, used=used, baseline=baseline
        )[chosen]
        rows = rows.join(cover.select("ingredient", "bought"), on="ingredient", how="left")
        frames.append(rows.drop_nulls("bought"))
    return pl.concat(frames).sort("ingredient")


def scores(rows: pl.DataFrame) -> pl.DataFrame:
    """Waste and shortage as parts of what was used: by cost, or else with ingredients equal."""
    used = pl.col("used")
    worth = pl.col("unit_cost")
    if rows["unit_cost"].has_nulls():
        worth = 1 / used.mean().over("ingredient").clip(1e-9)
    rows = rows.with_columns(worth=worth).filter(used.sum().over("ingredient") > 0)

    def value(quantity: pl.Expr) -> pl.Expr:
        return (quantity * pl.col("worth")).sum()

    padding = value(pl.col("bought")) / value(pl.col("baseline"))
    rows = rows.with_columns(padded=pl.col("baseline") * padding)
    return pl.concat(
        rows.select(
            method=pl.lit(name),
            waste=value((pl.col(column) - used).clip(0)) / value(used),
            shortage=value((used - pl.col(column)).clip(0)) / value(used),
            covered=(pl.col(column) >= used * (1 - 1e-9)).mean(),
        )
        for column, name in METHODS.items()
    )


def _use(
    files: Files,
    baskets: Baskets | None,
    week: date,
    items: pl.Series,
    picks: pl.Series,
    *,
    are_shares: bool,
) -> Floats:
    """The ingredients in `picks`, packed in the boxes that were ordered for `week`."""
    rows = files.volume.rows.filter((pl.col("date") - week).dt.total_days().is_between(0, 6))
    use = np.zeros(files.bill.ingredients.height)
    if not (total := float(rows["orders"].sum())):
        return use
    mix = with_known_sizes(rows).group_by(SIZE).agg(pl.sum("orders")).sort(SIZE)
    sizes = whole_sizes(mix.select(SIZE), baskets, files, week)
    boxes = (sizes["weight"] * mix["orders"].gather(sizes["size"])).to_numpy()
    boxes = boxes * total / boxes.sum()
    units = boxes * sizes["recipes_per_box"].to_numpy()
    portions = sizes["portions"].to_numpy()
    for number in np.unique(portions):
        part = units[portions == number].sum() / (1 if are_shares else units.sum())
        taken = np.append(picks.to_numpy() * part, boxes[portions == number].sum())
        use += taken @ files.bill.spelled_as(items).amounts(items, int(number))
    return use
