"""Shares of coming menus: boosted trees predict popularity, and each menu normalises it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats
from doorstep.demand.recipes.features import TRAIT_INPUTS, with_record
from doorstep.demand.recipes.menus import TRAITS
from doorstep.demand.recipes.popularity import Popularity
from doorstep.demand.recipes.seasons import seasonal_effects
from doorstep.demand.recipes.similarity import Similarity
from doorstep.learn.trees import grow_trees

_TREES = {
    "objective": "l1",
    "learning_rate": 0.06,
    "num_leaves": 12,
    "min_data_in_leaf": 15,
    "feature_fraction": 0.4,
    "max_bin": 63,
}
_ROUNDS, _ROUNDS_FOR_NEW = 160, 30
_FEWEST_ROWS, _MOST_ROWS = 150, 200_000
_WEEKS_PER_NEW_ITEM = 4
_WEEKS_HELD_OUT = 12
_USUAL_MISS = 0.4
_OPTIMISM = 1.1
"""Held-out weeks are hidden from the trees, but not from the seasons or the neighbours."""


@dataclass(frozen=True)
class MenuForecast:
    rows: pl.DataFrame
    """week, item, share, is_new, doubt (the standard deviation of its log), and `last_share`."""
    cannibalisation: float
    uses_trees: bool


def forecast_menu(
    sales: pl.DataFrame, menu: pl.DataFrame, baskets: Sequence[Sequence[str]], seed: int
) -> MenuForecast:
    """Every week of `sales` must come before those of `menu`."""
    rows = pl.concat([sales, menu], how="diagonal").with_columns(
        pl.col(TRAITS).forward_fill().over("item")
    )
    rows, vectors, cannibalisation = _described(rows, sales.height, baskets, seed)
    traits = np.column_stack([rows.select(**TRAIT_INPUTS).cast(pl.Float64).to_numpy(), vectors])
    inputs = np.column_stack([traits, rows.select("^record_.*$").cast(pl.Float64).to_numpy()])
    is_past = np.arange(rows.height) < sales.height
    is_new = rows["weeks_sold"].is_null().to_numpy()
    is_reliable = is_past & ~rows["sold_out"].fill_null(False).to_numpy()
    weeks_left = rows.select(pl.col("quantity").cum_count(reverse=True).over("item")).to_series()
    is_lately = (weeks_left <= _WEEKS_PER_NEW_ITEM).to_numpy()

    known = _Learner(rows, inputs, "usual", _ROUNDS, seed)
    # Every past item stands in for a new one here: none of these inputs uses its own sales.
    unseen = _Learner(rows, traits, "neighbours", _ROUNDS_FOR_NEW, seed)
    popularity = np.zeros(rows.height)
    for learner, taught, asked in (
        (known, is_reliable & ~is_new, ~is_past & ~is_new),
        (unseen, is_reliable & is_lately, ~is_past & is_new),
    ):
        popularity[asked] = learner.predict(taught, asked)

    appeal = (pl.lit(popularity) + pl.col("setting")).exp()
    past_share = pl.col("quantity") / pl.sum("quantity").over("week")
    coming = rows.with_columns(appeal=appeal, past_share=past_share).select(
        "week",
        "item",
        share=pl.col("appeal") / pl.sum("appeal").over("week"),
        is_new=is_new,
        doubt=_doubts(known, is_reliable, is_new),
        last_share=pl.col("past_share").forward_fill().over("item"),
    )
    uses_trees = bool(np.sum(is_reliable & ~is_new) >= _FEWEST_ROWS)
    return MenuForecast(coming[sales.height :], cannibalisation, uses_trees)


def _described(
    rows: pl.DataFrame, sold: int, baskets: Sequence[Sequence[str]], seed: int
) -> tuple[pl.DataFrame, Floats, float]:
    """Add popularity, the effect of its setting, and its record; give word vectors and rivalry."""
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
class _Learner:
    """Trees that correct a plain estimate of popularity, when there are rows enough."""

    rows: pl.DataFrame
    inputs: Floats
    start: str
    rounds: int
    seed: int

    def predict(self, taught: Flags, asked: Flags) -> Floats:
        start = self.rows[self.start].to_numpy()
        lessons = np.flatnonzero(taught)[-_MOST_ROWS:]
        if len(lessons) < _FEWEST_ROWS or not asked.any():
            return np.asarray(start[asked])
        target = self.rows["popularity"].to_numpy() - start
        weight = np.exp(start[lessons] / 2)  # best sellers move the shares most
        params = _TREES | {"seed": self.seed}
        trees = grow_trees(
            self.inputs[lessons], target[lessons], params, self.rounds, weight=weight
        )
        return np.asarray(start[asked] + trees.predict(self.inputs[asked]))


def _doubts(known: _Learner, is_reliable: Flags, is_new: Flags) -> Floats:
    """How far each row's popularity may miss, going by misses on rows that were not learned."""
    rows = known.rows
    weeks = rows["week"].rank("dense").to_numpy().astype(int)
    last = weeks[is_reliable].max(initial=0)
    is_late = weeks > last - min(_WEEKS_HELD_OUT, last // 2)
    held_out = is_reliable & ~is_new & is_late
    popularity, quantity = rows["popularity"].to_numpy(), rows["quantity"].to_numpy()
    predicted = known.predict(is_reliable & ~is_new & ~is_late, held_out)
    from_few_weeks = np.sqrt(1 + 1 / rows["weeks_sold"].fill_null(1).to_numpy())

    def typical(misses: Floats, among: Flags, scale: Floats) -> float:
        beyond_sampling = (misses**2 - 1 / (quantity[among] + 1)) / scale[among] ** 2
        total = max(beyond_sampling.sum(), 0) + _USUAL_MISS**2
        return float(_OPTIMISM * np.sqrt(total / (len(misses) + 1)))

    as_if_new = (popularity - rows["neighbours"].to_numpy())[is_reliable]
    return np.where(
        is_new,
        typical(as_if_new, is_reliable, np.ones(rows.height)),
        typical(popularity[held_out] - predicted, held_out, from_few_weeks) * from_few_weeks,
    )
