"""An ETA model, from format 1 to format 2. The parts that it lacks are added with no effect."""

import re
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.postcodes import levels
from doorstep.core.store.stored import Stored, rename

Fields = dict[str, Any]

_PER_DAY = {"day": 1, "hour": 24, "minute": 1440}
_TARGETS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.92, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99, 0.995)
_WATCHED = ("region", "lane", "area", "district", "city", "vendor", "carrier")
_RECORDS = {
    "recent hand-over": ("vendor",),
    "hand-over": ("vendor", "product"),
    "delivery time": ("area", "district", "city", "lane", "vendor"),
}
_TRACKER_INPUTS, _SCANS = 10, 5


def upgrade(stored: Stored) -> None:
    model, predictor = stored.fields, stored.fields["predictor"]
    encoder = predictor["encoder"]
    rename(model, book="recent_orders")
    model["settings"]["eta"]["transit"] = "2-5 business days"
    for disruption in (*model["settings"]["eta"]["disruptions"], *encoder["disruptions"]):
        disruption["volume"] = 1.0
    _scorer(stored, predictor["scorer"], encoder)
    _encoder(stored, encoder, model.pop("examples"))
    _predictor(stored, predictor, model["state"]["balance"]["orders"])
    for state in (model["checkpoint"], model["state"]):
        _state(stored, state)
    tracker = stored.tensors[model["tracker"]["weights"]]
    model["tracker"]["weights"] = stored.added(np.insert(tracker, [_TRACKER_INPUTS] * _SCANS, 0, 1))


def _encoder(stored: Stored, encoder: Fields, examples: str) -> None:
    rename(encoder, atlas="postcodes")
    encoder["numbers"] = [{"restock_days": "stock wait"}.get(n, n) for n in encoder["numbers"]]
    clock = encoder["clock"]
    clock["general"] = {name: clock.pop(name) for name in ("week", "holidays")}
    clock |= {"carriers": {}, "packing": None, "closed_weekdays": [], "closed_dates": []}
    for key in encoder["groups"]["keys"]:
        if key[0] == "area":
            key[1] = levels(key[1])[0]

    # What was expected of each example was not kept. Like orders side by side will do.
    frame = stored.frame(examples)
    encoder["lists_lead_times"] = {"in_stock", "restock_days"} <= set(frame.columns) and (
        frame.filter("in_stock", pl.col("restock_days") > 0).height > 0.02 * frame.height
    )
    by = [name for name in ("restock_days", "carrier", "dest_region", "vendor_id") if name in frame]
    order = frame.select(pl.struct(by).rank("ordinal") if by else pl.int_range(pl.len()))
    encoder["examples"] = {"frame": examples, "expected": stored.added(order.to_numpy().ravel())}


def _predictor(stored: Stored, predictor: Fields, priced_orders: float) -> None:
    encoder, typical = predictor["encoder"], predictor.pop("typical")
    per_day = _PER_DAY[encoder["clock"]["timeline"]["unit"]]
    columns = {name: column for column, name in enumerate(encoder["groups"]["groupings"])}
    wanted = [
        (number, columns[name], f"{name} {kind}")
        for number, (kind, names) in enumerate(_RECORDS.items())
        for name in names
        if name in columns
    ]
    window = max(4 * typical, 14 * per_day)
    is_learned = predictor["scorer"]["method"] != "rules"
    in_window = priced_orders * np.log(2) / 3 * window / per_day
    del predictor["doubt"]
    predictor["records"] = {
        "names": [
            *(n for *_, n in wanted),
            "vendor orders",
            "vendor backlog",
            "vendor backlog age",
        ],
        "wanted": stored.added(np.array([each[:2] for each in wanted], np.int64).reshape(-1, 2).T),
        "vendor": columns.get("vendor"),
        "half_lives": stored.added(np.array([7.0, 60, 120]) * per_day),
        "patience": 3 * typical,
    }
    predictor["residuals"] = {
        "groupings": [],
        "columns": stored.added(np.empty(0, np.int64)),
        "shrinkage": stored.added(np.empty(0)),
        "level": 0,
        "scatter": 1,
        "half_lives": [120 * per_day, typical],
    }
    predictor["nowcast"] = {
        "watched": {name: columns[name] for name in _WATCHED if name in columns},
        "typical": typical,
        "half_lives": stored.added(np.array([0.2, 1, 8]) * typical),
    }
    predictor["feedback"] = {
        "range_policy": predictor.pop("shape"),
        "typical": typical,
        "horizon": encoder["horizon"],
        "per_day": per_day,
        "targets": stored.added(np.array(_TARGETS)),
        "price_days": 3,
        "by_cost": is_learned,
    }
    sampled = min(1000 / max(in_window, 1), 1)
    predictor["drift"] = {"window": window, "sampled": sampled, "centre": np.log(typical)}
    predictor["peaks"] = {"slowdowns": stored.added(np.zeros(364)), "elasticity": 0.25}
    predictor["is_calibrated"] = is_learned


def _state(stored: Stored, state: Fields) -> None:
    rename(state, balance="breach_counts", pledges="open_promises")
    rename(state["breach_counts"], stakes="priced_risk")
    silence = stored.tensors[state["silence"]]
    state["silence"] = stored.added(np.pad(silence[None], ((0, 2), (0, 0))))
    state["residuals"] = stored.added(np.zeros((5, len(silence))))
    state["drift"] = {
        "weights": stored.added(np.zeros((6, 2))),
        "finished": stored.added(np.empty((9, 0))),
    }


def _scorer(stored: Stored, scorer: Fields, encoder: Fields) -> None:
    """A restock is now a wait on the clock, so each method must score as if the stock were in."""
    numbers, stocked = encoder["numbers"], {"in_stock": 1, "restock_days": 0}
    fixed = {3 + numbers.index(name): x for name, x in stocked.items() if name in numbers}
    fixed = fixed if "restock_days" in numbers else {}
    if "halves" in (boosted := scorer.get("boosted", scorer)):
        boosted["trees"] = _halves(boosted.pop("halves"), fixed)
    if "networks" in (neural := scorer.get("neural", scorer)):
        _fix_inputs(stored, neural, fixed)
    if scorer["method"] == "staged":
        scorer["transit"] = _halves(scorer["transit"], {})
        table = stored.tensors[scorer["packing"]["table"]].copy()
        keys = encoder["groups"]["keys"][: len(table)] if fixed else []
        table[[slot for slot, key in enumerate(keys) if key[-1] is False]] = np.nan
        scorer["packing"]["table"] = stored.added(table)


def _halves(old: Fields, fixed: dict[int, int]) -> Fields:
    """Two boosters from the one text that held both, with some inputs held at `fixed` values."""
    body, end, rest = old["trees"]["text"].partition("end of trees")
    header, *trees = re.split(r"(?m)^(?=Tree=\d)", body)
    trees = [_held(tree, fixed) for tree in trees]
    parts = (trees[: old["split"]], trees[old["split"] :])
    halves = [{"text": "".join([header, *part, end, rest])} for part in parts]
    return {"halves": halves, "level": old["level"]}


def _held(tree: str, fixed: dict[int, int]) -> str:
    lines = dict(line.split("=") for line in tree.split("\n") if line)
    splits = zip(lines["split_feature"].split(), lines["threshold"].split(), strict=True)
    thresholds = " ".join(
        cut
        if int(column) not in fixed
        else "1e300"
        if fixed[int(column)] <= float(cut)
        else "-1e300"
        for column, cut in splits
    )
    return re.sub(r"(?m)^threshold=.*$", f"threshold={thresholds}", tree)


def _fix_inputs(stored: Stored, neural: Fields, fixed: dict[int, int]) -> None:
    centre, scale = (stored.tensors[neural[name]] for name in ("centre", "scale"))
    for network in neural["networks"]:
        weights, bias = (stored.tensors[network[f"body.0.{part}"]].copy() for part in "wb")
        for column, value in fixed.items():
            row = neural["numbers"].index(column)
            bias += weights[row] * np.clip((np.arcsinh(value) - centre[row]) / scale[row], -4, 4)
            weights[row] = 0
        network |= {"body.0.w": stored.added(weights), "body.0.b": stored.added(bias)}
