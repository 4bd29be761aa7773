"""The one error that users are meant to see."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager


class DoorstepError(Exception):
    """A mistake that the user can put right. The message names the cause, then the remedy."""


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
