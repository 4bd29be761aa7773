"""Doses beside DoubleML, targeting beside EconML, and a published staggered study.

    pip install econml causaldata
    python benchmarks/impact_peers.py doses [--runs 30]
    python benchmarks/impact_peers.py targeting FOLDER [--instances 1 2 3]
    python benchmarks/impact_peers.py castle

FOLDER holds ACIC 2016, as for impact_acic.py. Seconds are the processor's, for one run.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit

from doorstep import impact

TREES = {"n_estimators": 200, "learning_rate": 0.05, "num_leaves": 15, "n_jobs": 1, "verbose": -1}


def timed(work, *args):
    start = time.process_time()
    return work(*args), time.process_time() - start


def doses(runs):
    """The partially linear design of Chernozhukov and others (2018): simulated, with effect 0.5."""
    from doubleml import DoubleMLData, DoubleMLPLR

    def ours(x, dose, y):
        controls = pl.DataFrame(x)
        table = controls.with_columns(dose=dose, y=y)
        roles = {"treatment": "dose", "outcome": "y", "controls": controls.columns}
        effect = impact.estimate(table, **roles, repeats=1).dose
        return effect.estimate, effect.low, effect.high

    def doubleml(x, dose, y):
        learner = LGBMRegressor(**TREES | {"n_estimators": 100, "num_leaves": 6})
        fit = DoubleMLPLR(DoubleMLData.from_arrays(x, y, dose), learner, learner).fit()
        return fit.coef[0], *fit.confint().to_numpy()[0]

    covariance = 0.7 ** np.abs(np.subtract.outer(range(20), range(20)))
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        np.random.seed(seed)
        x = rng.multivariate_normal(np.zeros(20), covariance, 1000)
        dose = x[:, 0] + 0.25 * expit(x[:, 2]) + rng.normal(size=1000)
        y = 0.5 * dose + expit(x[:, 0]) + 0.25 * x[:, 2] + rng.normal(size=1000)
        for name, fit in {"doorstep": ours, "DoubleML": doubleml}.items():
            (estimate, low, high), seconds = timed(fit, x, dose, y)
            yield {
                "method": name,
                "error": abs(estimate - 0.5),
                "width": high - low,
                "held": bool(low <= 0.5 <= high),
                "seconds": seconds,
            }


def targeting(folder, instances):
    """Learn on half of each instance, then score the other half and act on its best quarter."""
    from econml.dml import CausalForestDML

    controls = pl.read_csv(folder / "x.csv", infer_schema_length=None)
    numbers = controls.to_dummies(pl.selectors.string()).to_numpy().astype(float)

    def ours(treated, y):
        table = controls[::2].with_columns(treated=treated, y=y)
        study = impact.estimate(table, treatment="treated", outcome="y", controls=controls.columns)
        return impact.target(study.model(), controls[1::2]).effects["effect"].to_numpy()

    def econml(treated, y):
        forest = CausalForestDML(
            model_y=LGBMRegressor(**TREES),
            model_t=LGBMClassifier(**TREES),
            discrete_treatment=True,
            n_estimators=400,
            cv=5,
            n_jobs=1,
            random_state=0,
        )
        return forest.fit(y, treated, X=numbers[::2]).effect(numbers[1::2])

    for instance in instances:
        known = pl.read_csv(folder / f"zymu_{instance}.csv")
        treated = known["z"].to_numpy()
        y = np.where(treated, known["y1"], known["y0"])
        truth = (known["mu1"] - known["mu0"]).to_numpy()[1::2]
        quarter = len(truth) // 4
        for name, fit in {"doorstep": ours, "EconML": econml}.items():
            effects, seconds = timed(fit, treated[::2], y[::2])
            yield {
                "method": f"{name}, instances {'1 to 5' if instance <= 5 else '6 to 10'}",
                "error": np.sqrt(np.mean((effects - truth) ** 2)),
                "gain": truth[np.argsort(-effects)[:quarter]].mean() - truth.mean(),
                "best_gain": np.sort(truth)[-quarter:].mean() - truth.mean(),
                "seconds": seconds,
            }


def castle():
    """Cheng and Hoekstra (2013) found that castle-doctrine laws raised homicide by 8%."""
    from causaldata import castle

    states = castle.load_pandas().data[["sid", "year", "post", "l_homicide"]]
    result = impact.rollout(states, unit="sid", date="year", treatment="post", outcome="l_homicide")
    effects = {name: fit.effect for name, fit in result.fits.items()} | {"earlier": result.earlier}
    for name, effect in effects.items():
        yield {"method": name, "estimate": effect.estimate, "low": effect.low, "high": effect.high}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["doses", "targeting", "castle"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--instances", type=int, nargs="+", default=range(1, 11))
    args = parser.parse_args()
    studies = {
        "doses": doses(args.runs),
        "targeting": targeting(args.folder, args.instances),
        "castle": castle(),
    }
    rows = pl.DataFrame(list(studies[args.study]))
    with pl.Config(tbl_width_chars=200, float_precision=3, fmt_str_lengths=40):
        print(rows.group_by("method", maintain_order=True).mean())
