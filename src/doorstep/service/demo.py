"""A simulated business to serve, moved in time so that its last order was placed just now."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
import polars.selectors as cs

from doorstep import eta, prep, risk
from doorstep.ledger import Ledger
from doorstep.service.messages import NewEvent, NewOrder
from doorstep.service.recording import record_events, record_order
from doorstep.service.registry import ModelRegistry
from doorstep.simulate import dispatches, kitchens, parcels

_LIVE_FOR = timedelta(days=12)
_EVENTS = ("packed", "shipped", "delivered", "cancelled")
_WEEK = timedelta(days=7)


def demo_registry(folder: Path) -> ModelRegistry:
    """Three models, and a ledger of the parcels since training, which run into a storm."""
    settings = parcels.SETTINGS
    now = datetime.now(ZoneInfo(settings["calendar"]["timezone"])).replace(tzinfo=None)
    trained = now - _LIVE_FOR
    stormy = datetime.combine(parcels.STORM[0], datetime.min.time()) + _WEEK
    orders = parcels.simulate_parcels(16_000, days=170, vendors=20)
    orders = _moved(orders, (now - stormy) // _WEEK * _WEEK).drop(
        "promised_date", "rating", "rated_at"
    )
    meals, visits = kitchens.simulate_kitchens(2000, days=14), dispatches.simulate_dispatches(4000)
    history = parcels.exported(orders, trained)
    models: dict[str, Any] = {
        "eta": eta.train(history, settings, as_of=trained, model="boosted"),
        "prep": prep.train(_ending(meals.orders, now), settings, items=meals.lines, model="trees"),
        "risk": risk.train(_ending(visits.drop("true_chance"), now), settings),
    }
    for job, model in models.items():
        model.save(folder / f"{job}.doorstep")
    ledger = Ledger(str(folder / "ledger.db"))
    registry = ModelRegistry([folder / f"{job}.doorstep" for job in models], ledger)

    times = [f"{event}_at" for event in _EVENTS]
    events = orders.unpivot(times, index="order_id", variable_name="event", value_name="at")
    events = events.filter(pl.col("at").is_between(trained, now))
    events = events.with_columns(pl.col("event").str.strip_suffix("_at"))
    record_events([NewEvent(**event) for event in events.to_dicts()], registry)
    for order in orders.filter(pl.col("placed_at").is_between(trained, now)).drop(times).to_dicts():
        record_order(NewOrder(**order, jobs=["eta"]), registry)
    return registry


def _moved(frame: pl.DataFrame, by: timedelta) -> pl.DataFrame:
    return frame.with_columns(cs.datetime() + by)


def _ending(frame: pl.DataFrame, now: datetime) -> pl.DataFrame:
    last: datetime = frame.select(pl.max_horizontal(cs.datetime()).max()).item()
    return _moved(frame, timedelta(days=(now - last).days))
