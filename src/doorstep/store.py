"""Model files: a zip archive of JSON and safetensors. Loading one runs no code from it.

A model is a tree of dataclasses whose fields are plain values, settings, or the types in
`doorstep.arrays`. Its annotations drive both saving and loading.
"""

import json
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
import safetensors.numpy
from pydantic import TypeAdapter

from doorstep.atomic import replacing
from doorstep.errors import DoorstepError

FORMAT = 1
MAX_UNPACKED_BYTES = 8 * 2**30
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    NotImplementedError,
    TypeError,
    ValueError,
    safetensors.SafetensorError,
    pl.exceptions.PolarsError,
)

Model = TypeVar("Model")


def save(path: str | Path, job: str, model: object) -> None:
    """Write atomically, for the owner's eyes only: a model holds order ids."""
    tensors: dict[str, Any] = {}
    fields = TypeAdapter(type(model)).dump_python(model, mode="json", context=tensors)
    members = {
        "manifest.json": json.dumps({"format": FORMAT, "job": job}).encode(),
        "model.json": json.dumps(fields).encode(),
        "arrays.safetensors": safetensors.numpy.save(tensors),
    }
    with replacing(path, private=True) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so equal models give equal bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


def job_of(path: str | Path, jobs: Collection[str]) -> str:
    """Say which of `jobs` a model file belongs to."""
    with _opened(path) as archive:
        return _checked_job(archive, jobs)


def load(path: str | Path, job: str, kind: type[Model]) -> Model:
    with _opened(path) as archive:
        _checked_job(archive, [job])
        tensors = safetensors.numpy.load(archive.read("arrays.safetensors"))
        fields = archive.read("model.json")
        model: Model = TypeAdapter(kind).validate_json(fields, context=tensors)
        return model


def _checked_job(archive: zipfile.ZipFile, jobs: Collection[str]) -> str:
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
    return str(manifest["job"])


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
