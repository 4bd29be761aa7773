"""From model format 1 to format 2."""

from doorstep.core.store.format2 import eta, prep, risk
from doorstep.core.store.stored import Stored
from doorstep.core.units import unit_in

_STEPS = {"eta": eta.upgrade, "prep": prep.upgrade, "risk": risk.upgrade}


def upgrade(stored: Stored) -> None:
    for other in {"eta", "prep", "risk", "demand"} - {stored.job}:
        del stored.fields["settings"][other]
    settings = stored.fields["settings"]
    # Format 1 took bare numbers to be in their role's unit, whatever the header said.
    units = {role: unit_in(role) for role in settings["columns"]}
    settings["reading"]["units"] = {role: unit for role, unit in units.items() if unit}
    _STEPS[stored.job](stored)
