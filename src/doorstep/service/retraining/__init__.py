"""Training again on the history and the ledger, and replacing a model that is no better."""

from doorstep.service.retraining.trial import Verdict, retrain

__all__ = ["Verdict", "retrain"]
