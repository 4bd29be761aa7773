"""From model format 1 to format 2."""

from doorstep.core.store.format2 import eta, prep, risk
from doorstep.core.store.stored import Stored

_STEPS = {"eta": eta.upgrade, "prep": prep.upgrade, "risk": risk.upgrade}


def upgrade(stored: Stored) -> None:
    for other in {"eta", "prep", "risk", "demand"} - {stored.job}:
        del stored.fields["settings"][other]
    _STEPS[stored.job](stored)
