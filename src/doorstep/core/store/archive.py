"""Model files: a zip archive of JSON and safetensors. Loading one runs no code from it.

A model is a tree of dataclasses whose fields are plain values, settings, or the types in
`doorstep.core.arrays`. Its annotations drive both saving and loading.
"""

import json
import lzma
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
import safetensors.numpy
from pydantic import BaseModel, TypeAdapter

from doorstep.core.atomic import replacing
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.store import format2, format3
from doorstep.core.store.stored import Stored

UPGRADES = {1: format2.upgrade, 2: format3.upgrade}
"""For each old format, what turns its raw fields and tensors into the next format's."""
FORMAT = max(UPGRADES) + 1
MAX_UNPACKED_BYTES = 8 * 2**30
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
    safetensors.SafetensorError,
    pl.exceptions.PolarsError,
)

Model = TypeVar("Model")


def save(path: str | Path, job: str, model: object) -> None:
    """Write atomically, for the owner's eyes only: a model holds order ids."""
    tensors: dict[str, Any] = {}
    left_out = {"settings": set(Settings.model_fields) - Settings.stored_by(job)}
    plain = TypeAdapter(type(model)).dump_python(
        model, mode="json", context=tensors, exclude=left_out
    )
    members = {
        "manifest.json": json.dumps({"format": FORMAT, "job": job}).encode(),
        "model.json": json.dumps(plain).encode(),
        "arrays.safetensors": safetensors.numpy.save(tensors),
    }
    with replacing(path, private=True) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so equal models give equal bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


def job_of(path: str | Path, jobs: Collection[str]) -> str:
    """Say which of `jobs` a model file belongs to."""
    with _opened(path) as archive:
        return str(_manifest(archive, jobs)["job"])


def load(path: str | Path, job: str, kind: type[Model]) -> Model:
    with _opened(path) as archive:
        version = _manifest(archive, [job])["format"]
        tensors = safetensors.numpy.load(archive.read("arrays.safetensors"))
        stored = Stored(job, json.loads(archive.read("model.json")), tensors)
        for older in range(version, FORMAT):
            UPGRADES[older](stored)
        model: Model = TypeAdapter(kind).validate_python(stored.fields, context=stored.tensors)
        if odd := next(_odd_fields(stored.fields, model, job), None):
            raise DoorstepError(f"{path} is damaged: {odd}. Restore it or train again")
        return model


def _odd_fields(stored: Any, value: object, path: str) -> Iterator[str]:
    """Validation would drop an unknown field, and fill a missing one with its default."""
    if isinstance(value, BaseModel) or is_dataclass(value):
        for name in sorted(stored.keys() ^ _field_names(value, path.partition(".")[0])):
            yield f"{path}.{name} is {'unknown' if name in stored else 'missing'}"
        for name, part in stored.items():
            yield from _odd_fields(part, getattr(value, name, None), f"{path}.{name}")
    elif isinstance(value, dict | list | tuple):
        pairs = (stored.values(), value.values()) if isinstance(value, dict) else (stored, value)
        for part, item in zip(*pairs, strict=True):
            if isinstance(part, dict):
                yield from _odd_fields(part, item, path)


def _field_names(value: Any, job: str) -> set[str]:
    if isinstance(value, Settings):
        return Settings.stored_by(job)
    return {f.name for f in fields(value)} if is_dataclass(value) else set(type(value).model_fields)


def _manifest(archive: zipfile.ZipFile, jobs: Collection[str]) -> Any:
    manifest = json.loads(archive.read("manifest.json"))
    if manifest["format"] > FORMAT:
        raise DoorstepError(
            f"{archive.filename} was saved by a newer doorstep (format {manifest['format']}; "
            f"this one reads up to {FORMAT}). Upgrade doorstep"
        )
    if manifest["job"] not in jobs:
        raise DoorstepError(
            f"{archive.filename} is a model for {manifest['job']}, not for {' or '.join(jobs)}"
        )
    return manifest


@contextmanager
def _opened(path: str | Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise DoorstepError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 30} GB")
            yield archive
    except OSError as error:
        raise DoorstepError(f"cannot read {path}: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise DoorstepError(
            f"{path} is damaged or is not a doorstep model. Restore it or train again"
        ) from error
