"""Naming what is running slow, and which feeds have gone quiet."""

import numpy as np
import polars as pl

from doorstep.eta.decisions.promiser import Promiser
from doorstep.eta.features.groups import NETWORK
from doorstep.eta.live.feeds import NO_EVENT, QUIET_AFTER

_WHOLE_NETWORK = "the whole network"
_SLOW = 0.8
_STANDARD_ERRORS = 3
_MEDIUM = 1


def slow_lanes(promiser: Promiser) -> pl.DataFrame:
    """Groups that lately made clearly fewer deliveries than their open orders should have."""
    pace = promiser.state.pace
    seen, expected = pace.groups[_MEDIUM].copy()
    seen[NETWORK], expected[NETWORK] = pace.network[_MEDIUM, :, :2].sum(axis=1)
    shortfall = (expected - seen) / np.sqrt(expected + 1)
    slow = np.flatnonzero((seen < _SLOW * expected) & (shortfall > _STANDARD_ERRORS))
    rows = [
        (kind, names[slot], seen[slot] / expected[slot], expected[slot] - seen[slot])
        for kind, names in _names(promiser).items()
        for slot in names.keys() & set(slow.tolist())
    ]
    schema = {"kind": pl.String, "name": pl.String, "pace": pl.Float64, "behind": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row").sort("behind", "name", descending=True)


def quiet_feeds(promiser: Promiser) -> list[str]:
    """The carriers, or the whole network, from which events have stopped coming."""
    quiet = np.flatnonzero(promiser.state.silence[NO_EVENT] > QUIET_AFTER).tolist()
    if NETWORK in quiet:
        return [_WHOLE_NETWORK]
    return sorted(promiser.encoder.groups.names["carrier"][slot] for slot in quiet)


def alerts(promiser: Promiser) -> list[str]:
    quiet = [
        f"no events are coming from {name}: taken as a quiet feed, not as a standstill"
        for name in quiet_feeds(promiser)
    ]
    slow = [
        f"running slow: {name}, at {pace:.0%} of its usual pace"
        for _, name, pace, _ in slow_lanes(promiser).head(5).rows()
    ]
    return quiet + slow


def _names(promiser: Promiser) -> dict[str, dict[int, str]]:
    return {"network": {NETWORK: _WHOLE_NETWORK}} | promiser.encoder.groups.names
