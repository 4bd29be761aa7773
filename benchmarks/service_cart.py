"""How long one worker on loopback takes to answer a five-line cart with three services.

    python benchmarks/service_cart.py [--carts 5000] [--model boosted]

The model is the default one, on simulated parcels. No two carts are alike.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

import uvloop
from service_client import DOORSTEP, started
from service_load import HEADINGS, load, show

from doorstep import eta
from doorstep.simulate import parcels

LINE = ("vendor_id", "product_id", "in_stock", "restock_days")


def prepare(options: argparse.Namespace, path: Path) -> list[bytes]:
    history = parcels.exported(parcels.simulate_parcels())
    model = eta.train(history, parcels.SETTINGS, model=options.model)
    model.save(path)
    draw, lines = random.Random(0), history.select(LINE).to_dicts()
    shared = {"placed_at": model.as_of.isoformat(), "services": ["economy", "standard", "express"]}
    return [
        json.dumps(shared | {"dest_postcode": postcode, "lines": draw.sample(lines, 5)}).encode()
        for postcode in history["dest_postcode"].tail(options.carts)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--carts", type=int, default=5000)
    parser.add_argument("--model")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bodies = prepare(options, model := Path(folder, "eta.doorstep"))
        with started(DOORSTEP, "serve", model, "--db", Path(folder, "ledger.db")) as server:
            run = uvloop.run(load(server, bodies, options.carts, 1, b"/v1/eta/cart"))
    print(HEADINGS)
    show("carts, 1 connection", [run])


if __name__ == "__main__":
    main()
