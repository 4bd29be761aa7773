"""What to do about an effect.

Only the user knows which way their own outcome should move, so advice on one says what follows
from wanting either. The outcomes that doorstep itself exports have a known better way.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from doorstep.impact.designs.comparison import Comparison
from doorstep.impact.designs.doses import Response
from doorstep.impact.designs.staggered import Rollout
from doorstep.impact.inference.contrast import Contrast
from doorstep.impact.inference.finding import Finding
from doorstep.impact.inference.groups import GroupEffect
from doorstep.impact.intervals import Effect
from doorstep.impact.wording import Measure, label

_BETTER = {"on_time": 1, "delivered": 1, "promise_days": -1}
_TRIAL = "A random trial would settle it, and doorstep impact plan says how long one takes."


def on_finding(finding: Finding) -> Iterator[str]:
    measure, lead, cause = finding.measure, finding.lead, finding.cause
    if not lead.supported:
        yield f"Decide nothing about “{measure.name}” from these data. {_TRIAL}"
    elif warnings := finding.warnings():
        yield f"Settle this before you act on “{measure.name}”. {' '.join(warnings)}"
    else:
        yield _decision(measure, lead, cause, "Encourage it", "discourage it")
        if not finding.effects["ate"].supported:
            yield "Apply that only to those like the ones measured, since others may differ."
        for _, groups in groupby(finding.groups, lambda group: group.by):
            yield from _on_groups(measure, list(groups))


def on_response(response: Response) -> Iterator[str]:
    measure, name = response.measure, f"“{response.treatment}”"
    if response.dose:
        cause = f"one unit more of {name}"
        yield _decision(measure, response.dose, cause, "Use more", "use less")
    effects = [(label(each.level), each.effect) for each in response.levels]
    if not response.dose or any(effect.clear for _, effect in effects):
        yield from _choice(measure, effects, label(response.baseline))
    yield from (f"Mind that {warning}." for warning in response.warnings)


def on_rollout(result: Rollout) -> Iterator[str]:
    if result.earlier and result.earlier.clear:
        yield (
            "Decide nothing from this. Next time, draw lots for where the change goes first, so "
            "that those places are like the rest."
        )
    else:
        yield _decision(result.panel.measure, result.att, "the change", "Extend it", "undo it")


def on_comparison(result: Comparison) -> Iterator[str]:
    if result.split.broken:
        yield "Find out why the policies' shares are off before you use any figure here."
        return
    for _, same in groupby(result.every_contrast, lambda each: each.measure):
        contrasts = list(same)
        first = contrasts[0]
        clear = [each for each in contrasts if each.clear]
        if not clear:
            yield _longer(max(contrasts, key=lambda each: still_needed(each, each.detect)[1]))
            continue
        effects = [(each.arms[1], each.effect) for each in clear]
        yield from _choice(first.measure, effects, first.arms[0])
        if not all(each.safe_to_stop for each in clear):
            yield f"If you have been checking “{first.measure.name}” as it ran, keep running."


def still_needed(contrast: Contrast, change: float) -> tuple[str, int]:
    """The days, or else the orders, that a trial still needs to detect the `change`."""
    days = contrast.days_needed(change)
    return ("orders", contrast.orders_needed(change)) if days is None else ("days", days)


def _decision(measure: Measure, effect: Effect, cause: str, more: str, less: str) -> str:
    name = f"“{measure.name}”"
    if not effect.clear:
        return (
            f"Do not count on {cause} to move {name}: its effect could be anywhere from "
            f"{measure.change(effect.low)} to {measure.change(effect.high)}. {_TRIAL}"
        )
    verb, way = ("raised", "higher") if effect.estimate > 0 else ("lowered", "lower")
    found = f"{cause[0].upper()}{cause[1:]} {verb} {name} by {measure.size(effect.estimate)}"
    if measure.name not in _BETTER:
        return f"{found}. {more} if {way} is better, and {less} if not."
    is_better = _BETTER[measure.name] * effect.estimate > 0
    return (
        f"{found}, which is better. {more}."
        if is_better
        else f"{found}, which is worse, so {less}."
    )


def _choice(
    measure: Measure, effects: Sequence[tuple[str, Effect]], baseline: str
) -> Iterator[str]:
    """The best of some options, each measured against the `baseline`."""
    name = f"“{measure.name}”"
    clear = {option: e.estimate for option, e in effects if e.clear and e.supported}
    if not clear:
        yield f"Keep “{baseline}”: nothing else clearly moved {name}."
        return

    def best(sign: int) -> str:
        option = max(clear, key=lambda option: sign * clear[option])
        if sign * clear[option] < 0:
            return f"keep “{baseline}”"
        return f"choose “{option}” ({measure.change(clear[option])} against “{baseline}”)"

    if better := _BETTER.get(measure.name):
        harms = [
            f" “{option}” made it {measure.size(change)} worse."
            for option, change in clear.items()
            if better * change < 0
        ]
        yield f"For a better {name}, {best(better)}.{''.join(harms)}"
    else:
        yield f"For the highest {name}, {best(1)}. For the lowest, {best(-1)}."


def _on_groups(measure: Measure, groups: Sequence[GroupEffect]) -> Iterator[str]:
    """The largest clear effect each way, where the groups differ."""
    if not any(group.differs for group in groups):
        return
    clear = [group for group in groups if group.effect.supported and group.effect.clear]
    for sign, verb in ((1, "raised"), (-1, "lowered")):
        if same := [group for group in clear if sign * group.effect.estimate > 0]:
            most = max(same, key=lambda group: sign * group.effect.estimate)
            yield (
                f"Look first where {most.by} is {most.group}. It {verb} “{measure.name}” most "
                f"there, by {measure.size(most.effect.estimate)}."
            )


def _longer(contrast: Contrast) -> str:
    unit, needed = still_needed(contrast, contrast.detect)
    change = (
        f"a difference of {contrast.measure.size(contrast.detect)} in “{contrast.measure.name}”"
    )
    if needed:
        return f"Keep running for {needed:,} more {unit}, for an 80% chance of finding {change}."
    return f"Stop looking for {change}: the trial has run long enough, and found none."
