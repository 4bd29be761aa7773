"""The models being served: following the ledger, and giving way to newer files."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import doorstep
from doorstep.errors import DoorstepError
from doorstep.eta import EtaModel
from doorstep.ledger import Ledger, LedgerDownError
from doorstep.prep import PrepModel
from doorstep.service.live import Follower, LiveDispatches, LiveKitchens, LiveParcels, follow
from doorstep.service.logs import log, log_fault

CHALLENGER = "challenger"
POLL_SECONDS = 0.5

Live = TypeVar("Live", bound=Follower[Any])


class NotServedError(DoorstepError):
    """The service was started without a model for this job."""


@dataclass
class Seat:
    """A model file, and the model from it that answers now."""

    path: Path
    stamp: tuple[int, ...]
    live: Follower[Any]
    refusal: str | None = None
    """Why the file as it is now is not the one that answers."""


class Lineup:
    def __init__(
        self,
        paths: Sequence[Path],
        ledger: Ledger,
        challenger: Path | None = None,
        share: float = 0,
    ) -> None:
        self.ledger, self.share = ledger, share
        self.is_ledger_up = True
        self.seats: dict[str, Seat] = {}
        self._following = threading.Lock()
        for path in paths:
            seat = Seat(path, _stamp(path), opened(path))
            if self.seats.setdefault(seat.live.job, seat) is not seat:
                raise DoorstepError(f"{path} is a second {seat.live.job} model. Use --challenger")
        if challenger:
            seat = self.seats[CHALLENGER] = Seat(challenger, _stamp(challenger), opened(challenger))
            if seat.live.job != "eta" or "eta" not in self.seats:
                raise DoorstepError("--challenger takes an ETA model, to run beside another")
        zones = {seat.live.zone for seat in self.seats.values()}
        if len(zones) > 1:
            raise DoorstepError(f"the models' time zones differ ({', '.join(sorted(zones))})")
        self.zone = ZoneInfo(zones.pop())
        self.follow()
        for seat in self.seats.values():
            seat.live.rehearse()

    def live(self, kind: type[Live], seat: str | None = None) -> Live:
        taken = self.seats.get(seat or kind.job)
        if taken is None or not isinstance(taken.live, kind):
            raise NotServedError(f"this service has no {kind.job} model")
        return taken.live

    def arm_for(self, order: dict[str, Any]) -> tuple[str, LiveParcels]:
        """A customer, or failing that an order, falls in the same arm on every worker."""
        if not self.share:
            return "main", self.live(LiveParcels)
        who = order.get("customer_id") or order.get("order_id")
        draw = int.from_bytes(hashlib.sha256(f"arm {who}".encode()).digest()[:8]) / 2**64
        if who and draw < self.share:
            return CHALLENGER, self.live(LiveParcels, CHALLENGER)
        return "control", self.live(LiveParcels)

    def follow(self) -> None:
        with self._following:
            follow(self.ledger, [seat.live for seat in self.seats.values()])

    def refresh(self) -> None:
        """Follow the ledger, and swap in any model whose file has changed."""
        try:
            self.follow()
            for seat in self.seats.values():
                if (stamp := _stamp(seat.path)) != seat.stamp:
                    self._swap(seat)
                    seat.stamp = stamp
        except LedgerDownError as error:
            if self.is_ledger_up:
                log.warning("%s. Quotes go on, and writes are refused", error)
            self.is_ledger_up = False
        else:
            if not self.is_ledger_up:
                log.info("the ledger is back")
            self.is_ledger_up = True

    @contextmanager
    def refreshing(self) -> Iterator[None]:
        stop = threading.Event()

        def keep_fresh() -> None:
            while not stop.wait(POLL_SECONDS):
                try:
                    self.refresh()
                except Exception as error:
                    log_fault("could not follow the ledger", error)

        thread = threading.Thread(target=keep_fresh, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _swap(self, seat: Seat) -> None:
        """The old model answers until the new one has caught up and answered once."""
        try:
            live = opened(seat.path)
            if (live.job, live.zone) != (seat.live.job, seat.live.zone):
                raise DoorstepError(f"it is not for {seat.live.job} in {seat.live.zone}")
            follow(self.ledger, [live])
            live.rehearse()
        except LedgerDownError:
            raise
        except Exception as error:
            why = str(error) if isinstance(error, DoorstepError) else type(error).__name__
            seat.refusal = f"{seat.path.name} was refused, so {seat.live.version} serves on: {why}"
            log.warning(seat.refusal)
            return
        with self._following:
            follow(self.ledger, [live])
            seat.live, seat.refusal = live, None
        log.info("now serving %s as model %s", seat.path.name, live.version)


def opened(path: Path) -> Follower[Any]:
    """A model's version is the start of its file's SHA-256."""
    while True:
        stamp, model = _stamp(path), doorstep.load(path)
        version = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
        if stamp == _stamp(path):
            break
    if isinstance(model, EtaModel):
        return LiveParcels(model, version)
    return (LiveKitchens if isinstance(model, PrepModel) else LiveDispatches)(model, version)


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_size
