"""How often the 95% intervals hold the truth, on simulated data, with every default.

python benchmarks/impact_coverage.py [--runs 200]
"""

import argparse

import numpy as np

from doorstep import impact
from doorstep.simulate.recommendations import CONTROLS, simulate_recommendations, simulate_trial

ROWS = 1000
SCENARIOS = {
    "confounded": {"products": 1},
    "clustered": {"products": 5},
    "no effect": {"products": 1, "gain": 0},
    "strong for the decision": {"products": 1, "nudge": 1.2},
}
TRIALS = {"steady gain": 0.0, "gain that drifts": 0.02}
GAIN = 0.03


def holds(effect, truth):
    return effect.low <= truth <= effect.high


def estimates(runs, products, **world):
    everyone = simulate_recommendations(1_000_000, 1, seed=10**6, **world)
    ate = everyone.true_effect.mean()
    att = everyone.true_effect.filter(everyone.table["followed"]).mean()
    for seed in range(runs):
        table = simulate_recommendations(ROWS // products, products, seed=seed, **world).table
        result = impact.estimate(
            table,
            treatment="followed",
            outcome="sales",
            controls=CONTROLS,
            cluster="vendor_id" if products > 1 else None,
        )
        found = result.first
        yield (
            holds(result.ate, ate),
            holds(result.att, att),
            not result.ate.supported,
            not found.checks.placebo.passed,
            result.ate.estimate - ate,
            found.naive.estimate - ate,
        )


def comparisons(runs, drift):
    for seed in range(runs):
        found = impact.compare(
            simulate_trial(gain=GAIN, drift=drift, seed=seed), outcome="on_time"
        ).first
        yield holds(found.by_order, GAIN), holds(found.by_day, GAIN)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    print(f"{'estimate':24}  ATE held  ATT held   widened  placebo alarms   bias  naive bias")
    for name, world in SCENARIOS.items():
        ate, att, widened, alarms, bias, naive = np.mean(list(estimates(runs, **world)), axis=0)
        shares = f"{ate:10.1%}{att:10.1%}{widened:10.1%}{alarms:16.1%}"
        print(f"{name:24}{shares}{bias:7.1f}{naive:12.1f}", flush=True)
    print(f"\n{'compare':24}  by order    by day")
    for name, drift in TRIALS.items():
        by_order, by_day = np.mean(list(comparisons(runs, drift)), axis=0)
        print(f"{name:24}{by_order:10.1%}{by_day:10.1%}")
