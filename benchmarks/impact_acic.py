"""Error against known effects on ACIC 2016, beside DoubleML.

    python benchmarks/impact_acic.py FOLDER [--instances 1 2 3] [--no-peer]

FOLDER holds x.csv and zymu_N.csv: causallib/datasets/data/acic_challenge_2016 in the causallib
package.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from doorstep import impact


def doubleml_ate(controls, treated, outcome):
    from doubleml import DoubleMLData, DoubleMLIRM
    from lightgbm import LGBMClassifier, LGBMRegressor

    np.random.seed(0)
    inputs = controls.to_dummies(pl.selectors.string()).to_numpy().astype(float)
    trees = {"n_estimators": 200, "learning_rate": 0.05, "num_leaves": 15, "verbose": -1}
    data = DoubleMLData.from_arrays(inputs, outcome, treated)
    fit = DoubleMLIRM(data, LGBMRegressor(**trees), LGBMClassifier(**trees)).fit()
    return fit.coef[0], *fit.confint().to_numpy()[0]


def score(folder, instance, peer):
    controls = pl.read_csv(folder / "x.csv", infer_schema_length=None)
    known = pl.read_csv(folder / f"zymu_{instance}.csv")
    treated = known["z"].to_numpy()
    outcome = np.where(treated, known["y1"], known["y0"])
    truth = (known["mu1"] - known["mu0"]).to_numpy()
    table = controls.with_columns(treated=treated, outcome=outcome)
    result = impact.estimate(
        table, treatment="treated", outcome="outcome", controls=controls.columns
    )
    ate, att, units = result.ate, result.att, result.effects
    shown = units["message"].is_not_null()
    guess = result.first.extrapolated("ate")
    row = {
        "instance": instance,
        "ate_error": abs(ate.estimate - truth.mean()),
        "ate_held": ate.low <= truth.mean() <= ate.high,
        "ate_supported": ate.supported,
        "ate_width": ate.high - ate.low,
        "extrapolated_held": guess.low <= truth.mean() <= guess.high,
        "att_held": att.low <= truth[treated == 1].mean() <= att.high,
        "unit_error": np.sqrt(np.mean((units["effect"].to_numpy() - truth) ** 2)),
        "unit_held": (
            (units["low"] <= pl.Series(truth)) & (units["high"] >= pl.Series(truth))
        ).mean(),
        "line_sign_right": (units["effect"] * pl.Series(truth) > 0).filter(shown).mean(),
    }
    if peer:
        estimate, low, high = doubleml_ate(controls, treated, outcome)
        row["doubleml_error"] = abs(estimate - truth.mean())
        row["doubleml_held"] = bool(low <= truth.mean() <= high)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--instances", type=int, nargs="+", default=range(1, 11))
    parser.add_argument("--no-peer", action="store_true")
    args = parser.parse_args()
    rows = pl.DataFrame([score(args.folder, n, not args.no_peer) for n in args.instances])
    with pl.Config(tbl_cols=-1, tbl_width_chars=200, float_precision=3):
        print(rows, rows.drop("instance").mean(), sep="\n")
