"""One job's part in a run: its inputs, and keeping its model file up to date."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from doorstep.core.atomic import exclusive
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.settings.operation import Inputs
from doorstep.history.log import EventLog
from doorstep.ledger import Ledger
from doorstep.run.outcome import Outcome
from doorstep.workflows.erase import without_erased
from doorstep.workflows.job import job_named, load
from doorstep.workflows.model import Sources
from doorstep.workflows.retrain import retrain, with_lists


@dataclass(frozen=True)
class JobRun:
    settings: Settings
    ledger: Ledger
    now: datetime
    outcome: Outcome
    as_of: datetime | None
    """Where it is given, it is `now`, and models are trained up to it."""

    @property
    def inputs(self) -> Inputs:
        return self.settings.run.jobs()[self.outcome.job]

    @property
    def path(self) -> Path:
        return self.settings.run.model_file(self.outcome.job)

    @property
    def sources(self) -> Sources:
        return Sources(self.inputs.orders, self.inputs.shipments, self.inputs.items)

    @cached_property
    def export(self) -> EventLog:
        if self.inputs.orders is None:
            raise DoorstepError(f"run.{self.outcome.job}.orders is needed")
        return self.read(with_lists(self.sources, self.outcome.job, self.ledger), self.settings)

    def read(self, sources: Sources, settings: Settings) -> EventLog:
        log: EventLog = job_named(self.outcome.job).read(sources, settings)
        self.outcome.notes += log.notes()
        return log.as_of(self.as_of) if self.as_of else log

    def train(self, log: EventLog) -> None:
        model = job_named(self.outcome.job).fit(log, self.as_of or log.clock()).compacted()
        without_erased(model, log, self.ledger, self.settings).save(self.path)
        self.outcome.notes += model.notes
        self.outcome.lines.append(f"Trained {self.path}: {model!r}")

    def configured(self) -> Any:
        """The saved model. A change of target is saved too, so that the service follows it."""
        job = self.outcome.job
        with exclusive(self.path):
            saved = load(self.path, job)
            model = saved.configured(self.settings)
            if getattr(model.settings, job) != getattr(saved.settings, job):
                model.save(self.path)
        return model

    def retrain_if_due(self, trained_at: datetime) -> None:
        if self.now - trained_at >= self.settings.run.retrain_every:
            verdict = retrain(self.path, self.ledger, self.sources, self.settings, as_of=self.as_of)
            self.outcome.lines.append(verdict.headline)
            self.outcome.figures["retrained"] = verdict.is_replaced
