"""A periodic review of stock: today's order must last until the next review's comes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain

import numpy as np

from doorstep import parallel
from doorstep.core.arrays import Floats
from doorstep.core.settings import Settings
from doorstep.demand.products.prediction import Prediction
from doorstep.demand.replenishment.usage import needs
from doorstep.demand.series.counts import ONLY_SITE
from doorstep.demand.supply.bill import Bill
from doorstep.demand.supply.ingredients import Terms
from doorstep.demand.supply.purchases import Buyer, Purchase, Schedule

_INGREDIENTS_AT_ONCE = 500


@dataclass(frozen=True)
class Position:
    site: str
    ingredient: str
    supplier: str | None
    unit: str
    on_hand: float
    on_order: float
    days_of_cover: float
    """How long what is on hand would last at the expected use."""
    until: date
    """The delivery of the next review's order, up to which the rest is counted."""
    need: float
    low: float
    high: float
    bought: float
    chance_short_without_order: float
    chance_short: float
    chance_short_before_delivery: float


def days_to_cover(terms: Terms, today: date, settings: Settings) -> int:
    supplier = terms.supplier_from(today, settings.calendar)
    # A supplier who next delivers after the next review is ordered from now, for a full cycle.
    after_first = supplier.last_order(supplier.first_delivery()) + 1
    return supplier.first_delivery(max(settings.demand.review_days, after_first))


def review_all(
    prediction: Prediction,
    bill: Bill,
    terms: Mapping[str, Sequence[Terms]],
    today: date,
    settings: Settings,
) -> tuple[list[Purchase], list[Position]]:
    """`terms` has each site's, in the order of the bill's ingredients."""
    pieces = [
        (site, dict(enumerate(own[first : first + _INGREDIENTS_AT_ONCE], first)))
        for site, own in terms.items()
        for first in range(0, len(own), _INGREDIENTS_AT_ONCE)
    ]
    work = partial(_review_some, prediction, bill, today, settings)
    reviews = list(chain.from_iterable(parallel.each(work, pieces, "Reviewing", threads=True)))
    return [each for bought, _ in reviews for each in bought], [found for _, found in reviews]


def _review_some(
    prediction: Prediction,
    bill: Bill,
    today: date,
    settings: Settings,
    piece: tuple[str, Mapping[int, Terms]],
) -> list[tuple[list[Purchase], Position]]:
    site, terms = piece
    elapsed = (today - prediction.dates[0]).days
    days = {place: elapsed + days_to_cover(each, today, settings) for place, each in terms.items()}
    wanted = needs(prediction, bill, None if site == ONLY_SITE else site, days, settings)
    return [_review(site, terms[place], need[elapsed:], today, settings) for place, need in wanted]


def _review(
    site: str, terms: Terms, need: Floats, today: date, settings: Settings
) -> tuple[list[Purchase], Position]:
    """`need` has a row for each of `days_to_cover`, and a column a scenario."""
    days = np.arange(len(need))
    schedule = Schedule(today, days, 1, {today: days}, undated_arrive=terms.lead_days)
    buyer = Buyer(site, schedule, terms, settings)
    purchases, covers = buyer.plan(need)
    total = need.sum(axis=0)
    low, high = np.sort(total)[[len(total) // 10, len(total) * 9 // 10]]
    return purchases, Position(
        site,
        terms.ingredient,
        terms.supplier,
        terms.unit,
        terms.on_hand,
        sum(quantity for _, quantity in terms.on_order),
        min(_days_of_cover(terms.on_hand, need.mean(axis=1)), terms.shelf_days),
        buyer.supplier.date_of(len(need)),
        total.mean(),
        low,
        high,
        sum(purchase.quantity for purchase in purchases),
        buyer.chance_short_unaided(need),
        sum(1 - cover.chance_covered for cover in covers),
        sum(cover.chance_short_before_delivery for cover in covers),
    )


def _days_of_cover(on_hand: float, daily: Floats) -> float:
    """Beyond the days forecast, use goes on at their average. NaN if none is expected."""
    used = np.append(0, daily.cumsum())
    if on_hand < used[-1]:
        return float(np.interp(on_hand, used, np.arange(len(used)))) if on_hand else 0.0
    return float(on_hand / daily.mean()) if daily.any() else np.nan
