"""A replay of real sales: the stock that `reorder` holds for a 95% fill rate, beside a rule's.

Each Monday an order is placed, and it comes a week later. Unmet demand is lost. The rule orders up
to the mean plus a normal safety stock. Both see all past demand, and each is tuned with hindsight
to the same fill rate.

python benchmarks/demand_reorder.py DATA    # holds grocery/ and takeaway/
"""

import argparse
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from doorstep.core.settings import read_settings
from doorstep.demand.products.model import ItemModel
from doorstep.demand.products.panel import Panel
from doorstep.demand.products.sales import read_item_sales
from doorstep.demand.replenishment.orders import Reorder
from doorstep.demand.supply.ingredients import in_units_of, read_stock_sheet, with_resold

FILL_RATE, WARM_UP = 0.95, 2
SERVICE_LEVELS = (0.8, 0.9, 0.96, 0.975)
WINDOWS = (4, 8, 13, 26, 52)


def replay(demands, order):
    """The fill rate and the mean stock. `order(week, on_hand)` gives what to buy."""
    on_hand, weeks = np.ceil(1.5 * demands.before.mean(axis=0)), []
    for week, wanted in enumerate(demands.during):
        bought, sold = order(week, on_hand), np.minimum(on_hand, wanted)
        weeks.append((sold.sum(), wanted.sum(), (on_hand - sold / 2).sum()))
        on_hand = on_hand - sold + bought
    sold, wanted, stock = np.mean(weeks[WARM_UP:], axis=0)
    return sold / wanted, stock


def stock_at_target(runs):
    fills, stocks = np.array(sorted(runs)).T
    return np.exp(
        np.interp(-np.log(1 - FILL_RATE), -np.log(1 - fills), np.log(stocks), np.nan, np.nan)
    )


class Demands:
    """Units by week and item, for the items that sold in the quarter before the replay."""

    def __init__(self, sales, start, weeks, most):
        lately = sales.filter(pl.col("date").is_between(start - timedelta(91), start, "left"))
        items = lately["item"].unique().sort()
        self.items = items.sample(min(most, len(items)), seed=0).sort()
        self.sales = sales.filter(pl.col("item").is_in(self.items.implode()))
        self.mondays = [start + timedelta(weeks=n) for n in range(weeks)]
        week = (self.sales["date"] - start).dt.total_days().to_numpy() // 7
        units = np.zeros((np.ptp(week) + 1, len(self.items)))
        places = week - week.min(), self.items.search_sorted(self.sales["item"]).to_numpy()
        np.add.at(units, places, self.sales["quantity"].to_numpy())
        self.all, self.first = units, -week.min()
        self.before, self.during = units[: self.first][-13:], units[self.first :][:weeks]


def safety_stock(demands, window, z):
    def order(week, on_hand):
        past = demands.all[: demands.first + week][-window:]
        target = 2 * past.mean(axis=0) + z * np.sqrt(2) * past.std(axis=0, ddof=1)
        return (target.round() - on_hand).clip(0)

    return order


def doorstep_policies(demands):
    """The steps of `demand.reorder`, with each week's forecast shared by the service levels."""
    plain = read_settings({"demand": {"scenarios": 400}})
    sales = read_item_sales(demands.sales, plain)
    panels = (Panel.of(sales, monday, 28 // sales.step) for monday in demands.mondays)
    predictions = [ItemModel.fit(panel, None, plain).predict() for panel in panels]

    def policy(level):
        settings = plain.overriding("demand", service_level=level)

        def order(week, on_hand):
            held = {"item": demands.items, "on_hand": on_hand, "lead_days": 7, "pack_size": 1}
            sheet = read_stock_sheet(pl.DataFrame(held), settings)
            bill = with_resold(None, sheet, sales.table.frame, settings)
            stock, monday = in_units_of(sheet, bill), demands.mondays[week]
            bought = Reorder.of(predictions[week], bill, stock, monday, settings).purchases
            return demands.items.replace_strict(
                bought["ingredient"], bought["quantity"], default=0
            ).to_numpy()

        return order

    return map(policy, SERVICE_LEVELS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--items", type=int, default=1000, help="At most, drawn at random.")
    parser.add_argument("--weeks", type=int, default=16)
    options = parser.parse_args()
    lines = pl.read_parquet(options.data / "takeaway/order_lines.parquet")
    sets = {
        "grocery": (pl.read_parquet(options.data / "grocery/sales.parquet"), date(2017, 9, 4)),
        "takeaway": (
            lines.select("item", "quantity", date=pl.col("placed_at").dt.date()),
            date(2019, 2, 4),
        ),
    }
    for name, (sales, start) in sets.items():
        demands = Demands(sales, start, options.weeks, options.items)
        rules = {
            window: stock_at_target(
                replay(demands, safety_stock(demands, window, z)) for z in np.arange(-0.5, 5, 0.1)
            )
            for window in WINDOWS
        }
        runs = [replay(demands, policy) for policy in doorstep_policies(demands)]
        ours = stock_at_target(runs)
        print(f"{name}: {len(demands.items):,} items; doorstep holds {ours:,.0f} units")
        for level, (fill, stock) in zip(SERVICE_LEVELS, runs, strict=True):
            print(f"  service level {level:.0%}: fill rate {fill:.1%}, {stock:,.0f} units")
        for window, stock in rules.items():
            print(
                f"  rule over {window} weeks: {stock:,.0f} units; doorstep {ours / stock - 1:+.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
