"""Decisions from order history: `eta`, `prep`, `risk`, `demand` and `impact`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from doorstep.errors import DoorstepError

if TYPE_CHECKING:
    from pathlib import Path

__all__ = ["DoorstepError", "load"]

_JOBS = ("eta", "prep", "risk", "demand", "impact")
_MODELS = {"eta": "EtaModel", "prep": "PrepModel", "risk": "RiskModel"}


def load(path: str | Path) -> Any:
    """Open a saved ETA, preparation or risk model."""
    from doorstep import store

    job = store.job_of(path, _MODELS)
    return store.load(path, job, getattr(import_module(f"doorstep.{job}"), _MODELS[job]))


def __getattr__(name: str) -> Any:
    # Jobs load on first use, so that `import doorstep` and `--help` stay instant.
    if name in _JOBS:
        return import_module(f"doorstep.{name}")
    raise AttributeError(f"module 'doorstep' has no attribute {name!r}")
