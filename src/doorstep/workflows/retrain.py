"""The trial that a new model must pass, on recent orders that neither model has learned from."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.atomic import exclusive
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, Settings, read_settings
from doorstep.core.settings.section import Section
from doorstep.history.log import EventLog
from doorstep.ledger import Ledger
from doorstep.ledger.answers import answers
from doorstep.tables import read_moment
from doorstep.workflows.erase import without_erased
from doorstep.workflows.job import Job, job_named
from doorstep.workflows.model import LiveModel, Sources
from doorstep.workflows.model_files import install, opened, previous_of

LONGEST_TRIAL = timedelta(days=21)
FEWEST_JUDGED = 50
STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Verdict:
    is_replaced: bool
    headline: str
    notes: tuple[str, ...] = ()


def retrain(
    path: Path,
    ledger: Ledger,
    sources: Sources,
    config: Config = None,
    *,
    as_of: str | date | None = None,
    force: bool = False,
) -> Verdict:
    """Replace the model at `path` if a new one passes its trial, keeping the old file beside it."""
    live = opened(path)
    settings = _overlaid(live.saved.settings, config)
    recorded = (
        live.rows_of([record for record in news.records if record.concerns(live.job)])
        for news in ledger.news()
    )
    rows = pl.concat([live.rows_of([]), *recorded])
    job, old = job_named(live.job), live.saved
    log = job.with_ledger(old, with_lists(sources, live.job, ledger), rows, settings)
    end = read_moment(as_of or min(log.clock(), datetime.now(UTC)), settings)
    passed, finding = (True, "no trial was run") if force else _trial(job, log, old, end)
    if not passed:
        return Verdict(False, f"Kept {path}: {finding}.", tuple(log.notes()))
    model = job.fit(log, end).compacted()
    model = model.succeeding(old.advance(log.frame, model.as_of))
    with exclusive(path):  # or an erasure made meanwhile would be undone
        install(without_erased(model, log, ledger, settings), path)
    headline = f"Replaced {path}: {finding}.\n{model!r}\nThe old one is {previous_of(path)}."
    return Verdict(True, headline, (*log.notes(), *model.notes))


def with_lists(sources: Sources, job: str, ledger: Ledger) -> Sources:
    """With the lists that runs gave the dispatch desk, or its successes would read as safety."""
    if job != "risk":
        return sources
    return replace(sources, lists=answers(ledger, job, datetime.now(UTC)))


def _trial(job: Job[Any, Any], log: EventLog, old: LiveModel, end: datetime) -> tuple[bool, str]:
    """A trial model learns from half of the time since the old one did."""
    start = end - min((end - old.as_of) / 2, LONGEST_TRIAL)
    theirs = old.losses(log, start, end) if start < end else np.empty(0)
    if len(theirs) < FEWEST_JUDGED:
        return False, (
            f"{len(theirs):,} recent orders are too few to judge a new model by. "
            "Wait for more, or use --force"
        )
    ours = job.fit(log, start).losses(log, start, end)
    gaps = ours - theirs
    passed = bool(gaps.mean() <= STANDARD_ERRORS * gaps.std() / np.sqrt(len(gaps)))
    return passed, (
        f"the new model is {'no worse' if passed else 'worse'} on {len(gaps):,} orders since "
        f"{start:%Y-%m-%d} ({job.measure} {ours.mean():.3f} against {theirs.mean():.3f})"
    )


def _overlaid(own: Settings, config: Config) -> Settings:
    """The model's settings, with those that `config` names laid over them."""
    values = own.model_dump(exclude_unset=True)
    for name, given in read_settings(config).model_dump(exclude_unset=True).items():
        is_section = isinstance(getattr(own, name), Section)
        values[name] = values.get(name, {}) | given if is_section else given
    settings = Settings.checked(values)
    if (settings.calendar.timezone, settings.features) != (own.calendar.timezone, own.features):
        raise DoorstepError(f"{config} changes the time zone or the features. Use train for that")
    return settings
