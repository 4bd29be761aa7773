"""A flat map of what each encoder makes of the orders."""

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.prep.model import PrepModel

_POINTS = 600
_COLUMNS = {"encoder": pl.String, "order_id": pl.String, "x": pl.Float64, "y": pl.Float64}


def order_map(model: PrepModel, orders: pl.DataFrame) -> pl.DataFrame:
    """The first two principal components of a sample of orders' embeddings."""
    orders = orders.drop_nulls("lines")
    orders = orders.gather_every(max(1, orders.height // _POINTS))
    maps = [pl.DataFrame(schema=_COLUMNS)]
    if orders.height > 2:
        arrays = model.layout.arrays(orders)
        signals = model.state.signals(arrays)
        inputs = model.predictor.encoder.inputs(arrays, signals, signals.silent)
        embeddings = {"mean": inputs["meaning"]}
        network = model.predictor.scorers.shared.network
        if network is not None and network.reads_lines:
            embeddings["lstm"] = network.order_embeddings(inputs)
        for encoder, vectors in embeddings.items():
            x, y = _components(vectors)
            maps.append(orders.select(encoder=pl.lit(encoder), order_id="order_id", x=x, y=y))
    return pl.concat(maps)


def _components(vectors: Floats) -> Floats:
    centred = (vectors - vectors.mean(axis=0)).astype(np.float64)
    directions = np.linalg.svd(centred, full_matrices=False).Vh
    return np.asarray(directions[:2] @ centred.T)
