"""How long a randomised trial must run: the normal-theory power calculation."""

import math
from statistics import NormalDist

POWER = 0.8
ALPHA = 0.05
DRIFT_ALLOWANCE = 1.3
"""`impact compare` allows that an effect may drift, which widens a steady one's interval so."""


def days_needed(
    change: float,
    *,
    rows_a_day: float,
    control_share: float = 0.5,
    rate: float | None = None,
    sd: float = 1.0,
    comparisons: int = 1,
) -> int:
    """Days until a true difference of `change` would be found 80% of the time.

    Args:
        change: The treated arm's mean less the control's. Not zero.
        rows_a_day: Rows that enter the two arms each day.
        control_share: The share of them in the control arm, such as a hold-out.
        rate: For a yes/no outcome, its rate in the control arm.
        sd: For any other outcome, its standard deviation.
        comparisons: How many arms are tested against the control, under Bonferroni's correction.

    >>> days_needed(-0.05, rows_a_day=40, control_share=0.2, rate=0.3) > 60
    True
    """
    shares = (control_share, 1 - control_share)
    null = alternative = sd**2 / math.prod(shares)
    if rate is not None:
        rates = (rate, min(max(rate + change, 0), 1))
        pooled = shares[0] * rates[0] + shares[1] * rates[1]
        null = pooled * (1 - pooled) / math.prod(shares)
        alternative = sum(p * (1 - p) / share for p, share in zip(rates, shares, strict=True))
    rows = samples_needed(
        change, DRIFT_ALLOWANCE * math.sqrt(null), math.sqrt(alternative), comparisons
    )
    return max(1, math.ceil(rows / rows_a_day))


def samples_needed(
    change: float, null_error: float, alternative_error: float, comparisons: int = 1
) -> float:
    """The multiple of a sample needed, given its standard errors without and with the change."""
    quantile = NormalDist().inv_cdf
    critical = quantile(1 - ALPHA / 2 / comparisons)
    return ((critical * null_error + quantile(POWER) * alternative_error) / change) ** 2
