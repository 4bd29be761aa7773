"""The contract between a job and the workflows, and finding the job that a model file is for."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, TypeVar

import polars as pl

from doorstep.core import store
from doorstep.core.settings import Settings
from doorstep.history.log import EventLog
from doorstep.history.personal import Erasure
from doorstep.tables import Schema
from doorstep.workflows.follow import Follower, Model
from doorstep.workflows.model import Sources

JOBS = ("eta", "prep", "risk")
Log = TypeVar("Log", bound=EventLog)


@dataclass(frozen=True)
class TracedErasure(Erasure):
    owners: frozenset[str] = frozenset()
    """Whose the named orders are. A track record of theirs may hold those orders, with no ids."""


@dataclass(frozen=True)
class Job(Generic[Log, Model]):
    """Each package in `JOBS` has one, named `JOB`."""

    model: type[Model]
    schema: Schema
    read: Callable[[Sources, Settings], Log]
    fit: Callable[[Log, datetime], Model]
    """A model of the log as it stood just before that moment."""
    follower: Callable[[Model, str], Follower[Model]]
    with_ledger: Callable[[Model, Sources, pl.DataFrame, Settings], Log]
    """The history in the sources, or else the model's own, joined to its follower's rows."""
    measure: str
    """What the model's `losses` are."""
    erase: Callable[[Model, TracedErasure], Model]
    """The model without that data: the very same one, if it holds none of it."""


def job_named(name: str) -> Job[Any, Any]:
    job: Job[Any, Any] = import_module(f"doorstep.{name}").JOB
    return job


def load(path: str | Path, job: str | None = None) -> Any:
    """The model in a file, which must be that `job`'s if one is named."""
    name = job or store.job_of(path, JOBS)
    return store.load(path, name, job_named(name).model)
