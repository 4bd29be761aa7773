"""What the sales of items will take from stock, directly or through recipes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.settings import Settings
from doorstep.core.spellings import spelled_as
from doorstep.demand.products.panel import Panel
from doorstep.demand.products.prediction import Prediction
from doorstep.demand.supply.bill import Bill
from doorstep.tables import Table

_LONGEST_STOCKOUT_DAYS = 91
_SERIES_KEPT = 1000


def with_stockouts(panel: Panel, stock: Table) -> Panel:
    """An item with none on hand has been out of stock since its last sale, not withdrawn."""
    counted = stock.frame.drop_nulls("on_hand").rename({"ingredient": "item"})
    on = ["item", "site"] if "site" in counted and counted["site"].count() else ["item"]
    empty = counted.filter(pl.sum("on_hand").over(on) == 0)
    empty = empty.with_columns(spelled_as(empty[name], panel.keys[name].unique()) for name in on)
    series = panel.keys.with_row_index().join(empty, on=on, how="semi")["index"].to_numpy()
    silence = (panel.sold[::-1, series] > 0).argmax(axis=0)
    silence[silence * panel.step > _LONGEST_STOCKOUT_DAYS] = 0
    is_sold_out = panel.is_sold_out.copy()
    is_sold_out[:, series] |= np.arange(panel.past)[::-1, None] < silence
    return replace(panel, is_sold_out=is_sold_out)


def needs(
    prediction: Prediction,
    bill: Bill,
    site: str | None,
    days: Mapping[int, int],
    settings: Settings,
) -> Iterator[tuple[int, Floats]]:
    """Each ingredient that a site uses, or that all do, with its needs by day and scenario.

    `days` says which ingredients are wanted, and how far ahead.
    """
    keys = prediction.keys.with_row_index("series")
    seed = settings.seed
    keys = keys if site is None else keys.filter(site=site)
    items = keys["item"].unique().sort()
    by_item = bill.amounts(items, settings.demand.portions or 1)
    amounts = by_item[items.search_sorted(keys["item"]).to_numpy()].tocsc()
    sites, series = keys["site"].to_list(), keys["series"].to_list()

    @cache
    def shared(site: str) -> Floats:
        rng = np.random.default_rng([seed, 0, *site.encode()])
        return prediction.site_factors(settings.demand.scenarios, rng)

    @lru_cache(_SERIES_KEPT)
    def sales(row: int, periods: int) -> Floats:
        rng = np.random.default_rng([seed, 1, series[row]])
        return prediction.scenarios(series[row], shared(sites[row])[:periods], rng)

    for ingredient in filter(days.__contains__, np.flatnonzero(np.diff(amounts.indptr)).tolist()):
        uses = slice(*amounts.indptr[ingredient : ingredient + 2])
        periods = -(-days[ingredient] // prediction.step)
        taken = zip(amounts.indices[uses].tolist(), amounts.data[uses], strict=True)
        total = sum(amount * sales(row, periods) for row, amount in taken)
        yield ingredient, np.asarray(total)[: days[ingredient]]
