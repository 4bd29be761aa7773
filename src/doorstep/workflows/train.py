"""From a user's files to a model."""

from dataclasses import replace
from datetime import date

from doorstep.core.settings import Settings
from doorstep.tables import read_moment
from doorstep.workflows.follow import Model
from doorstep.workflows.job import Job, Log
from doorstep.workflows.model import Sources


def train(
    job: Job[Log, Model],
    sources: Sources,
    settings: Settings,
    as_of: str | date | None,
    previous: Model | None = None,
) -> Model:
    log = job.read(sources, settings)
    moment = log.clock() if as_of is None else read_moment(as_of, settings)
    model = job.fit(log, moment).compacted()
    if previous is not None:
        model = model.succeeding(previous)
    notes = [*log.notes(), *model.notes]
    if as_of is None and (tail := (log.frame[log.start] >= moment).sum()):
        notes.append(f"{tail:,} orders after {moment:%Y-%m-%d} are left out; --as-of sets the end")
    return replace(model, notes=tuple(notes))
