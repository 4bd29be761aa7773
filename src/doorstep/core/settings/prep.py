"""`[prep]`: the business's targets, and how preparation times are learned."""

from typing import Literal

from pydantic import Field

from doorstep.core.settings.section import Section, Share

Loss = Literal["mae", "squared", "quantile", "asymmetric"]


class PrepSettings(Section):
    within: float = Field(3, gt=0, le=240)
    breach: Share = 0.15
    waiting_cost: float = Field(1, gt=0)
    cooling_cost: float = Field(1.5, gt=0)
    on_time: Share = 0.9
    speed_kmh: float | None = Field(None, ge=1, le=150)
    approach_minutes: float | None = Field(None, ge=0, le=240)
    couriers_as_advised: bool = False
    bad_labels: tuple[str, ...] = ("bad", "incorrect", "incorrectly", "missed", "wrong")

    model: Literal["blend", "trees", "network", "simple"] = "blend"
    encoder: Literal["lstm", "mean"] = "mean"
    embeddings: Literal["frozen", "joint"] = "joint"
    live: bool = True
    city_orders: int = Field(5000, ge=500)

    loss: Loss = "mae"
    wait_loss: Loss = "mae"
    handover_loss: Loss = "mae"
    quantile: Share = 0.6
    under_cost: float = Field(2, gt=0)
    over_cost: float = Field(1, gt=0)
