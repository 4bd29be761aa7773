"""Breach feedback: keeping each on-time target's real rate on target.

Every target on a grid makes its own promise for each order and counts its own breaches, so
any target can be asked for at any time, between two of them if need be.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.features.encoding import batches
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.eta.forecast.survival import SurvivalCurves
from doorstep.eta.live.feeds import Feeds
from doorstep.eta.live.ticks import Ticks
from doorstep.eta.policy import RangePolicy, RiskPrice, latest_column, risk_cap
from doorstep.learn.distribution import Durations

TARGET_GRID = np.array(
    [0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.92, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99, 0.995]
)
_ALLOWED = 1 - TARGET_GRID
_PRICE_HALF_LIFE_DAYS = 3
_BREACH_JOURNEYS, _LEAST_BREACH_DAYS = 12, 14
"""The half-life of the breach counts."""
_PRIOR_JOURNEYS, _LEAST_PRIOR_DAYS = 18, 3
"""The prior weight of the model's own late rate: breaches come in waves as long as a journey."""
_PRIOR_BREACHES = 10
_WARM_UP_ROUNDS = 8


@dataclass(frozen=True)
class BreachCounts:
    """Decayed counters, with a column for each target."""

    orders: float
    priced_risk: Floats
    """Each promise's risk times its price. Risk falls about as the price rises, so this is the
    price that would give a late rate of 1."""
    breaches: Floats
    expected: Floats
    falling_due: Floats
    """The breaches expected in each coming tick."""


@dataclass(frozen=True)
class OpenPromises:
    """A row for each order and a column for each target."""

    latest: Floats
    """The step promised; infinite where none was."""
    counted: Floats
    """How much of a breach has been counted so far."""

    @classmethod
    def none(cls, count: int) -> Self:
        shape = (count, len(TARGET_GRID))
        return cls(np.full(shape, np.inf), np.zeros(shape, np.float32))

    def __getitem__(self, rows: Ints) -> Self:
        """Row -1 stands for an order with no promise."""
        none = self.none(1)
        latest, counted = (
            np.vstack([self.latest, none.latest]),
            np.vstack([self.counted, none.counted]),
        )
        return type(self)(latest[rows], counted[rows])


@dataclass(frozen=True)
class Feedback:
    range_policy: RangePolicy
    typical: float
    horizon: int
    per_day: int
    by_cost: bool = True
    """False leaves every order at the target's own quantile, as fixed rules do."""

    def risk_price(self, price_grids: Floats, target: float) -> RiskPrice:
        """A target's price under each of the stacked `price_grids`, interpolated on the grid."""
        place = np.interp(-np.log(1 - target), -np.log(_ALLOWED), np.arange(len(TARGET_GRID)))
        shares = np.maximum(1 - abs(np.arange(len(TARGET_GRID)) - place), 0)
        price, cap, inflation = np.exp(np.log(price_grids) @ shares).T[:, :, None]
        if not self.by_cost:
            return RiskPrice(0 * price, np.full_like(cap, 1 - target), inflation)
        return RiskPrice(price, cap, np.minimum(inflation, risk_cap(np.array(1 - target)) / cap))

    def warmed_up(self, orders: Orders, durations: Durations, tick: int) -> BreachCounts:
        """Counts whose prices suit these recent orders, with no promise yet judged."""
        days = max(np.ptp(orders.placed) / self.per_day, 1) if len(orders) else 1
        weight = len(orders) / days * _PRICE_HALF_LIFE_DAYS / np.log(2)
        zeros = np.zeros(len(TARGET_GRID))
        due = np.zeros((2 * self.horizon // tick + 2, len(TARGET_GRID)))
        breach_counts = BreachCounts(weight, zeros + weight * self.horizon / 30, zeros, zeros, due)
        survival = SurvivalCurves.of(orders, durations, self.horizon)
        for _ in range(_WARM_UP_ROUNDS if len(orders) else 0):
            priced_risk = self._promise(breach_counts, survival)[2].mean(axis=0) * weight
            breach_counts = BreachCounts(
                weight, np.sqrt(priced_risk * breach_counts.priced_risk), zeros, zeros, due
            )
        return breach_counts

    def sweep(
        self,
        breach_counts: BreachCounts,
        open_promises: OpenPromises,
        orders: Orders,
        outcomes: Outcomes,
        durations: Durations,
        ticks: Ticks,
        feeds: Feeds,
    ) -> tuple[list[BreachCounts], OpenPromises]:
        """The counts at the start of each tick and after the last, and the promises made."""
        memory = max(_BREACH_JOURNEYS * self.typical, _LEAST_BREACH_DAYS * self.per_day)
        quick, slow = ticks.fading(np.array([_PRICE_HALF_LIFE_DAYS * self.per_day, memory]))
        latest, counted = open_promises.latest.copy(), open_promises.counted.copy()
        ended = np.minimum(outcomes.ended, orders.placed + self.horizon)
        waiting = np.flatnonzero((orders.placed < ticks.begin) & (ended >= ticks.begin))
        counts_by_tick, grid = [breach_counts], np.arange(len(TARGET_GRID))
        for tick, (end, placed) in enumerate(
            zip(ticks.ends(), ticks.rows(orders.placed), strict=True)
        ):
            priced_risk, due = breach_counts.priced_risk * quick, breach_counts.falling_due.copy()
            for rows in (placed[part] for part in batches(len(placed), 4096) if len(placed)):
                survival = SurvivalCurves.of(orders[rows], durations[rows], self.horizon)
                steps, risks, priced = self._promise(breach_counts, survival)
                latest[rows], priced_risk = steps, priced_risk + priced.sum(axis=0)
                wait = np.minimum((steps - end) // ticks.steps + 1, len(due) - 1)
                np.add.at(due, (wait, grid), risks)

            waiting = np.concatenate([waiting, placed])
            unheard = feeds.unheard(tick, waiting)
            heard = 1 - unheard.sum() / max(len(waiting), 1)
            overdue = waiting[(latest[waiting, 0] < end) & ~unheard]
            late = _lateness(
                orders[overdue], outcomes[overdue], durations[overdue], latest[overdue], end
            )
            breaches = breach_counts.breaches * slow + (late - counted[overdue]).sum(axis=0)
            counted[overdue] = late
            waiting = waiting[ended[waiting] >= end]
            breach_counts = BreachCounts(
                breach_counts.orders * quick + len(placed),
                priced_risk,
                breaches.clip(0),
                breach_counts.expected * slow + due[0] * heard,
                np.vstack([due[1:], np.zeros(len(TARGET_GRID))]),
            )
            counts_by_tick.append(breach_counts)
        return counts_by_tick, OpenPromises(latest, counted)

    def price_grid(self, breach_counts: BreachCounts) -> Floats:
        """Rows of each target's price, cap and inflation. A stricter target never asks for less."""
        daily = breach_counts.orders * np.log(2) / _PRICE_HALF_LIFE_DAYS
        days = max(_PRIOR_JOURNEYS * self.typical / self.per_day, _LEAST_PRIOR_DAYS)
        prior = _PRIOR_BREACHES + _ALLOWED * daily * days
        inflation = ((breach_counts.breaches + prior) / (breach_counts.expected + prior)).clip(
            0.5, 3
        )
        price = (
            (breach_counts.priced_risk + 1e-9)
            / (breach_counts.orders + 1e-9)
            * inflation
            / _ALLOWED
        )
        price = np.maximum.accumulate(price.clip(1, 1e3 * self.horizon))
        return np.array([price, np.minimum.accumulate(risk_cap(_ALLOWED) / inflation), inflation])

    def _promise(
        self, breach_counts: BreachCounts, survival: SurvivalCurves
    ) -> tuple[Ints, Floats, Floats]:
        """Each target's promised step, its risk, and that risk priced."""
        prices, caps, inflation = self.price_grid(breach_counts)[:, :, None, None]
        risk_price = (
            RiskPrice(prices, caps, inflation)
            if self.by_cost
            else RiskPrice(0 * prices, _ALLOWED[:, None, None], inflation)
        )
        rows, chosen = (
            np.arange(len(survival.steps))[:, None],
            latest_column(survival, risk_price, self.range_policy).T,
        )
        risks = survival.risk[rows, chosen].astype(np.float64)
        return survival.steps[rows, chosen], risks, risks * prices.ravel()


def _lateness(
    orders: Orders, outcomes: Outcomes, durations: Durations, latest: Floats, now: int
) -> Floats:
    """1 for a late arrival; for an open order past its date, the chance that it is not lost."""
    arrives = outcomes.arriving(orders, durations, now)
    missed = latest < np.floor(np.minimum(outcomes.delivered, now))[:, None]
    return np.asarray(missed * arrives[:, None], np.float32)
