"""A table as read, with an account of all that was not."""

from dataclasses import dataclass, field

import polars as pl

SET_ASIDE = pl.Schema(
    {
        "file": pl.String,
        "row": pl.Int64,
        "id": pl.String,
        "column": pl.String,
        "value": pl.String,
        "reason": pl.String,
        "effect": pl.String,
    }
)


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    """Columns under their role names. Times carry `calendar.timezone`; numbers are Float64."""
    name: str
    features: tuple[str, ...] = ()
    """The frame's names for the columns in the `features` setting."""
    left_out: tuple[str, ...] = ()
    """Columns with no role."""
    set_aside: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=SET_ASIDE))
    remarks: tuple[str, ...] = ()

    def reasons(self) -> pl.DataFrame:
        counts = self.set_aside.group_by("reason", "effect").len("rows")
        return counts.sort("rows", "reason", descending=[True, False])

    def notes(self) -> list[str]:
        """What a run tells the user about this table."""
        lines = [
            f"{self.name}: {rows:,} × {reason} ({effect})"
            for reason, effect, rows in self.reasons().rows()
        ]
        if self.left_out:
            lines.append(f"{self.name}: columns left out: {', '.join(self.left_out)}")
        return lines + [f"{self.name}: {remark}" for remark in self.remarks]
