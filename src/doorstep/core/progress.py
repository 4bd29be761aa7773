"""Progress bars, shown only on a terminal or in a notebook."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def shown(items: Iterable[Item], label: str, total: int | None = None) -> Generator[Item]:
    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    yield from track(items, label, total, console=console, transient=True, disable=hidden)


@contextmanager
def steps(label: str, total: int) -> Iterator[Callable[[], object]]:
    """A bar for a few unlike steps. Call what it yields as each is done."""
    bar = shown(range(total), label)
    next(bar)
    with closing(bar):
        yield lambda: next(bar, None)
