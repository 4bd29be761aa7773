"""Breach feedback: keeping each on-time target's real rate on target.

Every target on a grid makes its own promise for each order and counts its own breaches, so
any target can be asked for at any time, between two of them if need be.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.features.orders import Outcomes
from doorstep.eta.features.rows import batches
from doorstep.eta.features.timing import Timing
from doorstep.eta.forecast.survival import Forecasts, SurvivalCurves
from doorstep.eta.live.run import Run
from doorstep.eta.policy import RangePolicy, RiskPrice, latest_column, risk_cap
from doorstep.learn.distribution import Durations

TARGET_GRID = np.array(
    [0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.92, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99, 0.995]
)
PRICE_HALF_LIFE_DAYS, PRICED_ORDERS = 3, 150
"""Prices follow the last few days' orders, or more days where those are few."""
_BREACH_JOURNEYS, _LEAST_BREACH_DAYS = 12, 14
"""The half-life of the breach counts."""
_PRIOR_JOURNEYS, _LEAST_PRIOR_DAYS = 18, 3
"""The prior weight of the model's own late rate: breaches come in waves as long as a journey."""
_PRIOR_BREACHES = 10
_INFLATION_LIMITS = (0.5, 3)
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
    def none(cls, count: int, targets: int) -> Self:
        shape = (count, targets)
        return cls(np.full(shape, np.inf), np.zeros(shape, np.float32))

    def __getitem__(self, rows: Ints) -> Self:
        """Row -1 stands for an order with no promise."""
        none = self.none(1, self.latest.shape[1])
        latest = np.vstack([self.latest, none.latest])
        counted = np.vstack([self.counted, none.counted])
        return type(self)(latest[rows], counted[rows])


@dataclass(frozen=True)
class Feedback:
    range_policy: RangePolicy
    typical: float
    horizon: int
    per_day: int
    targets: Floats
    price_days: float
    """The half-life of the prices."""
    by_cost: bool = True
    """False leaves every order at the target's own quantile, as fixed rules do."""

    def risk_price(self, price_grids: Floats, target: float) -> RiskPrice:
        """A target's price under each of the stacked `price_grids`, interpolated on the grid."""
        place = np.interp(-np.log(1 - target), -np.log(self._allowed), np.arange(len(self.targets)))
        shares = np.maximum(1 - abs(np.arange(len(self.targets)) - place), 0)
        price, cap, inflation = np.exp(np.log(price_grids) @ shares).T[:, :, None]
        return self._priced(price, cap, inflation, np.array(1 - target))

    def warmed_up(self, forecasts: Forecasts, tick: int) -> BreachCounts:
        """Counts whose prices suit these recent orders, with no promise yet judged."""
        orders = forecasts.completed.orders
        days = max(np.ptp(orders.placed) / self.per_day, 1) if len(orders) else 1
        weight = len(orders) / days * self.price_days / np.log(2)
        zeros = np.zeros(len(self.targets))
        due = np.zeros((2 * self.horizon // tick + 2, len(self.targets)))
        breach_counts = BreachCounts(weight, zeros + weight * self.horizon / 30, zeros, zeros, due)
        survival = forecasts.survival()
        for _ in range(_WARM_UP_ROUNDS if len(orders) else 0):
            priced_risk = self._promise(breach_counts, survival)[2].mean(axis=0) * weight
            breach_counts = BreachCounts(
                weight, np.sqrt(priced_risk * breach_counts.priced_risk), zeros, zeros, due
            )
        return breach_counts

    def sweep(
        self,
        counts: BreachCounts,
        promises: OpenPromises,
        run: Run,
        durations: Durations,
        new: tuple[Ints, Forecasts],
        is_break: Flags,
    ) -> tuple[list[BreachCounts], OpenPromises]:
        """The counts at the start of each tick and after the last, and the promises made.

        `new` holds the rows placed in the run and their forecasts. At a break in drift the model
        has changed, so the breaches of its earlier promises are forgotten.
        """
        ticks, timed, (new_rows, forecasts) = run.ticks, run.orders.timing, new
        memory = max(_BREACH_JOURNEYS * self.typical, _LEAST_BREACH_DAYS * self.per_day)
        quick, slow = ticks.fading(np.array([self.price_days * self.per_day, memory]))
        latest, counted = promises.latest.copy(), promises.counted.copy()
        waiting, by_tick = run.awaited_at(ticks.begin), [counts]
        placings = ticks.rows(run.orders.placed[new_rows])
        for tick, (end, placed) in enumerate(zip(ticks.ends(), placings, strict=True)):
            priced_risk = counts.priced_risk * quick
            due = counts.falling_due.copy()
            for part in batches(len(placed), 4096) if len(placed) else ():
                steps, risks, priced = self._promise(counts, forecasts[placed[part]].survival())
                latest[new_rows[placed[part]]] = steps
                priced_risk = priced_risk + priced.sum(axis=0)
                wait = np.minimum((steps - end) // ticks.steps + 1, len(due) - 1)
                np.add.at(due, (wait, np.arange(len(self.targets))), risks)
            waiting = np.concatenate([waiting, new_rows[placed]])

            unheard = run.feeds.unheard(tick, waiting)
            heard = 1 - unheard.sum() / max(len(waiting), 1)
            overdue = waiting[(latest[waiting, 0] < end) & ~unheard]
            late = _lateness(
                timed[overdue], run.outcomes[overdue], durations[overdue], latest[overdue], end
            )
            breaches = counts.breaches * slow + (late - counted[overdue]).sum(axis=0)
            counted[overdue] = late
            waiting = waiting[run.ended[waiting] >= end]
            kept = not is_break[tick]
            if not kept:
                latest[waiting], counted[waiting] = np.inf, 0
            counts = BreachCounts(
                counts.orders * quick + len(placed),
                priced_risk,
                breaches.clip(0) * kept,
                (counts.expected * slow + due[0] * heard) * kept,
                np.vstack([due[1:], np.zeros(len(self.targets))]) * kept,
            )
            by_tick.append(counts)
        return by_tick, OpenPromises(latest, counted)

    def price_grid(self, breach_counts: BreachCounts) -> Floats:
        """Rows of each target's price, cap and inflation. A stricter target never asks for less."""
        daily = breach_counts.orders * np.log(2) / self.price_days
        days = max(_PRIOR_JOURNEYS * self.typical / self.per_day, _LEAST_PRIOR_DAYS)
        prior = _PRIOR_BREACHES + self._allowed * daily * days
        inflation = (breach_counts.breaches + prior) / (breach_counts.expected + prior)
        inflation = inflation.clip(*_INFLATION_LIMITS)
        priced_risk = (breach_counts.priced_risk + 1e-9) / (breach_counts.orders + 1e-9)
        price = (priced_risk * inflation / self._allowed).clip(1, 1e3 * self.horizon)
        cap = risk_cap(self._allowed) / inflation
        return np.array([np.maximum.accumulate(price), np.minimum.accumulate(cap), inflation])

    @cached_property
    def _allowed(self) -> Floats:
        return np.asarray(1 - self.targets)

    def _priced(self, price: Floats, cap: Floats, inflation: Floats, allowed: Floats) -> RiskPrice:
        if not self.by_cost:
            return RiskPrice(0 * price, 0 * cap + allowed, 0 * cap + allowed, inflation)
        most = risk_cap(allowed)
        return RiskPrice(price, cap, cap * allowed / most, np.minimum(inflation, most / cap))

    def _promise(
        self, breach_counts: BreachCounts, survival: SurvivalCurves
    ) -> tuple[Ints, Floats, Floats]:
        """Each target's promised step, its risk, and that risk priced."""
        prices, caps, inflation = self.price_grid(breach_counts)[:, :, None, None]
        risk_price = self._priced(prices, caps, inflation, self._allowed[:, None, None])
        chosen = latest_column(survival, risk_price, self.range_policy)
        risks = survival.risk_at(chosen).T.astype(np.float64)
        return survival.step_at(chosen).T, risks, risks * prices.ravel()


def _lateness(
    timing: Timing, outcomes: Outcomes, durations: Durations, latest: Floats, now: int
) -> Floats:
    """1 for a late arrival; for an open order past its date, the chance that it is not lost."""
    arrives = outcomes.arriving(timing, durations, now)
    missed = latest < np.floor(np.minimum(outcomes.delivered, now))[:, None]
    return np.asarray(missed * arrives[:, None], np.float32)
