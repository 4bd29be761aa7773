"""The baseline: what a desk can do with a pivot table."""

from collections.abc import Sequence

import polars as pl

from doorstep.workflows.folds import Fold

PRIOR_DISPATCHES = 20


def rule_chances(rows: pl.DataFrame, folds: Sequence[Fold]) -> pl.Series:
    """The past failure rate by payment type and by whether the recipient has failed before."""
    payment = pl.col("payment_type") if "payment_type" in rows.columns else pl.lit("")
    failed_before = pl.lit(False)
    if "recipient" in rows.columns:
        recipient = pl.col("recipient")
        first_failure = pl.col("known_at").filter("failed").min().over(recipient)
        failed_before = (first_failure < pl.col("dispatched_at")) & recipient.is_not_null()
    cells = rows.with_columns(payment=payment, failed_before=failed_before.fill_null(False))
    cells = cells.select("dispatched_at", "known_at", "failed", "payment", "failed_before")
    return pl.concat(cells.select(_rate(fold)).to_series() for fold in folds)


def _rate(fold: Fold) -> pl.Expr:
    known = pl.when(pl.col("known_at") < fold.start).then("failed")
    failures, sent = (
        total.over("payment", "failed_before") for total in (known.sum(), known.count())
    )
    rate = (failures + PRIOR_DISPATCHES * known.mean()) / (sent + PRIOR_DISPATCHES)
    return rate.filter(fold.holds("dispatched_at"))
