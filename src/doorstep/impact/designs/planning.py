"""`plan`: how long a trial must run, before it starts."""

import math
from dataclasses import dataclass

from doorstep.core.errors import DoorstepError
from doorstep.impact.wording import Measure
from doorstep.learn.power import POWER, days_needed


@dataclass(frozen=True, repr=False)
class TrialPlan:
    days: int
    orders: int
    change: str

    def __repr__(self) -> str:
        return (
            f"Run for {self.days:,} day{'s' * (self.days > 1)} ({self.orders:,} orders) for an "
            f"{POWER:.0%} chance of finding a steady change of {self.change}."
        )


def plan(
    *,
    detect: float,
    per_day: float,
    rate: float | None = None,
    sd: float | None = None,
    arms: int = 2,
    hold_out: float | None = None,
) -> TrialPlan:
    """Say how long a trial must run for `compare` to find a change.

    Args:
        detect: The change that is worth finding, such as 0.01 for a rise of one point.
        per_day: Orders a day in the trial, or new customers a day if they are what is split.
        rate: For a yes/no outcome, its usual rate, such as 0.9.
        sd: For any other outcome, its standard deviation.
        arms: How many policies there are, with the baseline.
        hold_out: The baseline's share. By default the arms are even.

    >>> doorstep.impact.plan(detect=0.02, per_day=300, rate=0.9).days
    32
    """
    if (rate is None) == (sd is None):
        raise DoorstepError("give --rate for a yes/no outcome or --sd for a number, but not both")
    baseline = 1 / max(arms, 1) if hold_out is None else hold_out
    rules = {
        "--arms must be 2 or more": arms >= 2,
        "--detect must be a change other than zero": 1e-12 < abs(detect) < 1e15,
        "--per-day must be above zero": 1e-6 < per_day < math.inf,
        "--hold-out must be between 0 and 1": 1e-6 < baseline < 1,
        "--sd must be above zero": sd is None or 0 < sd < 1e15,
        "--rate, and --rate plus --detect, must be between 0 and 1, such as 0.9 and 0.01": (
            rate is None or (0 < rate < 1 and 0 <= rate + detect <= 1)
        ),
    }
    if broken := [rule for rule, holds in rules.items() if not holds]:
        raise DoorstepError("; ".join(broken))
    pair = baseline + (1 - baseline) / (arms - 1)
    days = days_needed(
        detect,
        rows_a_day=per_day * pair,
        control_share=baseline / pair,
        rate=rate,
        sd=sd or 1,
        comparisons=arms - 1,
    )
    return TrialPlan(days, round(days * per_day), Measure("", rate is not None).change(detect))
