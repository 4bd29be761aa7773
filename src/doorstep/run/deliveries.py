"""A day of delivery promises: the news, new promises, notices, tables and the on-time rate."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.eta import RECORD_SPAN, EtaFollower
from doorstep.ledger import Ledger, Order
from doorstep.ledger.outbox import Outbox
from doorstep.run.exports import take_in_export
from doorstep.run.job_run import JobRun
from doorstep.run.outcome import Outcome
from doorstep.run.pull import pull
from doorstep.run.tables import ledger_tables
from doorstep.workflows.follow import follow
from doorstep.workflows.model import Sources
from doorstep.workflows.model_files import opened
from doorstep.workflows.notices import as_message, post_notices
from doorstep.workflows.webhooks import Webhooks

_PROMISES = ("order_id", "earliest", "likely", "latest", "chance", "model")
_NOTICES = ("number", "order_id", "notice", "at", "promised", "latest")


def run_deliveries(job: JobRun, webhooks: Webhooks) -> None:
    ledger, outcome = job.ledger, job.outcome
    live, promised = _caught_up(job)
    posted = Counter(notice.kind for notice in post_notices(live, ledger, webhooks.endpoints))
    webhooks.send(ledger)
    tracked = live.track()
    notices = [as_message(notice) for notice in Outbox(ledger).notices()]
    outcome.tables |= {
        "promises": _recent_promises(live, ledger),
        "tracking": tracked,
        "notices": pl.DataFrame(notices, _NOTICES, infer_schema_length=None),
    }
    outcome.figures |= {"promised": promised, "open": tracked.height, "notices": dict(posted)}
    told = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in posted.items())
    outcome.lines.append(
        f"{promised:,} new orders promised, {tracked.height:,} open. Notices: {told or 'none'}."
    )
    _judge(live.record(tracked), live.saved.settings.eta.on_time, outcome)
    outcome.problems += [f"no events are coming from {name}" for name in live.quiet_feeds()]
    outcome.problems += webhooks.faults.values()
    if live.is_stuck:
        outcome.problems.append("the model could not take in the news")
    export = [job.export.frame] if job.inputs.orders else []
    times = (rows["placed_at"].drop_nulls().sort().tail(1) for rows in (live.rows(), *export))
    newest = max((time for last in times for time in last), default=live.saved.as_of)
    if outcome.is_fresh(newest, job.now, job.settings.run.stale_after):
        job.retrain_if_due(live.saved.as_of)


def _caught_up(job: JobRun) -> tuple[EtaFollower, int]:
    """Take in the export and the platforms' news, and count the orders promised."""
    settings, ledger, counts = job.settings, job.ledger, []
    if job.inputs.orders and not job.path.exists():
        job.train(job.export)
    live = _opened(job) if job.path.exists() else None

    def record(orders: Sequence[Order]) -> None:
        if live:
            counts.append(live.put_on_record(orders, ledger))
        else:
            ledger.record_orders(orders)

    if job.inputs.orders:
        record(take_in_export(ledger, job.export, job.now))
    lines, problems = pull(settings, ledger, record)
    job.outcome.lines += lines
    job.outcome.problems += problems
    if live is None:
        if problems:
            raise DoorstepError("no model is trained until the history has been pulled whole")
        orders = ledger_tables(ledger, settings.calendar.timezone)[0]
        job.train(job.read(Sources(orders), settings.for_roles()))
        live = _opened(job)
    follow(ledger, [live])
    return live, sum(counts)


def _opened(job: JobRun) -> EtaFollower:
    job.configured()
    live = opened(job.path)
    assert isinstance(live, EtaFollower)
    live.until = job.now
    return live


def _recent_promises(live: EtaFollower, ledger: Ledger) -> pl.DataFrame:
    is_recent = pl.col("placed_at") >= live.present() - RECORD_SPAN
    ids = live.rows().drop_nulls("due_at").filter(is_recent).sort("placed_at", "order_id")
    rows = [
        {"order_id": record.order_id} | promise.terms
        for record in ledger.order_records(ids["order_id"].to_list())
        if record.order and (promise := record.order.promise("eta"))
    ]
    return pl.DataFrame(rows, _PROMISES, infer_schema_length=None)


def _judge(record: pl.DataFrame, target: float, outcome: Outcome) -> None:
    told = record.filter(pl.col("arm") != "shadow").drop_nulls("on_time")
    judged = int(told["judged"].sum())
    rate = float((told["on_time"] * told["judged"]).sum()) / judged if judged else None
    outcome.judge(rate, judged, target, f"promises due in the last {RECORD_SPAN.days} days")
