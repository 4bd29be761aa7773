"""`doorstep.toml`, as frozen and validated settings."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from doorstep.core.errors import DoorstepError
from doorstep.core.settings.calendar import CalendarSettings
from doorstep.core.settings.connectors import ConnectorSettings
from doorstep.core.settings.demand import DemandSettings
from doorstep.core.settings.eta import EtaSettings
from doorstep.core.settings.operation import NoticeSettings, PrivacySettings, RunSettings
from doorstep.core.settings.prep import PrepSettings
from doorstep.core.settings.reading import ReadingSettings
from doorstep.core.settings.risk import RiskSettings
from doorstep.core.settings.section import Section

Status = Literal["delivered", "open", "cancelled", "returned", "lost", "ignore"]


class Settings(Section):
    seed: int = Field(default=0, ge=0, lt=2**31)
    features: tuple[str, ...] = ()
    columns: dict[str, str] = Field(default_factory=dict)
    status: dict[str, Status] = Field(default_factory=dict)
    reading: ReadingSettings = Field(default_factory=ReadingSettings)
    calendar: CalendarSettings = Field(default_factory=CalendarSettings)
    eta: EtaSettings = Field(default_factory=EtaSettings)
    prep: PrepSettings = Field(default_factory=PrepSettings)
    risk: RiskSettings = Field(default_factory=RiskSettings)
    demand: DemandSettings = Field(default_factory=DemandSettings)
    run: RunSettings = Field(default_factory=RunSettings)
    connectors: ConnectorSettings = Field(default_factory=ConnectorSettings)
    notices: NoticeSettings = Field(default_factory=NoticeSettings)
    privacy: PrivacySettings = Field(default_factory=PrivacySettings)

    @classmethod
    def checked(cls, values: Mapping[str, Any], origin: str = "settings") -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = "; ".join(map(_describe, error.errors()))
            raise DoorstepError(f"{origin}: {problems}") from None

    def overriding(self, section: str, **options: object) -> Self:
        """These settings with a command's options laid over one section. None means not given."""
        values = self.model_dump(exclude_unset=True)
        given = {name: value for name, value in options.items() if value is not None}
        return self.checked(values | {section: values.get(section, {}) | given}, "options")

    @staticmethod
    def stored_by(job: str) -> set[str]:
        """What a job's model file holds: the shared settings, and its own section."""
        return {"seed", "features", "columns", "status", "reading", "calendar", job}

    def for_roles(self) -> Self:
        """These settings, for tables that are already under their role names."""
        return self.model_copy(update={"columns": {}, "status": {}, "reading": ReadingSettings()})

    def for_sales(self) -> Self:
        """These settings, for tables in which pickups and sales at the till count."""
        where = {h: c for h, c in self.reading.where.items() if h not in self.demand.ignore_where}
        reading = self.reading.model_copy(update={"where": where})
        return self.model_copy(update={"reading": reading})

    def reading_as(self, other: "Settings") -> Self:
        """These settings, but reading files as `other` says to wherever it says anything."""
        names = {"columns", "status", "reading"} & other.model_fields_set
        update = {name: getattr(other, name) for name in names}
        if "reading" in update:  # a model goes on reading in the units that it learned in
            units = self.reading.units | other.reading.units
            update["reading"] = other.reading.model_copy(update={"units": units})
        return self.model_copy(update=update)


Config = Settings | Mapping[str, Any] | str | Path | None


def read_settings(config: Config) -> Settings:
    """Settings from a TOML file or a dictionary of the same shape; None gives the defaults."""
    if isinstance(config, Settings):
        return config
    if config is None or isinstance(config, Mapping):
        return Settings.checked(config or {})
    try:
        values = tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise DoorstepError(f"cannot read {config}: {error.strerror}") from error
    except ValueError as error:
        raise DoorstepError(f"{config} is not valid TOML in UTF-8: {error}") from error
    return Settings.checked(values, str(config))


def _describe(problem: Mapping[str, Any]) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"{name} is not a setting (see docs/settings.md)"
    if problem["type"] == "missing":
        return f"{name} is needed"
    if problem["type"] == "value_error":
        return f"{name}: {problem['ctx']['error']}"
    return f"{name} = {problem['input']!r}: {problem['msg'].lower()}"
