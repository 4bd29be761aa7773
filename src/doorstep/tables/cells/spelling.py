"""What 01/02/2024 and 1.234 mean, judged by the file's other values. Never a guess."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings.reading import DateOrder, ReadingSettings

_NUMERIC_DATE = r"(?:^|[\s,'])(\d\d?[-/. ]\d\d?(?:[-/. ]\d{4}|[-/.]\d\d))(?:$|[\s,T])"
_DECIMAL = r"^\D*(?:[\d ]*#(?:\d{1,2}|\d{4,})|(?:0|\d{4,}|[\d ~]+[ ~]\d{3})#\d+)[^\d.,]*$"
# So many distinct dates outweigh the setting, which may have been meant for another file.
_PROOF = 3
_COUNTS = ("orders", "_count")


@dataclass
class Spelling:
    file: str
    columns: Sequence[pl.Series]
    """The columns that may hold numbers or times."""
    reading: ReadingSettings
    may_be_european: bool
    date_order: DateOrder | None = None
    decimal: str | None = None

    def settle_dates(self, column: str, example: str) -> DateOrder:
        self.date_order = self.date_order or self._date_order(column, example)
        return self.date_order

    def settle_decimal(self, column: pl.Series, example: str) -> str:
        if len(marks := _decimal_marks([column])) == 1:
            return marks.pop()
        # No count has decimals, unless a database has padded every one to 2.000.
        is_padded = column.drop_nulls().str.contains(r"[.,]000$").all()
        if_grouped = "." if "," in example else ","
        if column.name.endswith(_COUNTS) and not is_padded:
            return if_grouped
        marks = _decimal_marks(self.columns)
        if len(marks) == 1:
            self.decimal = next(iter(marks))
        if mark := self.decimal or self.reading.decimal:
            return mark
        if "," not in example and not self.may_be_european and not marks:
            return "."
        has_whole = column.str.contains(r"^\d+$").any()
        if column.name == "quantity" and not is_padded and (has_whole or not self.may_be_european):
            return if_grouped
        raise DoorstepError(
            f'{self.file}: {column.name} "{example}" could hold thousands or decimals. '
            'Name the decimal mark under [reading]: decimal = "." or decimal = ","'
        )

    def _date_order(self, column: str, example: str) -> DateOrder:
        texts = [pl.Series([example]), *(c for c in self.columns if c.dtype == pl.String)]
        dates = pl.concat(cells.str.extract(_NUMERIC_DATE).unique() for cells in texts)
        dates = dates.drop_nulls().unique().sort()
        parts = dates.str.extract_all(r"\d+")
        first, second, last = (
            parts.list.get(place).cast(pl.Int32, strict=False) for place in range(3)
        )
        proofs: dict[DateOrder, pl.Series] = {
            "dmy": dates.filter((first > 12) & (first <= 31) & (second <= 12)),
            "mdy": dates.filter((second > 12) & (second <= 31) & (first <= 12)),
        }
        proven = [order for order, proof in proofs.items() if len(proof)]
        # In 24-03-01, 24-03-02, ... the part that stands still is more likely the year.
        if (last <= 31).all() and first.n_unique() < last.n_unique():
            proven = []
        given = self.reading.date_order
        if len(proven) == 1 and (given is None or len(proofs[proven[0]]) >= _PROOF):
            return proven[0] if given != "ymd" else given
        if given:
            return given
        if proven:
            problem = f'dates are both day first ("{proofs["dmy"][0]}") and month first'
            problem += f' ("{proofs["mdy"][0]}")'
        else:
            problem = f'day and month cannot be told apart in {column} "{example}"'
        raise DoorstepError(
            f"{self.file}: {problem}. Give the order under [reading]: "
            'date_order = "dmy" (day first), "mdy" or "ymd"'
        )


def _decimal_marks(columns: Sequence[pl.Series]) -> set[str]:
    """The marks seen where they can only be decimal, as in 12,5 or 1.234,567."""
    return {
        mark
        for mark, other in (".,", ",.")
        for cells in columns
        if cells.dtype == pl.String
        and cells.str.contains(_DECIMAL.replace("#", f"[{mark}]").replace("~", other)).any()
    }
