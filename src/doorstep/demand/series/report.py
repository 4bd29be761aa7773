"""The report of `demand forecast`."""

import polars as pl

from doorstep.demand.series.counts import SIZE
from doorstep.demand.series.forecast import Forecast
from doorstep.demand.wording import first_rows
from doorstep.reports import Figure, Report, Section, charts, report_of
from doorstep.reports.page import Chart
from doorstep.reports.style import GREY, OURS

_WHOLE = pl.col("orders", "low", "high").round().cast(pl.Int64)


@report_of.register
def forecast_report(forecast: Forecast) -> Report:
    _, orders, low, high = forecast.total.row(0)
    peak = forecast.by_date.sort("orders", "date", descending=[True, False]).row(0, named=True)
    last_week = forecast.recent.filter(pl.col("date") > pl.max("date") - pl.duration(days=7))
    repeated = float(last_week["orders"].sum()) * forecast.by_date.height * forecast.step / 7
    period = "day" if forecast.step == 1 else "week"
    figures = [
        Figure(f"{orders:,.0f}", "orders expected", f"80% range {low:,.0f} to {high:,.0f}"),
        Figure(f"{repeated:,.0f}", "if every week were like the last"),
        Figure(
            f"{peak['orders']:,.0f}", f"orders, the busiest {period}", f"{peak['date']:%a %d %b}"
        ),
    ]
    sections = [orders_section(forecast), *_sizes(forecast), _sites(forecast)]
    lead = "Ranges come from how far this method missed in each site's own past."
    return Report("Order forecast", forecast.headline(), lead, figures, sections)


def orders_section(forecast: Forecast) -> Section:
    weeks = forecast.by_week.filter(pl.col("site").is_null()).select("week", "days", _WHOLE)
    text = "Actual orders are grey, and the forecast green. Four in five fall inside the band."
    return Section("How many orders", [text, _chart(forecast), *first_rows(weeks, "weeks.parquet")])


def _chart(forecast: Forecast) -> Chart:
    past = forecast.recent.drop_nulls().group_by("date").agg(pl.sum("orders")).sort("date")
    coming = forecast.by_date.select("date", Forecast="orders")
    return charts.lines(
        pl.concat([past.rename({"orders": "Actual"}), coming], how="diagonal"),
        "Orders a day" if forecast.step == 1 else "Orders a week",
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
    return [Section("Box sizes", [text, *first_rows(table, "breakdown.parquet")])]


def _sites(forecast: Forecast) -> Section:
    totals = forecast.by_site.group_by("site").agg(pl.sum("orders").round().cast(pl.Int64))
    weights = forecast.models.rename(lambda name: name if name == "site" else f"{name} %")
    table = totals.join(weights, on="site").sort("orders", "site", descending=[True, False])
    text = "Each site blends three models, weighted by their errors from its past origins."
    return Section("Sites and models", [text, *first_rows(table, "summary.json")])
