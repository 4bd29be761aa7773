"""Writing files so that an interrupted run or a full disk leaves the earlier file whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from doorstep.core.errors import DoorstepError

if TYPE_CHECKING:
    from filelock import BaseFileLock


@contextmanager
def replacing(path: str | Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete."""
    path = Path(path)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    mode = 0o600 if private else 0o666
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DoorstepError(f"cannot write {path}: {error.strerror or error}") from error


def lock_of(path: Path) -> "BaseFileLock":
    from filelock import FileLock

    path = path.resolve()
    return FileLock(path.with_name(f".{path.name}.lock"), is_singleton=True)


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Wait for other runs that are changing `path`, and keep them waiting in turn."""
    with ExitStack() as held:
        if path.is_file():
            with suppress(OSError):  # where no lock can be written, neither can the file
                held.enter_context(lock_of(path))
        yield


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
