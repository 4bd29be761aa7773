"""Progress bars, shown only on a terminal or in a notebook."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def shown(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    yield from track(items, label, total, console=console, transient=True, disable=hidden)
