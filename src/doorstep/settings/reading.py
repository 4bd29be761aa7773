"""`[reading]`."""

from doorstep.settings.section import Section


class ReadingSettings(Section):
    pass
