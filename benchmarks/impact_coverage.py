"""How often the 95% intervals hold the truth, on simulated data, with every default.

python benchmarks/impact_coverage.py [--runs 400] [--only compare rollout estimate dose]
"""

import argparse
from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit

from doorstep import impact
from doorstep.simulate.recommendations import simulate_rollout, simulate_trial

FIRST_DAY = np.datetime64("2025-03-03")


def holds(effect, truth):
    return effect.low <= truth <= effect.high


def outcome(rng, kind, risk, gain, clusters):
    """An outcome that rises with `risk`, and by `gain` in the mean. Both are in its own units."""
    rows = len(risk)
    if kind == "rare":
        return (rng.random(rows) < 0.02 * expit(risk) + 0.005 * gain) * 200.0
    noise = rng.lognormal(0, 1.3, rows) if kind == "skewed" else rng.normal(size=rows)
    if kind == "clustered":
        noise += rng.normal(size=rows)[clusters]
    return risk + noise + gain


def estimate(seed, kind, share):
    rng = np.random.default_rng(seed)
    clusters = np.arange(2000) // (10 if kind == "clustered" else 1)
    size, age, draw = rng.normal(size=2000), rng.normal(size=2000), rng.random(2000)
    size, draw = size[clusters], draw[clusters]
    treated = draw < 2 * share * expit(size)
    y = outcome(rng, kind, size + 0.5 * age, treated, clusters)
    table = pl.DataFrame({"size": size, "age": age, "seller": clusters, "did": treated, "y": y})
    cluster = "seller" if kind == "clustered" else None
    result = impact.estimate(
        table, treatment="did", outcome="y", controls="size,age", cluster=cluster, repeats=1
    )
    return {target: holds(effect, 1) for target, effect in result.first.effects.items()}


def dose(seed, kind):
    rng = np.random.default_rng(seed)
    clusters = np.arange(2000) // (10 if kind == "clustered" else 1)
    size, whim = rng.normal(size=(2, 2000))[:, clusters]
    amount = (1 + 0.5 * size + 0.7 * whim).clip(0)
    y = outcome(rng, kind, size, amount, clusters)
    table = pl.DataFrame({"size": size, "seller": clusters, "amount": amount, "y": y})
    cluster = "seller" if kind == "clustered" else None
    found = impact.estimate(
        table, treatment="amount", outcome="y", controls="size", cluster=cluster, repeats=1
    ).first
    curve = all(holds(each.effect, each.level - found.baseline) for each in found.levels)
    return {"one unit": holds(found.dose, 1), "whole curve": curve}


def compare(seed, kind, share=0.5, units=3000, arms=2, dated=True):
    rng = np.random.default_rng(seed)
    clusters = np.arange(3000) % units
    draw = rng.permutation(units)[clusters] / units
    arm = np.ceil((share - draw).clip(0) / share * (arms - 1)).astype(int)
    y = outcome(rng, kind, np.zeros(3000), arm > 0, clusters)
    table = pl.DataFrame({"arm": arm, "customer": clusters, "y": y})
    if dated:
        table = table.with_columns(date=FIRST_DAY + rng.integers(14, size=3000))
    found = impact.compare(table, outcome="y").every_contrast
    return {"effect": all(holds(each.effect, 1) for each in found)}


def drifting(seed, days, drift):
    trial = simulate_trial(days, gain=0.03, drift=drift, seed=seed)
    return {"effect": holds(impact.compare(trial, outcome="on_time").first.effect, 0.03)}


def looked_at_daily(seed, drift):
    trial = simulate_trial(21, 100, gain=0.03, drift=drift, seed=seed)
    trial = trial.select("placed_at", "arm", "on_time")
    looks = [impact.compare(trial.head(100 * days)).first for days in range(2, 22)]
    return {
        "sequential": all(holds(each.sequential, 0.03) for each in looks),
        "one look's interval, misused": all(holds(each.effect, 0.03) for each in looks),
    }


def rollout(seed, kind="lasting", **world):
    table, rng = simulate_rollout(gain=-0.8, seed=seed, **world), np.random.default_rng(seed)
    if kind == "rare":
        lost = rng.binomial(200, 0.002 * table["days"].to_numpy().clip(0))
        table = table.with_columns(days=lost / 200 / 0.002)
    if kind == "skewed":
        table = table.with_columns(pl.col("days") + rng.lognormal(-1, 1.3, table.height))
    if kind == "gaps":
        table = table.filter(rng.random(table.height) > 0.2)
    result = impact.rollout(table, unit="city", date="week", treatment="lockers", outcome="days")
    held = {method: holds(fit.effect, -0.8) for method, fit in result.fits.items()}
    return held | {"trend check passed": not result.earlier.clear}


SCENARIOS = {
    "compare": {
        "steady": partial(compare, kind="plain"),
        "rare, 5% treated": partial(compare, kind="rare", share=0.05),
        "skewed, 5% treated": partial(compare, kind="skewed", share=0.05),
        "200 customers split": partial(compare, kind="clustered", units=200),
        "8 outlets split": partial(compare, kind="clustered", units=8),
        "four arms, all together": partial(compare, kind="plain", share=0.75, arms=4),
        "no dates": partial(compare, kind="plain", dated=False),
        "drifting, 28 days": partial(drifting, days=28, drift=0.02),
        "drifting strongly, 28 days": partial(drifting, days=28, drift=0.05),
        "drifting, 5 days": partial(drifting, days=5, drift=0.02),
    },
    "daily": {
        "20 looks, steady": partial(looked_at_daily, drift=0),
        "20 looks, drifting": partial(looked_at_daily, drift=0.04),
    },
    "rollout": {
        "1 of 20": partial(rollout, starts=[30]),
        "3 of 20, staggered": partial(rollout),
        "1 of 5": partial(rollout, cities=5, starts=[30]),
        "15 of 30, staggered": partial(rollout, cities=30, starts=range(15, 30)),
        "all 12, staggered": partial(rollout, cities=12, starts=range(10, 34, 2)),
        "3 of 20, drifting apart": partial(rollout, persistence=1),
        "3 of 20, rare": partial(rollout, kind="rare"),
        "3 of 20, skewed": partial(rollout, kind="skewed"),
        "3 of 20, a fifth missing": partial(rollout, kind="gaps"),
    },
    "estimate": {
        "confounded": partial(estimate, kind="plain", share=0.5),
        "rare, 8% treated": partial(estimate, kind="rare", share=0.08),
        "skewed, 8% treated": partial(estimate, kind="skewed", share=0.08),
        "200 sellers": partial(estimate, kind="clustered", share=0.5),
    },
    "dose": {kind: partial(dose, kind=kind) for kind in ("plain", "rare", "skewed", "clustered")},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    args = parser.parse_args()
    for design in args.only:
        for name, run in SCENARIOS[design].items():
            shares = pl.DataFrame([run(seed) for seed in range(args.runs)]).mean()
            held = ", ".join(f"{what} {share[0]:.1%}" for what, share in shares.to_dict().items())
            print(f"{design:9}{name:28}{held}", flush=True)
