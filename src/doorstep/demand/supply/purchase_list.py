"""What the results of `plan` and `reorder` share."""

from typing import Any

import polars as pl

from doorstep.core.settings.demand import DemandSettings
from doorstep.demand.result import DemandResult
from doorstep.demand.wording import counted


class PurchaseList(DemandResult):
    purchases: pl.DataFrame
    cover: pl.DataFrame
    policy: DemandSettings

    @property
    def cost(self) -> float | None:
        costs = self.purchases["cost"]
        return None if costs.has_nulls() else float(costs.sum())

    @property
    def too_late(self) -> pl.DataFrame:
        """The rows that may run out before a new order could arrive, the likeliest first."""
        risk = pl.col("chance_short_before_delivery")
        late = self.cover.filter(risk > 1 - self.policy.service_level)
        return late.sort(risk, descending=True, maintain_order=True)

    def summary(self) -> dict[str, Any]:
        return {
            "buy_for": self.policy.buy_for,
            "service_level": self.policy.service_level,
            "purchases": self.purchases.height,
            "cost": self.cost,
            "too_late": self.too_late["ingredient"].unique().sort().to_list(),
        }

    def _late_sentence(self, noun: str) -> str:
        late = self.too_late["ingredient"].n_unique()
        return f" {counted(late, noun)} may run out before an order can arrive." if late else ""
