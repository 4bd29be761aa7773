"""Every released format must keep opening. Never rewrite these files: add one for a new format.

`format-1.db` holds simulated parcels, promised by one model with a second in shadow, and a
simulated kitchen order. `format-1.csv` is what `doorstep ledger export` gave for it.
"""

import shutil
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from doorstep.ledger import Event, Ledger, export
from doorstep.ledger.database import VERSION_TABLE, connect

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


@pytest.mark.parametrize("revision", ["1", "2"])
def test_a_revision_migrates_with_two_spellings_of_an_id_kept_apart(revision, address, tmp_path):
    stored = sa.create_engine(f"sqlite:///{shutil.copy(STORED / 'format-1.db', tmp_path)}")
    (old := sa.MetaData()).reflect(stored)
    engine = connect(address, create=True)
    with stored.connect() as source, engine.begin() as target:
        if engine.name == "postgresql":
            target.exec_driver_sql("SET TIME ZONE 'UTC'")
        config = Config(attributes={"connection": target, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", "doorstep.ledger:migrations")
        command.upgrade(config, "1")
        for name in ("doorstep_orders", "doorstep_promises", "doorstep_events"):
            rows = source.execute(old.tables[name].select()).mappings().all()
            target.execute(old.tables[name].insert(), rows)
            if name == "doorstep_orders":
                twin = next(dict(row) for row in rows if row["order_id"] == "K1")
                target.execute(old.tables[name].insert(), twin | {"order_id": "#K1"})
        command.upgrade(config, revision)
    engine.dispose()
    with closing(Ledger(address)) as ledger:
        then = pl.read_csv(STORED / "format-1.csv", infer_schema=False)
        now = export(ledger).cast({"on_time": pl.String})
        assert now["order_id", "on_time", "status"].equals(then["order_id", "on_time", "status"])
        promised = [bool(r.order.promises) for r in ledger.order_records(["K1", "#K1"])]
        assert promised == [True, False]
