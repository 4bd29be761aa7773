"""Form fields, their answers, and which field a mistake belongs beside."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from doorstep.core.errors import DoorstepError
from doorstep.web.labels import ROLES

Answers = dict[str, list[str]]
Problems = dict[str, str]
"""By the name of a field. Those of no one field are under ""."""

_FOR_THE_TERMINAL = re.compile(r"\s\[[a-z_.]+\]|\s--[a-z]|doorstep\.toml|^It has|^The nearest")


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Literal["select", "checks", "text", "lines", "number", "whole", "percent"] = "select"
    usual: Sequence[str] = ()
    """The answer that it starts with."""
    options: Mapping[str, str] = field(default_factory=dict)
    """The label of each value."""
    hint: str = ""
    needed: bool = False
    limits: tuple[float, float] = (0, 0)

    def read(self, answers: Answers) -> list[str]:
        """What was given, with a number in its plain form. Empty if nothing was."""
        given = answers.get(self.name, [])
        if self.kind not in ("select", "checks"):
            given = [line.strip() for text in given for line in text.splitlines()]
        given = list(filter(None, given))
        if not given and self.needed:
            raise DoorstepError("Choose one" if self.options else "Fill this in")
        if self.kind in ("select", "checks") and not self.options.keys() >= set(given):
            raise DoorstepError("Choose from those listed")
        if self.kind in ("number", "whole", "percent"):
            return list(map(self._number, given))
        return given

    def _number(self, text: str) -> str:
        (low, high), is_whole = self.limits, self.kind == "whole"
        text = text.rstrip("% ").replace(",", ".")
        if re.fullmatch(r"\d+" if is_whole else r"\d*\.?\d+", text) and low <= float(text) <= high:
            return f"{float(text) / (100 if self.kind == 'percent' else 1):g}"
        raise DoorstepError(f"Give a {'whole ' * is_whole}number from {low:g} to {high:g}")


def read_form(fields: Iterable[Field], answers: Answers) -> tuple[Answers, Problems]:
    """The fields that were filled in rightly, and what is wrong with the others."""
    values, problems = {}, {}
    for each in fields:
        try:
            if given := each.read(answers):
                values[each.name] = given
        except DoorstepError as problem:
            problems[each.name] = str(problem)
    return values, problems


def placed(message: str, fields: Sequence[Field], files: Iterable[str | None] = ()) -> Problems:
    """Each line of a command's message, beside the field that it names."""
    problems: Problems = {}
    for line in message.split("\n- ")[1:] or [message]:
        unnamed = line
        for file in filter(None, files):  # orders.csv says nothing of the role `orders`
            unnamed = unnamed.replace(file, "")
        problems.setdefault(_field_named(unnamed, fields), in_plain_words(line))
    return problems


def in_plain_words(message: str) -> str:
    """With the form's names for roles, and without remedies that need a terminal."""
    cause, *rest = re.split(r"(?<=[.?])\s+(?=[A-Z])", message.strip())
    kept = " ".join([cause, *(part for part in rest if not _FOR_THE_TERMINAL.search(part))])
    named = re.sub(
        r'(?<![\w"])[a-z]+(_[a-z]+)+(?![\w"]|\.\w)',
        lambda role: f"“{ROLES[role[0]]}”" if role[0] in ROLES else role[0],
        kept,
    )
    is_name = re.match(r"doorstep|\S*[._]\w", named)  # as a file's is
    stop = "" if named.endswith((".", "?", ']"')) else "."  # none after a command to copy
    return (named if is_name else named[:1].upper() + named[1:]) + stop


def _field_named(message: str, fields: Sequence[Field]) -> str:
    """The one that the remedy names, or else the first that is named or has its answer named."""
    mentions = []
    for each in fields:
        key = re.escape(each.name.rpartition(".")[2].lstrip("-"))
        if re.search(rf"--{key}\b|\b{key} = |no {key} (or \w+ )*column", message):
            return each.name
        chosen = map(re.escape, each.usual if each.options else ())
        words = "|".join([key, *filter(None, chosen)])
        if any(each.usual) and (found := re.search(rf"(?<!\w)({words})(?!\w)", message)):
            mentions.append((found.start(), each.name))
    return min(mentions, key=lambda mention: mention[0], default=(0, ""))[1]
