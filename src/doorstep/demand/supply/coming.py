"""Coming demand: the volume and share forecasts on one calendar, less the orders in hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.demand.baskets import Baskets
from doorstep.demand.recipes.menus import finished_before
from doorstep.demand.series.scenarios import ScenarioForecast, SiteForecast
from doorstep.demand.supply.files import Files
from doorstep.demand.supply.purchases import Schedule

_EARLY_CHOOSERS = 0.15
"""How far, in log share, the first customers to choose may differ from the rest."""


@dataclass(frozen=True)
class Periods:
    """The planned days, or weeks: the part of the forecast that the menu covers."""

    dates: pl.Series
    places: Ints
    """Of each period in the forecast."""
    week_of: Ints
    weeks: pl.Series
    today: date
    step: int

    @classmethod
    def of(cls, scenario_forecast: ScenarioForecast, menu_weeks: pl.Series) -> Self:
        weeks = menu_weeks.unique().sort().to_frame("week")
        days = scenario_forecast.dates.to_frame().with_row_index("place")
        days = days.join_asof(weeks, left_on="date", right_on="week", tolerance="6d").drop_nulls()
        if days.is_empty():
            raise DoorstepError(
                f"no date from {scenario_forecast.dates[0]} on falls in a week of the menu"
            )
        week_of = days["week"].rank("dense").to_numpy().astype(int) - 1
        weeks_used = days["week"].unique().sort()
        return cls(
            days["date"],
            days["place"].to_numpy(),
            week_of,
            weeks_used,
            scenario_forecast.as_of.date(),
            scenario_forecast.step,
        )

    def __len__(self) -> int:
        return len(self.dates)

    def schedule(self) -> Schedule:
        days = (self.dates - self.today).dt.total_days().to_numpy().clip(0)
        cycles = {week: np.flatnonzero(self.week_of == n) for n, week in enumerate(self.weeks)}
        return Schedule(self.today, days, self.step, cycles, undated_arrive=days[0])


@dataclass(frozen=True)
class Choices:
    """The shares of items among boxes not yet chosen. A row a week; zero when off the menu."""

    items: pl.Series
    shares: Floats
    log_sds: Floats

    @classmethod
    def of(cls, forecast: pl.DataFrame, periods: Periods, real: pl.DataFrame) -> Self:
        """The forecast is a prior, which real orders update as far as their number allows."""
        forecast = forecast.filter(pl.col("week").is_in(periods.weeks.implode()))
        items = pl.concat([forecast["item"], real["item"]]).unique().sort()
        shares, log_sds, picked = np.zeros((3, len(periods.weeks), len(items)))
        cells = periods.weeks.search_sorted(forecast["week"]), items.search_sorted(forecast["item"])
        shares[cells], log_sds[cells] = forecast["share"], forecast["log_sd"]
        cells = periods.week_of[real["period"].to_numpy()], items.search_sorted(real["item"])
        np.add.at(picked, cells, real["quantity"].to_numpy())

        expected = shares * np.sum(picked * (shares > 0), axis=1, keepdims=True)
        prior = log_sds**2 * expected
        weight = prior / (prior + 1 + _EARLY_CHOOSERS**2 * expected)
        shares *= (1 + weight * (picked / expected.clip(1e-9) - 1)) * (shares > 0)
        return cls(items, shares / shares.sum(axis=1, keepdims=True), log_sds * np.sqrt(1 - weight))

    def scenarios(self, week: int, count: int, seed: int) -> Floats:
        """The same draws for every site: a dish that takes off does so everywhere."""
        normals = np.random.default_rng([seed, week]).normal(size=(count, len(self.items)))
        spread = np.sqrt(np.log1p(self.log_sds[week] ** 2))
        attraction = self.shares[week] * np.exp(spread * normals - spread**2 / 2)
        return np.asarray(attraction / attraction.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Unchosen:
    """Boxes expected beyond the real orders, at one site of the volume table or at several."""

    expected: pl.DataFrame
    """period, recipes_per_box, portions and orders."""
    boxes: dict[int, Floats]
    """For each number of portions, boxes by scenario and period."""
    picks: dict[int, Floats]

    @classmethod
    def of(cls, site: SiteForecast, sizes: pl.DataFrame, periods: Periods) -> Self:
        """`sizes` gives each of the site's sizes (`size`) as whole sizes with a `weight`."""
        scenarios = site.by_size[:, periods.places]
        boxes: dict[int, Floats] = {}
        picks: dict[int, Floats] = {}
        for size, recipes, portions, weight in sizes.rows():
            boxes[portions] = boxes.get(portions, 0) + weight * scenarios[:, :, size]
            picks[portions] = picks.get(portions, 0) + weight * recipes * scenarios[:, :, size]
        mix = sizes.with_columns(pl.col("weight") * site.mix.shares[sizes["size"].to_numpy()])
        days = pl.DataFrame({"period": range(len(periods)), "orders": site.orders[periods.places]})
        expected = days.join(mix, how="cross", maintain_order="left_right").select(
            "period", "recipes_per_box", "portions", orders=pl.col("orders") * pl.col("weight")
        )
        return cls(expected, boxes, picks)

    def __add__(self, other: Self) -> Self:
        def merged(first: dict[int, Floats], second: dict[int, Floats]) -> dict[int, Floats]:
            return first | {key: first.get(key, 0) + values for key, values in second.items()}

        keys = ["period", "recipes_per_box", "portions"]
        expected = pl.concat([self.expected, other.expected]).group_by(keys).sum().sort(keys)
        return type(self)(
            expected, merged(self.boxes, other.boxes), merged(self.picks, other.picks)
        )

    @property
    def total(self) -> Floats:
        return np.asarray(np.sum(list(self.boxes.values()), axis=0))

    def beyond(self, real: Ints, is_final: Flags) -> Self:
        """Take away `real` boxes in each period, and all the rest where those are final."""
        left = ~is_final * (1 - real / self.total.clip(1e-9)).clip(0)
        period = self.expected["period"].to_numpy()
        totals = np.bincount(period, self.expected["orders"])
        expected_left = ~is_final * (1 - real / totals.clip(1e-9)).clip(0)
        return type(self)(
            expected=self.expected.with_columns(pl.col("orders") * expected_left[period]),
            boxes={portions: left * values for portions, values in self.boxes.items()},
            picks={portions: left * values for portions, values in self.picks.items()},
        )


def whole_sizes(
    sizes: pl.DataFrame, baskets: Baskets | None, files: Files, today: date
) -> pl.DataFrame:
    """Fill in what the volume table does not say of box sizes, from the settings or past sales."""
    settings = files.settings
    portions = settings.demand.portions
    if portions is None and sizes["portions"].has_nulls():
        stated = files.bill.rows["portions"].drop_nulls().unique().to_list()
        portions = _only(stated) if stated and ("volume" in files.sources or files.has_boxes) else 1
    sizes = sizes.with_row_index("size").with_columns(
        pl.coalesce("recipes_per_box", pl.lit(settings.demand.recipes_per_box, pl.Int32)),
        pl.coalesce("portions", pl.lit(portions, pl.Int32)),
        weight=1.0,
    )
    if not sizes["recipes_per_box"].has_nulls():
        return sizes
    recipes, counts = (
        _average_size(files, today)
        if baskets is None
        else np.unique(baskets.recent_sizes, return_counts=True)
    )
    past = pl.DataFrame(
        {"recipes_per_box": recipes.astype(np.int32), "weight": counts / counts.sum()}
    )
    return sizes.drop(past.columns).join(past, how="cross").select(sizes.columns).sort(pl.all())


def _average_size(files: Files, today: date) -> tuple[Ints, Floats]:
    """The two whole sizes that average the last weeks' units an order, and their weights."""
    sold = finished_before(files.sales, today).frame.group_by("week").agg(pl.sum("quantity"))
    orders = files.volume.rows.join_asof(
        sold.sort("week"), left_on="date", right_on="week", tolerance="6d"
    ).drop_nulls("week")
    weeks = orders.group_by("week").agg(pl.sum("orders"), pl.first("quantity")).sort("week").tail(8)
    size = float(weeks["quantity"].sum()) / (float(weeks["orders"].sum()) or np.inf)
    if not 1 <= size <= 100:
        raise DoorstepError(
            "the plan needs the size of an order. Give the volume table a recipes_per_box column, "
            "or set recipes_per_box or history under [demand]"
        )
    whole = int(size) + np.arange(2)
    weights = np.array([1 - size % 1, size % 1])
    return whole[weights > 0], weights[weights > 0]


def _only(portions: Sequence[int]) -> int:
    if len(portions) > 1:
        raise DoorstepError(
            "the bill of materials varies by portions, but the volume table has no portions "
            "column. Add one, or set portions under [demand]"
        )
    return portions[0]
