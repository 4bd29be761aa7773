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
from doorstep.prep import policy
from doorstep.prep.data.label_bounds import LabelBounds
from doorstep.prep.data.log import KitchenLog
from doorstep.prep.data.orders import Layout, Texts
from doorstep.prep.data.outcomes import PREP, Outcomes
from doorstep.prep.decisions.timetable import timetable
from doorstep.prep.features.encoding import Encoder, Inputs, picked
from doorstep.prep.forecast.distribution import Calibration, covariates_from
from doorstep.prep.forecast.predictor import Predictor, Scorers
from doorstep.prep.live.feedback import Feedback
from doorstep.prep.live.state import KitchenState
from doorstep.prep.methods.losses import Loss, losses
from doorstep.prep.methods.scorer import Scorer
from doorstep.prep.model import PrepModel

MOST_ORDERS = 300_000
FEWEST_LABELS = {"simple": 30, "trees": 500, "network": 3000, "blend": 3000}
_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 20_000
_MASKED_SHARE = 0.04
"""Of training orders, this many lose their lines and as many their live signals, so that the
model has met both."""


def fit(log: KitchenLog, moment: datetime) -> PrepModel:
    orders, features, settings = log.as_of(moment).frame, log.features, log.settings
    notes = [f"learned from the latest {MOST_ORDERS:,} orders"] * (orders.height > MOST_ORDERS)
    orders = orders.tail(MOST_ORDERS)
    layout = Layout.of(orders, features)
    arrays, outcomes = layout.arrays(orders), Outcomes.of(orders, settings.prep.bad_labels)
    bounds = LabelBounds.of(arrays, outcomes)
    minutes = bounds.trusted(outcomes)
    labelled = ~np.isnan(minutes[:, PREP])
    settings, simpler = _fitting_the_data(settings, int(labelled.sum()), moment)
    notes += simpler + _label_notes(outcomes, bounds)
    prep = settings.prep

    state = KitchenState.empty(bounds).replayed(arrays, outcomes, 0)
    encoder = Encoder.learn(arrays, settings.seed)
    draw = np.random.default_rng(settings.seed).random(len(arrays))
    shown = arrays.without_lines(draw < _MASKED_SHARE)
    signals = state.signals(shown)
    blind = signals.silent | (draw > 1 - _MASKED_SHARE) | (not prep.live)
    inputs, cities = encoder.inputs(shown, signals, blind), arrays.texts["city"]

    # The simple model fits nothing, so every order is new to it.
    share = 1 if prep.model == "simple" else _HELD_OUT_SHARE
    split = int(np.flatnonzero(labelled)[-min(int(share * labelled.sum()), _MOST_HELD_OUT)])
    later = slice(split, None)
    training = _TrainingSet(inputs, minutes / bounds.typical, encoder.code_counts, settings)
    trial = training.trial(cities, split)
    estimates = trial.predict(picked(inputs, later), cities[later]) * bounds.typical
    covariates = covariates_from(signals, blind)[later]
    is_median = [loss == Loss() for loss in losses(prep)]
    calibration = Calibration.fit(estimates, covariates, minutes[later], is_median)
    notes += [f"{city} has a model of its own" for city in trial.by_city]

    judged = (labelled & (abs(draw - 0.5) < 0.5 - _MASKED_SHARE))[later]
    forecast = calibration.forecast(estimates, covariates)[judged]
    breached = policy.breaches(forecast, minutes[later, PREP][judged], prep.within)
    feedback = Feedback.of(moment.timestamp(), arrays.placed[later][judged], breached)
    scorers = training.scorers(cities, list(trial.by_city), len(arrays))
    predictor = Predictor(encoder, scorers, calibration, bounds.typical, prep.live)
    table = timetable(arrays, minutes[:, PREP], prep)
    return PrepModel(
        settings, tuple(notes), layout, predictor, table, moment, moment, state, feedback, orders
    ).compacted()


@dataclass(frozen=True)
class _TrainingSet:
    inputs: Inputs
    targets: Floats
    code_counts: list[int]
    settings: Settings

    def trial(self, cities: Texts, split: int) -> Scorers:
        """Learn before `split`. A large city keeps its own model if clearly better after it."""
        names = pl.Series("city", cities, pl.String)
        sizes = names[:split].drop_nulls().value_counts().sort("city").rows()
        large = [
            city
            for city, orders in sizes
            if self.settings.prep.city_orders <= orders < 0.95 * split
        ]
        tried = self.scorers(cities, large if self.settings.prep.model != "simple" else [], split)
        is_later = (np.arange(len(cities)) >= split) & ~np.isnan(self.targets[:, PREP])
        kept = {
            city: scorer
            for city, scorer in tried.by_city.items()
            if self._is_better(scorer, tried.shared, is_later & names.eq_missing(city).to_numpy())
        }
        return Scorers(tried.shared, kept)

    def scorers(self, cities: Texts, own: list[str], until: int) -> Scorers:
        names = pl.Series(cities[:until], dtype=pl.String)
        groups = [np.arange(until), *(names.eq_missing(city).arg_true().to_numpy() for city in own)]
        pieces = [(picked(self.inputs, rows), self.targets[rows]) for rows in groups]
        work = partial(_fit_scorer, self.code_counts, self.settings)
        shared, *others = parallel.each(work, pieces, "Cities") if own else map(work, pieces)
        return Scorers(shared, dict(zip(own, others, strict=True)))

    def _is_better(self, own: Scorer, shared: Scorer, rows: Flags) -> bool:
        """By over two standard errors."""
        if rows.sum() < FEWEST_LABELS["simple"]:
            return False
        inputs, actual = picked(self.inputs, rows), self.targets[rows, PREP]
        before, after = (abs(scorer.predict(inputs)[:, PREP] - actual) for scorer in (shared, own))
        gains = before - after
        return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))


def _fit_scorer(code_counts: list[int], settings: Settings, piece: tuple[Inputs, Floats]) -> Scorer:
    return Scorer.fit(*piece, code_counts, settings.prep, settings.seed)


def _fitting_the_data(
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
            return settings.overriding("prep", model=model), [note] * (model != asked)
    when = f" before {moment:%Y-%m-%d %H:%M}"
    raise DoorstepError(
        f"only {labels} orders have a believable preparation time{when}, and a model needs "
        f"{FEWEST_LABELS['simple']}. Export a longer period"
    )


def _label_notes(outcomes: Outcomes, bounds: LabelBounds) -> list[str]:
    given, plausible, trusted = (
        int((~np.isnan(minutes[:, PREP])).sum())
        for minutes in (outcomes.minutes, bounds.plausible(outcomes), bounds.trusted(outcomes))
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
