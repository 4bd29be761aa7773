"""Shares of coming menus: boosted trees predict popularity, and each menu normalises it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats
from doorstep.demand.recipes.features import DIRECTIONS, TRAIT_INPUTS, with_record
from doorstep.demand.recipes.menus import TRAITS, with_zeros
from doorstep.demand.recipes.popularity import Popularity
from doorstep.demand.recipes.seasons import seasonal_effects
from doorstep.demand.recipes.similarity import Similarity
from doorstep.demand.recipes.validation import best_weight, blended_share, log_sd, log_sd_of_new
from doorstep.learn.trees import grow_trees

_TREES = {
    "objective": "huber",
    "alpha": 0.1,
    "learning_rate": 0.25,
    "num_leaves": 12,
    "min_data_in_leaf": 15,
    "feature_fraction": 0.4,
    "max_bin": 63,
}
_ROUNDS, _ROUNDS_FOR_NEW = 160, 30
_FEWEST_ROWS, _MOST_ROWS = 150, 200_000
_WEEKS_PER_NEW_ITEM = 4
_WEEKS_HELD_OUT = 12
_WEEKS_FOR_PICKS = 4
_MOST_LOG_SD = 1.5


@dataclass(frozen=True)
class MenuForecast:
    rows: pl.DataFrame
    """week, item, share, is_new, log_sd (the standard deviation of its log), and `last_share`."""
    cannibalisation: float
    uses_trees: bool
    picks: float
    """The units sold in a recent week."""


def forecast_menu(
    sales: pl.DataFrame, menu: pl.DataFrame, baskets: Sequence[Sequence[str]], seed: int
) -> MenuForecast:
    """Every week of `sales` must come before those of `menu`."""
    sales = with_zeros(sales)
    rows = pl.concat([sales, menu], how="diagonal").with_columns(
        pl.col(TRAITS).forward_fill().over("item")
    )
    rows, vectors, cannibalisation = _described(rows, sales.height, baskets, seed)
    traits = rows.select(**TRAIT_INPUTS).hstack(pl.DataFrame(vectors, orient="row"))
    inputs = traits.hstack(rows.select("^record_.*$"))
    is_past = np.arange(rows.height) < sales.height
    is_new = rows["weeks_sold"].is_null().to_numpy()
    is_reliable = is_past & ~rows["sold_out"].fill_null(False).to_numpy()
    weeks_left = rows.select(pl.col("quantity").cum_count(reverse=True).over("item")).to_series()
    is_lately = (weeks_left <= _WEEKS_PER_NEW_ITEM).to_numpy()

    known = _ResidualTrees(rows, inputs, "usual", _ROUNDS, seed)
    # Every past item stands in for a new one here: none of these inputs uses its own sales.
    unseen = _ResidualTrees(rows, traits, "neighbours", _ROUNDS_FOR_NEW, seed)
    popularity = np.zeros(rows.height)
    for learner, train, test in (
        (known, is_reliable & ~is_new, ~is_past & ~is_new),
        (unseen, is_reliable & is_lately, ~is_past & is_new),
    ):
        popularity[test] = learner.predict(train, test)

    weeks = rows["week"].rank("dense").to_numpy().astype(int)
    last = weeks[is_reliable].max(initial=0)
    is_late = weeks > last - min(_WEEKS_HELD_OUT, last // 2)
    is_held_out = is_reliable & ~is_new & is_late
    predicted = known.predict(is_reliable & ~is_new & ~is_late, is_held_out)
    held_out = rows.filter(is_held_out).with_columns(predicted=predicted)
    held_out = held_out.filter(pl.sum("quantity").over("week") > 0)
    weight = best_weight(held_out)

    by_week = sales.group_by("week").agg(pl.sum("quantity")).sort("week")
    picks = float(by_week["quantity"].tail(_WEEKS_FOR_PICKS).to_numpy().mean())
    past_share = pl.col("quantity") / pl.sum("quantity").over("week")
    rows = rows.with_columns(predicted=popularity, past_share=past_share)
    coming = rows.select(
        "week",
        "item",
        share=blended_share(weight),
        is_new=is_new,
        log_sd=log_sd(held_out, weight, picks * blended_share(weight))
        .fill_null(log_sd_of_new(rows.filter(is_reliable)))
        .clip(upper_bound=_MOST_LOG_SD),
        last_share=pl.col("past_share").forward_fill().over("item"),
    )
    uses_trees = bool(np.sum(is_reliable & ~is_new) >= _FEWEST_ROWS)
    return MenuForecast(coming[sales.height :], cannibalisation, uses_trees, picks)


def _described(
    rows: pl.DataFrame, sold: int, baskets: Sequence[Sequence[str]], seed: int
) -> tuple[pl.DataFrame, Floats, float]:
    """Add popularity, its setting and its record; give word vectors and cannibalisation."""
    weeks, items = (
        (rows[name].rank("dense") - 1).to_numpy().astype(int) for name in ("week", "item")
    )
    similarity = Similarity.of(rows.unique("item", keep="last").sort("item"), baskets, seed)
    crowding = similarity.crowding(weeks, items)
    quantity, sold_out = (rows[name][:sold].to_numpy() for name in ("quantity", "sold_out"))
    popularity = Popularity.of(weeks[:sold], items[:sold], quantity, sold_out, crowding[:sold])
    turns = rows["week"].dt.ordinal_day().to_numpy() / 365.25
    season = seasonal_effects(similarity.terms[items], turns, weeks, items, popularity.values)
    values = popularity.values - season[:sold]
    by_item = (
        pl.DataFrame({"item": items[:sold], "week": weeks[:sold], "value": values})
        .group_by("item")
        .agg(pl.max("week"), pl.col("value").tail(52).mean())
        .sort("week", "item")
    )
    neighbours = similarity.from_neighbours(by_item["item"].to_numpy(), by_item["value"].to_numpy())
    rows = rows.with_columns(
        popularity=pl.Series(values).extend_constant(None, rows.height - sold),
        setting=season - popularity.cannibalisation * crowding,
        neighbours=neighbours[items],
    )
    return with_record(rows), similarity.vectors[items], popularity.cannibalisation


@dataclass(frozen=True)
class _ResidualTrees:
    """Trees that correct a plain estimate of popularity, when there are rows enough."""

    rows: pl.DataFrame
    inputs: pl.DataFrame
    start: str
    rounds: int
    seed: int

    def predict(self, train: Flags, test: Flags) -> Floats:
        start = self.rows[self.start].to_numpy()
        sample = np.flatnonzero(train)[-_MOST_ROWS:]
        if len(sample) < _FEWEST_ROWS or not test.any():
            return np.asarray(start[test])
        target = self.rows["popularity"].to_numpy() - start
        weight = np.exp(start[sample] / 2)  # best sellers move the shares most
        directions = [DIRECTIONS.get(name, 0) for name in self.inputs.columns]
        params = _TREES | {"seed": self.seed, "monotone_constraints": directions}
        inputs = self.inputs.cast(pl.Float64).to_numpy()
        trees = grow_trees(inputs[sample], target[sample], params, self.rounds, weight=weight)
        return np.asarray(start[test] + trees.predict(inputs[test]))
