"""A run of prep or risk: catching up with the export, answering, and judging earlier answers."""

import warnings
from typing import Any

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.names import ids_like
from doorstep.core.settings.operation import Inputs
from doorstep.ledger.answers import answers, record_answers
from doorstep.prep import PrepFollower
from doorstep.risk import RiskFollower
from doorstep.run.job_run import JobRun
from doorstep.workflows.model_files import opened


def run_from_files(job: JobRun) -> None:
    """The model file stays as it was trained, since its successor is tried on what came after."""
    log, outcome = job.export, job.outcome
    if log.frame.is_empty():
        raise DoorstepError(f"{job.inputs.orders} has no orders from before {job.now:%Y-%m-%d}")
    if not job.path.exists():
        job.train(log)
    if outcome.is_fresh(log.frame[log.start][-1], job.now, job.settings.run.stale_after):
        job.retrain_if_due(job.configured().as_of)
    model = job.configured().advance(log.frame, job.as_of)
    live = opened(job.path)
    outcome.lines.append(repr(model))
    if job.inputs.new:
        table = outcome.tables[outcome.job] = _answered(model, job.inputs)
        record_answers(job.ledger, outcome.job, live.version, table, job.now)
        outcome.figures["answered"] = table.height
    if isinstance(live, PrepFollower):
        _judge_quotes(live, job)
    elif isinstance(live, RiskFollower):
        _judge_chances(live, model, job)


def _answered(model: Any, inputs: Inputs) -> pl.DataFrame:
    """One table of lines serves both the history and the new orders."""
    lines = [inputs.items] if inputs.items and model.job == "prep" else []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*no such order")
        table: pl.DataFrame = model.predict(inputs.new, *lines)
    return table


def _judge_quotes(live: PrepFollower, job: JobRun) -> None:
    if (told := answers(job.ledger, "prep", job.now)) is None:
        return
    orders = job.export.frame
    ids = ids_like(told["order_id"], orders["order_id"])
    told = told.select("prep_quote", "door_promise").cast(pl.Float64).with_columns(order_id=ids)
    found = live.accuracy(orders.join(told, "order_id", maintain_order="left"))
    job.outcome.figures |= found
    what = f"quotes of the last {found['record_days']} days"
    job.outcome.judge(found["on_time"], found["judged"], found["target"], what)


def _judge_chances(live: RiskFollower, model: Any, job: JobRun) -> None:
    found = live.accuracy(model)
    job.outcome.figures |= found | {"effects": model.effects}
    if found["judged"]:
        job.outcome.lines.append(
            f"{found['failed']:,} of {found['judged']:,} recent dispatches failed, where the "
            f"chances came to {found['expected']:,.0f}."
        )
