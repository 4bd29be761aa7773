"""The backtest's report."""

import polars as pl

from doorstep.prep.evaluation import scores
from doorstep.prep.evaluation.advice import advice
from doorstep.prep.evaluation.backtest import Backtest
from doorstep.prep.evaluation.tables import PIVOT_DAYS, TABLES
from doorstep.reports import TO_DO, Figure, Listing, Report, Section, charts, report_of

_TOLERANCES = (1, 2, 3, 5, 10)
_OURS, _BASELINE = "doorstep", "Outlet's median"
_ENCODERS = {"mean": "Mean of word vectors", "lstm": "Bidirectional LSTM"}


@report_of.register
def prep_report(result: Backtest) -> Report:
    found = result.figures
    settings = result.settings
    placed = result.scored["placed_at"]
    sections = [
        Section(TO_DO, advice(result)),
        *_errors(result),
        _courier(result),
        *_door(result),
        _confidence(result),
        _accuracy(result),
        _tables(result),
    ]
    return Report(
        "Preparation times",
        result.headline(),
        f"{found['orders']:,} orders from {placed[0]:%d %B %Y} to {placed[-1]:%d %B %Y}, each "
        "quoted from what was known before it was placed.",
        [
            Figure(
                f"{found['quote_error']:.2f} min",
                "average error of the quote",
                f"outlet's median: {found['baseline_prep_error']:.2f} min",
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
            Figure(f"{found['in_range']:.1%}", "ready inside the stated range", "target: 80%"),
        ],
        sections + ([_map(result)] if result.order_map.height else []),
    )


def _door(result: Backtest) -> list[Section]:
    found = result.figures
    if "door_on_time" not in found:
        return []
    text = (
        f"The middle estimate, door_median, was off by {found['door_error']:.2f} minutes on "
        f"average, and its 80% range held for {found['door_in_range']:.1%} of orders."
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
        f"order size, over the {PIVOT_DAYS} days before each period. Fewer late orders cost "
        "accuracy, so compare the first two rows, and the last two."
    )
    table = pl.DataFrame(rows, ["Quoted from", "Accurate %", "Late %"], orient="row")
    return Section("Without a live model", [text, table])


def _accuracy(result: Backtest) -> Section:
    settings = result.settings
    table = pl.concat(
        result.finished.select(
            pl.lit(f"{minutes:g} min").alias("Tolerance"),
            scores.accuracy(minutes).alias("Accurate %"),
            scores.accuracy(minutes, "baseline").alias("Outlet's median: accurate %"),
            scores.breach(minutes).alias("Late %"),
            scores.breach(minutes, "baseline").alias("Outlet's median: late %"),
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
        "A quote is accurate when the food is ready within the tolerance, either way. The order is "
        "late, or a breach, when it takes longer. Quotes aim for the best "
        f"{settings.within:g}-minute accuracy that {settings.breach:.1%} of late orders allows "
        "(the dashed line)."
    )
    return Section("Accuracy and late orders", [text, table, chart])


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
    return Section(
        "Unsure orders", [text, groups.sort(~pl.col("unsure")).rename({"unsure": "Unsure"})]
    )


def _courier(result: Backtest) -> Section:
    settings, found = result.settings, result.figures
    table = result.couriers.select(
        pl.Series("Courier timed by", [_OURS, _BASELINE]),
        pl.col("waiting").alias("Courier waits, minutes"),
        pl.col("cooling").alias("Food waits, minutes"),
        *[pl.col("cost").alias("Cost an order")] * result.has_costs,
    )
    text = (
        f"A minute of a waiting courier {'costs' if result.has_costs else 'counts as'} "
        f"{settings.waiting_cost:g}, and a minute of cooling food {settings.cooling_cost:g}. On "
        "average, had couriers arrived exactly when asked:"
    )
    others = [
        f"The predicted {name} was off by {found[f'{target}_error']:.2f} minutes on average, and "
        f"the outlet's median by {found[f'baseline_{target}_error']:.2f}."
        for target, name in (("wait", "courier wait"), ("handover", "hand-over time"))
        if f"{target}_error" in found
    ]
    return Section("The courier", [text, table, *others])


def _errors(result: Backtest) -> list[Section]:
    hours = result.errors["hour"].select(
        "hour", pl.col("quote_error").alias(_OURS), pl.col("baseline_error").alias(_BASELINE)
    )
    chart = charts.lines(
        hours.rename({"hour": "Hour of the order"}), "Average error of the quote, minutes"
    )
    settings = result.settings
    headings = {
        "outlet": "Outlet",
        "dish": "Orders with",
        "orders": "Orders",
        "breach": "Late %",
        "excess_breaches": "Late orders above the target",
        "accuracy": "Accurate %",
        "quote_error": "Quote's error, minutes",
        "baseline_error": "Outlet's median: error, minutes",
    }
    text = (
        f"Those with the most orders over {settings.within:g} minutes late, beyond the "
        f"{settings.breach:.1%} that the target allows, come first."
    )
    sections = []
    for name, title in (("kitchen", "Outlets"), ("dish", "Dishes")):
        if (table := result.errors[name]).height:
            table = table.with_columns(pl.col("excess_breaches").clip(0).round().cast(int))
            shown = table.select(key for key in headings if key in table)
            rows = Listing(shown.rename(headings, strict=False), f"errors_by_{name}.csv")
            sections.append(Section(f"{title}, worst first", [text, rows]))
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
        "Each dot is a sampled order, placed by the first two principal components of its "
        "embedding. The mean of word vectors groups orders by what is in them. The LSTM, where the "
        "model has one, is trained on times, so it sorts them by how long they take."
    )
    return Section("A map of the orders", [text, charts.panels(maps)])
