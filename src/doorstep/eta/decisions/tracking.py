"""Re-estimating open orders from their age and the stages that they have reached."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.decisions.promiser import CACHED_ROWS, Promiser
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.eta.features.rows import batches
from doorstep.eta.forecast.heads import signal_priors, thinned
from doorstep.eta.forecast.survival import Forecasts, SurvivalCurves
from doorstep.eta.live.predictor import rows_of
from doorstep.eta.methods.training_set import TrainingSet
from doorstep.learn.distribution import FOREVER, LOCATION, NEVER, SPREAD, TYPICAL, Durations
from doorstep.learn.head import Head
from doorstep.tables.orders import SCANS

AT_RISK = 0.5
"""A date is changed only once it is more likely to be missed than kept."""
_PROGRESS = (
    *("left", "done", "spread", "age"),
    *("in transit", "just shipped", "handling", "shipped", "packed"),
    *SCANS,
)
_DAYS_LEFT = {"out_for_delivery_at": 0.2, "attempted_at": 1.5, "ready_for_pickup_at": 1.5}
"""What a parcel has left after each scan, until the history says otherwise."""
_DAYS_LOST = {"exception_at": 1.5}
_FRESH = 0.25
"""The share of its forecast over which an order with no news passes from that to the tracker."""


@dataclass(frozen=True)
class Landmarks:
    """Past orders caught while still open, to learn from: at random ages, and just after scans."""

    rows: Ints
    at: Floats

    @classmethod
    def drawn(cls, training: TrainingSet, most: int) -> "Landmarks":
        orders, outcomes = training.orders, training.outcomes
        tick = training.encoder.clock.timeline.tick
        rows = thinned(np.arange(len(orders)), max(most, 1))[0][:most]
        ages = np.random.default_rng(training.settings.seed).exponential(
            training.typical, len(rows)
        )
        at = np.ceil((orders.ready[rows] + ages) / tick) * tick
        scanned, kind = np.nonzero(np.isfinite(outcomes.scans[rows]))
        at = np.append(at, outcomes.scans[rows[scanned], kind] + 1e-3)
        rows = np.append(rows, rows[scanned])
        is_open = (at < training.now) & (at <= outcomes.delivered[rows])
        usable = is_open & np.isinf(outcomes.closed[rows])
        return cls(rows[usable], at[usable])


def fit_tracker(
    training: TrainingSet,
    landmarks: Landmarks,
    forecasts: Durations,
    signals: Floats,
    names: list[str],
) -> Head:
    """A head for the time that remains: untaught, what the landmarks' `forecasts` have left."""
    prior = np.zeros((6, 1 + len(_PROGRESS) + len(names)))
    prior[:, 0] = TYPICAL
    prior[SPREAD, 0], prior[LOCATION, 1] = -0.9, 1
    rows, at = landmarks.rows, landmarks.at
    if not len(rows):
        return Head(prior)
    penalty = np.full(prior.shape, 5.0)
    nowcast = np.s_[:, 1 + len(_PROGRESS) :]
    penalty[NEVER] = 1
    prior[nowcast], penalty[nowcast] = signal_priors(training, names)

    orders, (low, high) = training.orders[rows], training.bounds
    day = training.encoder.clock.timeline.per_day
    progress = _progress(orders, training.outcomes[rows], forecasts, at, day)
    inputs = np.hstack([progress, signals])
    age = orders.elapsed(at).clip(0)
    remaining = (low[rows] - age).clip(0), np.where(high[rows] < FOREVER, high[rows] - age, FOREVER)
    return Head(prior).fitted(inputs, *remaining, np.sqrt(training.weight[rows]), penalty)


def track(
    promiser: Promiser, tracker: Head, recent_orders: pl.DataFrame, now: float, target: float
) -> pl.DataFrame:
    """Open orders, those likeliest to break their promise first.

    `recent_orders` may hold each order's `promised` and last `told` step. An order with neither
    is ranked against what the model would have promised it.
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
    orders = promiser.encoder.encode(recent_orders, now)
    outcomes = Outcomes.of(recent_orders, timeline)
    forecasts = promiser.forecast(orders)
    known = rows_of(recent_orders, state.awaited)
    own = forecasts.completed.first[known >= 0]
    forecasts.durations.raw[:, own] = state.forecasts.raw[:, known[known >= 0]]
    first = promiser.decide(forecasts.survival(), target)
    promised = _given(recent_orders, "promised", np.full(len(orders), np.inf))
    told = _given(recent_orders, "told", promised)

    survival, lost = _remaining(promiser, tracker, forecasts, outcomes, now, target)
    stands = np.isfinite(told) & (survival.risk_after(told) <= AT_RISK)
    latest = np.where(stands, told, survival.step_at(survival.first_within(1 - target)))
    is_stated = predictor.is_calibrated & ~orders.is_far
    stage = (outcomes.handed_over < now).astype(int) + (outcomes.shipped < now)
    scan = _last_scan(outcomes, np.full(len(orders), now))
    stages = pl.Series(["placed", "packed", "shipped", *(n.removesuffix("_at") for n in SCANS)])
    ranked_by = np.where(np.isfinite(promised), promised, first.latest).astype(np.int64)
    return recent_orders.select(
        "order_id",
        "placed_at",
        stage=stages[np.where(scan < 0, stage, 3 + scan)],
        promised=pl.when(pl.Series(np.isfinite(promised))).then(timeline.labels(ranked_by)),
        breach_chance=survival.risk_after(ranked_by).astype(np.float64),
        lost_chance=lost,
        likely=timeline.labels(
            np.minimum(survival.step_at(survival.first_within(0.5)), latest).astype(np.int64)
        ),
        latest=timeline.labels(latest.astype(np.int64)),
        chance=pl.when(pl.Series(is_stated)).then(1 - survival.risk_after(latest).astype(float)),
        changed=np.isfinite(told) & ~stands,
    )


def _remaining(
    promiser: Promiser,
    tracker: Head,
    forecasts: Forecasts,
    outcomes: Outcomes,
    now: float,
    target: float,
) -> tuple[SurvivalCurves, Floats]:
    """The curves from `now`, and the chances of never arriving.

    A new order keeps the curve of its promise, and passes to the tracker's as it ages.
    """
    completed, first = forecasts.completed, forecasts.durations
    rows, outcomes = completed.rows, outcomes[completed.owner]
    at = np.maximum(rows.placed, now)
    progress = _progress(rows, outcomes, first, at, promiser.timeline.per_day)
    signals = promiser.forecaster.signals(rows, at)
    remaining = tracker.durations(np.hstack([progress, signals]))

    steps = completed.orders.timing.steps_from(at[completed.first])
    age = rows.elapsed(at).clip(0)
    elapsed = rows.elapsed(steps[completed.owner] + 1)
    unended = np.maximum(first.longer_than(age), 1e-6)
    inflation = promiser.risk_price(target).inflation.item()
    promised = np.minimum(first.longer_than(elapsed) / unended[:, None] * inflation, 1)
    has_news = (outcomes.handed_over < at) | (_last_scan(outcomes, at) >= 0)
    fresh = np.maximum(1 - age / (_FRESH * np.exp(first.raw[LOCATION])), 0) * ~has_news
    tracked = remaining.longer_than(elapsed - age[:, None])
    risk = tracked + fresh[:, None] * (promised - tracked)
    lost = remaining.never + fresh * (first.never - remaining.never)
    # A completion that would have arrived by now is the less likely for it.
    averaged = partial(completed.averaged, weight=completed.weight * unended)
    survival = SurvivalCurves(steps, averaged(risk), completed.orders.is_far, forecasts.is_vague)
    return survival, averaged(lost[:, None])[:, 0]


def _given(orders: pl.DataFrame, name: str, otherwise: Floats) -> Floats:
    if name not in orders:
        return otherwise
    steps = orders[name].to_numpy()
    return np.where(np.isfinite(steps), steps, otherwise)


def _last_scan(outcomes: Outcomes, at: Floats) -> Ints:
    """Which of `SCANS` came last before `at`, or -1."""
    times = np.where(outcomes.scans < at[:, None], outcomes.scans, -np.inf)
    return np.where(np.isfinite(times).any(axis=1), times.argmax(axis=1), -1)


def _progress(
    orders: Orders, outcomes: Outcomes, forecasts: Durations, at: Floats, day: int
) -> Floats:
    """How far along each order is, in multiples of its first forecast."""
    forecast = np.exp(forecasts.raw[LOCATION])
    scan = _last_scan(outcomes, at)
    scans = {name: scan == number for number, name in enumerate(SCANS)}
    age = orders.elapsed(at).clip(0) / forecast
    left = forecast * (0.3 + np.logaddexp(0, 4 * (0.7 - age)) / 4)
    left += sum(scans[name] * days * day for name, days in _DAYS_LOST.items())
    shipped_at = np.minimum(outcomes.shipped, outcomes.scans.min(axis=1))
    shipped = shipped_at < at
    handed = np.where(shipped, orders.elapsed(shipped_at).clip(0) / forecast, 0)
    transit = np.where(shipped, age - handed, 0)
    inputs = {
        "done": forecasts.raw[LOCATION] - np.log(left),
        "spread": forecasts.raw[SPREAD] - TYPICAL[SPREAD],
        "age": np.log1p(age),
        "in transit": np.log1p(transit),
        "just shipped": np.minimum(transit, 0.5),
        "handling": np.log1p(handed),
        "shipped": shipped,
        "packed": (outcomes.packed < at) & ~shipped,
    }
    # At the door, how the parcel got there no longer matters.
    by_scan = sum(
        scans[name] * np.minimum(days * day, 3 * forecast) for name, days in _DAYS_LEFT.items()
    )
    inputs = {name: values * (by_scan == 0) for name, values in inputs.items()}
    inputs |= scans | {"left": np.log(np.where(by_scan, by_scan, left))}
    return np.column_stack([inputs[name] for name in _PROGRESS])
