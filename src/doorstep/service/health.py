"""What an operator should know about a running service."""

from datetime import UTC, datetime, timedelta

from doorstep.eta import lanes
from doorstep.service.lineup import CHALLENGER, Lineup
from doorstep.service.live import LiveParcels

LONG_SILENCE = timedelta(days=2)
_NO_STANDSTILL = "taken as a quiet feed, not as a standstill"


def warnings_about(lineup: Lineup) -> list[str]:
    found = [] if lineup.is_ledger_up else ["the ledger is down: quotes go on, writes are refused"]
    now = datetime.now(UTC)
    for name, seat in lineup.seats.items():
        live = seat.live
        if seat.refusal:
            found.append(seat.refusal)
        if live.is_stuck:
            found.append(f"{name}: the latest news could not be taken in; see the log")
        if name == CHALLENGER:
            continue
        heard = max(live.heard_at or live.saved.as_of, live.saved.as_of).astimezone(lineup.zone)
        if now - heard > LONG_SILENCE:
            found.append(f"{name}: nothing heard since {heard:%Y-%m-%d %H:%M}: {_NO_STANDSTILL}")
        if isinstance(live, LiveParcels):
            quiet = lanes.quiet_feeds(live.at(now).promiser)
            found += [f"{name}: no events are coming from {who}: {_NO_STANDSTILL}" for who in quiet]
    return found
