"""Effects in words. A change in a yes/no outcome is given in percentage points."""

import math
from dataclasses import dataclass

from doorstep.impact.intervals import Effect
from doorstep.reports import Figure


def number(value: float, figures: int = 3) -> str:
    """To a few significant figures, never in scientific notation."""
    if not value or not math.isfinite(value):
        return f"{value:g}"
    decimals = figures - 1 - math.floor(math.log10(abs(value)))
    text = f"{round(value, decimals):,.{max(decimals, 0)}f}".replace("-", "−")
    return text.rstrip("0").rstrip(".") if "." in text else text


def label(value: object) -> str:
    """A level or a period, as the user would write it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Measure:
    """An outcome, and how to speak of it."""

    name: str
    yes_no: bool

    @property
    def scale(self) -> int:
        return 100 if self.yes_no else 1

    @property
    def axis(self) -> str:
        return f"{self.name}, points" if self.yes_no else self.name

    def level(self, value: float) -> str:
        return f"{value:.1%}" if self.yes_no else number(value)

    def size(self, change: float) -> str:
        text = self._figure(abs(change))
        return f"{text} point{'s' * (text != '1')}" if self.yes_no else text

    def change(self, change: float) -> str:
        return ("−" if change < 0 else "+") + self.size(change)

    def brief(self, change: float) -> str:
        return self.change(change).replace(" point", " pt")

    def interval(self, effect: Effect) -> str:
        return f"{self._figure(effect.low)} to {self._figure(effect.high)}"

    def span(self, effect: Effect) -> str:
        """An interval with its unit, for where no change beside it gives one."""
        return self.interval(effect) + " points" * self.yes_no

    def tile(self, effect: Effect, label: str) -> Figure:
        if not effect.supported:
            return Figure("Unknown", label, "too few counterparts")
        return Figure(self.brief(effect.estimate), label, f"95% interval {self.interval(effect)}")

    def with_interval(self, effect: Effect) -> str:
        return f"{self.change(effect.estimate)} (95% interval {self.interval(effect)})"

    def sizes(self, effect: Effect) -> str:
        """The interval of a clear effect, where words have already given its direction."""
        least, most = sorted((abs(effect.low), abs(effect.high)))
        return f"(95% interval {self._figure(least)} to {self._figure(most)})"

    def caused(self, cause: str, effect: Effect, whom: str) -> str:
        if not effect.clear:
            change = self.with_interval(effect)
            return f"{cause} had no clear effect on “{self.name}” {whom}: {change}."
        moved = "raised" if effect.estimate > 0 else "lowered"
        size = self.size(effect.estimate)
        return f"{cause} {moved} “{self.name}” by {size} {whom} {self.sizes(effect)}."

    def _figure(self, change: float) -> str:
        return number(change * self.scale, 2 if self.yes_no and abs(change) < 0.1 else 3)
