"""What a shop sees while it has few promises, and after its first notice."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from doorstep.ledger.outbox import Notice, Outbox
from doorstep.run.outcome import Outcome


@pytest.mark.parametrize("judged", [1, 2, 5, 20, 200])
def test_a_shop_on_target_is_seldom_alarmed_however_few_its_promises(judged):
    outcome = Outcome("eta")
    for kept in np.random.default_rng(0).binomial(judged, 0.95, 5000):
        outcome.judge(kept / judged, judged, 0.95, "promises")
    assert len(outcome.problems) <= 10
    outcome.judge(0, judged + 2, 0.95, "promises")
    assert "0.0% of the" in outcome.problems[-1]


def test_the_console_gives_the_date_and_local_time_of_the_last_notice(serve, shop):
    client = serve()
    [promise] = client.feed(shop.orders(0, 1).head(1), shop.events(0, 1))
    order_id, posted = promise["order_id"], datetime(2025, 9, 8, 12, tzinfo=UTC)
    told = f"{datetime.fromisoformat(promise['latest']) + timedelta(days=7):%Y-%m-%d}"
    notice = Notice(0, order_id, "delayed", posted, {"latest": told})
    Outbox(client.registry.ledger).post([notice], {}, [])

    order = client.ok("/v1/console/order", params={"order_id": order_id})
    [listed] = client.ok("/v1/console/lists/orders", params={"search": order_id})["rows"]
    assert (order["estimate"]["latest"], listed["latest"]) == (told, told)
    assert order["estimate"]["changed"] and order["promise"] == promise
    assert order["notices"][0]["at"] == "2025-09-08T13:00:00+01:00"
