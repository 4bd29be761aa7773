"""From model format 2 to format 3, in which an ETA model's groups are known by their hashes."""

from doorstep.core.hashes import key_hashes
from doorstep.core.store.stored import Stored

_NAMED = ("lane", "region", "carrier", "vendor")


def upgrade(stored: Stored) -> None:
    if stored.job != "eta":
        return
    groups = stored.fields["predictor"]["encoder"]["groups"]
    keys = groups.pop("keys")
    groups["hashes"] = stored.added(key_hashes(keys))
    groups["names"] = {
        kind: {
            slot: " → ".join(map(str, key[1:])) for slot, key in enumerate(keys) if key[0] == kind
        }
        for kind in _NAMED
        if kind in groups["groupings"]
    }
