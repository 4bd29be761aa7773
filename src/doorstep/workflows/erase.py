"""Erasing customers' data from the ledger and the model files together."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from doorstep.core.atomic import exclusive
from doorstep.core.settings import Settings
from doorstep.history.personal import Erasure
from doorstep.ledger import Ledger, erasure
from doorstep.workflows.follow import Model
from doorstep.workflows.job import job_named, load
from doorstep.workflows.model_files import previous_of


@dataclass(frozen=True)
class Erased:
    orders: int
    """How many of the ledger's orders it covered."""
    models: list[str]
    """The files that held something to erase."""


def erase(wanted: Erasure, ledger: Ledger | None, models: Iterable[Path]) -> Erased:
    """The ledger goes last, as it alone can say whose an order is if this must be repeated."""
    ids = sorted(erasure.covered(ledger, wanted) if ledger else wanted.orders)
    wanted, changed = replace(wanted, orders=frozenset(ids)), []
    for path in models:
        with exclusive(path):
            files = filter(Path.exists, (path, previous_of(path)))
            changed += [file.name for file in files if _erase_from(file, wanted)]
    return Erased(erasure.erase(ledger, ids) if ledger else 0, changed)


def without_erased(model: Model, ledger: Ledger, settings: Settings) -> Model:
    """A new model, less the orders that its history still held though they were erased."""
    span = settings.privacy.retention
    wanted = Erasure(erasure.erased(ledger), before=model.as_of - span if span else None)
    kept: Model = job_named(model.job).erase(model, wanted)
    return kept


def _erase_from(path: Path, wanted: Erasure) -> bool:
    model = load(path)
    erased = job_named(model.job).erase(model, wanted)
    if erased is not model:
        erased.save(path)
    return erased is not model
