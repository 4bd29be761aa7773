"""How often a plan covers the true need, over many simulated meal-kit businesses.

python benchmarks/demand_service.py --businesses 52

Each plans in another week of the year: on any one date, all would share that season's error.
"""

import argparse
from datetime import timedelta

import polars as pl

from doorstep import demand
from doorstep.simulate.meal_kits import TODAY, meal_kits

CONFIG = {"calendar": {"country": "GB"}, "demand": {"cutoff_days": 3}}


def covered(seed, boxes, service_level, with_log):
    """One site, no stock and no rounding to packs, so that only the forecast's spread counts."""
    today = TODAY + timedelta(weeks=seed % 52)
    business = meal_kits(boxes_a_week=boxes, seed=seed, today=today)
    plan = demand.plan(
        CONFIG,
        service_level=service_level,
        volume=business.order_log if with_log else business.volume,
        orders=business.orders if with_log else None,
        events=business.events,
        menu_sales=business.menu_sales,
        menu=business.menu,
        bill=business.bill,
        ingredients=business.bill.select("ingredient", shelf_days=7).unique(),
    )
    both = plan.cover.join(business.true_use(), on=["week", "ingredient"])
    return both.select(
        covered=(pl.col("bought") >= pl.col("used")).mean(),
        in_80_range=pl.col("used").is_between("low", "high").mean(),
        bought_over_used=(pl.col("bought") / pl.col("used")).mean(),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--businesses", type=int, default=52)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--boxes", type=int, default=5000, help="a week")
    parser.add_argument("--service-level", type=float, default=0.95)
    parser.add_argument("--with-log", action="store_true", help="use orders already placed")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.businesses)
    results = pl.concat(
        covered(seed, options.boxes, options.service_level, options.with_log) for seed in seeds
    )
    for column in results:
        error = (column.std() or 0) / len(column) ** 0.5
        print(f"{column.name:18}{column.mean():7.1%} ± {error:.1%}")


if __name__ == "__main__":
    main()
