"""An ETA model, from format 1 to format 2."""

from doorstep.core.store.stored import Stored, rename


def upgrade(stored: Stored) -> None:
    model, predictor = stored.fields, stored.fields["predictor"]
    rename(model, book="recent_orders")
    rename(predictor, doubt="missing_inputs", shape="range_policy")
    rename(predictor["encoder"], atlas="postcodes")
    scorer = predictor["scorer"]
    if "halves" in (boosted := scorer.get("boosted", scorer)):
        rename(boosted, halves="trees")
    for state in (model["checkpoint"], model["state"]):
        rename(state, balance="breach_counts", pledges="open_promises")
        rename(state["breach_counts"], stakes="priced_risk")
