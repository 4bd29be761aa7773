"""Sending the outbox's notices as Standard Webhooks, to the addresses in the settings alone."""

import hashlib
import json
import os
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import httpx
from standardwebhooks import Webhook

from doorstep.core.errors import DoorstepError
from doorstep.core.logs import log
from doorstep.core.names import bare_id
from doorstep.core.settings.operation import NoticeSettings
from doorstep.ledger import Ledger
from doorstep.ledger.outbox import Delivery, Notice, Outbox
from doorstep.workflows.notices import as_message

SECRET_VARIABLE = "DOORSTEP_WEBHOOK_SECRET"
WAITS = tuple(timedelta(minutes=m) for m in (1, 5, 30, 120, 300, 600, 840, 1200, 1440))
"""Between attempts. The first outlasts an attempt, so that no other worker starts one meanwhile."""
_TIMEOUT_SECONDS = 15
_SHORTEST_SECRET = 32
_GONE = 410


class Webhooks:
    def __init__(self, settings: NoticeSettings) -> None:
        # The ledger knows an address by its hash, since a URL can hold a secret.
        self._urls = {_digest(str(url)): str(url) for url in settings.webhooks}
        self.endpoints = list(self._urls)
        self.faults: dict[str, str] = {}
        """For each endpoint whose last attempt failed, what to tell the operator."""
        self._signer = _signer() if self._urls else None

    def send(
        self, ledger: Ledger, now: datetime | None = None, stop: Callable[[], bool] = bool
    ) -> None:
        """Attempt all that is due. An endpoint that fails is left alone until the next call."""
        outbox = Outbox(ledger)
        for endpoint in self.endpoints:
            if due := outbox.due(endpoint, now or datetime.now(UTC)):
                with httpx.Client(timeout=_TIMEOUT_SECONDS) as client:
                    for delivery in due:
                        if stop() or not self._attempt(client, ledger, delivery, now):
                            break

    def _attempt(
        self, client: httpx.Client, ledger: Ledger, delivery: Delivery, now: datetime | None
    ) -> bool:
        """Whether the endpoint can be sent more."""
        outbox = Outbox(ledger)
        notice = delivery.notice
        url = self._urls[delivery.endpoint]
        wait = WAITS[min(delivery.attempts, len(WAITS) - 1)]
        if _is_outdated(notice, ledger):
            outbox.settle(delivery, "outdated")
            return True
        if not outbox.claim(delivery, (now or datetime.now(UTC)) + wait):
            return True
        try:
            reply = self._post(client, url, notice)
        except httpx.HTTPError as error:
            status, cause = 0, type(error).__name__
        else:
            if reply.is_success:
                outbox.settle(delivery, "delivered")
                self.faults.pop(delivery.endpoint, None)
                return True
            status, cause = reply.status_code, f"status {reply.status_code}"
        fault = f"the webhook at {httpx.URL(url).host} did not take a notice ({cause})"
        if self.faults.get(delivery.endpoint) != fault:
            log.warning(fault)
        self.faults[delivery.endpoint] = fault
        if status == _GONE or delivery.attempts >= len(WAITS):
            outbox.settle(delivery, "failed")
        return 400 <= status < 429  # it may only dislike this one

    def _post(self, client: httpx.Client, url: str, notice: Notice) -> httpx.Response:
        assert self._signer is not None
        event = {"type": f"order.{notice.kind}", "timestamp": notice.at.isoformat()}
        body = json.dumps(event | {"data": as_message(notice)})
        now = datetime.now(UTC)
        name = f"msg_{_digest(f'{notice.number} {notice.at.isoformat()}')}"
        headers = {
            "Content-Type": "application/json",
            "webhook-id": name,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(name, now, body),
        }
        return client.post(url, content=body, headers=headers)


def _is_outdated(notice: Notice, ledger: Ledger) -> bool:
    """Nobody should be told of a delay once the parcel has come, or there is later word."""
    latest = Outbox(ledger).latest([notice.order_id])[bare_id(notice.order_id)]
    record = ledger.order_record(notice.order_id)
    return latest.number != notice.number or record.is_erased or bool(record.row()["status"])


def _signer() -> Webhook:
    secret = os.environ.get(SECRET_VARIABLE, "").strip()
    try:
        if len(secret.removeprefix("whsec_")) >= _SHORTEST_SECRET:
            return Webhook(secret)
    except ValueError:
        pass
    raise DoorstepError(
        f"notices.webhooks needs a secret in {SECRET_VARIABLE}. "
        "Make one with: echo whsec_$(openssl rand -base64 32)"
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
