"""How much of each ingredient to order for a site, and by when."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.demand.supply.ingredients import Terms
from doorstep.demand.supply.stock import Stock
from doorstep.demand.supply.suppliers import Supplier

_HOLDING = 0.02
"""The part of its cost that is lost by buying a unit early, when it keeps."""
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Purchase:
    order_by: date
    site: str
    ingredient: str
    quantity: float
    unit: str
    packs: float
    cost: float
    deliver_on: date
    expected_need: float
    """Until the next delivery."""
    expected_stock: float
    """What is held or on order for that time, less what will expire unused."""
    supplier: str | None


@dataclass(frozen=True)
class Cover:
    """One ingredient's week at a site."""

    week: date
    site: str
    ingredient: str
    unit: str
    need: float
    low: float
    high: float
    bought: float
    chance_covered: float
    expected_short: float
    expected_expired: float
    chance_short_before_delivery: float
    """Of running out before an order placed now could arrive."""


@dataclass(frozen=True)
class Schedule:
    """The periods to buy for, as days from `today`."""

    today: date
    days: Ints
    step: int
    cycles: Mapping[date, Ints]
    """The periods that the service level holds for together, such as a menu week's."""
    undated_arrive: float = 0
    """The day by which a delivery on order is expected, when it has no date or is overdue."""


@dataclass(frozen=True)
class Buyer:
    site: str
    schedule: Schedule
    terms: Terms
    settings: Settings

    @cached_property
    def supplier(self) -> Supplier:
        return self.terms.supplier_from(self.schedule.today, self.settings.calendar)

    def plan(self, needs: Floats) -> tuple[list[Purchase], list[Cover]]:
        """An order-up-to policy. `needs` has a row a period and a column a scenario."""
        days, step = self.schedule.days, self.schedule.step
        stock, purchases, cover = self._opening(needs), [], []
        for first_day, cycle in self.schedule.cycles.items():
            too_soon, spans = self._spans(cycle[needs[cycle].any(axis=1)])
            stock, early, expired = stock.after(needs[too_soon], days[too_soon], 0)
            level = _level_for_each(
                [needs[span] for _, span in spans], self.settings.demand.service_level
            )
            short, bought = early, 0.0
            for delivery, span in spans:
                unaided, gap, _ = stock.after(needs[span], days[span], 0)
                is_fresh = days[span[0]] < delivery + self.terms.shelf_days
                if quantity := is_fresh and self._quantity(gap, level, np.ptp(days[span]) + step):
                    held = np.mean(needs[span].sum(axis=0) - gap + unaided.left(days[span[-1]]))
                    purchases.append(self._purchase(quantity, delivery, needs[span], held))
                    stock = stock.receiving(quantity, delivery, self.terms.shelf_days)
                stock, unmet, lost = stock.after(needs[span], days[span], 0)
                short, expired, bought = short + unmet, expired + lost, bought + quantity
            stock, _, lost = stock.after(needs[:0], days[:0], days[cycle[-1]] + step)
            if (need := needs[cycle].sum(axis=0)).any():
                cover.append(self._cover(first_day, need, bought, short, expired + lost, early))
        return purchases, cover

    def chance_short_unaided(self, needs: Floats) -> float:
        """The chance of running out if nothing more is ordered."""
        _, short, _ = self._opening(needs).after(needs, self.schedule.days, 0)
        return float(np.mean(short > _ROUNDING * needs.sum(axis=0)))

    def _opening(self, needs: Floats) -> Stock:
        terms, today = self.terms, self.schedule.today
        stock = Stock(np.zeros(needs.shape[1])).receiving(terms.on_hand, 0, terms.shelf_days)
        for due, quantity in terms.on_order:
            arrives = (due - today).days if due and due >= today else self.schedule.undated_arrive
            stock = stock.receiving(quantity, arrives, terms.shelf_days)
        return stock

    def _spans(self, used: Ints) -> tuple[Ints, list[tuple[int, Ints]]]:
        """The periods that no new order can reach, and each delivery with those it must last."""
        days = self.schedule.days
        too_soon = used[days[used] < self.supplier.first_delivery()]
        spans, left = [], used[len(too_soon) :]
        while len(left):
            delivery = self.supplier.last_delivery(int(days[left[0]]))
            reached = np.sum(days[left] < delivery + self.terms.shelf_days)
            spans.append((delivery, left[: max(reached, 1)]))
            left = left[max(reached, 1) :]
        return too_soon, spans

    def _quantity(self, gap: Floats, level: float, days: int) -> float:
        """`gap` is what the stock would lack, by scenario, over these `days`."""
        if self.settings.demand.buy_for == "service":
            return self._rounded_up(_quantile(gap, level))
        terms = self.terms
        if terms.unit_cost is None or terms.shortage_cost is None:
            raise DoorstepError(
                f"buying for cost needs a unit_cost and a shortage_cost for {terms.ingredient}"
            )
        # The newsvendor's balance. A spare unit is wasted as far as its shelf life is used up.
        over = terms.unit_cost * np.clip(days / terms.shelf_days, _HOLDING, 1)
        under = terms.shortage_cost
        more = self._rounded_up(_quantile(gap, under / (under + over or 1)))
        fewer = more - terms.pack_size if more - terms.pack_size >= terms.minimum_order else 0.0
        return min(
            (0.0, fewer, more),
            key=lambda trial: np.maximum(over * (trial - gap), under * (gap - trial)).mean(),
        )

    def _rounded_up(self, wanted: float) -> float:
        if wanted < _ROUNDING:
            return 0.0
        least = max(wanted * (1 - _ROUNDING / 10), self.terms.minimum_order)
        pack = self.terms.pack_size or (1 if least >= 10 else 0.01)
        return round(math.ceil(round(least / pack, 9)) * pack, 9)

    def _purchase(self, quantity: float, delivery: int, needs: Floats, held: float) -> Purchase:
        terms, supplier = self.terms, self.supplier
        return Purchase(
            supplier.date_of(supplier.last_order(delivery)),
            self.site,
            terms.ingredient,
            quantity,
            terms.unit,
            round(quantity / terms.pack_size) if terms.pack_size else math.nan,
            math.nan if terms.unit_cost is None else quantity * terms.unit_cost,
            supplier.date_of(delivery),
            needs.sum(axis=0).mean(),
            held,
            terms.supplier,
        )

    def _cover(
        self, week: date, need: Floats, bought: float, short: Floats, expired: Floats, early: Floats
    ) -> Cover:
        return Cover(
            week,
            self.site,
            self.terms.ingredient,
            self.terms.unit,
            need.mean(),
            _quantile(need, 0.1),
            _quantile(need, 0.9),
            bought,
            float(np.mean(short <= _ROUNDING * need)),
            short.mean(),
            expired.mean(),
            float(np.mean(early > _ROUNDING * need)),
        )


def _level_for_each(spans: Sequence[Floats], service_level: float) -> float:
    """The level at which each delivery must last, for the whole week to at `service_level`."""
    if len(spans) < 2:
        return service_level
    needs = [span.sum(axis=0) for span in spans]
    ranks = [np.searchsorted(np.sort(need), need) for need in needs]
    return max(service_level, (_quantile(np.max(ranks, axis=0), service_level) + 1) / len(ranks[0]))


def _quantile(values: Floats, level: float) -> float:
    place = max(math.ceil(level * len(values)) - 1, 0)
    return float(np.partition(values, place)[place])


def as_frame(rows: Sequence[Any], kind: type) -> pl.DataFrame:
    """Dataclasses of one `kind`, a row each."""
    schema = {field.name: field.type for field in fields(kind)}
    values = [tuple(vars(row).values()) for row in rows]
    return pl.DataFrame(values, schema, orient="row").fill_nan(None)  # type: ignore[arg-type]
