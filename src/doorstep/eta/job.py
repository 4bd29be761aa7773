"""`eta` as the workflows see it."""

from dataclasses import replace

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.eta.data.current_promise import with_current_promise
from doorstep.eta.data.log import OrderLog
from doorstep.eta.data.reading import read_history
from doorstep.eta.erasure import erase
from doorstep.eta.follower import EtaFollower
from doorstep.eta.model import EtaModel
from doorstep.eta.training.fit import fit
from doorstep.tables import Table
from doorstep.tables.orders import ORDERS
from doorstep.workflows.job import Job
from doorstep.workflows.model import Sources


def _with_ledger(old: EtaModel, given: Sources, rows: pl.DataFrame, settings: Settings) -> OrderLog:
    settings = settings.overriding("eta", unit=old.promiser.timeline.unit)
    if given.orders is None:
        table = Table(old.recent_orders, "the ledger", tuple(old.predictor.encoder.kinds))
        log = OrderLog(table.frame, settings, (table,))
    else:
        log = read_history(given, settings)
    rows = rows.rename({"due_at": "promised_at"})
    wanted = {*log.features, *(role.name for role in ORDERS.roles)}
    added = [column.name for column in rows if column.name in wanted and column.count()]
    if given.orders is None and not rows["placed_at"].count():
        raise DoorstepError("the ledger has no orders yet. Give the history to train on")
    history = log.merge(rows, added).frame.drop_nulls("placed_at")
    return replace(log, frame=with_current_promise(history, settings))


JOB = Job(EtaModel, ORDERS, read_history, fit, EtaFollower, _with_ledger, "log loss", erase)
