"""Replacing a model file that may be in service, and going back to the one before."""

from pathlib import Path
from typing import Any

import doorstep
from doorstep.atomic import replacing
from doorstep.errors import DoorstepError


def previous_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.previous")


def install(model: Any, path: Path) -> None:
    _write(previous_of(path), path.read_bytes())
    model.save(path)


def roll_back(path: Path) -> Any:
    """Exchange the file with the previous one, and return the model that it now holds."""
    previous = previous_of(path)
    if not previous.exists():
        raise DoorstepError(f"there is no {previous} to go back to: retrain keeps one")
    model, restored = doorstep.load(previous), previous.read_bytes()
    displaced = path.read_bytes() if path.exists() else restored
    _write(path, restored)
    _write(previous, displaced)
    return model


def _write(path: Path, content: bytes) -> None:
    with replacing(path, private=True) as file:
        file.write(content)
