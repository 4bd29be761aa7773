"""What a miss costs, for the network and for the trees."""

from dataclasses import dataclass
from typing import Any

from doorstep.core.settings.prep import PrepSettings

_SMOOTHING = 0.1
"""Absolute error is rounded off within this share of the typical time, which learns faster."""


@dataclass(frozen=True)
class Loss:
    squared: bool = False
    under: float = 0.5
    """An underestimate's share of the cost of missing by a minute each way."""

    def of(self, xp: Any, shortfall: Any) -> Any:
        if self.squared:
            return shortfall**2
        if self.under == 0.5:
            return xp.sqrt(shortfall**2 + _SMOOTHING**2) / 2
        return xp.maximum(self.under * shortfall, (self.under - 1) * shortfall)

    def for_trees(self) -> dict[str, Any]:
        if self.squared:
            return {"objective": "regression"}
        return {"objective": "quantile", "alpha": self.under}


def losses(settings: PrepSettings) -> tuple[Loss, ...]:
    """One for each target. m × under + n × over is the quantile loss at m / (m + n), scaled."""
    named = {
        "mae": Loss(),
        "squared": Loss(squared=True),
        "quantile": Loss(under=settings.quantile),
        "asymmetric": Loss(under=settings.under_cost / (settings.under_cost + settings.over_cost)),
    }
    return tuple(
        named[name] for name in (settings.loss, settings.wait_loss, settings.handover_loss)
    )
