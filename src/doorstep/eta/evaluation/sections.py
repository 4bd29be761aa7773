"""The backtest report's sections on how the promises held."""

import numpy as np
import polars as pl

from doorstep.eta.evaluation import charts
from doorstep.eta.evaluation.scorecard import RULE, TODAY, TOOK, WEIGHT, Scorecard, weighted
from doorstep.reports import Section
from doorstep.reports.charts import calibration as calibration_chart
from doorstep.reports.charts import lines

_KEPT = pl.col("latest") >= TOOK


def trade_off(card: Scorecard, choices: pl.DataFrame) -> Section:
    unit = card.timeline.unit
    curves = {"doorstep": card.curve("grid").points(), RULE: card.curve("rule").points()}
    if card.has_current:
        curves[TODAY] = card.curve("current").points()
    columns = {
        "Promise": pl.col("choice"),
        "Target %": pl.col("target"),
        "On time %": pl.col("on_time"),
        f"{unit.title()}s promised": pl.col("length"),
    }
    if card.has_current:
        columns[f"{unit.title()}s sooner"] = pl.first("length") - pl.col("length")
    columns["The simple rule needs"] = pl.lit(
        np.interp(choices["on_time"], *curves[RULE], right=np.nan)
    )
    text = (
        "A longer promise is kept more often. Each point is one on-time target, and further up and "
        "to the left is better. The simple rule promises the time within which that share of the "
        "last 90 days' deliveries arrived, by region where there are enough."
    )
    if (compared := card.comparable.height) < card.judged.height:
        text += f" These figures are for the {compared:,} orders that have today's promise."
    parts = [text, charts.trade_off(curves, unit), choices.select(**columns)]
    return Section("Which target to choose", parts)


def arrivals(card: Scorecard) -> Section:
    rows = [{"who": "doorstep", **card.measures()}]
    text = (
        f"Our ranges covered {rows[0]['width']:.1f} {card.timeline.unit}s on average. Before means "
        "earlier than the first date of the range; after means late."
    )
    if card.has_current:
        rows.append({"who": TODAY, **card.current_measures()})
        if rows[1]["width"] == 1:
            text += " Today's promise has no range, so anything earlier counts as before."
    frame = pl.DataFrame(rows)
    table = frame.select(
        pl.col("who").alias("Promise"),
        *(pl.col(name).alias(f"{name.title()} %") for name in ("before", "inside", "after")),
    )
    return Section(
        "Before, inside and after the range", [text, charts.arrivals(frame, "who"), table]
    )


def over_time(card: Scorecard) -> Section:
    placed = card.judged["placed_at"]
    weekly = (placed[-1] - placed[0]).days > 45
    period = pl.col("placed_at").dt.date().dt.truncate("1w" if weekly else "1d").alias("period")

    def by_period(orders: pl.DataFrame, who: str, last: pl.Expr) -> pl.DataFrame:
        figures = orders.group_by(period).agg(
            on_time=weighted(last >= TOOK),
            length=weighted(last),
            before=weighted(pl.col("earliest") > TOOK),
            inside=weighted(TOOK.is_between("earliest", "latest")),
            after=weighted(~_KEPT),
            orders=WEIGHT.sum(),
        )
        # A part-finished period with a handful of orders would only be noise.
        full = figures.filter(pl.col("orders") >= 0.2 * pl.median("orders"))
        return full.sort("period").with_columns(who=pl.lit(who))

    ours = by_period(card.judged, "doorstep", pl.col("latest"))
    both = pl.concat([ours, by_period(card.promised, TODAY, pl.col("current"))])
    rates, lengths = (both.pivot("who", index="period", values=v) for v in ("on_time", "length"))
    return Section(
        "Over time",
        [
            f"By the {'week' if weekly else 'day'} in which orders were placed. The dashed line is "
            f"the target.",
            lines(rates, "On time", percent=True, colours=charts.COLOURS, target=card.target),
            lines(lengths, f"Average promise, {card.timeline.unit}s", colours=charts.COLOURS),
            charts.arrivals(ours, "period"),
        ],
    )


def running_slow(lanes: pl.DataFrame) -> Section:
    title = "Running slow at the end of the backtest"
    if lanes.is_empty():
        return Section(title, ["No lane, region, carrier or vendor was clearly slower than usual."])
    text = (
        "These lately made fewer deliveries than their open orders should have. Their promises "
        "already allow for it."
    )
    table = lanes.select(
        pl.col("kind", "name").name.map(str.title),
        pl.col("pace").alias("Of its usual pace %"),
        pl.col("behind").round().cast(int).alias("Deliveries behind"),
    )
    return Section(title, [text, table])


def calibration(card: Scorecard) -> Section:
    fifth = (pl.col("chance").rank("ordinal") - 1) * 5 // pl.len()
    figures = {
        "Chance stated %": weighted(pl.col("chance")),
        "On time %": weighted(_KEPT),
        "Orders": pl.len(),
    }
    stated = card.judged.drop_nulls("chance")
    table = stated.group_by(fifth.alias("fifth")).agg(**figures).sort("fifth").drop("fifth")
    kept = card.calibration()
    titles = ("On-time rate asked for", "On-time rate achieved")
    parts: list[object] = [
        "On the dashed line, a target is met exactly. Above it, promises are safer than asked.",
        calibration_chart(kept, titles, (min(0.5, kept["observed"][0]), 1)),
    ]
    if stated.height:
        text = "A promise also states its own chance of being kept. In fifths, from the least sure:"
        parts += [text, table]
    if unstated := card.judged.height - stated.height:
        parts.append(
            f"{unstated:,} promises stated no chance: too few orders had been delivered by then, "
            "or they went far outside all past ones."
        )
    return Section("Can the chances be trusted?", parts)
