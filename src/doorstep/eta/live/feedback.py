"""Breach feedback: keeping each on-time target's real rate on target.

Every target on a ladder makes its own promise for each order and counts its own breaches, so
any target can be asked for at any time, between two rungs if need be.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.arrays import Floats, Ints
from doorstep.eta.encoding import batches
from doorstep.eta.journeys import Orders, Outcomes
from doorstep.eta.live.feeds import Feeds
from doorstep.eta.live.ticks import Ticks
from doorstep.eta.outlook import Outlook
from doorstep.eta.policy import Shape, Terms, latest_column, risk_cap
from doorstep.learn.distribution import Durations

LADDER = np.array([0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.92, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99, 0.995])
_ALLOWED = 1 - LADDER
_PRICE_HALF_LIFE_DAYS = 3
_BREACH_JOURNEYS, _LEAST_BREACH_DAYS = 12, 14
"""The half-life of the breach counts."""
_PRIOR_JOURNEYS, _LEAST_PRIOR_DAYS = 18, 3
"""Breaches come in waves as long as a journey, so the model's word counts for this many."""
_PRIOR_BREACHES = 10
_WARM_UP_ROUNDS = 8


@dataclass(frozen=True)
class Balance:
    """Decayed counters, with a column for each rung."""

    orders: float
    stakes: Floats
    """Each promise's risk times its price. Risk falls about as the price rises, so this is the
    price that would give a late rate of 1."""
    breaches: Floats
    expected: Floats
    falling_due: Floats
    """The breaches expected in each coming tick."""


@dataclass(frozen=True)
class Pledges:
    """A row for each order and a column for each rung."""

    latest: Floats
    """The step promised; infinite where none was."""
    counted: Floats
    """How much of a breach has been counted so far."""

    @classmethod
    def none(cls, count: int) -> Self:
        shape = (count, len(LADDER))
        return cls(np.full(shape, np.inf), np.zeros(shape, np.float32))

    def __getitem__(self, rows: Ints) -> Self:
        """Row -1 stands for an order with no pledge."""
        none = self.none(1)
        latest, counted = (
            np.vstack([self.latest, none.latest]),
            np.vstack([self.counted, none.counted]),
        )
        return type(self)(latest[rows], counted[rows])


@dataclass(frozen=True)
class Feedback:
    shape: Shape
    typical: float
    horizon: int
    per_day: int
    by_cost: bool = True
    """False leaves every order at the target's own quantile, as fixed rules do."""

    def terms(self, ladders: Floats, target: float) -> Terms:
        """A target's terms under each of the stacked `ladders`, interpolated between rungs."""
        place = np.interp(-np.log(1 - target), -np.log(_ALLOWED), np.arange(len(LADDER)))
        shares = np.maximum(1 - abs(np.arange(len(LADDER)) - place), 0)
        price, cap, inflation = np.exp(np.log(ladders) @ shares).T[:, :, None]
        if not self.by_cost:
            return Terms(0 * price, np.full_like(cap, 1 - target), inflation)
        return Terms(price, cap, np.minimum(inflation, risk_cap(np.array(1 - target)) / cap))

    def warmed_up(self, orders: Orders, durations: Durations, tick: int) -> Balance:
        """A balance whose prices suit these recent orders, with no promise yet judged."""
        days = max(np.ptp(orders.placed) / self.per_day, 1) if len(orders) else 1
        weight = len(orders) / days * _PRICE_HALF_LIFE_DAYS / np.log(2)
        zeros = np.zeros(len(LADDER))
        due = np.zeros((2 * self.horizon // tick + 2, len(LADDER)))
        balance = Balance(weight, zeros + weight * self.horizon / 30, zeros, zeros, due)
        outlook = Outlook.of(orders, durations, self.horizon)
        for _ in range(_WARM_UP_ROUNDS if len(orders) else 0):
            stakes = self._pledge(balance, outlook)[2].mean(axis=0) * weight
            balance = Balance(weight, np.sqrt(stakes * balance.stakes), zeros, zeros, due)
        return balance

    def sweep(
        self,
        balance: Balance,
        pledges: Pledges,
        orders: Orders,
        outcomes: Outcomes,
        durations: Durations,
        ticks: Ticks,
        feeds: Feeds,
    ) -> tuple[list[Balance], Pledges]:
        """The balance at the start of each tick and after the last, and the pledges made."""
        memory = max(_BREACH_JOURNEYS * self.typical, _LEAST_BREACH_DAYS * self.per_day)
        quick, slow = ticks.fading(np.array([_PRICE_HALF_LIFE_DAYS * self.per_day, memory]))
        latest, counted = pledges.latest.copy(), pledges.counted.copy()
        ended = np.minimum(outcomes.ended, orders.placed + self.horizon)
        waiting = np.flatnonzero((orders.placed < ticks.begin) & (ended >= ticks.begin))
        balances, rungs = [balance], np.arange(len(LADDER))
        for tick, (end, placed) in enumerate(
            zip(ticks.ends(), ticks.rows(orders.placed), strict=True)
        ):
            stakes, due = balance.stakes * quick, balance.falling_due.copy()
            for rows in (placed[part] for part in batches(len(placed), 4096) if len(placed)):
                outlook = Outlook.of(orders[rows], durations[rows], self.horizon)
                steps, risks, staked = self._pledge(balance, outlook)
                latest[rows], stakes = steps, stakes + staked.sum(axis=0)
                wait = np.minimum((steps - end) // ticks.steps + 1, len(due) - 1)
                np.add.at(due, (wait, rungs), risks)

            waiting = np.concatenate([waiting, placed])
            unheard = feeds.unheard(tick, waiting)
            heard = 1 - unheard.sum() / max(len(waiting), 1)
            overdue = waiting[(latest[waiting, 0] < end) & ~unheard]
            late = _lateness(
                orders[overdue], outcomes[overdue], durations[overdue], latest[overdue], end
            )
            breaches = balance.breaches * slow + (late - counted[overdue]).sum(axis=0)
            counted[overdue] = late
            waiting = waiting[ended[waiting] >= end]
            balance = Balance(
                balance.orders * quick + len(placed),
                stakes,
                breaches.clip(0),
                balance.expected * slow + due[0] * heard,
                np.vstack([due[1:], np.zeros(len(LADDER))]),
            )
            balances.append(balance)
        return balances, Pledges(latest, counted)

    def ladder(self, balance: Balance) -> Floats:
        """Rows of each rung's price, cap and inflation. A stricter rung never asks for less."""
        daily = balance.orders * np.log(2) / _PRICE_HALF_LIFE_DAYS
        days = max(_PRIOR_JOURNEYS * self.typical / self.per_day, _LEAST_PRIOR_DAYS)
        prior = _PRIOR_BREACHES + _ALLOWED * daily * days
        inflation = ((balance.breaches + prior) / (balance.expected + prior)).clip(0.5, 3)
        price = (balance.stakes + 1e-9) / (balance.orders + 1e-9) * inflation / _ALLOWED
        price = np.maximum.accumulate(price.clip(1, 1e3 * self.horizon))
        return np.array([price, np.minimum.accumulate(risk_cap(_ALLOWED) / inflation), inflation])

    def _pledge(self, balance: Balance, outlook: Outlook) -> tuple[Ints, Floats, Floats]:
        """Each rung's promised step, its risk, and its stake."""
        prices, caps, inflation = self.ladder(balance)[:, :, None, None]
        terms = (
            Terms(prices, caps, inflation)
            if self.by_cost
            else Terms(0 * prices, _ALLOWED[:, None, None], inflation)
        )
        rows, chosen = (
            np.arange(len(outlook.steps))[:, None],
            latest_column(outlook, terms, self.shape).T,
        )
        risks = outlook.risk[rows, chosen].astype(np.float64)
        return outlook.steps[rows, chosen], risks, risks * prices.ravel()


def _lateness(
    orders: Orders, outcomes: Outcomes, durations: Durations, latest: Floats, now: int
) -> Floats:
    """1 for a late arrival; for an open order past its date, the chance that it is not lost."""
    arrives = outcomes.arriving(orders, durations, now)
    missed = latest < np.floor(np.minimum(outcomes.delivered, now))[:, None]
    return np.asarray(missed * arrives[:, None], np.float32)
