import numpy as np
import polars as pl
import pytest

from doorstep import impact

MARKED = "#" + pl.col("order_id").cast(pl.String)


@pytest.mark.parametrize("marked", ["listed", "outcomes"])
def test_an_outcome_finds_its_order_with_or_without_the_hash(marked):
    rng = np.random.default_rng(0)
    is_new, ids = rng.random(400) < 0.5, np.arange(1001, 1401)
    delivered = rng.random(400) < 0.5 + 0.3 * is_new
    tables = {
        "listed": pl.DataFrame({"order_id": ids, "arm": np.where(is_new, "new", "current")}),
        "outcomes": pl.DataFrame({"order_id": ids, "delivered": delivered}).reverse(),
    }
    tables[marked] = tables[marked].with_columns(order_id=MARKED)
    found = impact.compare(tables["listed"], outcomes=tables["outcomes"]).first.by_order
    assert found.estimate == pytest.approx(delivered[is_new].mean() - delivered[~is_new].mean())
