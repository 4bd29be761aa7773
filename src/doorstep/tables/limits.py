"""The most that the reader takes. Each limit is far above real use."""

from doorstep.core.errors import DoorstepError

ROWS = 50_000_000
COLUMNS = 2_000
CELL_BYTES = 100_000
LINE_CHARACTERS = 2_000_000
UNPACKED_BYTES = 2_000_000_000


def refuse_past(limit: int, size: int, name: str, what: str) -> None:
    if size > limit:
        raise DoorstepError(f"{name} is past the limit of {limit:,} {what}")
