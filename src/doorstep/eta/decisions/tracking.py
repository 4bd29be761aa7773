"""Re-estimating open orders from their age and the stages that they have reached."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.decisions.promiser import CACHED_ROWS, Promiser
from doorstep.eta.features.encoding import batches
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.eta.forecast.heads import signal_priors, thinned
from doorstep.eta.forecast.survival import SurvivalCurves
from doorstep.eta.live.predictor import rows_of
from doorstep.eta.methods.training_set import TrainingSet
from doorstep.learn.distribution import FOREVER, LOCATION, NEVER, SPREAD, TYPICAL, Durations
from doorstep.learn.head import Head

AT_RISK = 0.5
"""A date is changed only once it is more likely to be missed than kept."""
_PROGRESS_INPUTS = 9


@dataclass(frozen=True)
class Landmarks:
    """Past orders caught at random ages while still open, to learn from."""

    rows: Ints
    at: Floats

    @classmethod
    def drawn(cls, training: TrainingSet, typical: float, most: int) -> "Landmarks":
        orders, outcomes, tick = (
            training.orders,
            training.outcomes,
            training.encoder.clock.timeline.tick,
        )
        rows = thinned(np.arange(len(orders)), max(most, 1))[0][:most]
        ages = np.random.default_rng(training.settings.seed).exponential(typical, len(rows))
        at = np.ceil((orders.placed[rows] + ages) / tick) * tick
        usable = (
            (at < training.now) & (at <= outcomes.delivered[rows]) & np.isinf(outcomes.closed[rows])
        )
        return cls(rows[usable], at[usable])


def fit_tracker(
    training: TrainingSet,
    landmarks: Landmarks,
    forecasts: Durations,
    signals: Floats,
    names: list[str],
) -> Head:
    """A head for the time that remains. Untaught, that is what the first forecast has left."""
    prior = np.zeros((6, 1 + _PROGRESS_INPUTS + len(names)))
    prior[:, 0] = TYPICAL
    prior[SPREAD, 0], prior[LOCATION, 1] = -0.9, 1
    rows, at = landmarks.rows, landmarks.at
    if not len(rows):
        return Head(prior)
    penalty, nowcast = np.full(prior.shape, 5.0), np.s_[:, 1 + _PROGRESS_INPUTS :]
    penalty[NEVER] = 1
    prior[nowcast], penalty[nowcast] = signal_priors(training, names)

    orders, (low, high) = training.orders[rows], training.bounds
    inputs = np.hstack([_progress(orders, training.outcomes[rows], forecasts[rows], at), signals])
    age = orders.elapsed(at)
    remaining = (low[rows] - age).clip(0), np.where(high[rows] < FOREVER, high[rows] - age, FOREVER)
    return Head(prior).fitted(inputs, *remaining, np.sqrt(training.weight[rows]), penalty)


def track(
    promiser: Promiser, tracker: Head, recent_orders: pl.DataFrame, now: float, target: float
) -> pl.DataFrame:
    """Open orders, those likeliest to break their promise first.

    `book` may hold each order's `promised` and last `told` step; by default both are the model's
    own promise.
    """
    parts = (recent_orders[rows] for rows in batches(recent_orders.height, 16 * CACHED_ROWS))
    table = pl.concat(_track(promiser, tracker, part, now, target) for part in parts)
    # Parcels that have long been lost would otherwise bury those that can still be saved.
    urgency = pl.col("breach_chance") * (1 - pl.col("lost_chance"))
    return table.sort(-urgency, "order_id")


def _track(
    promiser: Promiser, tracker: Head, recent_orders: pl.DataFrame, now: float, target: float
) -> pl.DataFrame:
    predictor, state, timeline = promiser.predictor, promiser.state, promiser.timeline
    orders, outcomes = (
        promiser.encoder.encode(recent_orders, now),
        Outcomes.of(recent_orders, timeline),
    )
    forecasts = predictor.forecast(state, orders)
    known = rows_of(recent_orders, state.awaited)
    forecasts.raw[:, known >= 0] = state.forecasts.raw[:, known[known >= 0]]
    first = SurvivalCurves.of(orders, forecasts, promiser.encoder.horizon)
    promised = _given(recent_orders, "promised", promiser.decide(first, target).latest)
    told = _given(recent_orders, "told", promised)

    at = np.maximum(orders.placed, now)
    inputs = [_progress(orders, outcomes, forecasts, at), predictor.signals(state, orders, at)]
    remaining = tracker.durations(np.hstack(inputs))
    survival = SurvivalCurves.of(orders, remaining, promiser.encoder.horizon, since=at)
    stands = survival.risk_after(told) <= AT_RISK
    latest = np.where(stands, told, survival.step_at(survival.first_within(1 - target)))
    stage = (outcomes.handed_over < now).astype(int) + (outcomes.shipped < now)
    return recent_orders.select(
        "order_id",
        "placed_at",
        stage=pl.Series(["placed", "packed", "shipped"])[stage],
        promised=timeline.labels(promised),
        breach_chance=survival.risk_after(promised).astype(np.float64),
        lost_chance=remaining.never,
        likely=timeline.labels(survival.step_at(survival.first_within(0.5))),
        latest=timeline.labels(latest),
        chance=1 - survival.risk_after(latest).astype(np.float64),
        changed=~stands,
    )


def _given(recent_orders: pl.DataFrame, name: str, otherwise: Ints) -> Ints:
    if name not in recent_orders:
        return otherwise
    steps = recent_orders[name].to_numpy()
    return np.where(np.isfinite(steps), steps, otherwise).astype(np.int64)


def _progress(orders: Orders, outcomes: Outcomes, forecasts: Durations, at: Floats) -> Floats:
    """How far along each order is, in multiples of its first forecast."""
    forecast = np.exp(forecasts.raw[LOCATION])
    age = orders.elapsed(at).clip(0) / forecast
    shipped = outcomes.shipped < at
    handed = np.where(shipped, orders.elapsed(outcomes.shipped).clip(0) / forecast, 0)
    transit = np.where(shipped, age - handed, 0)
    left = forecast * (0.3 + np.logaddexp(0, 4 * (0.7 - age)) / 4)
    columns = (
        np.log(left),
        forecasts.raw[LOCATION] - np.log(left),
        forecasts.raw[SPREAD] - TYPICAL[SPREAD],
        np.log1p(age),
        np.log1p(transit),
        np.minimum(transit, 0.5),
        np.log1p(handed),
        shipped,
        (outcomes.packed < at) & ~shipped,
    )
    return np.column_stack(columns)
