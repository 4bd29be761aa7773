"""Decisions from order history: `eta`, `prep`, `risk`, `demand` and `impact`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Literal, overload

from doorstep.core.errors import DoorstepError

if TYPE_CHECKING:
    from pathlib import Path

    from doorstep import demand, eta, impact, parallel, prep, risk, tables

__version__ = "0.2.0"
__all__ = ["DoorstepError", "demand", "eta", "impact", "load", "parallel", "prep", "risk", "tables"]


@overload
def load(path: str | Path, job: Literal["eta"]) -> eta.EtaModel: ...
@overload
def load(path: str | Path, job: Literal["prep"]) -> prep.PrepModel: ...
@overload
def load(path: str | Path, job: Literal["risk"]) -> risk.RiskModel: ...
@overload
def load(path: str | Path) -> eta.EtaModel | prep.PrepModel | risk.RiskModel: ...
def load(path: str | Path, job: str | None = None) -> object:
    """Open a saved model, from this version of doorstep or an earlier one.

    Args:
        path: A file written by `train`, `update` or a model's `save`.
        job: "eta", "prep" or "risk", to refuse any other model and tell a type checker which.

    >>> doorstep.load("eta.doorstep", "eta").job
    'eta'
    """
    from doorstep.workflows.job import load

    return load(path, job)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name):
        # Jobs load on first use, so that `import doorstep` and `--help` stay instant.
        if name in __all__:
            return import_module(f"doorstep.{name}")
        raise AttributeError(f"module 'doorstep' has no attribute {name!r}")
