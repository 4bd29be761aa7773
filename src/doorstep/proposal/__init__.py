"""`doorstep init`: settings proposed from an export's own headers and values."""

from doorstep.proposal.propose import Proposal, propose

__all__ = ["Proposal", "propose"]
