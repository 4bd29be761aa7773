"""The plan's boxes, real and simulated, and the site that packs each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from doorstep.core.arrays import Floats, Ints
from doorstep.demand.baskets import Baskets, counts_of
from doorstep.demand.boxes.distinct import within_reach
from doorstep.demand.boxes.fill import apportion, check_count, fill_boxes, simulated_ids
from doorstep.demand.supply.coming import Choices, Periods, Unchosen
from doorstep.demand.supply.needs import Load
from doorstep.demand.supply.routing import UNPACKED, Kinds, flows, route
from doorstep.demand.supply.sites import Sites

_SAMPLE = 20_000
_GRID = (0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.85, 0.92, 0.96, 0.99, 1)


@dataclass(frozen=True)
class Filler:
    periods: Periods
    choices: Choices
    baskets: Baskets | None
    rng: np.random.Generator

    def fill(self, week: int, sizes: Ints) -> sparse.csr_array:
        """Units by box and by item of `choices`."""
        on_menu = np.flatnonzero(self.choices.shares[week])
        shares = self.choices.shares[week, on_menu]
        if len(sizes) and (self.baskets is None or self.baskets.are_distinct):
            shares = within_reach(shares, sizes)
        boxes = fill_boxes(self.choices.items[on_menu], shares, sizes, self.baskets, self.rng)
        shape = (len(sizes), len(self.choices.items))
        return sparse.csr_array((boxes.data, on_menu[boxes.indices], boxes.indptr), shape)


@dataclass(frozen=True)
class Packing:
    boxes: pl.DataFrame
    """order_id, period, site, portions, is_real and, once routed, why a box has no site."""
    counts: sparse.csr_array
    """Units by box and item."""

    @classmethod
    def of(cls, unchosen: Mapping[str, Unchosen], real: pl.DataFrame, filler: Filler) -> Self:
        """The likeliest number of boxes, each at the site that it was forecast for."""
        expected = pl.concat(
            rest.expected.with_columns(site=pl.lit(site)) for site, rest in unchosen.items()
        ).sort("period", "site", "recipes_per_box", "portions")
        check_count(max(float(expected["orders"].sum()), 1))
        whole = apportion(round(expected["orders"].sum()), expected["orders"].to_numpy())
        empty = expected[np.repeat(np.arange(expected.height), whole)]
        empty = empty.sample(fraction=1, shuffle=True, seed=0).sort("period", maintain_order=True)
        week = filler.periods.week_of[empty["period"].to_numpy()]
        sizes = empty["recipes_per_box"].to_numpy()
        filled = [filler.fill(n, sizes[week == n]) for n in range(len(filler.periods.weeks))]

        columns = ["order_id", "period", "site", "portions"]
        orders = real.select(columns).unique("order_id", maintain_order=True)
        lines = real.with_columns(box=pl.col("order_id").rle_id())
        ids = simulated_ids(empty.height, orders["order_id"])
        simulated = empty.with_columns(order_id=ids).select(columns).with_columns(is_real=False)
        boxes = pl.concat([orders.with_columns(is_real=True), simulated])
        counts = sparse.vstack([counts_of(lines, orders.height, filler.choices.items), *filled])
        return cls(boxes.with_columns(reason=pl.lit(None, pl.String)), counts.tocsr())

    def routed(self, sites: Sites, items: pl.Series, capacity: Floats) -> Self:
        hosting = sites.hosting(items)
        kinds = Kinds.of(self.counts, hosting)
        period = self.boxes["period"].to_numpy()
        is_real = self.boxes["is_real"].to_numpy()
        site = np.empty(len(period), np.int64)
        for boxes in (np.flatnonzero(period == number) for number in np.unique(period)):
            today = Kinds(kinds.of_box[boxes], kinds.can_pack)
            site[boxes] = route(today, is_real[boxes], capacity, sites.cost)
        unpacked = np.flatnonzero(site == UNPACKED)
        reasons = [_why(able, sites.names) for able in kinds.can_pack]
        why = pl.Series(reasons, dtype=pl.String).gather(kinds.of_box[unpacked])
        reason = self.boxes["reason"].clone().scatter(unpacked, why)
        names = pl.Series([*sites.names, None]).gather(site)
        return replace(self, boxes=self.boxes.with_columns(site=names, reason=reason))

    def real_by_site(self, periods: int) -> dict[str, dict[int, Floats]]:
        """`Workload.real` for each site that has real orders."""
        found: dict[str, dict[int, Floats]] = {}
        real = self.boxes.with_row_index("box").filter("is_real").drop_nulls("site")
        for (site, portions), boxes in real.group_by("site", "portions", maintain_order=True):
            used = _totals(
                self.counts[boxes["box"].to_numpy()], boxes["period"].to_numpy(), periods
            )
            found.setdefault(site, {})[portions] = used
        return found


def boxes_by_site(boxes: pl.DataFrame, sites: list[str], periods: int) -> Ints:
    """The number of boxes, with a row a site and a column a period."""
    site = pl.col("site").cast(pl.Enum(sites)).to_physical().cast(pl.Int64)
    cells = boxes.select(site * periods + pl.col("period")).to_series().drop_nulls().to_numpy()
    return np.bincount(cells, minlength=len(sites) * periods).reshape(len(sites), periods)


def loads(unchosen: Unchosen, sites: Sites, spare: Floats, filler: Filler) -> list[Load]:
    """Route a typical mix of boxes at a grid of volumes, so that no scenario needs a solver.

    `spare` is each period's capacity by site, after real orders.
    """
    totals = np.quantile(unchosen.total, _GRID, axis=0).T
    hosting = sites.hosting(filler.choices.items)
    carried = np.zeros((len(sites.names), *totals.shape, len(hosting) + 1))
    mix = np.bincount(unchosen.expected["recipes_per_box"], unchosen.expected["orders"] + 1e-9)
    sizes = np.repeat(np.arange(len(mix)), apportion(_SAMPLE, mix))
    for week in range(len(filler.periods.weeks)):
        sample = filler.fill(week, sizes)
        kinds = Kinds.of(sample, hosting)
        used = _totals(sample, kinds.of_box, len(kinds.can_pack))
        by_kind = used / used.sum(axis=0).clip(1)
        kind_shares = by_kind[:, -1]
        for period in np.flatnonzero(filler.periods.week_of == week):
            counts = np.outer(totals[period], kind_shares)
            sent = flows(counts, kinds.can_pack, spare[period], sites.cost)
            carried[:, period] = (sent / kind_shares[:, None]).transpose(2, 0, 1) @ by_kind
    return [Load(totals, part) for part in carried]


def _totals(counts: sparse.csr_array, group: Ints, groups: int) -> Floats:
    """By group: units of each item, then boxes."""
    members = sparse.csr_array(
        (np.ones(len(group)), (group, np.arange(len(group)))), (groups, len(group))
    )
    return np.column_stack([(members @ counts).toarray(), members.sum(axis=1)])


def _why(can_pack: Floats, names: list[str]) -> str:
    able = [name for name, can in zip(names, can_pack, strict=True) if can]
    if not able:
        return "no site hosts all its items"
    full = f"no capacity left at {', '.join(able)}"
    others = [name for name in names if name not in able]
    return f"its items are not all hosted at {', '.join(others)}, and {full}" if others else full
