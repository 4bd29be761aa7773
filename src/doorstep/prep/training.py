"""Fitting a model: learn on the earlier orders, calibrate on the later, then learn on all."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl

from doorstep import parallel
from doorstep.core.arrays import Flags, Floats
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.settings.prep import PrepSettings
from doorstep.prep import policy
from doorstep.prep.data.label_bounds import LabelBounds
from doorstep.prep.data.log import KitchenLog
from doorstep.prep.data.orders import Layout, OrderArrays, Texts
from doorstep.prep.data.outcomes import LEGS, PREP, Outcomes
from doorstep.prep.decisions.timetable import Timetable
from doorstep.prep.features.encoding import Encoder, picked
from doorstep.prep.features.imputation import Imputer, donors_among
from doorstep.prep.forecast.distribution import Calibration, covariates_from
from doorstep.prep.forecast.door import ASSUMED_HANDOVER, Door
from doorstep.prep.forecast.predictor import Predictor, Scorers
from doorstep.prep.live.feedback import Feedback
from doorstep.prep.live.state import KitchenState
from doorstep.prep.methods.losses import Loss, losses
from doorstep.prep.methods.scorer import Capacity, Learner, Sample, Scorer
from doorstep.prep.model import PrepModel

MOST_ORDERS = 300_000
FEWEST_LABELS = {"simple": 30, "trees": 500, "network": 3000, "blend": 3000}
_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 20_000
_BLIND_SHARE = 0.04
"""Of training orders, this many lose their live signals, so that the model has met such orders."""


def fit(log: KitchenLog, moment: datetime) -> PrepModel:
    orders = log.as_of(moment).frame
    features = log.features
    settings = log.settings
    notes = []
    if orders.height > MOST_ORDERS:
        orders = orders.tail(MOST_ORDERS)
        notes.append(f"learned from the latest {MOST_ORDERS:,} orders")
    layout = Layout.of(orders, features)
    donors = donors_among(orders, layout)
    given = layout.arrays(orders)
    imputer = Imputer.of(layout.arrays(donors), layout)
    arrays = imputer.filled(given)
    outcomes = Outcomes.of(orders, settings.prep.bad_labels)
    bounds = LabelBounds.of(arrays, outcomes)
    minutes = bounds.trusted(arrays, outcomes)
    labelled = ~np.isnan(minutes[:, PREP])
    settings, simpler = _supported_model(settings, int(labelled.sum()), moment)
    notes += simpler + _label_notes(arrays, outcomes, bounds)
    if absurd := imputer.is_absurd(given).sum():
        notes.append(f"{absurd:,} orders have an absurdly large number, which was taken as missing")
    prep = settings.prep

    state = KitchenState.of(bounds, arrays, outcomes, layout.categories)
    encoder = Encoder.learn(arrays, settings.seed)
    is_masked = np.random.default_rng(settings.seed).random(len(arrays)) > 1 - _BLIND_SHARE
    signals = state.signals(arrays)
    blind = signals.silent | is_masked | (not prep.live)
    inputs = encoder.inputs(arrays, signals, blind)
    cities = arrays.texts["city"]

    # The simple model fits nothing, so every order is new to it.
    share = 1 if prep.model == "simple" else _HELD_OUT_SHARE
    split = int(np.flatnonzero(labelled)[-min(int(share * labelled.sum()), _MOST_HELD_OUT)])
    later = slice(split, None)
    learner = Learner(encoder.code_counts, prep, settings.seed)
    training = _TrainingSet(Sample(inputs, minutes / bounds.typical), learner)
    trial, capacity = training.trial(cities, split)
    estimates = trial.predict(picked(inputs, later), cities[later]) * bounds.typical
    covariates = covariates_from(arrays, signals, blind)[later]
    is_median = [loss == Loss() for loss in losses(prep)]
    calibration = Calibration.fit(estimates, covariates, minutes[later], is_median)
    notes += [
        f"{orders['city'][cities.index(c)] or c} has a model of its own" for c in trial.by_city
    ]

    judged = (labelled & ~is_masked)[later]
    forecast = calibration.forecast(estimates[judged], covariates[judged])
    breached = policy.breaches(forecast, minutes[later, PREP][judged], prep.within)
    feedback = Feedback.of(moment.timestamp(), arrays.placed[later][judged], breached)
    rows = split + np.flatnonzero(judged)
    door = Door.fit(arrays[rows], forecast, minutes[rows, PREP], _legs(orders[rows], bounds))
    shared, *own = training.scorers(capacity, cities, [None, *trial.by_city], len(arrays))
    scorers = Scorers(shared, dict(zip(trial.by_city, own, strict=True)))
    return PrepModel(
        settings,
        (*notes, *_door_notes(door, prep)),
        layout,
        Predictor(encoder, scorers, calibration, door, bounds.typical, prep.live),
        donors,
        Timetable.fit(arrays, orders["vendor_id"], minutes[:, PREP], prep.within),
        trained_at=moment,
        as_of=moment,
        state=state,
        feedback=feedback,
        recent=orders,
    ).compacted()


@dataclass(frozen=True)
class _TrainingSet:
    sample: Sample
    learner: Learner

    def trial(self, cities: Texts, split: int) -> tuple[Scorers, Capacity]:
        """Learn before `split`. A large city keeps its own model if clearly better after it."""
        prep = self.learner.settings
        shared, capacity = self.learner.tuned(self.sample[:split], self.sample[split:])
        names = pl.Series("city", cities, pl.String)
        sizes = names[:split].drop_nulls().value_counts().sort("city").rows()
        large = [city for city, orders in sizes if prep.city_orders <= orders < 0.95 * split]
        tried = self.scorers(capacity, cities, large, split) if prep.model != "simple" else []
        is_later = (np.arange(len(cities)) >= split) & ~np.isnan(self.sample.targets[:, PREP])
        kept = {
            city: scorer
            for city, scorer in zip(large, tried, strict=False)
            if self._is_better(scorer, shared, is_later & names.eq_missing(city).to_numpy())
        }
        return Scorers(shared, kept), capacity

    def scorers(self, capacity: Capacity, cities: Texts, own: Texts, until: int) -> list[Scorer]:
        """One for each of the `own` cities, where None stands for all."""
        names = pl.Series(cities[:until], dtype=pl.String)
        pieces = [
            self.sample[np.flatnonzero(names.eq_missing(city)) if city else slice(until)]
            for city in own
        ]
        work = partial(self.learner.fitted, capacity)
        return list(parallel.each(work, pieces, "Cities") if len(own) > 1 else map(work, pieces))

    def _is_better(self, own: Scorer, shared: Scorer, rows: Flags) -> bool:
        """By over two standard errors."""
        if rows.sum() < FEWEST_LABELS["simple"]:
            return False
        inputs, actual = self.sample[rows].inputs, self.sample.targets[rows, PREP]
        before, after = (abs(scorer.predict(inputs)[:, PREP] - actual) for scorer in (shared, own))
        gains = before - after
        return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))


def _legs(orders: pl.DataFrame, bounds: LabelBounds) -> dict[str, Floats]:
    """The minutes of each leg to the door, with the wild ones emptied."""
    minutes = {leg.name: leg.to_numpy() for leg in orders.select(**LEGS)}
    return {name: np.where(leg <= bounds.longest, leg, np.nan) for name, leg in minutes.items()}


def _supported_model(
    settings: Settings, labels: int, moment: datetime
) -> tuple[Settings, list[str]]:
    """Fall back to the best model that this many preparation times can support."""
    asked = settings.prep.model
    for model in (asked, "trees", "simple"):
        if labels >= FEWEST_LABELS[model]:
            note = (
                f'{labels:,} preparation times are too few for the "{asked}" model, which needs '
                f'{FEWEST_LABELS[asked]:,}, so "{model}" was used'
            )
            return settings.overriding("prep", model=model), [] if model == asked else [note]
    when = f" before {moment:%Y-%m-%d %H:%M}"
    raise DoorstepError(
        f"only {labels} orders have a believable preparation time{when}, and a model needs "
        f"{FEWEST_LABELS['simple']}. Export a longer period"
    )


def _label_notes(arrays: OrderArrays, outcomes: Outcomes, bounds: LabelBounds) -> list[str]:
    given, plausible, trusted = (
        int((~np.isnan(minutes[:, PREP])).sum())
        for minutes in (
            outcomes.minutes,
            bounds.plausible(arrays, outcomes),
            bounds.trusted(arrays, outcomes),
        )
    )
    counts = {
        f"under {bounds.shortest:.1f} or over {bounds.longest:.0f} minutes": given - plausible,
        "marked as bad in label_quality": plausible - trusted,
    }
    return [
        f"{count:,} preparation times {reason} were not learned from"
        for reason, count in counts.items()
        if count
    ]


def _door_notes(door: Door, settings: PrepSettings) -> list[str]:
    """What a promise at the door assumes, for want of times to learn from."""
    assumptions = {
        "travel": "travel goes by prep.speed_kmh, give or take a quarter (no delivered_at)",
        "arrival": "couriers arrive when advised (no courier_arrived_at)",
        "handover": f"hand-over takes {ASSUMED_HANDOVER:g} minutes (no picked_up_at)",
    }
    made = [text for name, text in assumptions.items() if name not in door.legs]
    note = f"door_promise assumes that {'; '.join(made)}"
    return [note] if made and door.reaches(settings) else []
