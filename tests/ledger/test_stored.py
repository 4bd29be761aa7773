"""Every released format must keep opening. Never rewrite these files: add one for a new format.

`format-1.db` holds simulated parcels, promised by one model with a second in shadow, and a
simulated kitchen order. `format-1.csv` is what `doorstep ledger export` gave for it.
"""

import shutil
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from doorstep.ledger import Event, Ledger

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("file", sorted(STORED.glob("*.db")), ids=lambda file: file.stem)
def test_a_stored_ledger_exports_the_same_table(file, doorstep, tmp_path):
    copy = shutil.copy(file, tmp_path)
    assert doorstep("ledger", "export", "--db", copy, "--out", "now.csv").code == 0
    then = pl.read_csv(file.with_suffix(".csv"))
    assert pl.read_csv(tmp_path / "now.csv").select(then.columns).equals(then)


def test_format_1_keeps_its_fields_promises_and_events(tmp_path):
    with closing(Ledger(shutil.copy(STORED / "format-1.db", tmp_path))) as ledger:
        records = [record for news in ledger.news() for record in news.records]
        assert (len(records), sum(len(record.events) for record in records)) == (25, 68)
        meal = ledger.order_record("K1").order
        assert meal.fields["items"] == [{"item": "Chips", "quantity": 2}]
        assert meal.promise("prep").terms["prep_quote"] == 11.13
        repeats = [Event(e.order_id, e.event, e.at) for record in records for e in record.events]
        assert ledger.record_events(repeats) == 0
