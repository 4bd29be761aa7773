import polars as pl
import pytest


@pytest.mark.parametrize("marks", [("#", ""), ("", "#")])
def test_lines_find_their_order_with_or_without_the_hash(model, later, doorstep, marks):
    orders = later[0].head(50)
    lines = later[1].join(orders, "order_id", "semi")
    expected = model.predict(orders, lines)["prep_median"]
    numbers = {order: str(number) for number, order in enumerate(orders["order_id"], 1001)}
    for name, frame, mark in zip(("orders", "lines"), (orders, lines), marks, strict=True):
        frame = frame.with_columns(order_id=mark + pl.col("order_id").replace_strict(numbers))
        frame.write_csv(f"{name}.csv")
    model.save("model")
    run = doorstep(
        "prep", "predict", "model", "orders.csv", "--items", "lines.csv", "--out", "q.parquet"
    )
    assert "set aside" not in run.err
    for quotes in (pl.read_parquet("q.parquet"), model.predict("orders.csv", "lines.csv")):
        assert quotes["order_id"][0] == f"{marks[0]}1001"
        assert quotes["prep_median"].to_list() == pytest.approx(expected.to_list())
