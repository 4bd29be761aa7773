"""From a distribution to a promise: each order's date is the cheapest that its risk allows."""

from dataclasses import dataclass

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.features.rows import Rows
from doorstep.eta.forecast.survival import SurvivalCurves

_REMOTE = 0.001
"""The risk at which to end the range of an order that goes far outside all history."""


@dataclass(frozen=True)
class RiskPrice:
    """What one on-time target asks of promises: columns with one row, or a row for each order."""

    price: Floats
    """The steps of extra waiting that are worth avoiding one late order."""
    cap: Floats
    """The most risk, as the model sees it, that one order may carry."""
    even_cap: Floats
    """The same for a vague order, which carries no more than the allowed late rate."""
    inflation: Floats
    """Broken promises lately, as a multiple of those that the model expected."""


@dataclass(frozen=True)
class RangePolicy:
    """How the range opens, and what the business would pay to change it."""

    early: float
    """The largest share of orders that may arrive before a free range."""
    width: int | None = None
    """A fixed number of steps for the range to cover."""
    early_price: float = 0
    """What an early arrival costs, in steps of waiting. Negative where it pleases."""
    least_price: float = 0
    """What a late order costs the business, in steps of waiting."""


@dataclass(frozen=True)
class Promises(Rows):
    earliest: Ints
    likely: Ints
    latest: Ints
    chance: Floats
    """NaN where none can be stated."""

    @property
    def dates(self) -> Ints:
        return np.array([self.earliest, self.likely, self.latest])


def risk_cap(allowed: Floats) -> Floats:
    """Twice the allowed late rate, and less where that would mean giving up on an order."""
    return np.asarray(np.minimum(2 * allowed, allowed + 0.15))


def latest_column(
    survival: SurvivalCurves, risk_price: RiskPrice, range_policy: RangePolicy
) -> Ints:
    """A price with a further leading axis, one a target, gives a row of columns for each."""
    waiting = (survival.steps - survival.steps[:, :1]).astype(np.float32)
    price = np.maximum(risk_price.price, range_policy.least_price, dtype=np.float32)
    cost, width = waiting + price * survival.risk, range_policy.width
    if width and range_policy.early_price:
        cost[..., width:] += range_policy.early_price * (1 - survival.risk[:, :-width])
    cap = np.where(survival.is_vague[:, None], risk_price.even_cap, risk_price.cap)
    return np.asarray(np.maximum(cost.argmin(axis=-1), survival.first_within(cap)))


def choose(survival: SurvivalCurves, risk_price: RiskPrice, range_policy: RangePolicy) -> Promises:
    latest = latest_column(survival, risk_price, range_policy)
    if np.count_nonzero(survival.is_far):
        latest = np.where(
            survival.is_far, np.maximum(survival.first_within(_REMOTE), latest), latest
        )
    likely = np.minimum(survival.first_within(0.5), latest)
    if range_policy.width:
        earliest = np.maximum(latest - range_policy.width + 1, 0)
    else:
        earliest = np.minimum(_free_earliest(survival, range_policy), likely)
    risk = survival.risk_at(latest) * risk_price.inflation[:, 0]
    chance = np.maximum(1 - risk, 0)
    chance[survival.is_far] = np.nan
    earliest, likely, latest = survival.step_at(np.array([earliest, likely, latest]))
    return Promises(earliest, likely, latest, chance)


def _free_earliest(survival: SurvivalCurves, range_policy: RangePolicy) -> Ints:
    """As late as the early share allows, or sooner where an early arrival costs more than width."""
    allowed = survival.first_within(1 - range_policy.early)
    if range_policy.early_price <= 0:
        return allowed
    before = np.pad(1 - survival.risk[:, :-1], ((0, 0), (1, 0)))
    cost = range_policy.early_price * before - (survival.steps - survival.steps[:, :1])
    within = np.arange(cost.shape[1]) <= allowed[:, None]
    return np.asarray(np.where(within, cost, np.inf).argmin(axis=1))
