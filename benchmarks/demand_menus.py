"""Shares on the Genpact data; new items and simulated boxes on takeaway baskets.

python benchmarks/demand_menus.py menu_sales.parquet order_lines.parquet
"""

import argparse
from datetime import date

import numpy as np
import polars as pl

from doorstep import demand

CUT = date(2019, 1, 7)
SHARE = pl.col("quantity") / pl.sum("quantity")
FOLDS = 5


def known_items(sales, weeks):
    result = demand.backtest(menu_sales=sales, folds=weeks)
    step = result.steps()[0]
    return step.error, step.baseline_error


def weekly_sales(lines):
    """An item is on the menu from its first sale to its last."""
    week = pl.col("placed_at").dt.date().dt.truncate("1w").alias("week")
    sold = lines.group_by(week, "item").agg(pl.sum("quantity"), pl.median("price"))
    offered = sold.group_by("item").agg(week=pl.date_range(pl.min("week"), pl.max("week"), "1w"))
    sales = offered.explode("week").join(sold, on=["item", "week"], how="left")
    return sales.with_columns(pl.col("quantity").fill_null(0))


def new_items(past, later):
    """Hide a fifth of the items at a time. An item's category is the last word of its name."""
    menu = later.group_by("item").agg(pl.sum("quantity"), pl.median("price")).sort("item")
    menu = menu.with_columns(
        true=SHARE,
        fold=np.random.default_rng(0).permutation(menu.height) % FOLDS,
        kind=pl.col("item").str.split(" ").list.last(),
    )
    errors = np.zeros(2)
    for fold in range(FOLDS):
        seen = past.join(menu.filter(fold=fold), on="item", how="anti")
        made = demand.shares(weekly_sales(seen), menu=menu["item", "price"], history=seen).by_item
        others = pl.when(pl.col("fold") != fold).then("true")
        hidden = (
            menu.join(made, on="item")
            .with_columns(category=others.mean().over("kind").fill_null(others.mean()))
            .filter(fold=fold)
        )
        errors += hidden.select((pl.col("share", "category") - pl.col("true")).abs().sum()).row(0)
    return errors


def pairs(past, later):
    """Both methods get the true shares, and take box sizes from the past."""
    shares = later.group_by("item").agg(pl.sum("quantity")).select("item", share=SHARE)
    shares = shares.sort("share", "item", descending=True)
    rng = np.random.default_rng(0)
    sizes = past.group_by("order_id").agg(pl.sum("quantity"))["quantity"].sort()
    box = np.repeat(np.arange(100_000), rng.choice(sizes, 100_000))
    picks = rng.choice(shares.height, len(box), p=shares["share"].to_numpy())
    independent = pl.DataFrame({"order_id": box, "item": shares["item"].gather(picks)})
    ours = demand.simulate(shares, boxes=100_000, history=past).lines

    def rates(lines):
        has = ((pl.col("item") == item).any().alias(item) for item in shares["item"][:40])
        present = lines.group_by("order_id").agg(has).drop("order_id").to_numpy() * 1.0
        return np.triu(present.T @ present, 1) / len(present)

    true = rates(later)
    return [np.abs(rates(lines) - true).sum() / true.sum() for lines in (ours, independent)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("menu_sales")
    parser.add_argument("order_lines")
    parser.add_argument("--weeks", type=int, default=26)
    options = parser.parse_args()
    lines = pl.read_parquet(options.order_lines)
    past, later = lines.filter(pl.col("placed_at") < CUT), lines.filter(pl.col("placed_at") >= CUT)
    for name, baseline, (ours, theirs) in (
        ("Shares", "as last sold", known_items(options.menu_sales, options.weeks)),
        ("New items", "category mean", new_items(past, later)),
        ("Pairs", "independent draws", pairs(past, later)),
    ):
        print(f"{name:10} doorstep {ours:.3f}   {baseline} {theirs:.3f}")


if __name__ == "__main__":
    main()
