"""What a worker does between requests: following the ledger, notices and retention."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from doorstep.core.errors import DoorstepError
from doorstep.core.logs import log, log_fault
from doorstep.eta import EtaFollower
from doorstep.history.personal import Erasure
from doorstep.ledger import LedgerDownError
from doorstep.service.registry import ModelRegistry
from doorstep.workflows.notices import post_notices

POLL_SECONDS = 0.5
TRACK_SECONDS = 60
RETENTION_SECONDS = 86_400
_TRACKING_SHARE = 0.02
"""Of a worker's time at most, however many orders are open."""


@contextmanager
def keeping_up(registry: ModelRegistry) -> Iterator[None]:
    """Each task has its own thread, so that a slow webhook holds up nothing else."""
    stop = threading.Event()
    threads: list[threading.Thread] = []

    def repeat(what: str, task: Callable[[], object], *, first: float, every: float) -> None:
        def loop() -> None:
            pause = first
            while not stop.wait(pause):
                _attempt(what, task)
                pause = every

        threads.append(threading.Thread(target=loop, daemon=True))
        threads[-1].start()

    def track() -> None:
        began = time.monotonic()
        post_notices(registry.live(EtaFollower), registry.ledger, registry.webhooks.endpoints)
        stop.wait((time.monotonic() - began) / _TRACKING_SHARE)

    def send() -> None:
        registry.webhooks.send(registry.ledger, stop=stop.is_set)

    repeat("follow the ledger", registry.refresh, first=POLL_SECONDS, every=POLL_SECONDS)
    if "eta" in registry.served:
        repeat("track the open orders", track, first=TRACK_SECONDS, every=TRACK_SECONDS)
    if registry.webhooks.endpoints:
        repeat("send the notices", send, first=POLL_SECONDS, every=4 * POLL_SECONDS)
    if retention := registry.settings.privacy.retention:

        def expire() -> None:
            registry.erase(Erasure(before=datetime.now(UTC) - retention))

        repeat("erase old orders", expire, first=TRACK_SECONDS, every=RETENTION_SECONDS)
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def _attempt(what: str, task: Callable[[], object]) -> None:
    try:
        task()
    except LedgerDownError:
        pass  # logged once, where it is found
    except DoorstepError as error:
        log.error("could not %s: %s", what, error)
    except Exception as error:
        log_fault(f"could not {what}", error)
