"""The backtest report's sections that give the figures behind its advice."""

import polars as pl

from doorstep.eta.decisions.costs import GOODWILL
from doorstep.eta.evaluation.backtest import Backtest
from doorstep.eta.evaluation.cutoffs import DAYS
from doorstep.eta.evaluation.slices import LEAST_ORDERS
from doorstep.eta.evaluation.targets import PER
from doorstep.reports import Listing, Section


def vendors(result: Backtest) -> Section | None:
    rows, unit, title = result.vendors_to_chase, result.log.unit, "Vendors to chase"
    if rows is None:
        return None
    promise = "today's promise" if result.scorecard.has_current else "the simple rule's date"
    if rows.is_empty():
        text = (
            f"No vendor with {LEAST_ORDERS} orders or more missed {promise} clearly more often "
            "than the shop as a whole, other than any that ship promptly."
        )
        return Section(title, [text])
    text = (
        f"These missed {promise} more often than luck explains. The shop kept it for "
        f"{rows['shop_on_time'][0]:.1%} of orders, and those at stake are a vendor's late orders "
        "beyond that rate."
    )
    columns = {
        "Vendor": "vendor",
        "Orders": "orders",
        "On time %": "on_time",
        "At stake": "at_stake",
    }
    table = rows.select(**columns, **_worth(result, "late", Cost=pl.col("at_stake")), Open="open")
    if (usual := rows["shop_to_ship"][0]) is not None:
        text += f" Each is also slower to ship than the shop's average of {usual:.2f} {unit}s."
        table = table.with_columns(rows["to_ship"].alias(f"{unit.title()}s to ship"))
    return Section(title, [text, Listing(table, "vendors_to_chase.csv")])


def carriers(result: Backtest) -> Section | None:
    rows, units = result.best_carriers, f"{result.log.unit}s"
    if rows is None:
        return None
    text = (
        f"The average {units} that each took, from shipping where that is known, among carriers "
        f"with {LEAST_ORDERS} orders or more on the lane. They may have been given different "
        "parcels, and their prices are not known here: doorstep eta choose weighs those."
    )
    saved = pl.when("is_clear").then("saved")
    columns = {
        "Lane": pl.col("lane"),
        "Quickest": pl.when("is_clear")
        .then("best")
        .otherwise(pl.format("{}, not clearly", "best")),
        units.title(): pl.col("time"),
        "Next": pl.col("next_best"),
        f"Its {units}": pl.col("next_time"),
        "Orders to move": pl.when("is_clear").then("movable"),
        f"{units.title()} saved each": saved,
    }
    table = rows.select(**columns, **_worth(result, "waiting", **{"Worth each": saved}))
    return Section("The best carrier for each lane", [text, Listing(table, "best_carriers.csv")])


def cutoff(result: Backtest) -> Section | None:
    if result.later_cutoffs is None:
        return None
    text = (
        f"An estimate: orders of the last {DAYS} days were promised again as if each had come that "
        "much earlier on its day. It holds only if packing and pickups move too."
    )
    days = PER * pl.col("days")
    columns = {
        "Hours later": pl.col("hours"),
        "Orders promised sooner %": pl.col("share"),
        f"Days saved for {PER:,} orders": days.round(),
    }
    table = result.later_cutoffs.select(**columns, **_worth(result, "waiting", Worth=days))
    return Section("What a later cut-off would buy", [text, table])


def value(result: Backtest) -> Section | None:
    prices, rows = result.prices, result.choices
    if not (prices.is_whole and result.scorecard.has_current):
        return None
    unit = result.log.unit
    given = prices.costs.model_dump(exclude_none=True)
    names = {"waiting": f"{unit} promised", "late": "late order", "early": "early order"}
    each = ", ".join(
        f"{round(price, 4):,g} for each {names[name]}" for name, price in given.items()
    )
    text = f"For every {PER:,} orders, in the money of your settings: {each}."
    if not prices.in_money:
        text = (
            f"For every {PER:,} orders, counted in cancelled orders: {each}. These are learned "
            f"from ratings and cancellations, where a detractor costs {GOODWILL} and a promoter "
            "gains as much. They are correlations, and miss the shoppers who left before "
            "ordering. To see money, set waiting and late under [eta.costs]."
        )
    if "early" in given:
        text += f" Where today's promise is a single {unit}, shortly before it is not early."
    table = rows.select(
        Promise="choice",
        **{"Target %": pl.col("target")},
        **{name.title(): pl.col(name) for name in given},
        Total="cost",
        **{"Saved against today": pl.first("cost") - pl.col("cost")},
    )
    return Section("What the change may be worth", [text, table])


def _worth(result: Backtest, cost: str, **amounts: pl.Expr) -> dict[str, pl.Expr]:
    """Columns in money, if the user has given that cost."""
    price = getattr(result.log.settings.eta.costs, cost)
    return {title: price * amount for title, amount in amounts.items() if price}
