"""Replacing phone numbers and emails by keyed hashes, before anything is stored.

The key lives apart from the model: with both, every phone number could be tried in turn.
"""

import hashlib
import os
import secrets
from pathlib import Path

import polars as pl
import polars.selectors as cs
import typer

from doorstep.core.atomic import replacing
from doorstep.core.errors import DoorstepError
from doorstep.risk.data.raw_features import OWN

KEY_VARIABLE = "DOORSTEP_HASH_KEY"
HASHED = "hashed:"
_CONTACT = r"@|(?:^|[\s:+(])(?:\d[\s().\-]{0,2}){6,14}\d(?:$|[\s,;/])"


def concealed(frame: pl.DataFrame, mark: str | None) -> tuple[pl.DataFrame, str | None]:
    """Hash every recipient, and every value of a feature, that could hold a contact.

    `mark` identifies the key that a model has used so far, if any; the mark to keep is returned.
    """
    personal = cs.by_name("recipient", require_all=False) | cs.starts_with(OWN)
    for column in frame.select(personal & cs.string()):
        contacts = column.filter(column.str.contains(_CONTACT)).unique()
        if contacts.is_empty():
            continue
        key = _key(mark)
        mark = _hash("", key)
        hashes = [_hash(contact, key) for contact in contacts.to_list()]
        frame = frame.with_columns(column.replace(contacts, hashes))
    return frame, mark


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
