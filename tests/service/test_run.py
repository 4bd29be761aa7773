"""`doorstep run`, as cron would start it."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from doorstep import eta, load
from doorstep.ledger import Ledger
from doorstep.run.alerts import VARIABLE
from doorstep.simulate.parcels import SETTINGS, exported
from doorstep.workflows.model import Sources
from doorstep.workflows.retrain import retrain

CALENDAR = """
[calendar]
country = "GB"
subdivision = "ENG"
timezone = "Europe/London"
"""
PARCELS = f"""{CALENDAR}
[eta]
model = "boosted"
[run]
retrain_every = "20d"
[run.eta]
orders = "orders.csv"
"""


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (folder / "doorstep.toml").write_text(PARCELS)
    return folder


@pytest.fixture
def run(doorstep, folder):
    def run(moment, orders=None):
        if orders is not None:
            exported(orders, moment).write_csv(folder / "orders.csv")
        return doorstep("run", "--config", "shop/doorstep.toml", "--as-of", moment)

    return run


def position(folder):
    with closing(Ledger(str(folder / "doorstep.db"))) as ledger:
        return ledger.position()


def test_a_month_with_missed_days_a_repeat_and_a_kill_gets_the_backtest_s_promises(
    run, folder, shop
):
    told = []
    for day in (0, 1, 2, 4, 4, 11, 12, 20, 21, 28):
        # Between trainings, an export need only cover the orders that are new or still open.
        since = shop.day(-999 if day in (0, 20) else -45)
        parcels = shop.parcels.filter(pl.col("placed_at") > since)
        if day == 11:
            exported(parcels, shop.day(day)).write_csv(folder / "orders.csv")
            before, program = position(folder), Path(sys.executable).with_name("doorstep")
            words = [program, "run", "--as-of", str(shop.day(day))]
            with (
                closing(Ledger(str(folder / "doorstep.db"))) as ledger,
                subprocess.Popen(words, cwd=folder, stderr=subprocess.DEVNULL) as process,
            ):
                while ledger.position() < before + 3 and process.poll() is None:
                    time.sleep(0.01)
                process.kill()
            assert process.returncode < 0
        before = position(folder)
        done = run(shop.day(day), parcels)
        assert done.code == 0, done.err
        assert ("Replaced" in done.out) == (day == 20)
        told.append((pl.read_csv(folder / "doorstep-run/promises.csv"), position(folder) - before))
    assert told[4][0].equals(told[3][0])
    assert told[4][1] == 0

    tested = eta.backtest(
        shop.parcels, SETTINGS, start=shop.now, every="20d", folds=2, model="boosted"
    ).predictions
    both = tested.join(told[-1][0].cast({"order_id": pl.String}), "order_id")
    assert both.height == shop.orders(0, 28).height
    for name in ("earliest", "latest"):
        assert both[name].cast(pl.String).to_list() == both[f"{name}_right"].to_list()
    summary = json.loads((folder / "doorstep-run/summary.json").read_text())["eta"]
    assert summary["judged"] > 400
    assert summary["on_time"] == pytest.approx(0.95, abs=0.04)
    notices = pl.read_csv(folder / "doorstep-run/notices.csv")
    assert 0 < notices.height == notices.n_unique(["order_id", "notice", "latest"])


def test_stale_data_and_broken_promises_fail_the_run_and_alert(
    run, folder, shop, site, monkeypatch, serve
):
    monkeypatch.setenv(VARIABLE, site.url.replace("http", "json"))
    shop.model.save(folder / "eta.doorstep")
    parcels = shop.parcels.filter(pl.col("placed_at") > shop.day(-15))
    assert (run(shop.day(3), parcels).code, site.posts) == (0, [])
    orders = pl.read_csv(folder / "orders.csv")
    is_last = pl.int_range(pl.len()) == pl.len() - 1
    undated_loss = pl.when(is_last).then(pl.lit("lost")).otherwise("status").alias("status")
    orders.with_columns(undated_loss).write_csv(folder / "orders.csv")
    stale = run(shop.day(12))
    assert "Notices: none" in stale.out
    assert (stale.code, "stale" in stale.err, b"stale" in site.posts[0][1]) == (1, True, True)

    order_id = shop.orders(0, 1)["order_id"][0]
    beside = serve(db=folder / "doorstep.db")
    promise = beside.ok(f"/v1/orders/{order_id}")["promise"]
    beside.patch(f"/v1/orders/{order_id}", json={"carrier": "Corrected"})
    is_new = pl.col("delivered_at") >= shop.day(3)
    late = pl.when(is_new).then(pl.col("delivered_at") + timedelta(days=5))
    slow = run(shop.day(15), parcels.with_columns(late.otherwise("delivered_at")))
    assert (slow.code, "clearly off target" in slow.err) == (1, True)
    assert beside.ok(f"/v1/orders/{order_id}")["promise"] == promise
    assert beside.registry.ledger.order_record(order_id).fields["carrier"] == "Corrected"


def test_prep_and_risk_are_answered_and_one_bad_file_stops_only_its_job(
    run, folder, kitchens, dispatches
):
    (_, meals, lines), (_, moment, sent) = kitchens, dispatches
    shutil.copy(kitchens[0], folder)
    meals.write_csv(folder / "meals.csv")
    lines.write_csv(folder / "lines.csv")
    meals.tail(5).write_csv(folder / "new.csv")
    sent.write_csv(folder / "sent.csv")
    sent.tail(9).drop("delivered", "outcome_at").write_csv(folder / "tomorrow.csv")
    (folder / "doorstep.toml").write_text(f"""{CALENDAR}
        [run]
        stale_after = "900d"
        retrain_every = "900d"
        eta = {{orders = "missing.csv"}}
        prep = {{orders = "meals.csv", items = "lines.csv", new = "new.csv"}}
        risk = {{orders = "sent.csv", new = "tomorrow.csv"}}
    """)
    done = run(max(moment, meals["placed_at"].max()))
    assert (done.code, "eta: " in done.err, "missing.csv" in done.err) == (1, True, True)
    heights = [pl.read_csv(folder / f"doorstep-run/{job}.csv").height for job in ("prep", "risk")]
    assert heights == [5, 9]


def test_quotes_and_lists_are_kept_then_judged_and_learned_from(run, folder, kitchens, dispatches):
    (_, meals, lines), (_, moment, sent) = kitchens, dispatches
    for model in (kitchens[0], dispatches[0]):
        shutil.copy(model, folder)
    lines.write_csv(folder / "lines.csv")
    settings = f"""{CALENDAR}
        [risk]
        failure_cost = 50
        hold_out = 0.5
        actions = [{{name = "call", cost = 0.01, effect = 0.3}}]
        [run]
        stale_after = "900d"
        retrain_every = "900d"
        prep = {{orders = "meals.csv", items = "lines.csv", new = "new.csv"}}
        risk = {{orders = "sent.csv", new = "tomorrow.csv"}}
    """
    (folder / "doorstep.toml").write_text(settings)
    meals.write_csv(folder / "meals.csv")
    meals.tail(200).write_csv(folder / "new.csv")
    sent.write_csv(folder / "sent.csv")
    planned = sent.filter(pl.col("dispatched_at") > moment).head(80)
    planned.drop("delivered", "outcome_at").write_csv(folder / "tomorrow.csv")
    assert "prep: meals.csv has no orders from before" in run(moment).err
    listed, later = pl.read_csv(folder / "doorstep-run/risk.csv"), meals["placed_at"].max()
    # By now those dispatches have left, so their first list stands.
    (folder / "doorstep.toml").write_text(settings.replace("0.5", "0.1"))
    run(later)

    # The food takes five minutes more than was quoted, and later quotes must not be judged.
    quotes = pl.read_csv(folder / "doorstep-run/prep.csv")
    whole = load(kitchens[0]).update(meals, lines).predict(meals.tail(20), lines)
    assert quotes["prep_quote"].tail(20).to_list() == pytest.approx(whole["prep_quote"].to_list())
    slow = quotes.select("order_id", prep_minutes=pl.col("prep_quote") + 5)
    meals.join(slow, "order_id", "left").write_csv(folder / "meals.csv")
    for _ in range(2):
        done = run(later + timedelta(hours=1))
        summary = json.loads((folder / "doorstep-run/summary.json").read_text())
        assert (done.code, "prep: clearly off target: 0.0% of the" in done.err) == (1, True)
        assert summary["prep"]["mean_error"] == pytest.approx(5)
    assert summary["risk"]["judged"] > 80
    assert summary["risk"]["effects"]["call"] != 0.3

    with closing(Ledger(str(folder / "doorstep.db"))) as ledger:
        retrain(folder / "risk.doorstep", ledger, Sources(sent), force=True)
    acted, _, held, _ = load(folder / "risk.doorstep").state.trials["call"]
    assert (acted, held) == (listed["action"].count(), listed["held_out"].sum())
