"""Independent pieces of work, run here or on a Dask cluster through one code path."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import polars as pl
from threadpoolctl import threadpool_limits

from doorstep.core.errors import DoorstepError, needs_extra
from doorstep.core.progress import shown

Piece = TypeVar("Piece")
Answer = TypeVar("Answer")

_client: ContextVar[Any] = ContextVar("client", default=None)


def each(
    work: Callable[[Piece], Answer], pieces: Sequence[Piece], label: str, *, threads: bool = False
) -> Iterator[Answer]:
    """Yield `work(piece)` for every piece, in order. `work` must be pure and picklable.

    With no cluster, pieces take turns, or share this machine's cores if `threads` is set.
    """
    if (client := _client.get()) is not None:
        futures = client.map(partial(_repeatably, work), pieces, pure=False)
        answers: Iterator[Answer] = (future.result() for future in futures)
    else:
        answers = _in_threads(work, pieces) if threads else map(partial(_repeatably, work), pieces)
    return shown(answers, label, len(pieces))


@contextmanager
def repeatable() -> Iterator[None]:
    """Hold BLAS to one thread: on more it rounds differently, and spins against other threads."""
    with threadpool_limits(1, "blas"):
        yield


def _repeatably(work: Callable[[Piece], Answer], piece: Piece) -> Answer:
    with repeatable():
        return work(piece)


def streamed(
    work: Callable[[Piece], Iterator[Answer]], pieces: Sequence[Piece], label: str
) -> Iterator[Answer]:
    """As `each`, for work that yields its answers. Here they are never all held at once."""
    whole = partial(_yielded if _client.get() is None else _listed, work)
    return chain.from_iterable(each(whole, pieces, label))


def _yielded(work: Callable[[Piece], Iterator[Answer]], piece: Piece) -> Iterable[Answer]:
    with repeatable():
        yield from work(piece)


def _listed(work: Callable[[Piece], Iterator[Answer]], piece: Piece) -> Iterable[Answer]:
    return list(work(piece))


def threaded(work: Callable[[Piece], Answer], pieces: Sequence[Piece]) -> list[Answer]:
    """`work(piece)` for every piece, on this machine's cores. It suits NumPy and LightGBM."""
    return list(map(work, pieces) if len(pieces) < 2 else _in_threads(work, pieces))


def _in_threads(work: Callable[[Piece], Answer], pieces: Sequence[Piece]) -> Iterator[Answer]:
    with repeatable(), ThreadPoolExecutor(cores()) as threads:
        yield from threads.map(work, pieces)


def cores() -> int:
    return pl.thread_pool_size()


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Run `each` on the Dask scheduler at `address`; "local" starts one, None stays in-process."""
    with ExitStack() as stack:
        if address is not None:
            client = stack.enter_context(_connect(address))
            stack.callback(_client.reset, _client.set(client))
        yield


def _connect(address: str) -> Any:
    with needs_extra("cluster"):
        import distributed

    dask: Any = distributed
    try:
        if address == "local":
            return dask.Client(
                host="127.0.0.1", dashboard_address="127.0.0.1:0", threads_per_worker=1
            )
        return dask.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise DoorstepError(f"no Dask scheduler answers at {address}: {error}") from error
