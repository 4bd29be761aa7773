"""`[prep]`."""

from doorstep.settings.section import Section


class PrepSettings(Section):
    pass
