"""Did that recommendation or change cause an improvement?"""

import doorstep.impact.designs.comparison_report
import doorstep.impact.designs.estimation_report  # noqa: F401 (each registers its page)
from doorstep.impact.designs.comparison import Comparison, compare
from doorstep.impact.designs.estimation import Impact, estimate
from doorstep.impact.effects import Effect

__all__ = ["Comparison", "Effect", "Impact", "compare", "estimate"]
