"""What the live state says about an order's kitchen."""

from dataclasses import dataclass

from doorstep.core.arrays import Flags, Floats
from doorstep.prep.features.track_records import TrackRecords

STRAIN_SIGNALS = 8


@dataclass(frozen=True)
class Signals:
    """What was known about each order's kitchen when it was placed."""

    usual: Floats
    """The log of its usual time against the business's, from size, outlet and dishes alone."""
    track_records: TrackRecords
    lasting: Floats
    fleeting: Floats
    """Signals that mean nothing without an up-to-date feed of events."""
    strain: Floats
    """The few fleeting signals that say most plainly that a kitchen is behind."""
    pickups: Floats
    """Recent courier waits and hand-overs."""
    scatter: Floats
    """How erratic the outlet has been."""
    silent: Flags
