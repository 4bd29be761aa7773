"""Did that recommendation or change cause an improvement?"""

import doorstep.impact.designs.comparison_report
import doorstep.impact.designs.doses_report
import doorstep.impact.designs.estimation_report
import doorstep.impact.designs.staggered_report
import doorstep.impact.designs.targeting_report  # noqa: F401 (each registers its page)
from doorstep.impact.designs.comparison import Comparison, compare
from doorstep.impact.designs.doses import DoseResponse
from doorstep.impact.designs.effect_model import EffectModel
from doorstep.impact.designs.estimation import Impact, estimate
from doorstep.impact.designs.planning import TrialPlan, plan
from doorstep.impact.designs.staggered import Rollout, rollout
from doorstep.impact.designs.targeting import Targeting, target
from doorstep.impact.intervals import Effect

__all__ = [
    "Comparison",
    "DoseResponse",
    "Effect",
    "EffectModel",
    "Impact",
    "Rollout",
    "Targeting",
    "TrialPlan",
    "compare",
    "estimate",
    "plan",
    "rollout",
    "target",
]
