"""A turn of prep or risk: catching up with the export, answering, and judging earlier answers."""

import warnings
from typing import Any

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.names import ids_like
from doorstep.core.settings.operation import Inputs
from doorstep.ledger.answers import answers, record_answers
from doorstep.prep import PrepFollower
from doorstep.risk import RiskFollower
from doorstep.run.turn import Turn
from doorstep.workflows.model_files import opened


def run_from_files(turn: Turn) -> None:
    """The model file stays as it was trained, since its successor is tried on what came after."""
    log, outcome = turn.export, turn.outcome
    if log.frame.is_empty():
        raise DoorstepError(f"{turn.inputs.orders} has no orders from before {turn.now:%Y-%m-%d}")
    if not turn.path.exists():
        turn.train(log)
    if outcome.is_fresh(log.frame[log.start][-1], turn.now, turn.settings.run.stale_after):
        turn.retrain_if_due(turn.configured().as_of)
    model, live = turn.configured().advance(log.frame, turn.as_of), opened(turn.path)
    outcome.lines.append(repr(model))
    if turn.inputs.new:
        table = outcome.tables[outcome.job] = _answered(model, turn.inputs)
        record_answers(turn.ledger, outcome.job, live.version, table, turn.now)
        outcome.figures["answered"] = table.height
    if isinstance(live, PrepFollower):
        _judge_quotes(live, turn)
    elif isinstance(live, RiskFollower):
        _judge_chances(live, model, turn)


def _answered(model: Any, inputs: Inputs) -> pl.DataFrame:
    """One table of lines serves both the history and the new orders."""
    lines = [inputs.items] if inputs.items and model.job == "prep" else []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*no such order")
        table: pl.DataFrame = model.predict(inputs.new, *lines)
    return table


def _judge_quotes(live: PrepFollower, turn: Turn) -> None:
    if (told := answers(turn.ledger, "prep", turn.now)) is None:
        return
    orders = turn.export.frame
    ids = ids_like(told["order_id"], orders["order_id"])
    told = told.select("prep_quote", "door_promise").cast(pl.Float64).with_columns(order_id=ids)
    found = live.accuracy(orders.join(told, "order_id", maintain_order="left"))
    turn.outcome.figures |= found
    what = f"quotes of the last {found['record_days']} days"
    turn.outcome.judge(found["on_time"], found["judged"], found["target"], what)


def _judge_chances(live: RiskFollower, model: Any, turn: Turn) -> None:
    found = live.accuracy(model)
    turn.outcome.figures |= found | {"effects": model.effects}
    if found["judged"]:
        turn.outcome.lines.append(
            f"{found['failed']:,} of {found['judged']:,} recent dispatches failed, where the "
            f"chances came to {found['expected']:,.0f}."
        )
