"""`prep` as the workflows see it."""

from dataclasses import replace

import polars as pl

from doorstep.core.settings import Settings
from doorstep.prep.data.log import KitchenLog, read_history
from doorstep.prep.data.schemas import KITCHEN_ORDERS
from doorstep.prep.erasure import erase
from doorstep.prep.follower import PrepFollower
from doorstep.prep.model import PrepModel
from doorstep.prep.training import fit
from doorstep.tables import Table
from doorstep.workflows.job import Job
from doorstep.workflows.model import Sources


def _with_ledger(
    old: PrepModel, given: Sources, rows: pl.DataFrame, settings: Settings
) -> KitchenLog:
    own = Table(old.recent, "the ledger", (*old.layout.texts, *old.layout.numbers))
    log = KitchenLog(old.recent, settings, (own,))
    if given.orders is not None:
        log = read_history(given, settings)
    return replace(log, frame=log.merge(rows).frame.drop_nulls(["placed_at", "vendor_id"]))


JOB = Job(
    PrepModel,
    KITCHEN_ORDERS,
    read_history,
    fit,
    PrepFollower,
    _with_ledger,
    "mean error in minutes",
    erase,
)
