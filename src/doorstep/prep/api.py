"""`train`, `backtest` and `scorecard`."""

from datetime import date, timedelta

from doorstep import parallel
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, read_settings
from doorstep.prep.data.outlets import outlet_names
from doorstep.prep.evaluation.backtest import Backtest
from doorstep.prep.evaluation.folds import score_fold
from doorstep.prep.evaluation.order_map import order_map
from doorstep.prep.evaluation.scorecard import Scorecard
from doorstep.prep.job import JOB
from doorstep.prep.model import PrepModel
from doorstep.tables import Source
from doorstep.workflows import train as workflow
from doorstep.workflows.backtest import replay
from doorstep.workflows.folds import plan_folds
from doorstep.workflows.model import Sources

_MOST_DAYS = 3650


def train(
    orders: Source,
    config: Config = None,
    *,
    items: Source | None = None,
    as_of: str | date | None = None,
    model: str | None = None,
    breach: float | None = None,
    within: float | None = None,
    previous: PrepModel | None = None,
    cluster: str | None = None,
) -> PrepModel:
    """Learn from past orders and, if given, their lines.

    Args:
        orders: Past orders, as a path, folder, glob, SQL query or frame.
        config: A settings file, or a dictionary of the same shape.
        items: Their lines: `order_id`, `item` and `quantity`.
        as_of: Hide everything from this time on.
        model: The method, in place of the one in the settings.
        breach: The share of orders that may be late by more than `within` minutes.
        within: The tolerance, in minutes.
        previous: A model whose breach feedback to carry over.
        cluster: A Dask scheduler's address, or "local" to start one.

    >>> doorstep.prep.train("orders.csv", "doorstep.toml", items="lines.csv", model="simple")
    Preparation model (simple) as of ...
    """
    settings = read_settings(config).overriding("prep", model=model, breach=breach, within=within)
    with parallel.cluster(cluster):
        return workflow.train(JOB, Sources(orders, items=items), settings, as_of, previous)


def backtest(
    orders: Source,
    config: Config = None,
    *,
    items: Source | None = None,
    start: str | date | None = None,
    every: str | timedelta | None = None,
    folds: int | None = None,
    model: str | None = None,
    breach: float | None = None,
    within: float | None = None,
    cluster: str | None = None,
) -> Backtest:
    """Refit at the start of each fold, and quote its orders from what was known before each.

    Args:
        orders: Past orders, as a path, folder, glob, SQL query or frame.
        config: A settings file, or a dictionary of the same shape.
        items: Their lines: `order_id`, `item` and `quantity`.
        start: The first day to predict.
        every: The time between refits, such as "14d".
        folds: The number of periods to predict.
        model: The method, in place of the one in the settings.
        breach: The share of orders that may be late by more than `within` minutes.
        within: The tolerance, in minutes.
        cluster: A Dask scheduler's address, or "local" to start one.

    >>> result = doorstep.prep.backtest("orders.csv", "doorstep.toml", folds=1, model="simple")
    >>> "prep_quote" in result.predictions
    True
    """
    settings = read_settings(config).overriding("prep", model=model, breach=breach, within=within)
    log = JOB.read(Sources(orders, items=items), settings)
    plan = plan_folds(log.frame["placed_at"], settings, start, every, folds)
    with parallel.cluster(cluster):
        replayed = replay(log, plan, JOB.fit, score_fold)
    last = plan[replayed.scored["fold"][-1]]
    drawn = order_map(replayed.model, log.between(last.start, last.end))
    named = log.frame.select("order_id", outlet=outlet_names(log.frame))
    scored = replayed.scored.join(named, "order_id", "left", maintain_order="left")
    result = Backtest(scored, drawn, replayed.model, log.tables)
    if not result.finished.height:
        raise DoorstepError(
            "no order in those folds has a preparation time. Choose another --start"
        )
    return result


def scorecard(
    orders: Source, config: Config = None, *, items: Source | None = None, days: int = 28
) -> Scorecard:
    """Each outlet's trend, slow hours and dishes, couriers' wait and wrongly marked orders.

    Args:
        orders: Past orders, as a path, folder, glob, SQL query or frame.
        config: A settings file, or a dictionary of the same shape.
        items: Their lines: `order_id`, `item` and `quantity`.
        days: The latest days to describe, which are compared with as many before them.

    >>> doorstep.prep.scorecard("orders.csv", "doorstep.toml", items="lines.csv").outlets.height
    4
    """
    if not 1 <= days <= _MOST_DAYS:
        raise DoorstepError(f"--days must be from 1 to {_MOST_DAYS:,}, not {days}")
    return Scorecard.of(JOB.read(Sources(orders, items=items), read_settings(config)), days)
