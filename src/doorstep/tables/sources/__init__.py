"""Files, folders, queries and frames, opened as pieces of a table whose cells are not yet read."""

from collections.abc import Iterator, Mapping, Sequence, Set
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias, cast

import polars as pl

from doorstep.tables.sources.files import file_pieces, files_of
from doorstep.tables.sources.frames import as_frame
from doorstep.tables.sources.piece import Connector, Piece
from doorstep.tables.sources.sql import Query, as_query

__all__ = [
    "Connector",
    "Piece",
    "Query",
    "Source",
    "files_in",
    "files_of",
    "in_memory",
    "name_of",
    "pieces",
]


class ArrowTable(Protocol):
    """A frame of pandas, PyArrow or any other library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Source: TypeAlias = (
    str
    | PathLike[str]
    | Sequence[str | PathLike[str] | Mapping[str, Any]]
    | Connector
    | pl.DataFrame
    | pl.LazyFrame
    | ArrowTable
)
"""A path, a folder, a glob, a list of paths, a SQL query, a connector or a frame."""


def pieces(source: Source, name: str, known: Set[str], encoding: str) -> Iterator[Piece]:
    """Every file gives at least one piece, even if it holds no rows."""
    if connector := _connector(source):
        yield from connector.pieces()
    elif in_memory(source):
        yield Piece.of(as_frame(source, name), name)
    else:
        for path in files_in(source):
            yield from file_pieces(path, known, encoding)


def files_in(source: Source) -> list[Path]:
    """The tables on disk that a source stands for: none for a query, connector or frame."""
    return [] if _connector(source) or in_memory(source) else files_of(cast(Any, source))


def in_memory(source: Source) -> bool:
    first = source[0] if isinstance(source, list | tuple) and source else source
    return not isinstance(first, str | PathLike | Connector)


def name_of(source: Source, otherwise: str) -> str:
    """What messages and reports call a source. A query's text is never shown."""
    if connector := _connector(source):
        return connector.name
    return Path(source).name or str(source) if isinstance(source, str | PathLike) else otherwise


def _connector(source: Source) -> Connector | None:
    return source if isinstance(source, Connector) else as_query(source)
