"""Runs' answers, and how far notices have got, on each database."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import polars as pl

from doorstep.ledger import Ledger
from doorstep.ledger.answers import answers, record_answers
from doorstep.ledger.outbox import Notice, Outbox

NOW, DAY = datetime(2025, 6, 2, tzinfo=UTC), timedelta(days=1)


def test_a_quote_stands_and_a_dispatch_is_listed_anew_only_until_it_leaves(address):
    with closing(Ledger(address)) as ledger:
        for version in ("first", "second"):
            meals = pl.DataFrame({"order_id": [7], "said": version})
            sent = pl.DataFrame({"order_id": "A", "dispatched_at": [NOW - DAY, NOW + DAY]})
            sent = sent.with_columns(said=pl.lit(version), reasons=pl.lit("Mill Lane"))
            record_answers(ledger, "prep", version, meals, NOW)
            record_answers(ledger, "risk", version, sent, NOW)
        assert answers(ledger, "prep", NOW)["order_id", "said"].rows() == [("7", "first")]
        assert answers(ledger, "risk", NOW).height == 1
        kept = answers(ledger, "risk", NOW + DAY).sort("dispatched_at")
        assert kept.rows() == [("A", NOW - DAY, "first"), ("A", NOW + DAY, "second")]


def test_a_notice_is_sent_only_once_every_webhook_has_taken_it(address):
    with closing(Ledger(address)) as ledger:
        outbox, details = Outbox(ledger), {"promised": "2025-06-01", "latest": None}
        outbox.post([Notice(0, name, "delayed", NOW, details) for name in "AB"], {}, ["x", "y"])
        outbox.post([Notice(0, "C", "delayed", NOW, details)], {}, [])
        first, second = outbox.due("y", datetime.now(UTC))
        for delivery in (*outbox.due("x", datetime.now(UTC)), first):
            outbox.settle(delivery, "delivered")
        outbox.claim(second, NOW)
        listed = outbox.progress(NOW)
        assert listed["state"].to_list() == ["in the outbox", "retrying", "sent"]
        assert listed["promised", "latest"].row(0) == ("2025-06-01", None)
        assert outbox.progress(NOW + DAY).is_empty()
