"""Replacing phone numbers and emails by keyed hashes, before anything is stored.

The key lives apart from the model: with both, every phone number could be tried in turn.
"""

import hashlib
import os
import re
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl
import typer

from doorstep.core.atomic import replacing
from doorstep.core.errors import DoorstepError
from doorstep.risk.data.columns import Columns
from doorstep.risk.data.raw_features import OWN

KEY_VARIABLE = "DOORSTEP_HASH_KEY"
HASHED = "hashed:"
_CONTACT = re.compile(r"@|(?:^|[\s:+(])(?:\d[\s().\-]{0,2}){6,14}\d(?:$|[\s,;/])")
_MAY_BE_CONTACT = r"@|(?:\d\D{0,2}){6}\d"


def concealed(frame: pl.DataFrame, mark: str | None) -> tuple[pl.DataFrame, str | None]:
    """Hash every recipient, and every value of a feature, that could hold a contact.

    `mark` identifies the key that a model has used so far, if any; the mark to keep is returned.
    """
    for column in frame.select(pl.selectors.string()):
        if _is_personal(column.name):
            suspects = column.filter(column.str.contains(_MAY_BE_CONTACT)).unique()
            hashes, mark = _hashes(suspects, mark)
            frame = frame.with_columns(column.replace(hashes)) if hashes else frame
    return frame, mark


def concealed_order(order: Columns, mark: str | None) -> dict[str, list[Any]]:
    """As `concealed`, for plain lists."""
    hidden = dict(order)
    for name in filter(_is_personal, order):
        hashes, mark = _hashes(order[name], mark)
        hidden[name] = [hashes.get(value, value) for value in order[name]]
    return hidden


def _hashes(values: Iterable[Any], mark: str | None) -> tuple[dict[str, str], str | None]:
    """Of those values that are contacts. The key is fetched, or made, only if there are some."""
    contacts = [value for value in values if isinstance(value, str) and _CONTACT.search(value)]
    if not contacts:
        return {}, mark
    key = _key(mark)
    return {contact: _hash(contact, key) for contact in contacts}, _hash("", key)


def _is_personal(name: str) -> bool:
    return name == "recipient" or name.startswith(OWN)


def _hash(text: str, key: bytes) -> str:
    return HASHED + hashlib.blake2b(text.encode(), key=key, digest_size=10).hexdigest()


def _key(mark: str | None) -> bytes:
    file = Path(typer.get_app_dir("doorstep")) / "hash.key"
    secret = os.environ.get(KEY_VARIABLE, "").strip() or _kept_secret(file, create=mark is None)
    key = hashlib.blake2b(secret.encode()).digest()
    if mark not in (None, _hash("", key)):
        raise DoorstepError(
            "this model knows its customers by hashes made with another key. Set "
            f"{KEY_VARIABLE} to that key, or copy the trainer's hash.key to {file}"
        )
    return key


def _kept_secret(file: Path, *, create: bool) -> str:
    try:
        if create and not file.exists():
            with replacing(file, private=True) as draft:
                draft.write(secrets.token_hex(32).encode())
        return file.read_text().strip() if file.exists() else ""
    except (OSError, DoorstepError) as error:
        raise DoorstepError(
            f"the key that hides phones and emails cannot be kept in {file}. "
            f"Set {KEY_VARIABLE} to a long random secret"
        ) from error
