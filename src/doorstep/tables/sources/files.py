"""Files on disk, by their endings."""

import glob
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence, Set
from os import PathLike
from pathlib import Path, PurePath
from typing import IO, Any

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.tables import limits
from doorstep.tables.sources.delimited import delimited_pieces
from doorstep.tables.sources.json_lines import json_pieces
from doorstep.tables.sources.piece import Piece, damaged
from doorstep.tables.sources.workbook import workbook_piece

ENDINGS = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".xlsx", ".gz", ".zip")
_DAMAGE = (pl.exceptions.PolarsError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError)


def files_of(source: str | PathLike[str] | Sequence[str | PathLike[str]]) -> list[Path]:
    """The files of a path, a folder, a glob or a list of these."""
    if not isinstance(source, str | PathLike):
        return [file for each in source for file in files_of(each)]
    path = Path(source).expanduser()
    try:
        if path.is_dir():
            found = [file for file in path.rglob("*") if _is_a_table(file.relative_to(path))]
        elif path.exists():
            return [path]
        else:
            found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
            found = [file for file in found if _is_a_table(PurePath(file.name))]
    except OSError as error:
        raise DoorstepError(f"cannot read {path}: {error.strerror}") from error
    if files := sorted(file for file in found if file.is_file()):
        return files
    problem = f"holds no table ({', '.join(ENDINGS)})" if path.is_dir() else "does not exist"
    raise DoorstepError(f"{source} {problem}")


def file_pieces(path: Path, known: Set[str], encoding: str) -> Iterator[Piece]:
    try:
        if path.suffix.lower() == ".parquet":
            scan = pl.scan_parquet(path, glob=False)
            headers = [name.strip() for name in scan.collect_schema()]
            yield Piece(path.name, headers, scan, scan.select(pl.len()).collect().item())
            return
        for name, stream in _unpacked(path):
            yield from _stream_pieces(stream, name, known, encoding)
    except UnicodeError:
        raise DoorstepError(
            f"{path.name} is not text in {encoding.removesuffix('-sig').upper()}. Save it as "
            '"CSV UTF-8", or name its encoding under [reading]: encoding = "cp1252" or "utf-16"'
        ) from None
    except _DAMAGE as error:
        raise damaged(path.name, error) from error
    except OSError as error:
        raise DoorstepError(f"cannot read {path}: {error.strerror or error}") from error


def _is_a_table(path: PurePath) -> bool:
    """Leaves out hidden files, Excel's locks and the bookkeeping of Spark and macOS."""
    hidden = any(part.startswith((".", "_", "~$")) for part in path.parts)
    return path.suffix.lower() in ENDINGS and not hidden


def _unpacked(path: Path) -> Iterator[tuple[str, Any]]:
    """The name and the bytes of each table in a file."""
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as unzipped:
            yield path.stem, unzipped
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = sorted(name for name in archive.namelist() if _is_a_table(PurePath(name)))
            if not names:
                raise DoorstepError(f"{path.name} holds no table")
            for name in names:
                try:
                    member = archive.open(name)
                except RuntimeError as error:  # a password, or a packing method that Python lacks
                    raise DoorstepError(f"cannot unpack {path.name}: {error}") from error
                with member:
                    yield PurePath(name).name, member
    else:
        with path.open("rb") as stream:
            yield path.name, stream


def _stream_pieces(stream: IO[bytes], name: str, known: Set[str], encoding: str) -> Iterator[Piece]:
    ending = PurePath(name).suffix.lower()
    if ending in (".xls", ".xlsb", ".ods", ".numbers", ".json", ".pdf"):
        raise DoorstepError(f"{name}: save it as CSV, xlsx, Parquet or JSON Lines (.jsonl)")
    if ending == ".xlsx":
        yield workbook_piece(_whole(stream, name), name, known)
    elif ending == ".parquet":
        yield Piece.of(pl.read_parquet(_whole(stream, name)), name)
    elif ending in (".jsonl", ".ndjson"):
        yield from json_pieces(io.TextIOWrapper(stream, encoding), name)
    else:
        yield from delimited_pieces(io.TextIOWrapper(stream, encoding), name, known)


def _whole(stream: IO[bytes], name: str) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(2**24):
        content.write(chunk)
        limits.refuse_past(limits.UNPACKED_BYTES, content.tell(), name, "bytes unpacked")
    return content.getvalue()
