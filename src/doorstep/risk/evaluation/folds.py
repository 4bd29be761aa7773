"""What each model would have said about dispatches that it had not seen."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.errors import DoorstepError
from doorstep.history.tally import seconds
from doorstep.risk.data.log import KEY, DispatchLog
from doorstep.risk.decisions.actions import losses
from doorstep.risk.evaluation.backtest import CHECKOUT, DISPATCH, NIGHT_BEFORE, RULE, Backtest
from doorstep.risk.evaluation.rule import rule_chances
from doorstep.risk.evaluation.savings import savings
from doorstep.risk.live.effects import risk_left
from doorstep.risk.model import RiskModel
from doorstep.risk.training import fit, require_outcomes
from doorstep.workflows.backtest import replay
from doorstep.workflows.folds import Fold


def side_by_side(log: DispatchLog, names: Sequence[str], folds: Sequence[Fold]) -> Backtest:
    table = log.tables[0]
    scored = log.between(folds[0].start, folds[-1].end)
    require_outcomes(log.frame, table.name)
    if scored["failed"].drop_nulls().n_unique() < 2:
        raise DoorstepError(
            f"the dispatches from {folds[0].start:%Y-%m-%d} to {folds[-1].end:%Y-%m-%d} need both "
            "failures and deliveries to be scored. Choose an earlier --start or more --folds"
        )
    replays = {
        name: replay(
            replace(log, settings=log.settings.overriding("risk", model=name)),
            folds,
            fit,
            partial(_score_fold, also_earlier=name == names[0]),
        )
        for name in names
    }
    replayed = replays[names[0]]
    chances = {
        name: each.scored.filter(moment=DISPATCH)["chance"] for name, each in replays.items()
    }
    chances[RULE] = rule_chances(log.frame, folds)
    fold = replayed.scored.filter(moment=DISPATCH)["fold"]
    frame = scored.select(
        *KEY, "failed", loss=losses(scored.to_dict(), log.settings.risk), fold=fold, **chances
    )
    spent = {name: each.training_seconds for name, each in replays.items()}
    remarks = [*table.remarks, *replayed.model.encoder.notes()]
    valued = (names[0], RULE) if log.settings.risk.actions else ()
    try:
        saved = {name: savings(scored, chances[name], log.settings) for name in valued}
    except DoorstepError as error:
        saved = {}
        remarks.append(f"the actions are not valued: {error}")
    table = replace(table, remarks=tuple(remarks))
    return Backtest(table.with_own_ids(frame), replayed.scored, tuple(names), spent, saved, table)


def _score_fold(
    log: DispatchLog, model: RiskModel, fold: Fold, also_earlier: bool
) -> tuple[RiskModel, pl.DataFrame]:
    """Outcomes reach the state at their own times, so each dispatch sees only earlier ones."""
    awaited = log.frame.filter(pl.coalesce("known_at", "dispatched_at") >= fold.start)
    before = model
    model = before.advance(replace(log, frame=awaited).as_of(fold.end).frame, fold.end)

    def said(moment: str, rows: pl.DataFrame, chances: Floats) -> pl.DataFrame:
        chance = chances * risk_left(rows, model.state.effects)
        return rows.select("order_id", "failed", moment=pl.lit(moment), chance=chance)

    scored = model.state.recent.filter(fold.holds("dispatched_at"))
    scored = scored.with_columns(log.between(fold.start, fold.end)["failed"])
    parts = [said(DISPATCH, scored, model.chances(scored, scored["score"].to_numpy()))]
    if also_earlier:
        midnight = pl.col("dispatched_at").dt.truncate("1d")
        listed = scored.select(pl.max_horizontal(midnight, pl.col("^placed_at$"))).to_series()
        parts.append(said(NIGHT_BEFORE, scored, model.chances_as_of(scored, seconds(listed))))
    if also_earlier and "lead_days" in scored:
        placed = log.frame.filter(pl.col("order_id").is_first_distinct(), fold.holds("placed_at"))
        if placed.height:
            parts.append(said(CHECKOUT, placed, model.checkout_chances(placed, before.departures)))
    return model, pl.concat(parts)
