"""What every section of `doorstep.toml` is built from."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def parse_duration(value: object) -> timedelta:
    """Read a span such as "90m", "36h", "14d" or "2w"."""
    if isinstance(value, timedelta):
        return value
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([smhdw])", str(value).strip().lower())
    if match is None:
        raise ValueError(f'"{value}" is not a span of time such as "90m", "36h", "14d" or "2w"')
    return timedelta(seconds=min(float(match[1]) * _SECONDS[match[2]], 1e10))


Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    PlainSerializer(lambda span: f"{span.total_seconds():.0f}s"),
]
Share = Annotated[float, Field(gt=0, lt=1)]
