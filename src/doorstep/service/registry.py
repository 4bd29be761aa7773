"""The models being served: following the ledger, and giving way to newer files."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from doorstep.core.errors import DoorstepError
from doorstep.core.logs import log
from doorstep.core.settings import Config, read_settings
from doorstep.eta import EtaFollower
from doorstep.history.personal import Erasure
from doorstep.ledger import Event, Ledger, LedgerDownError
from doorstep.workflows.erase import Erased, erase
from doorstep.workflows.follow import Follower, follow
from doorstep.workflows.model_files import opened, stamp_of
from doorstep.workflows.webhooks import Webhooks

CHALLENGER = "challenger"

Live = TypeVar("Live", bound=Follower[Any])


class NotServedError(DoorstepError):
    """The service was started without a model for this job."""


@dataclass
class ServedModel:
    """A model file, and the model from it that answers now."""

    path: Path
    stamp: tuple[int, ...]
    live: Follower[Any]
    refusal: str | None = None
    """Why the file as it is now is not the one that answers."""


class ModelRegistry:
    def __init__(
        self,
        paths: Sequence[Path],
        ledger: Ledger,
        challenger: Path | None = None,
        share: float = 0,
        config: Config = None,
    ) -> None:
        self.settings = read_settings(config)
        """For the service's own sections. Each model keeps the settings that it was saved with."""
        self.webhooks = Webhooks(self.settings.notices)
        self.ledger, self.share = ledger, share
        self.is_ledger_up = True
        self.served: dict[str, ServedModel] = {}
        self._following = threading.Lock()
        for path in paths:
            entry = ServedModel(path, stamp_of(path), opened(path))
            if self.served.setdefault(entry.live.job, entry) is not entry:
                raise DoorstepError(f"{path} is a second {entry.live.job} model. Use --challenger")
        if challenger:
            entry = ServedModel(challenger, stamp_of(challenger), opened(challenger))
            self.served[CHALLENGER] = entry
            if entry.live.job != "eta" or "eta" not in self.served:
                raise DoorstepError("--challenger takes an ETA model, to run beside another")
        zones = {entry.live.zone for entry in self.served.values()}
        if len(zones) > 1:
            raise DoorstepError(f"the models' time zones differ ({', '.join(sorted(zones))})")
        self.zone = ZoneInfo(zones.pop())
        self.follow()
        for entry in self.served.values():
            entry.live.rehearse()

    def live(self, kind: type[Live], name: str | None = None) -> Live:
        entry = self.served.get(name or kind.job)
        if entry is None or not isinstance(entry.live, kind):
            raise NotServedError(f"this service has no {kind.job} model")
        return entry.live

    def arm_for(self, order: dict[str, Any]) -> str:
        """A customer, or failing that an order, falls in the same arm on every worker."""
        if not self.share:
            return "main"
        who = order.get("customer_id") or order.get("order_id")
        draw = int.from_bytes(hashlib.sha256(f"arm {who}".encode()).digest()[:8]) / 2**64
        return CHALLENGER if who and draw < self.share else "control"

    def eta_for(self, order: dict[str, Any]) -> EtaFollower:
        return self.live(EtaFollower, CHALLENGER if self.arm_for(order) == CHALLENGER else None)

    def follow(self) -> None:
        with self._following:
            follow(self.ledger, [entry.live for entry in self.served.values()])

    def refresh(self) -> None:
        """Follow the ledger, and swap in any model whose file has changed."""
        try:
            self.follow()
            for entry in self.served.values():
                if (stamp := stamp_of(entry.path)) != entry.stamp:
                    self._swap(entry)
                    entry.stamp = stamp
        except LedgerDownError as error:
            if self.is_ledger_up:
                log.warning("%s. Quotes go on, and writes are refused", error)
            self.is_ledger_up = False
        else:
            if not self.is_ledger_up:
                log.info("the ledger is back")
            self.is_ledger_up = True

    def erase(self, erasure: Erasure) -> Erased:
        erased = erase(erasure, self.ledger, [entry.path for entry in self.served.values()])
        self.follow()
        return erased

    def unmatched(self) -> list[Event]:
        """The events that match no order in the ledger or in any model."""
        records = next(iter(self.served.values())).live.unmatched.copy().values()
        unknown = (record for record in records if not self.knows(record.order_id))
        return [event for record in unknown for event in record.happened]

    def knows(self, order_id: str) -> bool:
        """Whether a model file holds this order."""
        return any(entry.live.knows(order_id) for entry in self.served.values())

    def _swap(self, entry: ServedModel) -> None:
        """The old model answers until the new one has caught up and answered once."""
        try:
            live = opened(entry.path)
            if (live.job, live.zone) != (entry.live.job, entry.live.zone):
                raise DoorstepError(f"it is not for {entry.live.job} in {entry.live.zone}")
            follow(self.ledger, [live])
            live.rehearse()
        except LedgerDownError:
            raise
        except Exception as error:
            why = str(error) if isinstance(error, DoorstepError) else type(error).__name__
            entry.refusal = (
                f"{entry.path.name} was refused, so {entry.live.version} serves on: {why}"
            )
            log.warning(entry.refusal)
            return
        with self._following:
            follow(self.ledger, [live])
            entry.live, entry.refusal = live, None
        log.info("now serving %s as model %s", entry.path.name, live.version)
