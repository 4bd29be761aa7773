"""What each model would have said about dispatches that it had not seen."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.risk.data.log import KEY, DispatchLog
from doorstep.risk.evaluation.backtest import RULE, Backtest
from doorstep.risk.evaluation.rule import rule_chances
from doorstep.risk.model import RiskModel
from doorstep.risk.training import fit, require_outcomes
from doorstep.workflows.backtest import replay
from doorstep.workflows.folds import Fold


def side_by_side(log: DispatchLog, names: Sequence[str], folds: Sequence[Fold]) -> Backtest:
    table, scored = log.tables[0], log.between(folds[0].start, folds[-1].end)
    require_outcomes(log.frame, table.name)
    if scored["failed"].drop_nulls().n_unique() < 2:
        raise DoorstepError(
            f"the dispatches from {folds[0].start:%Y-%m-%d} to {folds[-1].end:%Y-%m-%d} need both "
            "failures and deliveries to be scored. Choose an earlier --start or more --folds"
        )
    chances, seconds = {}, {}
    for name in names:
        own = replace(log, settings=log.settings.overriding("risk", model=name))
        replayed = replay(own, folds, fit, _score_fold)
        chances[name], seconds[name] = replayed.scored["chance"], replayed.training_seconds
    chances[RULE] = rule_chances(log.frame, folds)
    frame = scored.select(*KEY, "failed").with_columns(fold=replayed.scored["fold"], **chances)
    table = replace(table, remarks=(*table.remarks, *replayed.model.encoder.notes()))
    return Backtest(table.with_own_ids(frame), tuple(names), seconds, table)


def _score_fold(log: DispatchLog, model: RiskModel, fold: Fold) -> tuple[RiskModel, pl.DataFrame]:
    """Outcomes reach the state at their own times, so each dispatch sees only earlier ones."""
    awaited = log.frame.filter(pl.coalesce("known_at", "dispatched_at") >= fold.start)
    model = model.advance(replace(log, frame=awaited).as_of(fold.end).frame, fold.end)
    scored = model.state.recent.filter(fold.holds("dispatched_at"))
    return model, pl.DataFrame({"chance": model.chances(scored, scored["score"].to_numpy())})
