"""`[risk]`."""

from doorstep.settings.section import Section


class RiskSettings(Section):
    pass
