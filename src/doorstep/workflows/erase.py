"""Erasing customers' data from the ledger and the model files together."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from doorstep.core.atomic import exclusive
from doorstep.core.settings import Settings
from doorstep.history.log import EventLog
from doorstep.history.personal import IDENTITIES, Erasure
from doorstep.ledger import Ledger, erasure
from doorstep.workflows.follow import Model
from doorstep.workflows.job import TracedErasure, job_named, load
from doorstep.workflows.model_files import previous_of


@dataclass(frozen=True)
class Erased:
    orders: int
    """How many of the ledger's orders it covered."""
    models: list[str]
    """The files that held something to erase."""


def erase(wanted: Erasure, ledger: Ledger | None, models: Iterable[Path]) -> Erased:
    """The ledger goes last, as it alone can say whose an order is if this must be repeated."""
    ids, records = set(wanted.orders), []
    if ledger:
        named = erasure.covered(ledger, replace(wanted, before=None))
        ids = named | erasure.covered(ledger, Erasure(before=wanted.before))
        # The owners of orders that are only old may still be customers, so they are not traced.
        records = ledger.order_records(list(named))
    owners = frozenset(str(r.fields[n]) for r in records for n in IDENTITIES if n in r.fields)
    traced = TracedErasure(frozenset(ids), wanted.customers, wanted.before, wanted.source, owners)
    changed = []
    for path in models:
        with exclusive(path):
            files = filter(Path.exists, (path, previous_of(path)))
            changed += [file.name for file in files if _erase_from(file, traced)]
    return Erased(erasure.erase(ledger, sorted(ids)) if ledger else 0, changed)


def without_erased(model: Model, log: EventLog, ledger: Ledger, settings: Settings) -> Model:
    """A new model, less the orders that its history still held though they were erased."""
    span, rows = settings.privacy.retention, log.frame
    wanted = TracedErasure(erasure.erased(ledger), before=model.as_of - span if span else None)
    if "recipient" in rows:
        covered = wanted.covers(rows, log.start)
        theirs, others = (rows.filter(these)["recipient"] for these in (covered, ~covered))
        wanted = replace(wanted, owners=frozenset(theirs.drop_nulls()) - {*others})
    kept: Model = job_named(model.job).erase(model, wanted)
    return kept


def _erase_from(path: Path, wanted: TracedErasure) -> bool:
    model = load(path)
    erased = job_named(model.job).erase(model, wanted)
    if erased is not model:
        erased.save(path)
    return erased is not model
