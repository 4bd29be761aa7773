"""The report of `demand forecast`."""

from datetime import date

import polars as pl

from doorstep.demand.series.counts import SIZE
from doorstep.demand.series.forecast import Forecast
from doorstep.demand.wording import period_from, period_name
from doorstep.reports import TO_DO, Figure, Listing, Report, Section, charts, report_of
from doorstep.reports.page import Chart
from doorstep.reports.style import GREY, OURS

_WHOLE = pl.col("orders", "low", "high").round().cast(pl.Int64)


@report_of.register
def forecast_report(forecast: Forecast) -> Report:
    _, orders, low, high = forecast.total.row(0)
    peak = forecast.by_date.sort("orders", "date", descending=[True, False]).row(0, named=True)
    last_week = forecast.recent.filter(pl.col("date") > pl.max("date") - pl.duration(days=7))
    repeated = float(last_week["orders"].sum()) * forecast.by_date.height * forecast.step / 7
    period = period_name(forecast.step)
    figures = [
        Figure(f"{orders:,.0f}", "orders expected", f"80% range {low:,.0f} to {high:,.0f}"),
        Figure(f"{repeated:,.0f}", "orders if every week were like the last"),
        Figure(
            f"{peak['orders']:,.0f}", f"orders, the busiest {period}", f"{peak['date']:%a %d %b}"
        ),
    ]
    actions = [
        f"Plan for {orders:,.0f} orders. To run short only one time in ten, be ready for "
        f"{high:,.0f}.",
        f"Staff most for {period_from(peak['date'], forecast.step)}, which has a one in ten "
        f"chance of passing {peak['high']:,.0f} orders.",
    ]
    sections = [orders_section(forecast), *_sizes(forecast), *_sites(forecast), _models(forecast)]
    lead = "Four outcomes in five should fall inside an 80% range."
    return Report(
        "Order forecast", forecast.headline(), lead, figures, [Section(TO_DO, actions), *sections]
    )


def orders_section(forecast: Forecast, since: date = date.min) -> Section:
    weeks = forecast.by_week.filter(pl.col("site").is_null(), pl.col("week") >= since)
    text = "The band is the 80% range. So is low to high, for each week."
    table = weeks.select("week", "days", _WHOLE)
    return Section("How many orders", [text, _chart(forecast), table])


def _chart(forecast: Forecast) -> Chart:
    past = forecast.recent.drop_nulls().group_by("date").agg(pl.sum("orders")).sort("date")
    coming = forecast.by_date.select("date", Forecast="orders")
    return charts.lines(
        pl.concat([past.rename({"orders": "Actual"}), coming], how="diagonal"),
        f"Orders a {period_name(forecast.step)}",
        colours={"Actual": GREY, "Forecast": OURS},
        band=forecast.by_date.select("date", "low", "high"),
    )


def _sizes(forecast: Forecast) -> list[Section]:
    known = [name for name in SIZE if forecast.by_size[name].count()]
    if not known:
        return []
    sizes = forecast.by_size.group_by(known).agg(pl.sum("orders")).sort(known)
    table = sizes.with_columns(
        (pl.col("orders") / pl.sum("orders")).alias("share %"),
        pl.col("orders").round().cast(pl.Int64),
    ).rename(lambda name: name.replace("_", " "))
    text = "breakdown.parquet has these by site and date, with ranges."
    return [Section("Box sizes", [text, table])]


def _sites(forecast: Forecast) -> list[Section]:
    totals = forecast.by_site.group_by("site").agg(pl.sum("orders").round().cast(pl.Int64))
    table = Listing(totals.sort(-pl.col("orders"), "site"), "forecast.csv")
    return [Section("Each site", [table])] if totals.height > 1 else []


def _models(forecast: Forecast) -> Section:
    weights = forecast.models.rename(lambda name: name if name == "site" else f"{name} %")
    text = (
        "Each site blends three models, weighted by their past errors. Its ranges come from how "
        "far that blend missed in its own past."
    )
    return Section("Method", [text, Listing(weights, "summary.json")])
