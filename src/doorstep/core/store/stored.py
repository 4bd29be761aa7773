"""A model file's contents before validation, as upgrade steps see them."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray


@dataclass(frozen=True)
class Stored:
    """Steps change it in place. They use no model class, since those move on without them."""

    job: str
    fields: dict[str, Any]
    """The JSON. Where a model holds an array or a frame, this holds its name in `tensors`."""
    tensors: dict[str, NDArray[Any]]

    def added(self, value: NDArray[Any] | pl.DataFrame) -> str:
        """The name under which a new array or frame is now held."""
        if isinstance(value, pl.DataFrame):
            value.write_parquet(parquet := io.BytesIO())
            value = np.frombuffer(parquet.getvalue(), np.uint8)
        name = str(len(self.tensors))
        self.tensors[name] = np.asarray(value, order="C")
        return name

    def frame(self, name: str) -> pl.DataFrame:
        return pl.read_parquet(self.tensors[name].tobytes())


def rename(fields: dict[str, Any], **old_to_new: str) -> None:
    for old, new in old_to_new.items():
        fields[new] = fields.pop(old)
