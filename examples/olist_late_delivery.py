"""How much more often does a late delivery get a rating of one or two stars?

    python examples/olist_late_delivery.py ORDERS [--out DIR]

ORDERS is Olist's Brazilian E-Commerce Public Dataset (CC BY-NC-SA 4.0) as a Parquet file with one
row an order, under doorstep's column names.
"""

import argparse

import polars as pl

from doorstep import impact

CONTROLS = [
    "placed_at",
    "promised_days",
    "origin_region",
    "dest_region",
    "category",
    "item_count",
    "price",
    "freight",
    "weight_g",
    "payment_type",
]
CAVEAT = """\
Caveat: {late:.0%} of late orders were rated before they arrived, against {punctual:.1%} of others.
So this is largely the effect of being asked for a rating while still waiting, not of a late parcel
in the hand. Whatever made an order late, such as a careless seller, may also have lowered its
rating. Orders that never arrived or were never rated are not counted."""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("orders")
parser.add_argument("--out", default="late-delivery")
args = parser.parse_args()

orders = (
    pl.read_parquet(args.orders)
    .drop_nulls(["delivered_at", "rating", "vendor_id"])
    .with_columns(
        late=pl.col("delivered_at").dt.date() > pl.col("promised_date"),
        low_rating=pl.col("rating") <= 2,
        promised_days=(pl.col("promised_date") - pl.col("placed_at").dt.date()).dt.total_days(),
        rated_first=pl.col("rated_at") < pl.col("delivered_at"),
    )
)
result = impact.estimate(
    orders,
    treatment="late",
    outcome="low_rating",
    controls=CONTROLS,
    by=["placed_at", "price"],
    cluster="vendor_id",
    ids="order_id",
    who="orders",
)
rated_first = dict(orders.group_by("late").agg(pl.col("rated_first").mean()).rows())
print(result.headline())
print(f"The naive difference is {result.first.naive.estimate * 100:.1f} points.")
print(CAVEAT.format(late=rated_first[True], punctual=rated_first[False]))
print(f"Report: {result.save(args.out)}")
