"""`risk` as the workflows see it."""

from dataclasses import replace

import polars as pl

from doorstep.core.settings import Settings
from doorstep.risk.data.log import DISPATCHES, DispatchLog, read_history
from doorstep.risk.erasure import erase
from doorstep.risk.follower import RiskFollower
from doorstep.risk.model import RiskModel
from doorstep.risk.training import fit, require_outcomes
from doorstep.workflows.job import Job
from doorstep.workflows.model import Sources


def _read(sources: Sources, settings: Settings) -> DispatchLog:
    log = read_history(sources, settings)
    require_outcomes(log.frame, log.tables[0].name)
    return log.concealed(None)


def _with_ledger(
    old: RiskModel, given: Sources, rows: pl.DataFrame, settings: Settings
) -> DispatchLog:
    log = DispatchLog(old.state.recent.drop("score"), settings, key_mark=old.key_mark)
    if given.orders is not None:
        log = read_history(given, settings).concealed(old.key_mark)
    if (rows := rows.drop_nulls("dispatched_at")).is_empty():
        return log
    news = read_history(Sources(rows), settings.for_roles(), old.state.recent)
    news = news.concealed(log.key_mark)
    return replace(log.merge(news.frame), key_mark=news.key_mark)


JOB = Job(RiskModel, DISPATCHES, _read, fit, RiskFollower, _with_ledger, "log loss", erase)
