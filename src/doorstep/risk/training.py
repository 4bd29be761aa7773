"""From dispatch history to a model."""

from dataclasses import replace
from datetime import date, datetime

import polars as pl

from doorstep.errors import DoorstepError
from doorstep.history.known import end_of_business
from doorstep.history.tally import seconds
from doorstep.risk import level
from doorstep.risk.contacts import concealed
from doorstep.risk.dispatches import as_known, just_after, read_history
from doorstep.risk.inputs import Inputs
from doorstep.risk.model import NO_SIGNAL, RiskModel
from doorstep.risk.repeats import with_repeats
from doorstep.risk.scorer import Scorer, fit_scorer
from doorstep.risk.shocks import shocks
from doorstep.risk.state import State
from doorstep.risk.trees import Sample
from doorstep.settings import Config, Settings, read_settings
from doorstep.tables import Source, read_moment

FEWEST_OF_EACH_OUTCOME = 20
MAX_FITTED_ROWS = 1_000_000
"""Older dispatches still count in the past records."""


def train(
    source: Source,
    config: Config = None,
    *,
    shipments: Source | None = None,
    as_of: str | date | None = None,
    model: str | None = None,
    balance: bool | None = None,
) -> RiskModel:
    """Learn from past dispatches. `as_of` hides everything from that time on."""
    settings = read_settings(config).overriding("risk", model=model, balance=balance)
    table = read_history(source, settings, shipments)
    rows, mark = concealed(table.frame, None)
    require_outcomes(rows, table.name)
    moment = just_after(rows) if as_of is None else read_moment(as_of, settings)
    fitted = fit(rows, moment, settings)
    notes = (*fitted.notes, *table.notes())
    return replace(fitted, state=fitted.state.checkpointed(), key_mark=mark, notes=notes)


def fit(rows: pl.DataFrame, as_of: datetime, settings: Settings) -> RiskModel:
    rows = as_known(rows, as_of)
    before = f"the history before {as_of:%Y-%m-%d %H:%M}"
    require_outcomes(rows, before)
    end = end_of_business(rows["dispatched_at"])
    ripening = level.ripening(rows.filter(pl.col("dispatched_at") < end), as_of)
    is_ripe = pl.col("dispatched_at") < min(as_of - ripening, end)
    numbered = with_repeats(rows).with_row_index()
    learned = numbered.filter(is_ripe, pl.col("failed").is_not_null()).tail(MAX_FITTED_ROWS)
    require_outcomes(learned, f"{before}, less the days still awaiting outcomes,")

    inputs = Inputs.learn(learned)
    state = State.of(rows, inputs.recorded(), ripening, as_of)
    matrix = inputs.matrix(numbered, state.records, state.moments(rows))
    failed, times = learned["failed"].cast(pl.Float64).to_numpy(), seconds(learned["dispatched_at"])
    sample = Sample(matrix[learned["index"]], failed, shocks(learned))
    scorer = fit_scorer(sample, times, inputs.columns, settings)
    scores = scorer.scores(matrix)
    scorer = scorer.matched_to(scores[learned["index"]] + sample.offset, failed)
    state = state.scored(scores + scorer.intercept)
    return RiskModel(settings, inputs, scorer, state, notes=_notes(inputs, scorer))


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


def _notes(inputs: Inputs, scorer: Scorer) -> tuple[str, ...]:
    notes = [NO_SIGNAL] if scorer.has_signal is False else []
    if scorer.has_signal is None:
        notes.append("too few failures to check the model on later dates, so it is kept simple")
    return (*notes, *inputs.notes())
