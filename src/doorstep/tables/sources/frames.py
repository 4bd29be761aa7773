"""Tables in memory, as Polars frames."""

from typing import Any

import numpy as np
import polars as pl

from doorstep.core.errors import DoorstepError


def as_frame(source: Any, name: str) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.collect() if isinstance(source, pl.LazyFrame) else source
    try:
        if type(source).__module__.partition(".")[0] == "pandas":
            return _from_pandas(source)
        return pl.DataFrame(source, infer_schema_length=None, strict=False)
    except (AttributeError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise DoorstepError(f"{name} is not a path or a table: {error}") from error


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Polars' own conversion needs PyArrow, which pandas does not bring."""
    named = [name for name in frame.index.names if name and name not in frame.columns]
    columns = (frame.reset_index(named) if named else frame).items()
    return pl.DataFrame([_series(cells).alias(str(name)) for name, cells in columns])


def _series(cells: Any) -> pl.Series:
    if cells.dtype == "category":
        places = pl.Series(cells.cat.codes.to_numpy()).replace(-1, None)
        return _series(cells.cat.categories.to_series()).gather(places)
    if getattr(cells.dtype, "tz", None):
        return _series(cells.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if cells.dtype.kind == "O":  # it may mix numbers, dates and text, as a spreadsheet's does
        return pl.Series(_values(cells.astype("string")), dtype=pl.String)
    if not isinstance(cells.dtype, np.dtype):
        return pl.Series(_values(cells))
    plain = cells.dt.as_unit("us") if cells.dtype.kind in "mM" else cells
    return pl.Series(plain.to_numpy(), nan_to_null=True)


def _values(cells: Any) -> list[Any]:
    return list(cells.to_numpy(object, na_value=None))
