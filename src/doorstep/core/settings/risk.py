"""`[risk]`: when outcomes become known, which model to use, and what the desk can do."""

from datetime import timedelta
from typing import Literal, get_args

from pydantic import Field, field_validator

from doorstep.core.settings.reading import Words
from doorstep.core.settings.section import Duration, Section

ModelName = Literal["default", "logistic", "tree", "forest", "boosting"]
MODELS: tuple[ModelName, ...] = get_args(ModelName)


class Action(Section):
    name: str = Field(min_length=1, max_length=80)
    cost: float = Field(ge=0, le=1e12)
    effect: float = Field(gt=0, le=1)
    """The share of failures that the action is assumed to prevent."""
    capacity: int | None = Field(None, ge=0, le=10**9)
    """Dispatches a day; no limit when not given."""
    only: dict[str, Words] = Field(default_factory=dict)
    """Columns, and the values that a dispatch must have in them."""


class RiskSettings(Section):
    outcome_known_after: Duration = timedelta(days=1)
    model: ModelName = "default"
    balance: bool = False
    failure_cost: float = Field(0, ge=0, le=1e12)
    price_lost: float = Field(0, ge=0, le=1)
    hold_out: float = Field(0, ge=0, lt=1)
    actions: tuple[Action, ...] = Field((), max_length=20)

    @field_validator("outcome_known_after")
    @classmethod
    def _is_soon_after(cls, span: timedelta) -> timedelta:
        if not timedelta(minutes=1) <= span <= timedelta(days=45):
            raise ValueError("must be from a minute to 45 days")
        return span

    @field_validator("actions")
    @classmethod
    def _are_named_apart(cls, actions: tuple[Action, ...]) -> tuple[Action, ...]:
        if len({action.name for action in actions}) < len(actions):
            raise ValueError("two actions have the same name")
        return actions
