"""Which of a file's headers holds which role."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from doorstep.core.errors import DoorstepError, noting
from doorstep.core.settings import Settings
from doorstep.tables.roles import Role, Schema

# A table without these roles must not take them as inputs either.
AFTER_THE_FACT = ("delivered_at", "status", "rating", "rated_at", "promised_date", "promised_at")
AND = " + "
"""Under [columns], joins the header of a date to that of its time of day."""


@lru_cache(maxsize=4096)
def plain(words: str) -> str:
    """The form in which "Placed At", "placedAt" and "placed_at" are the same."""
    return re.sub(r"[\s_\-.:*()\[\]'\ufeff]", "", unicodedata.normalize("NFKC", words).casefold())


def words_of(header: str) -> str:
    """Gives "order no" from "OrderNo.", "ORDER_NO" or "Order #", with accents taken off."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).replace("#", " no ")
    letters = (c for c in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", "".join(letters).casefold()))


def known_names(schema: Schema, settings: Settings) -> set[str]:
    """The names by which a header row is told from a title."""
    roles = [role.name for role in schema.roles]
    mapped = [part for header in settings.columns.values() for part in (header, *header.split(AND))]
    return set(map(plain, [*roles, *mapped, *settings.features]))


class MissingColumnError(DoorstepError):
    """A needed column, or a listed feature, is not in the file."""

    def __init__(self, message: str, role: str | None = None) -> None:
        super().__init__(message)
        self.role = role


class Headers:
    def __init__(self, names: Sequence[str], file: str) -> None:
        self.names, self.file = names, file
        self._places: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            self._places.setdefault(plain(name), []).append(place)

    def find(self, *choices: str | None) -> int | None:
        """The place of the first of `choices` that the file has."""
        for name in filter(None, choices):
            places = self._places.get(plain(name), [])
            places = [place for place in places if self.names[place] == name] or places
            if len(places) > 1:
                raise DoorstepError(f'{self.file} has two columns named "{name}". Rename one')
            if places:
                return places[0]
        return None

    def lacking(self, name: str, remedy: str, role: str | None = None) -> MissingColumnError:
        near = difflib.get_close_matches(plain(name), self._places, n=1, cutoff=0.75)
        if near:
            found = f'The nearest is "{self.names[self._places[near[0]][0]]}"'
        else:
            found = "It has: " + ", ".join(f"{header:.30}" for header in self.names[:20])
            found += ", …" * (len(self.names) > 20)
        return MissingColumnError(f"{self.file} has no {name} column. {found}. {remedy}", role)


@dataclass(frozen=True)
class Layout:
    places: dict[Role, int]
    """Each column to be read, in the schema's order, and where it stands in the file."""
    features: tuple[str, ...]
    left_out: tuple[str, ...]
    filters: dict[str, int]
    """The places of the columns named under `where`."""
    remarks: tuple[str, ...]
    clocks: dict[str, int]
    """The places of the times of day that [columns] joins to dates."""
    problems: tuple[DoorstepError, ...]


def lay_out(headers: Headers, schema: Schema, settings: Settings, *, others: bool) -> Layout:
    places: dict[Role, int] = {}
    clocks: dict[str, int] = {}
    problems: list[DoorstepError] = []
    for role in schema.roles:
        with noting(problems):
            place, clock = _role(role, headers, settings)
            places |= {} if place is None else {role: place}
            clocks |= {} if clock is None else {role.name: clock}
    features = []
    for name in settings.features if schema.takes_features else ():
        with noting(problems):
            role, place = _feature(name, headers, places, schema, settings)
            places[role] = place
            features.append(role.name)

    taken = {role.name for role in (*schema.roles, *places)}
    left_out = []
    for place in sorted(set(range(len(headers.names))) - set(places.values())):
        name = headers.names[place]
        if name and others and name not in taken:
            taken.add(name)
            places[Role(name, "any")] = place
        elif name:
            left_out.append(name)

    for role in places:
        if re.fullmatch(r"\*|\^.*\$", role.name):  # Polars would take the name for a pattern
            raise DoorstepError(
                f'{headers.file}: a column cannot be named "{role.name}". Rename it'
            )

    found = {
        name: headers.find(settings.columns.get(name), name) for name in settings.reading.where
    }
    filters = {name: place for name, place in found.items() if place is not None}
    unseen = [f'"{name}" under [reading.where]' for name in found if name not in filters]
    unseen += [
        f'"{settings.columns[role.name]}" under [columns]'
        for role in schema.roles
        if role.name in settings.columns and role not in places
    ]
    # One settings file serves every table, so only a job's main history must have them all.
    is_history = schema.takes_features and any(role.outcome for role in schema.roles)
    remarks = tuple(f"has no column {name}" for name in unseen if is_history)
    return Layout(
        places,
        tuple(dict.fromkeys(features)),
        tuple(left_out),
        filters,
        remarks,
        clocks,
        tuple(problems),
    )


def _role(role: Role, headers: Headers, settings: Settings) -> tuple[int | None, int | None]:
    """The place of a role's column, and of its time of day if that is named apart."""
    mapped = settings.columns.get(role.name)
    if mapped and AND in mapped and headers.find(mapped) is None:
        date, clock = map(headers.find, mapped.split(AND, 1))
        if date is not None and clock is not None:
            return date, clock
    place = headers.find(mapped, role.name)
    if place is None and role.needed and mapped:
        raise headers.lacking(f'"{mapped}"', f"Correct {role.name} under [columns]", role.name)
    if place is None and role.needed:
        remedy = f'Name it under [columns] in doorstep.toml: {role.name} = "Its header"'
        raise headers.lacking(role.name, remedy, role.name)
    return place, None


def _feature(
    name: str, headers: Headers, places: dict[Role, int], schema: Schema, settings: Settings
) -> tuple[Role, int]:
    outcomes = {*AFTER_THE_FACT, *(role.name for role in schema.roles if role.outcome)}
    outcomes |= {header for role, header in settings.columns.items() if role in outcomes}
    if plain(name) in map(plain, outcomes):
        raise DoorstepError(
            f'features: "{name}" is an outcome, a rating or the current promise, '
            "so a model cannot use it. Remove it from features"
        )
    place = headers.find(settings.columns.get(name), name)
    if place is None:
        raise headers.lacking(f'"{name}"', "Add the column, or remove it from features")
    roles = (role for role, held in places.items() if held == place)
    return next(roles, Role(name, "any")), place
