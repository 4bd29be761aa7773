"""Did that recommendation or change cause an improvement?"""

from doorstep.impact.comparison import Comparison, compare
from doorstep.impact.effects import Effect
from doorstep.impact.estimation import Impact, estimate

__all__ = ["Comparison", "Effect", "Impact", "compare", "estimate"]
