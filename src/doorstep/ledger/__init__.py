"""The record of orders, the promises made for them, and what then happened."""

from doorstep.history.records import Event, Order, OrderRecord, Promise
from doorstep.ledger.database import LedgerDownError
from doorstep.ledger.export import export
from doorstep.ledger.journal import ConflictError, Ledger

__all__ = [
    "ConflictError",
    "Event",
    "Ledger",
    "LedgerDownError",
    "Order",
    "OrderRecord",
    "Promise",
    "export",
]
