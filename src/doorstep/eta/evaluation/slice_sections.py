"""The backtest report's sections on whether the promise held for each kind of order."""

import polars as pl

from doorstep.eta.evaluation.slices import KINDS, LEAST_ORDERS
from doorstep.reports import Section


def kinds_of_order(slices: pl.DataFrame, unit: str) -> Section | None:
    if slices.is_empty():
        return None
    text = (
        f"Each kind with at least {LEAST_ORDERS} orders, the least often on time first. The target "
        "is for all orders together: where a safer date would be much later, an order may take up "
        "to twice the allowed risk, and its chance says so. A row is marked only where it falls "
        "short by more than luck would explain. slices.csv has them all."
    )
    worst_first = slices.sort(pl.col("short_of").is_null(), "on_time", "name")
    kinds = slices["kind"].unique(maintain_order=True)
    tables = [_table(worst_first.filter(kind=kind), KINDS[kind], unit) for kind in kinds]
    return Section("On time, by kind of order", [text, *tables])


def fields_known(rates: pl.DataFrame, unit: str) -> Section | None:
    if rates.height < 2:
        return None
    text = (
        "A product page or a basket knows less than checkout does. A sample of the orders was "
        "promised again with fields hidden, by the model as it stood at the start of each fold. "
        "Knowing less should make a promise longer, and no less true."
    )
    table = _table(rates.sort("length", "name"), "Known", unit)
    return Section("On time, by what was known", [text, table])


def _table(rates: pl.DataFrame, title: str, unit: str) -> pl.DataFrame:
    titles = {
        "name": title,
        "orders": "Orders",
        "on_time": "On time %",
        "stated": "Chance stated %",
        "length": f"{unit.title()}s promised",
        "on_time_today": "On time today %",
        "short_of": "Short of",
    }
    filled = (name for name in titles if name in rates and rates[name].count())
    return rates.select(pl.col(name).alias(titles[name]) for name in filled)
