"""`[demand]`."""

from doorstep.settings.section import Section


class DemandSettings(Section):
    pass
