"""Array and frame types. A dataclass built from these can be saved by `doorstep.core.store`."""

import io
from typing import Annotated, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import GetPydanticSchema, PlainSerializer, SerializationInfo, ValidationInfo
from pydantic_core import core_schema


def _stash(array: NDArray[Any], info: SerializationInfo) -> str:
    """Move an array to the archive's tensors, once, leaving its name in the JSON."""
    assert info.context is not None
    name = next((n for n, kept in info.context.items() if kept is array), str(len(info.context)))
    info.context[name] = np.asarray(array, order="C")
    return name


def _fetch(name: str, info: ValidationInfo) -> NDArray[Any]:
    assert info.context is not None
    return np.asarray(info.context[name])


def _stash_frame(frame: pl.DataFrame, info: SerializationInfo) -> str:
    parquet = io.BytesIO()
    frame.write_parquet(parquet)
    return _stash(np.frombuffer(parquet.getvalue(), np.uint8), info)


def _fetch_frame(name: str, info: ValidationInfo) -> pl.DataFrame:
    return pl.read_parquet(_fetch(name, info).tobytes())


def _read_with(fetch: Any) -> GetPydanticSchema:
    return GetPydanticSchema(lambda *_: core_schema.with_info_plain_validator_function(fetch))


Floats = Annotated[NDArray[Any], _read_with(_fetch), PlainSerializer(_stash)]
Ints = Floats
Flags = Floats
Frame = Annotated[pl.DataFrame, _read_with(_fetch_frame), PlainSerializer(_stash_frame)]
