"""Scoring files of any size, a batch at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import polars as pl

from doorstep import parallel
from doorstep.core.errors import DoorstepError
from doorstep.tables import Source, Table, write_table
from doorstep.tables.sources import files_in
from doorstep.tables.write import ending_of


@dataclass(frozen=True)
class Batch:
    answers: pl.DataFrame
    set_aside: pl.DataFrame
    notes: Sequence[str] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    """Notes that start with a number, which is added up over the batches."""


@dataclass(frozen=True)
class Written:
    rows: int
    notes: list[str]


class Spill:
    """Frames that wait in a private temporary folder, to be read back as one for each group."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory()
        self._files: defaultdict[int, list[Path]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def add(self, frame: pl.DataFrame, group: int = 0) -> None:
        files = self._files[group]
        files.append(Path(self._folder.name) / f"{group}-{len(files)}.parquet")
        write_table(frame, files[-1])

    def scan(self, group: int = 0) -> pl.LazyFrame:
        scans = [pl.scan_parquet(file, glob=False) for file in self._files[group]]
        return pl.concat(scans, how="diagonal_relaxed")

    def frames(self) -> Iterator[pl.DataFrame]:
        """One at a time, each with the columns of all."""
        blank = self.scan().clear().collect()
        for file in self._files[0]:
            yield pl.concat([blank, pl.read_parquet(file, glob=False)], how="diagonal_relaxed")


def scored(
    score: Callable[[Source], Iterator[Batch]], source: Source, label: str
) -> Iterator[Batch]:
    """The batches of each file in turn. On a cluster, workers read their own files."""
    files: list[Source] = [path.resolve() for path in files_in(source)]
    yield from parallel.streamed(score, files or [source], label)


def write_batches(batches: Iterable[Batch], out: Path) -> Written:
    """Write the answers to `out`, and any rows set aside beside it."""
    ending_of(out)
    rows, accounts = 0, []
    remarks: dict[str, None] = {}
    counts: Counter[str] = Counter()
    with Spill() as answers:
        for batch in batches:
            if batch.answers.height:
                answers.add(batch.answers)
            rows += batch.answers.height
            accounts.append(batch.set_aside)
            remarks |= dict.fromkeys(batch.notes)
            counts.update(batch.counts)
        if not rows:
            raise DoorstepError("the input holds no orders")
        write_table(answers.scan(), out)
    return Written(rows, [*write_account(pl.concat(accounts), out), *remarks, *count_notes(counts)])


def count_notes(counts: Mapping[str, int]) -> list[str]:
    return [f"{count:,} {note}" for note, count in counts.items() if count]


def write_account(set_aside: pl.DataFrame, out: Path) -> list[str]:
    """List what was set aside in a file beside `out`, and return the notes on it."""
    if set_aside.is_empty():
        return []
    beside = out.with_name(f"{out.stem}.set_aside.csv")
    write_table(set_aside, beside)
    files = set_aside["file"].unique()
    name = files[0] if len(files) == 1 else f"{len(files):,} files"
    account = Table(pl.DataFrame(), name, set_aside=set_aside)
    return [*account.notes(), f"what was set aside is listed in {beside}"]
