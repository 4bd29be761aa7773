"""The settings that a saved model takes at once, and naming those that it cannot."""

import warnings
from dataclasses import replace

from doorstep.core.settings import Settings
from doorstep.eta.decisions.remarks import unmatched_disruptions
from doorstep.eta.features.clock_learning import declared, with_cutoff
from doorstep.eta.live.predictor import Predictor
from doorstep.eta.methods import RuleBook

_AT_ONCE = {
    "eta": {"on_time", "early", "width", "page_later", "disruptions", "current_promise"},
    "calendar": {"closed_weekdays", "closed_dates", "cutoff"},
}


def adjusted(own: Settings, given: Settings) -> Settings:
    """The model's settings, with all of the `given` that need no training. Warns of the rest."""
    settings = own.reading_as(given).overriding("eta", disruptions=given.eta.disruptions)
    has_new_features = "features" in given.model_fields_set and given.features != own.features
    ignored = ["features"] if has_new_features else []
    for section, names in _AT_ONCE.items():
        old, new = getattr(own, section), getattr(given, section)
        changed = {
            name for name in new.model_fields_set if getattr(old, name) != getattr(new, name)
        }
        settings = settings.overriding(section, **new.model_dump(include=changed & names))
        ignored += [f"{section}.{name}" for name in sorted(changed - names)]
    if ignored:
        message = f"the model keeps the {', '.join(ignored)} that it was trained with. Train again"
        warnings.warn(f"{message} to change that", stacklevel=3)
    return settings


def under(predictor: Predictor, own: Settings, settings: Settings) -> Predictor:
    clock = declared(predictor.encoder.clock, settings.calendar)
    scorer = predictor.scorer
    cutoff = settings.calendar.cutoff_share
    if cutoff is not None and cutoff != own.calendar.cutoff_share:
        if clock.timeline.unit != "day":
            warnings.warn("calendar.cutoff applies only to promises in days", stacklevel=3)
        elif isinstance(scorer, RuleBook):
            clock = replace(clock, cutoffs=(cutoff,))
            scorer = replace(scorer, cutoff=cutoff)
        else:
            clock = with_cutoff(clock, cutoff)
    encoder = replace(predictor.encoder, clock=clock, disruptions=settings.eta.disruptions)
    for remark in unmatched_disruptions(encoder):
        warnings.warn(remark, stacklevel=3)
    policy = replace(
        predictor.feedback.range_policy, early=settings.eta.early, width=settings.eta.width
    )
    feedback = replace(predictor.feedback, range_policy=policy)
    return replace(predictor, encoder=encoder, scorer=scorer, feedback=feedback)
