"""The methods behind `--model`. Each turns an order into a few scores for the shared head."""

from typing import Annotated

from pydantic import Field

from doorstep.eta.methods.blend import Blend
from doorstep.eta.methods.boosted import Boosted
from doorstep.eta.methods.neural import Neural
from doorstep.eta.methods.rules import RuleBook
from doorstep.eta.methods.staged import Staged

__all__ = ["LEARNERS", "RuleBook", "Scorer"]

Scorer = Annotated[RuleBook | Staged | Boosted | Neural | Blend, Field(discriminator="method")]
LEARNERS: dict[str, type[Staged | Boosted | Neural | Blend]] = {
    "staged": Staged,
    "boosted": Boosted,
    "neural": Neural,
    "blend": Blend,
}
