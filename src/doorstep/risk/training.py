"""From dispatch history to a model."""

from datetime import datetime

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.history.clock import end_of_business
from doorstep.history.tally import seconds
from doorstep.risk.data.log import DispatchLog
from doorstep.risk.features.day_effects import day_effects
from doorstep.risk.features.encoding import Encoder
from doorstep.risk.features.repeats import with_repeats
from doorstep.risk.live import drift
from doorstep.risk.live.effects import action_offsets, current_effects, risk_left, with_trials
from doorstep.risk.live.state import DispatchState
from doorstep.risk.methods.scorer import Scorer, earlier_count, fit_scorer
from doorstep.risk.methods.trees import Sample
from doorstep.risk.model import NO_SIGNAL, RiskModel

FEWEST_OF_EACH_OUTCOME = 20
MAX_FITTED_ROWS = 1_000_000
"""Older dispatches still count in the past records."""


def fit(log: DispatchLog, as_of: datetime) -> RiskModel:
    rows, settings = log.as_of(as_of).frame, log.settings
    before = f"the history before {as_of:%Y-%m-%d %H:%M}"
    require_outcomes(rows, before)
    end = end_of_business(rows["dispatched_at"])
    maturity = drift.maturity(rows.filter(pl.col("dispatched_at") < end), as_of)
    is_mature = pl.col("dispatched_at") < min(as_of - maturity, end)
    numbered = with_repeats(rows).with_row_index()
    learned = numbered.filter(is_mature, pl.col("failed").is_not_null()).tail(MAX_FITTED_ROWS)
    require_outcomes(learned, f"{before}, less the days still awaiting outcomes,")

    effects = current_effects(settings.risk, with_trials({}, rows))
    left = risk_left(learned, effects)
    split = earlier_count(seconds(learned["dispatched_at"]))
    inputs = Encoder.learn(learned, left, split)
    state = DispatchState.of(rows, inputs.recorded(), maturity, as_of, effects)
    matrix = inputs.matrix(
        inputs.read(numbered), state.records, state.moments(seconds(rows["dispatched_at"]))
    )
    failed = learned["failed"].cast(pl.Float64).to_numpy()
    offset = day_effects(learned, left) + action_offsets(failed, left)
    sample = Sample(matrix[learned["index"]], failed, offset, left)
    scorer = fit_scorer(sample, split, inputs.columns, settings)
    scores = scorer.scores(matrix)
    scorer = scorer.matched_to(scores[learned["index"]] + sample.offset, failed)
    state = state.scored(scores + scorer.intercept)
    return RiskModel(settings, _notes(inputs, scorer), inputs, scorer, state, log.key_mark)


def require_outcomes(rows: pl.DataFrame, where: str) -> None:
    failures = int(rows["failed"].sum())
    deliveries = rows["failed"].count() - failures
    if min(failures, deliveries) >= FEWEST_OF_EACH_OUTCOME:
        return
    remedy = "Use a longer history"
    if bool(failures) != bool(deliveries):
        remedy = "Only one outcome appears: export both, and check the words under [status]"
    raise DoorstepError(
        f"{where} has {failures:,} failed and {deliveries:,} delivered dispatches, and risk needs "
        f"at least {FEWEST_OF_EACH_OUTCOME} of each. {remedy}"
    )


def _notes(inputs: Encoder, scorer: Scorer) -> tuple[str, ...]:
    notes = [NO_SIGNAL] if scorer.has_signal is False else []
    if scorer.has_signal is None:
        notes.append("too few failures to check the model on later dates, so it is kept simple")
    if inputs.failure_rate > 0.5:
        notes.append(
            "most dispatches failed. If `delivered` names a column that says yes for a failure, "
            'put Yes = "returned" and No = "delivered" under [status]'
        )
    return (*notes, *inputs.notes())
