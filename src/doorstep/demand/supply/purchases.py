"""How much of each ingredient to order for a site, and by when."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import date, timedelta

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.core.settings.demand import DemandSettings
from doorstep.demand.supply.coming import Periods
from doorstep.demand.supply.ingredients import Terms
from doorstep.demand.supply.needs import Workload
from doorstep.demand.supply.stock import Stock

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
class SitePlan:
    purchases: pl.DataFrame
    cover: pl.DataFrame
    busy_day: Floats
    """Boxes in each period, in the scenario that one in ten exceeds."""


@dataclass(frozen=True)
class Buying:
    workload: Workload
    terms: Sequence[Terms]
    policy: DemandSettings


def plan_site(buying: Buying) -> SitePlan:
    needs, boxes = buying.workload.scenarios()
    purchases: list[Purchase] = []
    cover: list[Cover] = []
    for terms, need in zip(buying.terms, needs, strict=True):
        if need.any():
            buyer = _Buyer(buying.workload.site, buying.workload.periods, terms, buying.policy)
            bought, weeks = buyer.plan(need.astype(float))
            purchases += bought
            cover += weeks
    busy_day = np.quantile(boxes, 0.9, axis=1)
    return SitePlan(_frame(purchases, Purchase), _frame(cover, Cover), busy_day)


@dataclass(frozen=True)
class _Buyer:
    site: str
    periods: Periods
    terms: Terms
    policy: DemandSettings

    def plan(self, needs: Floats) -> tuple[list[Purchase], list[Cover]]:
        """Top the stock up at each delivery. `needs` has a row a period."""
        terms, days = self.terms, self.periods.days_away
        stock = Stock(np.zeros(needs.shape[1])).receiving(terms.on_hand, terms.shelf_days)
        stock = stock.receiving(terms.on_order, max(days[0] + terms.shelf_days, terms.lead_days))
        purchases, cover = [], []
        for number, week in enumerate(self.periods.weeks):
            in_week = np.flatnonzero(self.periods.week_of == number)
            end = days[in_week[-1]] + self.periods.step
            too_soon, spans = self._spans(in_week[needs[in_week].any(axis=1)])
            stock, early, expired = stock.after(needs[too_soon], days[too_soon], 0)
            level = _level_for_each([needs[span] for span in spans], self.policy.service_level)
            short, bought = early, 0.0
            for span in spans:
                _, gap, _ = stock.after(needs[span], days[span], 0)
                if quantity := self._quantity(gap, level, np.ptp(days[span]) + self.periods.step):
                    stock = stock.receiving(quantity, days[span[0]] + terms.shelf_days)
                    purchases.append(self._purchase(quantity, int(span[0]), needs[span]))
                stock, unmet, lost = stock.after(needs[span], days[span], 0)
                short, expired, bought = short + unmet, expired + lost, bought + quantity
            stock, _, lost = stock.after(needs[:0], days[:0], end)
            if (need := needs[in_week].sum(axis=0)).any():
                cover.append(self._cover(week, need, bought, short, expired + lost, early))
        return purchases, cover

    def _spans(self, used: Ints) -> tuple[Ints, list[Ints]]:
        """The periods that no new order can reach, and those that each delivery must last."""
        days = self.periods.days_away
        too_soon = used[days[used] < self.terms.lead_days]
        spans, left = [], used[len(too_soon) :]
        while len(left):
            spans.append(left[days[left] < days[left[0]] + self.terms.shelf_days])
            left = left[len(spans[-1]) :]
        return too_soon, spans

    def _quantity(self, gap: Floats, level: float, days: int) -> float:
        """`gap` is what the stock would lack, by scenario, over these `days`."""
        if self.policy.buy_for == "service":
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

    def _purchase(self, quantity: float, period: int, needs: Floats) -> Purchase:
        terms, delivery = self.terms, self.periods.dates[period]
        return Purchase(
            delivery - timedelta(math.ceil(terms.lead_days)),
            self.site,
            terms.ingredient,
            quantity,
            terms.unit,
            round(quantity / terms.pack_size) if terms.pack_size else math.nan,
            math.nan if terms.unit_cost is None else quantity * terms.unit_cost,
            delivery,
            needs.sum(axis=0).mean(),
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


def _frame(rows: Sequence[Purchase | Cover], kind: type) -> pl.DataFrame:
    schema = {field.name: field.type for field in fields(kind)}
    values = [tuple(vars(row).values()) for row in rows]
    return pl.DataFrame(values, schema, orient="row").fill_nan(None)  # type: ignore[arg-type]
