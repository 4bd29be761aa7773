"""On Olist: how well tracking foresees breaches, and how exports of delivered orders only fare.

uv run --group benchmarks python benchmarks/eta_decisions.py OLIST_ORDERS.parquet
"""

import sys
from datetime import datetime, timedelta

import polars as pl
from olist import EVERY, OUTCOMES, SETTINGS, START, days

from doorstep import eta

WARNING = timedelta(days=3)
LATE = days("delivered_at") > days("promised_date")


def tracking(orders: pl.DataFrame) -> None:
    """Each day of 2018's first eight months, flag open orders that Olist promised in three days."""
    seen = []
    for refit in (datetime(2018, 1, 1) + 2 * number * EVERY for number in range(8)):
        model = eta.train(orders, SETTINGS, as_of=refit)
        recent = orders.filter(pl.col("placed_at").is_between(refit - 8 * EVERY, refit + 2 * EVERY))
        for day in (refit + timedelta(days=number) for number in range(28)):
            tracked = model.track(recent, as_of=day).filter(promised=(day + WARNING).date())
            seen.append(
                tracked.select(
                    "order_id",
                    "breach_chance",
                    "changed",
                    age=day.date() - pl.col("placed_at").dt.date(),
                )
            )
    arrived = orders.filter(status="delivered").drop_nulls("delivered_at").with_columns(late=LATE)
    both = pl.concat(seen).join(arrived, "order_id")
    breaches = both["late"].sum()
    print(f"{both.height:,} orders were open three days before their date; {breaches:,} came late")
    for count in (both["changed"].sum(), both.height // 4):
        for name, by in (("track", "breach_chance"), ("age alone", "age")):
            caught = both.top_k(count, by=[by, "order_id"])["late"].sum()
            print(
                f"  {name:10} flags {count:,}: {caught / breaches:.1%} of breaches, precision "
                f"{caught / count:.1%}"
            )


def delivered_only(orders: pl.DataFrame) -> None:
    """Export every 28 days, then promise the next 14 days' orders at 95%."""
    arrived = orders.filter(status="delivered").drop_nulls("delivered_at")
    rows = []
    for at in (START + 2 * number * EVERY for number in range(15)):
        export = arrived.filter(pl.col("delivered_at") < at)
        coming = arrived.filter(pl.col("placed_at").is_between(at, at + EVERY, "left"))
        took = coming.select(days("delivered_at")).to_series()
        lately = export.filter(pl.col("placed_at") >= at - timedelta(days=28))
        row = {
            "plain bound": (
                took <= lately.select(days("delivered_at").quantile(0.95)).item()
            ).mean()
        }
        for name, history in (("delivered only", export), ("whole export", orders)):
            promises = eta.train(history, SETTINGS, as_of=at).promise(coming.drop(OUTCOMES))
            row[name] = (promises["latest"] >= coming["delivered_at"].dt.date()).mean()
        rows.append(row)
    print("On time at a 95% target:", pl.DataFrame(rows).describe(percentiles=0.5))


if __name__ == "__main__":
    olist = pl.read_parquet(sys.argv[1])
    tracking(olist)
    delivered_only(olist)
