"""A table as read, with an account of all that was not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from doorstep.core.names import ids_like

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
ROW_DROPPED = "row set aside"
VALUE_IGNORED = "value ignored"
OUTCOME_UNKNOWN = "outcome unknown"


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
    id_type: pl.DataType = field(default_factory=pl.String)
    """What `order_id` was in the source. In the frame it is always text."""
    units: Mapping[str, str] = field(default_factory=dict)
    """For columns whose unit only their cells gave, such as "3 km"."""

    lines: pl.DataFrame | None = None
    """The rows that were merged into one order, where they are that order's lines."""

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        """The batches of one source, end to end."""
        id_types = {batch.id_type for batch in batches}
        return replace(
            batches[0],
            frame=pl.concat([batch.frame for batch in batches], how="diagonal_relaxed"),
            set_aside=pl.concat([batch.set_aside for batch in batches]),
            remarks=tuple({remark: None for batch in batches for remark in batch.remarks}),
            id_type=id_types.pop() if len(id_types) == 1 else pl.String(),
        )

    def with_own_ids(self, answers: pl.DataFrame) -> pl.DataFrame:
        """Answers that can be joined back to the source, whose ids may be integers or have a #."""
        ids = ids_like(answers["order_id"], self.frame["order_id"])
        if self.id_type.is_integer():
            numbers = ids.str.strip_chars_start("# ").cast(self.id_type, strict=False)
            ids = numbers if numbers.count() == ids.count() else ids
        return answers.with_columns(ids)

    def setting_aside(self, condition: pl.Expr, column: str, reason: str) -> Self:
        """Drop the rows that meet `condition`, keeping an account of them."""
        bad = condition.fill_null(False)
        entries = self.frame.filter(bad).with_columns(
            file=pl.lit(self.name),
            row=None,
            id=pl.first(),
            column=pl.lit(column),
            value=column,
            reason=pl.lit(reason),
            effect=pl.lit(ROW_DROPPED),
        )
        account = pl.concat([self.set_aside, entries.select(SET_ASIDE.names()).cast(SET_ASIDE)])
        return replace(self, frame=self.frame.filter(~bad), set_aside=account)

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
