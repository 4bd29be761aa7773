"""The record of orders, the promises made for them, and what then happened."""

from doorstep.ledger.database import LedgerDownError
from doorstep.ledger.entries import Event, Order, Promise, Story
from doorstep.ledger.journal import ConflictError, Ledger

__all__ = ["ConflictError", "Event", "Ledger", "LedgerDownError", "Order", "Promise", "Story"]
