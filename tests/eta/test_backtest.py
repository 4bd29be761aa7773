import json
from datetime import datetime, timedelta

import polars as pl
import pytest

from doorstep import DoorstepError, eta
from doorstep.core.settings import read_settings
from doorstep.eta.data.reading import read_history
from doorstep.simulate.parcels import exported
from doorstep.workflows.model import Sources

FOLDS = {"start": "2025-09-01", "every": "14d", "folds": 2}
HOSTILE = "<script>document.title='run'</script>"


@pytest.fixture(scope="module")
def result(parcels, config):
    orders = exported(parcels).with_columns(pl.col("carrier").replace("Own fleet", HOSTILE))
    return eta.backtest(orders, config, **FOLDS, on_time=[0.9, 0.95])


def test_the_summary_is_what_the_predictions_show(result, parcels):
    both = result.predictions.filter(on_time=0.95).join(parcels, "order_id", validate="1:1")
    arrived = both.drop_nulls("delivered_at")
    summary = result.summary()
    assert (
        both.height
        == parcels.filter(
            pl.col("placed_at").is_between(datetime(2025, 9, 1), datetime(2025, 9, 29), "left")
        ).height
    )
    for name, column in (("promise", "latest"), ("current_promise", "promised_date")):
        kept = (arrived[column] >= arrived["delivered_at"].dt.date()).mean()
        assert summary[name]["on_time"] == pytest.approx(kept, abs=0.002)
    assert summary["not_delivered"]["cancelled"] == pytest.approx(
        both["cancelled_at"].count() / both.height
    )
    assert 0 < summary["sooner"]["low"] < summary["sooner"]["estimate"] < summary["sooner"]["high"]


def test_promises_are_blind_to_the_future_and_to_the_old_promise(parcels, config):
    cut = datetime(2025, 9, 19, 14)
    then = exported(parcels, cut).with_columns(pl.col("promised_date") + timedelta(days=5))
    short, whole = (
        eta.backtest(rows, config, **FOLDS).predictions for rows in (then, exported(parcels))
    )
    assert short.equals(whole.head(short.height))


def test_a_backtest_says_what_an_updated_model_would_have(model, parcels, config):
    at = datetime(2025, 9, 9)
    that_day = exported(parcels, at + timedelta(days=1)).filter(pl.col("placed_at") >= at)
    served = model.update(exported(parcels, at), as_of=at).promise(that_day)
    replayed = eta.backtest(exported(parcels), config, **FOLDS).predictions
    both = served.join(replayed, "order_id")
    assert both.height == that_day.height
    assert both["latest"].equals(both["latest_right"], check_names=False)


def test_the_report_reads_in_a_browser_and_runs_no_user_text(result, page, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(result.save(tmp_path).as_uri())
    assert page.inner_text("h1").startswith("At your current on-time rate you could promise")
    assert HOSTILE in page.inner_text("main")
    assert page.title() != "run"
    assert page.locator(".plots").count() == 6
    assert all(url.startswith(("file:", "data:")) for url in requests)
    assert json.loads((tmp_path / "summary.json").read_text())["headline"] == result.headline()


def test_with_no_current_promise_the_result_is_plain(history, config):
    result = eta.backtest(history.select("order_id", "placed_at", "delivered_at"), config, folds=1)
    assert result.headline().startswith("Promises of")
    assert "Simple rule" in result.html()


def test_a_stated_promise_counts_business_days(config):
    frame = pl.DataFrame(
        {
            "order_id": ["before a bank holiday", "on a Saturday", "express", "other"],
            "placed_at": [
                datetime(2025, 8, 21, 9),
                datetime(2025, 9, 6, 9),
                datetime(2025, 9, 8, 9),
                datetime(2025, 9, 9, 9),
            ],
            "delivered_at": pl.Series([None] * 4, dtype=pl.Datetime),
            "service": ["Standard", "standard", "express", "pickup"],
        }
    )
    stated = {"standard": "3-5 business days", "express": "1 day"}
    history = read_history(
        Sources(frame), read_settings(config | {"eta": {"current_promise": stated}})
    ).frame
    assert history["current_from"].dt.day().to_list() == [27, 10, 9, None]
    assert history["current"].dt.day().to_list() == [29, 12, 9, None]
    with pytest.raises(DoorstepError, match="soonish"):
        read_history(Sources(frame), read_settings({"eta": {"current_promise": "soonish"}}))


def test_compare_ranks_the_methods_and_names_what_it_leaves_out(history, config, tmp_path):
    result = eta.compare(history, config, folds=1, models=["rules", "boosted"])
    assert result.best == "boosted"
    assert result.differences["rules"]["crps"].low > 0
    spread = result.scores.select(
        pl.sum_horizontal("over_two_before", "two_before", "one_before", "inside", "after")
    )
    assert spread.to_series().to_list() == pytest.approx([1, 1, 1])
    assert "Are the differences real?" in result.save(tmp_path).read_text()
    bare = eta.compare(
        history.select("order_id", "placed_at", "delivered_at")[::20], config, folds=1
    )
    assert list(bare.backtests) == ["rules", "boosted", "neural", "blend"]
    assert any("shipped_at" in note for note in bare.notes())
