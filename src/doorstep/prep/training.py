"""Fitting a model: learn on the earlier orders, calibrate on the later, then learn on all."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial

import numpy as np
import polars as pl

from doorstep import parallel
from doorstep.arrays import Flags, Floats
from doorstep.errors import DoorstepError
from doorstep.prep import policy
from doorstep.prep.feedback import Feedback
from doorstep.prep.forecast import Calibration, clues_from
from doorstep.prep.inputs import Encoder, Inputs, picked
from doorstep.prep.live import LiveState
from doorstep.prep.losses import Loss, losses
from doorstep.prep.model import PrepModel, clock_of
from doorstep.prep.norms import Norms
from doorstep.prep.orders import read_history
from doorstep.prep.outcomes import PREP, Outcomes, as_known
from doorstep.prep.predictor import Predictor, Scorers
from doorstep.prep.scorer import Scorer
from doorstep.prep.tickets import Layout, Texts
from doorstep.prep.timetable import timetable
from doorstep.settings import Config, Settings, read_settings
from doorstep.tables import Source, read_moment

MOST_ORDERS = 300_000
FEWEST_LABELS = {"simple": 30, "trees": 500, "network": 3000, "blend": 3000}
_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 20_000
_HANDICAPPED_SHARE = 0.04
"""Of training orders, this many lose their lines and as many their live signals, so that the
model has met both."""


def train(
    source: Source,
    config: Config = None,
    *,
    items: Source = None,
    as_of: str | date | None = None,
    model: str | None = None,
    breach: float | None = None,
    within: float | None = None,
    cluster: str | None = None,
) -> PrepModel:
    """Learn from past orders and, if given, their lines."""
    settings = read_settings(config).overriding("prep", model=model, breach=breach, within=within)
    orders = read_history(source, items, settings)
    moment = None if as_of is None else read_moment(as_of, settings)
    with parallel.cluster(cluster):
        fitted = fit(orders.frame, orders.features, settings, moment)
    notes = (note for table in orders.tables for note in table.notes())
    return replace(fitted, notes=(*notes, *fitted.notes))


def fit(
    orders: pl.DataFrame, features: tuple[str, ...], settings: Settings, moment: datetime | None
) -> PrepModel:
    """Train on sorted orders as they stood just before `moment`."""
    orders = orders if moment is None else as_known(orders, moment)
    notes = [f"learned from the latest {MOST_ORDERS:,} orders"] * (orders.height > MOST_ORDERS)
    orders = orders.tail(MOST_ORDERS)
    layout = Layout.of(orders, features)
    tickets, outcomes = layout.tickets(orders), Outcomes.of(orders, settings.prep.bad_labels)
    norms = Norms.of(tickets, outcomes)
    minutes = norms.trusted(outcomes)
    labelled = ~np.isnan(minutes[:, PREP])
    settings, simpler = _fitting_the_data(settings, int(labelled.sum()), moment)
    notes += simpler + _label_notes(outcomes, norms)
    prep, clock = settings.prep, moment or clock_of(orders)
    assert clock is not None

    state = LiveState.empty(norms).replayed(tickets, outcomes, 0)
    encoder = Encoder.learn(tickets, settings.seed)
    draw = np.random.default_rng(settings.seed).random(len(tickets))
    shown = tickets.without_lines(draw < _HANDICAPPED_SHARE)
    signals = state.signals(shown)
    blind = signals.silent | (draw > 1 - _HANDICAPPED_SHARE) | (not prep.live)
    inputs, cities = encoder.inputs(shown, signals, blind), tickets.texts["city"]

    # The simple model fits nothing, so every order is new to it.
    share = 1 if prep.model == "simple" else _HELD_OUT_SHARE
    split = int(np.flatnonzero(labelled)[-min(int(share * labelled.sum()), _MOST_HELD_OUT)])
    later = slice(split, None)
    lesson = _Lesson(inputs, minutes / norms.typical, encoder.code_counts, settings)
    trial = lesson.trial(cities, split)
    estimates = trial.predict(picked(inputs, later), cities[later]) * norms.typical
    clues = clues_from(signals, blind)[later]
    is_median = [loss == Loss() for loss in losses(prep)]
    calibration = Calibration.fit(estimates, clues, minutes[later], is_median)
    notes += [f"{city} has a model of its own" for city in trial.by_city]

    judged = (labelled & (abs(draw - 0.5) < 0.5 - _HANDICAPPED_SHARE))[later]
    forecast = calibration.forecast(estimates, clues)[judged]
    breached = policy.breaches(forecast, minutes[later, PREP][judged], prep.within)
    feedback = Feedback.of(clock.timestamp(), tickets.placed[later][judged], breached)
    scorers = lesson.scorers(cities, list(trial.by_city), len(tickets))
    predictor = Predictor(encoder, scorers, calibration, norms.typical, prep.live)
    table = timetable(tickets, minutes[:, PREP], prep)
    fitted = PrepModel(
        settings, layout, predictor, table, clock, clock, state, feedback, orders, tuple(notes)
    )
    return fitted.compacted()


@dataclass(frozen=True)
class _Lesson:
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
    settings: Settings, labels: int, moment: datetime | None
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
    when = "" if moment is None else f" before {moment:%Y-%m-%d %H:%M}"
    raise DoorstepError(
        f"only {labels} orders have a believable preparation time{when}, and a model needs "
        f"{FEWEST_LABELS['simple']}. Export a longer period"
    )


def _label_notes(outcomes: Outcomes, norms: Norms) -> list[str]:
    given, plausible, trusted = (
        int((~np.isnan(minutes[:, PREP])).sum())
        for minutes in (outcomes.minutes, norms.plausible(outcomes), norms.trusted(outcomes))
    )
    counts = {
        f"under {norms.shortest:.1f} or over {norms.longest:.0f} minutes": given - plausible,
        "marked as bad in label_quality": plausible - trusted,
    }
    return [
        f"{count:,} preparation times {reason} were not learned from"
        for reason, count in counts.items()
        if count
    ]
