"""`[eta]`: the promise that the business wants to make."""

from datetime import date, time
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from doorstep.core.settings.section import Section, Share

Unit = Literal["day", "hour", "minute"]
Method = Literal["rules", "staged", "boosted", "neural", "blend"]
Target = Annotated[float, Field(ge=0.5, le=0.995)]
Days = Annotated[float, Field(ge=0, le=365)]


class Disruption(Section):
    """A peak, closure or delay that operators know about. The dates are inclusive."""

    start: date
    end: date
    region: str | None = None
    carrier: str | None = None
    closed: bool = False
    slowdown: float = Field(default=1, ge=1, le=20)
    delay_days: Days = 0
    volume: float = Field(default=1, ge=1, le=100)
    """The orders expected, as a multiple of the usual."""

    @model_validator(mode="after")
    def _has_an_effect(self) -> Self:
        if self.end < self.start:
            raise ValueError("a disruption cannot end before it starts")
        if self.closed + (self.slowdown > 1) + (self.delay_days > 0) + (self.volume > 1) != 1:
            raise ValueError("a disruption takes one of closed, slowdown, delay_days and volume")
        if self.volume > 1 and (self.region or self.carrier):
            raise ValueError("a volume is the whole shop's, and takes no region or carrier")
        return self


class Rule(Section):
    """A row of the rules table. It matches orders that meet all the conditions it gives."""

    days: Annotated[float, Field(gt=0, le=365)]
    max_km: float | None = Field(default=None, gt=0)
    region: str | None = None
    carrier: str | None = None


class Rules(Section):
    table: Annotated[tuple[Rule, ...], Field(min_length=1)] = (
        Rule(max_km=50, days=1),
        Rule(max_km=300, days=2),
        Rule(max_km=1000, days=4),
        Rule(days=6),
    )
    packing_days: Days = 1
    buffer_days: Days = 2

    @property
    def longest(self) -> float:
        return self.packing_days + max(rule.days for rule in self.table) + self.buffer_days


class Costs(Section):
    """What each outcome costs, in any one unit. Those left out are learned."""

    waiting: float | None = Field(default=None, gt=0)
    late: float | None = Field(default=None, ge=0)
    early: float | None = None


class EtaSettings(Section):
    model: Method = "boosted"
    unit: Unit | None = None
    on_time: Target = 0.95
    early: float = Field(default=0.1, gt=0, le=0.5)
    width: int | None = Field(default=None, ge=1)
    goal: Literal["shortest", "value"] = "shortest"
    costs: Costs = Costs()
    page_later: Share = 0.05
    current_promise: str | dict[str, str] | None = None
    transit: str | dict[str, str] = "2-5 business days"
    disruptions: tuple[Disruption, ...] = ()
    pickups: dict[str, Annotated[tuple[time, ...], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    rules: Rules = Rules()
