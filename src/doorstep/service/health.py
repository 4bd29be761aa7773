"""What an operator should know about a running service."""

from datetime import UTC, datetime, timedelta
from typing import Any

from doorstep.service.registry import CHALLENGER, ModelRegistry
from doorstep.workflows.follow import Follower

_LONG_SILENCE = timedelta(days=2)
_ADVICE = "Check the feed. Its orders are not counted as late meanwhile"


def is_silent(live: Follower[Any]) -> bool:
    return datetime.now(UTC) - live.last_news > _LONG_SILENCE


def warnings_about(registry: ModelRegistry) -> list[str]:
    found = []
    if not registry.is_ledger_up:
        found.append("the ledger is down: quotes go on, writes are refused")
    if fault := registry.ledger.write_fault:
        found.append(f"the last write was refused, as {fault}")
    found += registry.webhooks.faults.copy().values()
    for name, entry in registry.served.items():
        live = entry.live
        if entry.refusal:
            found.append(entry.refusal)
        if live.is_stuck:
            found.append(f"{name}: the latest news could not be taken in; see the log")
        if name == CHALLENGER:
            continue
        if is_silent(live):
            heard = live.last_news.astimezone(registry.zone)
            found.append(f"{name}: nothing heard since {heard:%Y-%m-%d %H:%M}. {_ADVICE}")
        quiet = live.quiet_feeds()
        found += [f"{name}: no events are coming from {who}. {_ADVICE}" for who in quiet]
    return found
