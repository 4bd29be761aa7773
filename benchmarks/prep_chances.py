"""How often the chances hold: with missing or new fields, and at the door after a change.

python benchmarks/prep_chances.py [--zomato FOLDER] [--door]
"""

import argparse
import warnings
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from doorstep import prep
from doorstep.simulate.kitchens import END, simulate_kitchens

PLACED, PICKED, DELIVERED = map(pl.col, ("placed_at", "picked_up_at", "delivered_at"))
LATER = timedelta(minutes=6)
CHANGES = {
    "None": {},
    "Travel takes 40% longer": {"delivered_at": PICKED + (DELIVERED - PICKED) * 1.4},
    "Travel takes twice as long": {"delivered_at": PICKED + (DELIVERED - PICKED) * 2},
    "Travel takes 30% less": {"delivered_at": PICKED + (DELIVERED - PICKED) * 0.7},
    "Couriers wait 6 minutes more": {
        "picked_up_at": PICKED + LATER,
        "delivered_at": DELIVERED + LATER,
    },
}


def by_kind(orders, lines, cut, config=None):
    """Train before `cut`, take in the later orders, and quote those as each kind."""

    def trained(orders, lines):
        model = prep.train(orders, config, items=lines, model="trees", as_of=cut)
        return model.update(orders, lines)

    is_whole = pl.col("order_id").cast(pl.String).str.contains("[02468]$")
    whole = trained(orders, lines)
    half = trained(
        orders.with_columns(price=pl.when(is_whole).then("price")), lines.filter(is_whole)
    )
    asked = orders.filter(cut <= PLACED, pl.col("prep_minutes").is_between(1, 200))
    lines = lines.join(asked, "order_id", "semi")
    codes = lines.with_columns(item=pl.format("sku{}", pl.col("item").rank("dense")))
    kinds = {
        "Everything": whole.predict(asked, lines),
        "No lines": whole.predict(asked),
        "No lines or price": whole.predict(asked.drop("price")),
        "No lines or price, like half of the history": half.predict(asked.drop("price")),
        "Every dish under a new code": whole.predict(asked, codes),
        "The outlet under a new id": whole.predict(
            asked.with_columns(vendor_id=pl.lit("new")), lines
        ),
    }
    for kind, said in kinds.items():
        late = asked["prep_minutes"] - said["prep_quote"]
        yield {"case": kind, "kept": (late <= 3).mean(), "accurate": (late.abs() <= 3).mean()}


def simulated(seed):
    kitchens = simulate_kitchens(4500, kitchens=3, days=21, seed=seed)
    minutes = (pl.col("ready_at") - PLACED).dt.total_seconds() / 60
    orders = kitchens.orders.with_columns(prep_minutes=minutes)
    return by_kind(orders, kitchens.lines, END - timedelta(days=6))


def zomato(folder):
    orders = pl.read_parquet(folder / "orders.parquet").filter(datetime(2024, 12, 24) > PLACED)
    lines = pl.read_parquet(folder / "items.parquet").join(orders, "order_id", "semi")
    return by_kind(orders, lines, datetime(2024, 12, 10), folder / "doorstep.toml")


def at_the_door(seed):
    kitchens, start = simulate_kitchens(7000, 2, days=56, seed=seed), END - timedelta(days=35)
    before, after = kitchens.orders.filter(start > PLACED), kitchens.orders.filter(start <= PLACED)
    on_time = (DELIVERED - PLACED).dt.total_seconds() / 60 <= pl.col("door_promise")
    for name, change in CHANGES.items():
        later = after.with_columns(**change)
        orders = pl.concat([before, later])
        result = prep.backtest(
            orders, items=kitchens.lines, model="trees", start=start, every="35d"
        )
        both = later.join(result.predictions.select("order_id", "door_promise"), "order_id")
        weeks = both.group_by(week=(PLACED - start).dt.total_days() // 7).agg(share=on_time.mean())
        for week, share in weeks.sort("week").rows():
            yield {"case": name, "later weeks" if week else "first week": share}


def show(title, runs):
    """Each figure's lowest and highest percentage."""
    table = pl.DataFrame([row for run in runs for row in run])
    figures = (pl.exclude("case") * 100).round().cast(pl.Int64)
    spans = table.group_by("case", maintain_order=True).agg(
        figures.min().name.suffix(" from"), figures.max().name.suffix(" to")
    )
    with pl.Config(fmt_str_lengths=50, tbl_width_chars=120):
        print(title, spans)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zomato", type=Path)
    parser.add_argument("--door", action="store_true", help="score the door's promise instead")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    if options.door:
        show("On time", map(at_the_door, (1, 2)))
        return
    show("Simulated", map(simulated, range(3)))
    if options.zomato:
        show("Zomato", [zomato(options.zomato)])


if __name__ == "__main__":
    main()
