"""The backtest report's sections on what promises mean to customers."""

import polars as pl

from doorstep.core.arrays import Flags
from doorstep.eta.decisions.costs import ARRIVALS, Responses
from doorstep.reports import Section

_LEAST_RATINGS = 10


def product_page(later: Flags, allowed: float) -> Section | None:
    if not len(later):
        return None
    text = (
        f"A product page knows only the product and the postcode. Checkout gave a later date than "
        f"the page for {later.mean():.1%} of {len(later):,} sampled orders; {allowed:.0%} is "
        f"allowed."
    )
    return Section("Product page and checkout", [text])


def ratings(responses: Responses, unit: str) -> Section | None:
    rated = responses.orders.drop_nulls(["nps", "arrival"])
    if rated.is_empty():
        return None
    length = pl.col("length")
    third = (length > length.quantile(1 / 3)).cast(int) + (length > length.quantile(2 / 3))

    def score(arrival: str) -> pl.Expr:
        scores = pl.col("nps").filter(pl.col("arrival") == arrival)
        return (
            pl.when(scores.len() >= _LEAST_RATINGS)
            .then(100 * scores.mean())
            .round()
            .cast(int)
            .alias(f"NPS, {arrival}")
        )

    span = pl.format("{} to {}", length.min().cast(int), length.max().cast(int))
    table = rated.group_by(third.alias("third")).agg(
        span.alias(f"Promise, {unit}s"), *map(score, ARRIVALS), Ratings=pl.len()
    )
    text = (
        f"Net Promoter Score under today's promise, from all {rated.height:,} rated orders in the "
        "history: promoters less detractors, out of 100. "
        "Promoters rate 5 of 5 or at least 9 of 10; detractors at most 3 of 5 or 6 of 10. Where "
        f"the promise is a single {unit}, arriving shortly before it counts as inside."
    )
    return Section("Ratings", [text, table.sort("third").drop("third")])


def cancellations(responses: Responses) -> Section | None:
    orders = responses.orders
    if not orders["cancelled"].count():
        return None
    counts = (
        orders.drop_nulls("cancelled")
        .group_by(Cancelled="cancelled")
        .len("Orders")
        .sort("Cancelled", descending=True)
    )
    table = counts.with_columns((pl.col("Orders") / orders.height).alias("Of all orders %"))
    text = (
        f"Under today's promise, among all {orders.height:,} orders in the history that had one."
        if responses.timed
        else "The file has no cancellation times, so it cannot show what prompted them."
    )
    return Section("Cancellations", [text, table])
