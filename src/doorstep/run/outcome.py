"""What one job's part in a run comes to."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import polars as pl
from scipy.special import bdtr

SIGNIFICANCE = 0.001
LEAST_SHORTFALL = 0.02
"""Late orders come in clusters, so a large shop's binomial test alone would raise false alarms."""


@dataclass
class Outcome:
    job: str
    lines: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """What a person should look into."""
    figures: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)

    def is_fresh(self, newest: datetime, now: datetime, stale_after: timedelta) -> bool:
        if now - newest > stale_after:
            self.problems.append(
                f"the data are stale: the last order is of {newest:%Y-%m-%d %H:%M}"
            )
        return now - newest <= stale_after

    def judge(self, rate: float | None, judged: int, target: float, what: str) -> None:
        """Tell the share of promises kept, as a problem too if it is clearly short."""
        self.figures |= {"target": target, "judged": judged, "on_time": rate}
        if rate is None:
            self.lines.append("No promise has fallen due yet.")
            return
        finding = f"{rate:.1%} of the {judged:,} {what} were kept, against a target of {target:.1%}"
        self.lines.append(f"{finding}.")
        by_chance = bdtr(round(rate * judged), judged, target)
        if by_chance < SIGNIFICANCE and target - rate > LEAST_SHORTFALL:
            self.problems.append(f"clearly off target: {finding}")
