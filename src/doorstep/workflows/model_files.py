"""Model files in service: opening one, replacing it, and going back to the one before."""

import hashlib
from pathlib import Path
from typing import Any

from doorstep.core.atomic import exclusive, replacing
from doorstep.core.errors import DoorstepError
from doorstep.workflows.follow import Follower
from doorstep.workflows.job import job_named, load
from doorstep.workflows.model import LiveModel


def opened(path: Path) -> Follower[Any]:
    """A model's version is the start of its file's SHA-256."""
    while True:
        stamp, model = stamp_of(path), load(path)
        version = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
        if stamp == stamp_of(path):
            return job_named(model.job).follower(model, version)


def stamp_of(path: Path) -> tuple[int, ...]:
    """Changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_size


def previous_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.previous")


def install(model: LiveModel, path: Path) -> None:
    _write(previous_of(path), path.read_bytes())
    model.save(path)


def roll_back(path: Path) -> Any:
    """Exchange the file with the previous one, and return the model that it now holds."""
    previous = previous_of(path)
    if not previous.exists():
        raise DoorstepError(f"there is no {previous} to go back to: retrain keeps one")
    with exclusive(path):
        model, restored = load(previous), previous.read_bytes()
        displaced = path.read_bytes() if path.exists() else restored
        _write(path, restored)
        _write(previous, displaced)
    return model


def _write(path: Path, content: bytes) -> None:
    with replacing(path, private=True) as file:
        file.write(content)
