"""`doorstep run`: everything that is due, for each job in `[run]`. Needs the `serve` extra."""

import json
from datetime import UTC, datetime

from doorstep.core.atomic import lock_of, write_text
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.history.personal import Erasure
from doorstep.ledger import Ledger
from doorstep.run.deliveries import run_deliveries
from doorstep.run.from_files import run_from_files
from doorstep.run.job_run import JobRun
from doorstep.run.outcome import Outcome
from doorstep.tables import read_moment, write_table
from doorstep.workflows.erase import erase
from doorstep.workflows.webhooks import Webhooks


def run(settings: Settings, ledger: Ledger, as_of: str | None = None) -> list[Outcome]:
    """Runs take turns, and one job's bad file does not stop the other jobs."""
    plan, webhooks = settings.run, Webhooks(settings.notices)
    now = read_moment(datetime.now(UTC), settings)
    moment = min(read_moment(as_of, settings), now) if as_of else None
    outcomes = [Outcome(job) for job in plan.jobs()]
    summary = plan.out / "summary.json"
    with lock_of(summary):
        for outcome in outcomes:
            job = JobRun(settings, ledger, moment or now, outcome, moment)
            try:
                if outcome.job == "eta":
                    run_deliveries(job, webhooks)
                else:
                    run_from_files(job)
            except DoorstepError as error:
                outcome.problems.append(str(error))
            for name, table in outcome.tables.items():
                write_table(table, plan.out / f"{name}.csv")
        if span := settings.privacy.retention:
            erase(Erasure(before=(moment or now) - span), ledger, map(plan.model_file, plan.jobs()))
        figures = {o.job: o.figures | {"problems": o.problems} for o in outcomes}
        write_text(summary, json.dumps({"as_of": (moment or now).isoformat()} | figures, indent=2))
    return outcomes
