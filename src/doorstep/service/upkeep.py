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

    def repeat(what: str, task: Callable[[], object], first: float, pause: float) -> None:
        while not stop.wait(first):
            try:
                task()
            except LedgerDownError:
                pass  # logged once, where it is found
            except DoorstepError as error:
                log.error("could not %s: %s", what, error)
            except Exception as error:
                log_fault(f"could not {what}", error)
            first = pause

    def track() -> None:
        began = time.monotonic()
        post_notices(registry.live(EtaFollower), registry.ledger, registry.webhooks.endpoints)
        stop.wait((time.monotonic() - began) / _TRACKING_SHARE)

    def send() -> None:
        registry.webhooks.send(registry.ledger, stop=stop.is_set)

    tasks: list[tuple[str, Callable[[], object], float, float]] = [
        ("follow the ledger", registry.refresh, POLL_SECONDS, POLL_SECONDS)
    ]
    if "eta" in registry.served:
        tasks.append(("track the open orders", track, TRACK_SECONDS, TRACK_SECONDS))
    if registry.webhooks.endpoints:
        tasks.append(("send the notices", send, POLL_SECONDS, 4 * POLL_SECONDS))
    if span := registry.settings.privacy.retention:

        def expire() -> None:
            registry.erase(Erasure(before=datetime.now(UTC) - span))

        tasks.append(("erase old orders", expire, TRACK_SECONDS, RETENTION_SECONDS))

    threads = [threading.Thread(target=repeat, args=task, daemon=True) for task in tasks]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
