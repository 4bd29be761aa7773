"""What one job's turn in a run comes to."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import polars as pl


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
