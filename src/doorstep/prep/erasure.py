"""Erasing orders from a preparation model. It knows only its recent orders by their ids."""

from dataclasses import replace

from doorstep.history.personal import Erasure, blanked
from doorstep.learn.vocabulary import folded_words
from doorstep.prep.data.schemas import KITCHEN_ORDERS
from doorstep.prep.model import PrepModel

_OUTCOMES = {role.name for role in KITCHEN_ORDERS.roles if role.outcome}


def erase(model: PrepModel, erasure: Erasure) -> PrepModel:
    """A text feature's value goes from the track records too, unless a remaining order has it."""
    covered, names = erasure.covers(model.recent), model.state.names
    recent = blanked(model.recent, covered, _OUTCOMES)
    gone = {
        (f"feature {name}", value)
        for name in model.layout.categories
        for value in {*folded_words(model.recent[name])} - {*folded_words(recent[name])}
    }
    theirs = {word for word in names.words if tuple(word.split("\t")[:2]) in gone}
    state = replace(model.state, names=names.without(theirs))
    return model if recent.equals(model.recent) else replace(model, recent=recent, state=state)
