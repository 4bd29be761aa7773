import polars as pl
import pytest


def test_the_table_meets_the_breach_target_on_later_orders(model, later):
    orders, lines = later
    sizes = lines.group_by("order_id").agg(count=pl.col("quantity").sum())
    looked_up = (
        orders.join(sizes, "order_id")
        .with_columns(
            hour=pl.col("placed_at").dt.hour().cast(pl.Int64),
            minutes=(pl.col("ready_at") - pl.col("placed_at")).dt.total_seconds() / 60,
        )
        .join(model.table(), ["vendor_id", "hour"])
        .filter(pl.col("count").is_between("items_from", pl.col("items_to").fill_null(99)))
    )
    assert looked_up.height == orders.height
    assert (looked_up["minutes"] > looked_up["prep_quote"] + 3).mean() == pytest.approx(
        0.1, abs=0.04
    )


def test_larger_orders_and_the_rush_take_longer(model):
    by_size = model.table().group_by("items_from").agg(pl.col("prep_median").mean())
    assert by_size.sort("items_from")["prep_median"].is_sorted()
    rush, lull = (model.table().filter(hour=hour)["prep_median"].mean() for hour in (19, 15))
    assert rush > 1.1 * lull


def test_the_table_follows_a_new_target(model):
    strict, usual, loose = (
        model.configured(breach=breach).table()["prep_quote"].mean() for breach in (0.02, 0.1, 0.3)
    )
    assert strict - 1 > usual > loose + 1
