"""A risk model, from format 1 to format 2."""

from doorstep.core.store.stored import Stored, rename


def upgrade(stored: Stored) -> None:
    model = stored.fields
    rename(model, inputs="encoder")
    rename(model["state"], ripening="maturity", earlier_level="earlier_drift")
    for column in model["encoder"]["columns"]:
        rename(column, fact="feature")
