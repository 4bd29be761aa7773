"""The one error that users are meant to see."""

import copy
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

_BULLET = "\n- "


class DoorstepError(Exception):
    """A mistake that the user can put right. The message names the cause, then the remedy."""


@contextmanager
def noting(problems: list[DoorstepError]) -> Iterator[None]:
    """Put a mistake aside, so that `raise_together` can name it with the others."""
    try:
        yield
    except DoorstepError as problem:
        problems.append(problem)


def raise_together(problems: Sequence[DoorstepError]) -> None:
    """Raise one error, of the first problem's class, with a line for each."""
    if not problems:
        return
    parts = (str(problem).split(_BULLET) for problem in problems)
    messages = list(dict.fromkeys(line for lines in parts for line in lines[1:] or lines))
    error = copy.copy(problems[0])
    if len(messages) > 1:
        error.args = (_BULLET.join([f"{len(messages)} problems:", *messages]),)
    raise error from None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into one line with the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise DoorstepError(
            f'this needs the "{extra}" extra ({error.name} is not installed). '
            f'In doorstep\'s folder, run: pip install ".[{extra}]"'
        ) from error


def check_choice(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise DoorstepError(f'{what} "{value}" is not one of: {", ".join(choices)}')


def quoted(values: Sequence[str], most: int) -> str:
    """The first of some values, for a message."""
    return ", ".join(f'"{value:.40}"' for value in values[:most]) + ", …" * (len(values) > most)
