"""`[run]`, `[notices]` and `[privacy]`: running from day to day. No model file holds them."""

from datetime import timedelta
from pathlib import Path

from pydantic import Field, HttpUrl

from doorstep.core.settings.section import Duration, Section


class Inputs(Section):
    """Where one job's news comes from."""

    orders: str | None = None
    """`eta` can do without, and learn from the ledger."""
    shipments: str | None = None
    items: str | None = None
    new: str | None = None
    """For `prep` and `risk`: the orders to answer."""
    model: Path | None = None


class RunSettings(Section):
    out: Path = Path("doorstep-run")
    retrain_every: Duration = timedelta(days=21)
    stale_after: Duration = timedelta(days=3)
    eta: Inputs | None = None
    prep: Inputs | None = None
    risk: Inputs | None = None

    def jobs(self) -> dict[str, Inputs]:
        return {name: value for name, value in self if isinstance(value, Inputs)}

    def model_file(self, job: str) -> Path:
        return self.jobs()[job].model or Path(f"{job}.doorstep")


class NoticeSettings(Section):
    webhooks: tuple[HttpUrl, ...] = ()


class PrivacySettings(Section):
    retention: Duration | None = Field(default=None, ge=timedelta(days=1))
