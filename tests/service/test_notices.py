"""Each change is told once, and reaches the webhook signed, through failures and crashes."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from standardwebhooks import Webhook

from doorstep.core.errors import DoorstepError
from doorstep.core.settings.operation import NoticeSettings
from doorstep.eta import EtaFollower
from doorstep.ledger import Event, Ledger
from doorstep.ledger.outbox import Notice, Outbox
from doorstep.workflows.notices import change, post_notices
from doorstep.workflows.webhooks import SECRET_VARIABLE, WAITS, Webhooks

SECRET = "whsec_" + "c2VjcmV0" * 5


def post(client):
    registry = client.registry
    return post_notices(registry.live(EtaFollower), registry.ledger, registry.webhooks.endpoints)


def test_a_warning_neither_repeats_nor_comes_and_goes():
    steps = [
        (0.3, 0.0, False, None),
        (0.6, 0.1, True, "delayed"),
        (0.4, 0.1, False, None),
        (0.9, 0.1, False, None),
        (1.0, 0.3, True, "delayed"),
        (1.0, 0.6, True, "probably_lost"),
        (1.0, 0.4, True, None),
        (0.1, 0.0, False, "back_on_time"),
        (0.1, 0.0, False, None),
    ]
    previous = None
    for breach, lost, changed, expected in steps:
        tracked = {"breach_chance": breach, "lost_chance": lost, "changed": changed}
        assert change(tracked, previous) == expected
        previous = Notice(1, "A", expected, None, {}) if expected else previous


def test_a_stuck_order_is_told_once_by_two_workers_and_sent_signed(
    serve, shop, site, tmp_path, monkeypatch
):
    monkeypatch.setenv(SECRET_VARIABLE, SECRET)
    options = {"db": tmp_path / "shared.db", "config": {"notices": {"webhooks": [site.url]}}}
    client, other = serve(**options), serve(**options)
    stuck = shop.orders(0, 1).head(1).with_columns(order_id=pl.lit("stuck"))
    promise = client.feed(stuck, shop.events(0, 0))[0]
    days = (datetime.fromisoformat(promise["latest"]) - shop.now).days + 2
    client.feed(shop.orders(0, days).gather_every(15), shop.events(0, 0))
    assert post(client) == []  # no events have come, so nobody is known to be late
    client.feed(stuck, shop.events(0, days))
    other.registry.follow()
    assert "stuck" in [notice.order_id for notice in post(client)]
    assert post(other) == post(client) == []
    listed = client.ok("/v1/notices")
    assert client.ok("/v1/notices", params={"after": len(listed)}) == []
    [told] = [notice for notice in listed if notice["order_id"] == "stuck"]
    assert told["promised"] == promise["latest"]
    assert told["notice"] == "probably_lost" or told["latest"] > promise["latest"]

    client.wait_until(lambda: len(site.posts) == len(listed))
    sent = [Webhook(SECRET).verify(body, headers)["data"] for headers, body in site.posts]
    assert sorted(sent, key=lambda notice: notice["number"]) == listed


@pytest.fixture
def outbox(site, tmp_path, monkeypatch):
    monkeypatch.setenv(SECRET_VARIABLE, SECRET)
    webhooks = Webhooks(NoticeSettings(webhooks=[site.url]))
    with closing(Ledger(str(tmp_path / "outbox.db"))) as ledger:
        notice = Notice(0, "A", "delayed", datetime.now(UTC), {})
        assert Outbox(ledger).post([notice], {}, webhooks.endpoints)
        assert not Outbox(ledger).post([notice], {}, webhooks.endpoints)
        yield webhooks, ledger


def test_a_notice_is_retried_under_one_id_after_a_crash_an_error_and_a_redirect(outbox, site):
    (webhooks, ledger), now = outbox, datetime.now(UTC)
    [delivery] = Outbox(ledger).due(webhooks.endpoints[0], now)
    assert Outbox(ledger).claim(delivery, now + WAITS[0])  # and then the worker dies
    assert not Outbox(ledger).claim(delivery, now)
    site.statuses += [500, 307]
    counts = []
    for hours in (0, 1, 1, 2, 3, 99):
        webhooks.send(ledger, now + timedelta(hours=hours))
        counts.append((len(site.posts), len(webhooks.faults)))
    assert counts == [(0, 0), (1, 1), (1, 1), (2, 1), (3, 0), (3, 0)]
    assert len({headers["webhook-id"] for headers, _ in site.posts}) == 1


def test_a_delay_is_not_sent_once_the_parcel_has_come(outbox, site):
    webhooks, ledger = outbox
    ledger.record_events([Event("A", "delivered", datetime.now(UTC))])
    webhooks.send(ledger)
    assert site.posts == []


def test_webhooks_need_a_secret(site, monkeypatch):
    monkeypatch.setenv(SECRET_VARIABLE, "short")
    with pytest.raises(DoorstepError, match=SECRET_VARIABLE):
        Webhooks(NoticeSettings(webhooks=[site.url]))
