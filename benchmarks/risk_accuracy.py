"""Ranking and calibration on later dates, beside LightGBM and scikit-learn's classic models.

python benchmarks/risk_accuracy.py DISPATCHES.parquet doorstep.toml --start 2016-05-30

The peers get the table's own columns, the weekday and the days since the order. They are
trained once, on the outcomes known at the start.
"""

import argparse
from datetime import timedelta

import polars as pl
import polars.selectors as cs
from kitchen_further import peers
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from doorstep import risk
from doorstep.core.settings import read_settings
from doorstep.learn.classification import Quality
from doorstep.tables import read_moment

PEERS = {
    "logistic": LogisticRegression(C=0.1, max_iter=500),
    "tree": DecisionTreeClassifier(max_depth=6, min_samples_leaf=100, random_state=0),
    "forest": RandomForestClassifier(min_samples_leaf=20, random_state=0),
    "boosting": GradientBoostingClassifier(random_state=0),
}


def peer_scores(path, settings, start, end):
    rows = pl.read_parquet(path)
    sent = pl.col("dispatched_at")
    rows = rows.with_columns(weekday=sent.dt.strftime("%a"))
    if "placed_at" in rows:
        rows = rows.with_columns(lead=(sent - pl.col("placed_at")).dt.total_hours().clip(0).log1p())
    past = rows.filter(sent + settings.risk.outcome_known_after <= start)
    later = rows.filter(sent.is_between(start, end, "left"))
    known = sent + settings.risk.outcome_known_after - timedelta(seconds=1)
    table = pl.read_parquet(path).filter(sent < end).sort(sent, maintain_order=True)
    outcomes = (~table["delivered"]).cast(float).to_numpy()
    _, chances = peers(table, "dispatched_at", known, outcomes, start, "binary")
    yield "LightGBM, tuned", vars(Quality.of(outcomes[-len(chances) :], chances))
    inputs = rows.drop("order_id", "delivered")
    one_hot = OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=30)
    columns = make_column_transformer(
        (one_hot, inputs.select(cs.string()).columns),
        (StandardScaler(), inputs.select(cs.numeric() | cs.boolean()).columns),
    )
    failed = (~later["delivered"]).cast(float).to_numpy()
    for name, peer in PEERS.items():
        fitted = make_pipeline(columns, peer).fit(past, past["delivered"])
        yield f"scikit-learn {name}", vars(Quality.of(failed, fitted.predict_proba(later)[:, 0]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dispatches")
    parser.add_argument("config")
    parser.add_argument("--start", required=True, help="first day scored")
    parser.add_argument("--days", type=int, default=28, help="days scored")
    options = parser.parse_args()

    settings = read_settings(options.config)
    fold = {"start": options.start, "every": f"{options.days}d", "folds": 1}
    ours = risk.compare(options.dispatches, settings, **fold)
    start = read_moment(options.start, settings).replace(tzinfo=None)
    end = pl.lit(start) + pl.duration(days=options.days)
    scores = [(f"doorstep {row['model']}", row) for row in ours.scores.to_dicts()]
    scores += peer_scores(options.dispatches, settings, start, end)
    print(f"{ours.known.height:,} scored; AUC's standard error {scores[0][1]['auc_error']:.3f}")
    print(f"{'':24}{'AUC':>8}{'log loss':>10}{'calibration':>13}")
    for name, row in scores:
        print(f"{name:24}{row['auc']:8.4f}{row['log_loss']:10.4f}{row['calibration_error']:13.4f}")


if __name__ == "__main__":
    main()
