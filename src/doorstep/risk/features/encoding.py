"""Turning features and past records into the matrix that every model reads."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.names import all_folded, folded
from doorstep.learn.vocabulary import UNSEEN, Vocabulary
from doorstep.risk.data.columns import Columns, Values, as_floats, columns_of, mapped
from doorstep.risk.data.raw_features import COPIED, FEATURES, OWN, feature
from doorstep.risk.features.track_records import Record, Span, prior_weight, shrunk_log_odds

MAX_LEVELS = 30
MAX_WORDS = 24
ROWS_FOR_A_LEVEL = 30
WORD_EVIDENCE = 3.5
"""Standard errors by which an address word's failure rate must differ from the usual one."""
ALWAYS_RECORDED = ("vendor_id", "carrier", "dest_city", "dest_zone", "dest_region")
_LARGEST = 1e30
"""Fits the matrix's 32-bit floats."""

Kind = Literal["number", "level", "word", "record", "count"]


@dataclass(frozen=True)
class Input:
    """One column of the matrix."""

    feature: str
    kind: Kind
    usual: float = 0.0
    """A number's median, which stands in for an empty value."""
    levels: Vocabulary = Vocabulary()  # noqa: RUF009
    """The values that have an effect of their own, or the one address word."""
    prior: float = 0.0
    """A record's prior weight, in dispatches."""
    span: Span = "ever"


@dataclass(frozen=True)
class Encoder:
    columns: tuple[Input, ...]
    failure_rate: float
    leaking: tuple[str, ...]
    """Features left out because being empty, or filled, gives the outcome away."""

    @classmethod
    def learn(cls, rows: pl.DataFrame, left: Floats, earlier: int) -> Self:
        """Choose the inputs from dispatches whose outcomes are known.

        `left` is the share of each row's risk that the desk's action left. Address words are
        chosen on the `earlier` rows alone, since the rest will judge the model.
        """
        failed = rows["failed"]
        rate = float(int(failed.sum()) / np.maximum(failed.to_numpy(), left).sum())
        names = [name for name in rows.columns if name in FEATURES or name.startswith(OWN)]
        varying = [rows[name] for name in sorted(names) if rows[name].min() != rows[name].max()]
        leaking = tuple(values.name for values in varying if _gives_outcome_away(values, failed))
        usable = (values for values in varying if values.name not in leaking)
        columns = [
            column for values in usable for column in _inputs_for(values, failed, rate, earlier)
        ]
        if "placed_at" not in rows.columns:
            columns = [column for column in columns if column.span != "since ordering"]
        return cls(tuple(columns or [Input("attempt", "number")]), rate, leaking)

    def features(self) -> list[str]:
        return list(dict.fromkeys(column.feature for column in self.columns))

    def read(self, rows: pl.DataFrame) -> Columns:
        """What `matrix` needs of the rows."""
        return columns_of(rows, ("placed_at", *self.features()))

    def notes(self) -> list[str]:
        names = sorted({feature(name).column or name for name in self.leaking})
        return [f"{name} is left out: whether it is empty gives the outcome away" for name in names]

    def unknown_values(self, rows: pl.DataFrame) -> Counter[tuple[str, str]]:
        """Rows by column and value, where a category has neither a level nor a record for it."""
        counts: Counter[tuple[str, str]] = Counter()
        for column in self.columns:
            name = column.feature
            is_given = name in COPIED or name.startswith(OWN)
            if column.kind == "level" and is_given and name not in self.recorded():
                for value, count in rows[name].drop_nulls().value_counts(name="\0rows").rows():
                    if column.levels.code(folded(value)) == UNSEEN:
                        counts[name.removeprefix(OWN), value] += count
        return counts

    def recorded(self) -> set[str]:
        return {column.feature for column in self.columns if column.kind == "record"}

    def matrix(self, rows: Columns, past: Mapping[str, Record], at: Floats) -> Floats:
        """The inputs of each row, with records as they stood at its time in `at`."""
        placed = np.array(rows["placed_at"]) if "placed_at" in rows else at
        records = {
            name: record.before(rows[name], at, placed if name == "recipient" else None)
            for name, record in past.items()
        }
        matrix = np.empty((len(at), len(self.columns)), np.float32, order="F")
        for place, column in enumerate(self.columns):
            if column.kind == "record":
                failed, sent = records[column.feature][column.span].T
                matrix[:, place] = shrunk_log_odds(failed, sent, self.failure_rate, column.prior)
            elif column.kind == "count":
                matrix[:, place] = records[column.feature][column.span][:, 1]
            else:
                matrix[:, place] = _from_feature(column, rows[column.feature])
        return matrix


def _from_feature(column: Input, values: Values) -> Floats:
    if column.kind == "level":
        codes = mapped(lambda value: column.levels.code(value and folded(value)), values, int)
        return np.asarray(codes + 1)
    if column.kind == "word":
        word = f" {column.levels.words[0]} "
        if isinstance(values, pl.Series):
            return values.str.contains(word, literal=True).fill_null(False).to_numpy()
        return np.array([word in (address or "") for address in values])
    numbers = np.minimum(np.maximum(as_floats(values), -_LARGEST), _LARGEST)
    return np.where(np.isnan(numbers), column.usual, numbers)


def _inputs_for(values: pl.Series, failed: pl.Series, rate: float, earlier: int) -> list[Input]:
    name = values.name
    if values.dtype != pl.String:
        return [Input(name, "number", usual=float(np.median(values.drop_nulls().cast(pl.Float64))))]
    if name == "address_words":
        words = _predictive_words(values[:earlier], failed[:earlier])
        return [Input(name, "word", levels=Vocabulary((word,))) for word in words]
    values = all_folded(values)
    if name == "recipient":
        prior = prior_weight(values, failed, rate)
        spans = get_args(Span)
        records = [Input(name, "record", prior=prior, span=span) for span in spans]
        return records + [Input(name, "count", span=span) for span in spans]
    inputs = []
    levels = Vocabulary.of(values, ROWS_FOR_A_LEVEL, MAX_LEVELS)
    if 2 * values.is_in(levels.words).sum() > values.count():
        inputs.append(Input(name, "level", levels=levels))
    if name in ALWAYS_RECORDED or values.n_unique() > MAX_LEVELS or not inputs:
        inputs.append(Input(name, "record", prior=prior_weight(values, failed, rate)))
    return inputs


def _predictive_words(addresses: pl.Series, failed: pl.Series) -> list[str]:
    rate = (int(failed.sum()) + 0.5) / (len(failed) + 1)
    words = pl.DataFrame({"word": addresses.str.split(" ").list.unique(), "failed": failed})
    evidence = (pl.mean("failed") - rate).abs() * (pl.len() / (rate * (1 - rate))).sqrt()
    predictive = (
        words.explode("word")
        .filter(pl.col("word") != "")
        .group_by("word")
        .agg(rows=pl.len(), evidence=evidence)
        .filter(pl.col("rows") >= ROWS_FOR_A_LEVEL, pl.col("evidence") >= WORD_EVIDENCE)
    )
    # Words that always come together, as in a phrase, are told by the longest of them.
    order = [-pl.col("evidence"), -pl.col("word").str.len_chars().cast(int), "word"]
    best = predictive.sort(order).unique(["rows", "evidence"], keep="first", maintain_order=True)
    return best["word"].head(MAX_WORDS).to_list()


def _gives_outcome_away(values: pl.Series, failed: pl.Series) -> bool:
    """Whether nearly all rows with the value empty failed, or nearly all with it filled."""
    groups = failed.filter(values.is_null()), failed.filter(values.is_not_null())
    mostly_failed = [len(group) >= 10 and group.sum() >= 0.95 * len(group) for group in groups]
    return sum(mostly_failed) == 1 and values.has_nulls()
