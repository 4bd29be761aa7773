"""`train`, `backtest` and `compare`."""

from datetime import date, timedelta

from doorstep import parallel
from doorstep.core.settings import Config, read_settings
from doorstep.core.settings.risk import MODELS
from doorstep.risk.data.log import read_history
from doorstep.risk.evaluation.backtest import Backtest
from doorstep.risk.evaluation.folds import side_by_side
from doorstep.risk.job import JOB
from doorstep.risk.model import RiskModel
from doorstep.tables import Source
from doorstep.workflows import train as workflow
from doorstep.workflows.folds import plan_folds
from doorstep.workflows.model import Sources


def train(
    orders: Source,
    config: Config = None,
    *,
    shipments: Source | None = None,
    lists: Source | None = None,
    as_of: str | date | None = None,
    model: str | None = None,
    balance: bool | None = None,
) -> RiskModel:
    """Learn from past dispatches.

    Args:
        orders: Past dispatches, as a path, folder, glob, SQL query or frame.
        config: A settings file, or a dictionary of the same shape.
        shipments: A tracking export to join to the orders.
        lists: The saved lists of `rank`, which say what was done about those dispatches.
        as_of: Hide everything from this time on.
        model: The method, in place of the one in the settings.
        balance: Train on as many deliveries as failures.

    >>> doorstep.risk.train("dispatches.csv", "doorstep.toml")
    Risk model (default) as of ...
    """
    settings = read_settings(config).overriding("risk", model=model, balance=balance)
    return workflow.train(JOB, Sources(orders, shipments, lists=lists), settings, as_of)


def backtest(
    orders: Source,
    config: Config = None,
    *,
    shipments: Source | None = None,
    start: str | date | None = None,
    every: str | timedelta | None = None,
    folds: int | None = None,
    model: str | None = None,
    balance: bool | None = None,
    cluster: str | None = None,
) -> Backtest:
    """Refit at the start of each fold, and predict its dispatches beside a simple rule.

    Args:
        orders: Past dispatches, as a path, folder, glob, SQL query or frame.
        config: A settings file, or a dictionary of the same shape.
        shipments: A tracking export to join to the orders.
        start: The first day to predict.
        every: The time between refits, such as "14d".
        folds: The number of periods to predict.
        model: The method, in place of the one in the settings.
        balance: Train on as many deliveries as failures.
        cluster: A Dask scheduler's address, or "local" to start one.

    >>> doorstep.risk.backtest("dispatches.csv", "doorstep.toml", folds=1).has_signal
    True
    """
    settings = read_settings(config).overriding("risk", model=model, balance=balance)
    log = read_history(Sources(orders, shipments), settings)
    plan = plan_folds(log.frame["dispatched_at"], settings, start, every, folds)
    with parallel.cluster(cluster):
        return side_by_side(log, [settings.risk.model], plan)


def compare(
    orders: Source,
    config: Config = None,
    *,
    shipments: Source | None = None,
    start: str | date | None = None,
    every: str | timedelta | None = None,
    folds: int | None = None,
    balance: bool | None = None,
    cluster: str | None = None,
) -> Backtest:
    """Backtest the default and the four classic models, with the parameters of `backtest`.

    >>> doorstep.risk.compare("dispatches.csv", "doorstep.toml", folds=1).models
    ('default', 'logistic', 'tree', 'forest', 'boosting')
    """
    settings = read_settings(config).overriding("risk", balance=balance)
    log = read_history(Sources(orders, shipments), settings)
    plan = plan_folds(log.frame["dispatched_at"], settings, start, every, folds)
    with parallel.cluster(cluster):
        return side_by_side(log, MODELS, plan)
