"""`[eta]`."""

from doorstep.settings.section import Section


class EtaSettings(Section):
    unit: str = "day"
