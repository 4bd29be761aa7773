"""The backtest's report."""

import polars as pl

from doorstep.prep.evaluation import scores
from doorstep.prep.evaluation.backtest import Backtest
from doorstep.prep.evaluation.tables import PIVOT_DAYS, TABLES
from doorstep.reports import Figure, Report, Section, charts, report_of

_TOLERANCES = (1, 2, 3, 5, 10)
_ROWS_SHOWN = 12
_OURS, _BASELINE = "doorstep", "Outlet's median"
_ENCODERS = {"mean": "Mean of word vectors", "lstm": "Bidirectional LSTM"}


@report_of.register
def prep_report(result: Backtest) -> Report:
    found, settings, placed = result.figures, result.settings, result.scored["placed_at"]
    sections = [_advice(result), *_door(result), _courier(result), *_errors(result)]
    sections += [_accuracy(result), _tables(result), _confidence(result)]
    return Report(
        "Preparation times",
        result.headline(),
        f"{found['orders']:,} orders from {placed[0]:%d %B %Y} to {placed[-1]:%d %B %Y}, each "
        "quoted from what was known before it was placed.",
        [
            Figure(
                f"{found['quote_error']:.2f} min",
                "average error of the quote",
                f"outlet's median: {found['baseline_prep_error']:.2f}",
            ),
            Figure(
                f"{found['accuracy']:.1%}",
                f"within {settings.within:g} minutes",
                f"outlet's median: {found['baseline_accuracy']:.1%}",
            ),
            Figure(
                f"{found['breach']:.1%}",
                f"over {settings.within:g} minutes late",
                f"target: {settings.breach:.1%}",
            ),
            Figure(f"{found['in_range']:.1%}", "inside the range", "target: 80%"),
        ],
        sections + ([_map(result)] if result.order_map.height else []),
    )


def _advice(result: Backtest) -> Section:
    found, settings, finished = result.figures, result.settings, result.finished
    ours, theirs = (
        finished.select(scores.courier_cost(arrival, settings)).item()
        for arrival in ("courier_minutes", "prep_baseline")
    )
    advice = []
    if found["prep_error"] < found["baseline_prep_error"]:
        advice.append(
            f"Quote from the model. Its best guess was off by {found['prep_error']:.2f} minutes on "
            f"average, and the outlet's median by {found['baseline_prep_error']:.2f}. The quote "
            f"leans late to avoid breaches, and was off by {found['quote_error']:.2f}."
        )
    else:
        advice.append("Keep quoting each outlet's median: on these orders the model is no closer.")
    if ours < theirs:
        advice.append(
            f"Time couriers by courier_minutes. That cuts the cost of waiting couriers and cooling "
            f"food by {1 - ours / theirs:.0%}, against timing them by the outlet's median."
        )
    noise = 2 * (settings.breach * (1 - settings.breach) / pl.col("orders")).sqrt()
    late = result.errors["kitchen"].filter(pl.col("breach") > settings.breach + noise)
    if late.height:
        named = late.head(3).select("outlet", "breach").rows()
        worst = ", ".join(f"{name} ({share:.0%} breached)" for name, share in named)
        advice.append(
            f"Look first at {worst}. "
            f"Outlets clearly over the target: {late.height:,}. doorstep prep scorecard shows "
            "their slow hours and dishes."
        )
    return Section("What to do", advice)


def _door(result: Backtest) -> list[Section]:
    found = result.figures
    if "door_on_time" not in found:
        return []
    text = (
        f"The promise at the door averaged {found['door_mean_promise']:.1f} minutes and was kept "
        f"for {found['door_on_time']:.1%} of orders, against a target of "
        f"{result.settings.on_time:.1%}. The best guess was off by {found['door_error']:.2f} "
        f"minutes, and the 80% range held {found['door_in_range']:.1%} of the time."
    )
    return [Section("At the customer's door", [text])]


def _tables(result: Backtest) -> Section:
    found = result.figures
    rows = [
        (title, found[f"{name}_accuracy"], found[f"{name}_breach"])
        for name, title in TABLES.items()
    ]
    text = (
        "Where no model can be called, a table gives the quote. The pivot table is by outlet and "
        f"order size, over the {PIVOT_DAYS} days before each period. Fewer breaches cost accuracy, "
        "so compare the first two rows, and the last two."
    )
    table = pl.DataFrame(rows, ["Quoted from", "Accurate %", "Breached %"], orient="row")
    return Section("Without a live model", [text, table])


def _accuracy(result: Backtest) -> Section:
    settings = result.settings
    table = pl.concat(
        result.finished.select(
            pl.lit(f"{minutes:g} min").alias("Tolerance"),
            scores.accuracy(minutes).alias("Accurate %"),
            scores.accuracy(minutes, "baseline").alias("Outlet's median: accurate %"),
            scores.breach(minutes).alias("Breached %"),
            scores.breach(minutes, "baseline").alias("Outlet's median: breached %"),
        )
        for minutes in sorted({*_TOLERANCES, settings.within})
    )
    daily = result.finished.group_by(day=pl.col("placed_at").dt.date()).agg(
        scores.breach(settings.within).alias(_OURS),
        scores.breach(settings.within, "baseline").alias(_BASELINE),
    )
    title = f"Over {settings.within:g} minutes late"
    chart = charts.lines(daily.sort("day"), title, percent=True, target=settings.breach)
    text = (
        "A quote is accurate when the food is ready within the tolerance, either way, and breached "
        f"when it is later than that. Quotes aim for the best {settings.within:g}-minute accuracy "
        f"that {settings.breach:.1%} of breaches allows (the dashed line)."
    )
    return Section("Accuracy and breaches", [text, table, chart])


def _confidence(result: Backtest) -> Section:
    groups = result.finished.group_by("unsure").agg(
        pl.len().alias("Orders"),
        scores.error("prep", "quote").alias("Quote's error, minutes"),
        (pl.col("prep_high") - pl.col("prep_low")).mean().alias("Width of range, minutes"),
        scores.in_range().alias("Inside the range %"),
    )
    text = (
        "Each order has a range that should hold 80% of the time. It is flagged as unsure when "
        "that range is among the widest, or its outlet or one of its dishes is new."
    )
    return Section("Confidence", [text, groups.sort("unsure").rename({"unsure": "Flagged"})])


def _courier(result: Backtest) -> Section:
    settings, found = result.settings, result.figures
    rows = []
    for method, arrival in ((_OURS, "courier_minutes"), (_BASELINE, "prep_baseline")):
        waiting, cooling = scores.courier_minutes(arrival)
        rows.append(
            result.finished.select(
                pl.lit(method).alias("Courier timed by"),
                waiting.alias("Courier waits, minutes"),
                cooling.alias("Food waits, minutes"),
                scores.courier_cost(arrival, settings).alias("Cost an order"),
            )
        )
    text = (
        f"A minute of a waiting courier costs {settings.waiting_cost:g} and a minute of cooling "
        f"food {settings.cooling_cost:g}. Had couriers arrived exactly when asked:"
    )
    others = [
        f"The predicted {name} was off by {found[f'{target}_error']:.2f} minutes on average, and "
        f"the outlet's median by {found[f'baseline_{target}_error']:.2f}."
        for target, name in (("wait", "courier wait"), ("handover", "hand-over time"))
        if f"{target}_error" in found
    ]
    return Section("The courier", [text, pl.concat(rows), *others])


def _errors(result: Backtest) -> list[Section]:
    hours = result.errors["hour"].select(
        "hour", pl.col("quote_error").alias(_OURS), pl.col("baseline_error").alias(_BASELINE)
    )
    chart = charts.lines(
        hours.rename({"hour": "Hour of the order"}), "Average error of the quote, minutes"
    )
    sections = []
    headings = {
        "outlet": "Outlet",
        "dish": "Orders with",
        "orders": "Orders",
        "median_minutes": "Median minutes",
        "quote_error": "Quote's error",
        "baseline_error": "Outlet's median: error",
        "accuracy": "Accurate %",
        "breach": "Breached %",
    }
    for name in ("kitchen", "dish"):
        if (table := result.errors[name]).height:
            shown = table.head(_ROWS_SHOWN).drop("vendor_id", "error", strict=False)
            shown = shown.rename(headings, strict=False)
            text = "Those with the most breaches beyond the target come first."
            if shown.height < table.height:
                text += (
                    f" These are {shown.height} of the {table.height:,} in errors_by_{name}.csv."
                )
            sections.append(Section(f"Errors by {name}", [text, shown]))
    return [*sections, Section("Errors by hour", [chart])]


def _map(result: Backtest) -> Section:
    points = result.order_map.join(result.finished.select("order_id", "prep_minutes"), "order_id")
    low, high = (points["prep_minutes"].quantile(share) or 0 for share in (0.05, 0.95))
    points = points.select("encoder", "x", "y", value="prep_minutes")
    maps = {
        title: charts.scatter(points.filter(encoder=encoder), "Minutes taken", (low, high))
        for encoder, title in _ENCODERS.items()
        if encoder in points["encoder"]
    }
    text = (
        "Each dot is an order, placed by the first two principal components of its embedding. The "
        "mean of word vectors groups orders by what is in them. The LSTM, where the model has "
        "one, is trained on times, so it sorts them by how long they take."
    )
    return Section("A map of the orders", [text, charts.panels(maps)])
