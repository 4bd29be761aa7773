"""`doorstep init`: settings proposed from an export's own headers and values."""

from doorstep.init.propose import Proposal, propose

__all__ = ["Proposal", "propose"]
