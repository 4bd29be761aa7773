"""Settings for an export: those that were given, and a guess at each of the rest."""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from doorstep.core.settings import Settings, read_settings
from doorstep.core.settings.reading import Condition
from doorstep.init import jobs, sections
from doorstep.init.export import Export
from doorstep.init.features import Candidate, candidates
from doorstep.init.matches import Matches
from doorstep.init.matching import match, status_words, unwanted_rows, usual_words
from doorstep.init.place import country_of, timezone_of
from doorstep.tables import Schema, Table, read_orders, read_table
from doorstep.tables.headers import AND
from doorstep.tables.orders import ORDERS
from doorstep.tables.shipments import SHIPMENTS


@dataclass(frozen=True)
class Draft:
    export: Export
    tracking: Export | None
    given: Settings
    """Only what has been set in them counts."""
    paths: tuple[str, str | None]
    """The two files, as `doorstep run` is to find them from the settings."""

    @cached_property
    def matches(self) -> Matches:
        if "columns" in self.given.model_fields_set:
            return Matches(self.given.columns)
        matches = match(self.export, jobs.ROLES)
        return _for_jobs(matches, self._served_by(matches))

    @cached_property
    def served(self) -> list[jobs.Job]:
        """Likeliest first."""
        return self._served_by(self.matches)

    @property
    def schema(self) -> Schema:
        return self.served[0].schema if self.served else ORDERS

    @cached_property
    def shipment_columns(self) -> dict[str, str]:
        if self.tracking is None:
            return {}
        given = self.given.reading.shipment_columns
        return given or match(self.tracking, SHIPMENTS.roles, has_start=False).headers

    @cached_property
    def unused(self) -> list[str]:
        found = self.matches.headers.values()
        used = {part for header in found for part in (header, *header.split(AND))}
        used |= {*self.where, *self.features}
        return [header for header in self.export.cells.columns if header not in used]

    @property
    def takes_features(self) -> bool:
        return self.schema.takes_features or self._is_orders

    @cached_property
    def features(self) -> Sequence[str]:
        if "features" in self.given.model_fields_set:
            return self.given.features
        usual = self.export.preset.features if self.export.preset else ()
        return [header for name in usual if (header := self.export.header(name))]

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The unused columns that could be features."""
        return candidates(self.export, self.matches.headers, self.unused)

    @cached_property
    def status(self) -> dict[str, str | None]:
        """The file's status words that are not plain, each with its meaning if that is known."""
        guessed = status_words(self._mapped)
        return {word: self.given.status.get(word, meaning) for word, meaning in guessed.items()}

    @cached_property
    def where(self) -> dict[str, Condition]:
        return unwanted_rows(self._mapped, only_deliveries=True)

    @property
    def country(self) -> str | None:
        calendar = self.given.calendar
        is_given = "country" in calendar.model_fields_set
        return calendar.country if is_given else country_of(self.export)

    @property
    def timezone(self) -> str | None:
        if "timezone" in self.given.calendar.model_fields_set:
            return self.given.calendar.timezone
        return timezone_of(self.export, self.matches.headers.get("placed_at"), self.country)

    def text(self) -> str:
        """The commented TOML."""
        return "\n\n".join("\n".join(lines) for lines in self._sections()) + "\n"

    def read(self) -> Table:
        """Try the settings on the whole export, as its likeliest job would read it."""
        settings = read_settings(tomllib.loads(self.text()))
        if self.schema is ORDERS:
            shipments = self.tracking.source if self.tracking else None
            return read_orders(self.export.source, settings, shipments)
        if self.served and self.served[0].is_demand:
            settings = settings.for_sales()
        return read_table(self.export.source, self.schema, settings)

    @property
    def _is_orders(self) -> bool:
        return self.schema is ORDERS or jobs.awaits_tracking(self.matches.headers.keys())

    @property
    def _mapped(self) -> list[tuple[Export, dict[str, str]]]:
        tracked = [(self.tracking, self.shipment_columns)] if self.tracking else []
        return [(self.export, self.matches.headers), *tracked]

    def _served_by(self, matches: Matches) -> list[jobs.Job]:
        words = self.export.words(matches.headers.get("status"))
        words += self.tracking.words(self.shipment_columns.get("status")) if self.tracking else []
        statuses = [self.given.status.get(word, word) for word in words]
        return jobs.jobs_for(matches.headers.keys(), statuses, is_tracked=bool(self.tracking))

    def _sections(self) -> Iterator[Iterable[str]]:
        export, schema, found = self.export, self.schema, self.matches.headers
        kind = f"a {export.preset.name} export" if export.preset else f"read as {schema.name}"
        yield [
            f"# doorstep settings proposed for {sections.quoted(export.name)}, {kind}.",
            "# Check each line. Those that start with # are switched off.",
        ]
        if self.takes_features:
            yield sections.features(self.features, self.candidates)
        needed = (r for r in schema.roles if r.needed and not (self.tracking and r.outcome))
        lacking = [role.name for role in needed if role.name not in found]
        yield sections.columns(found, self.matches.by_values, lacking, self.unused)
        if self._is_orders or self.status:
            yield sections.status(usual_words(self._mapped) | self.status)
        yield sections.reading(self._mapped, self.given.reading)
        yield sections.where(self.where)
        if self.tracking:
            yield sections.shipment_columns(self.shipment_columns, SHIPMENTS)
        yield sections.calendar(self.country, self.timezone)

        own = {"eta", "prep", "risk", "demand"}
        given = self.given.model_dump(mode="json", include=own, exclude_unset=True)
        is_tracked = self.tracking is not None or "delivered_at" in found
        hints = {"eta": sections.eta_hints(found, is_tracked=is_tracked)} if self._is_orders else {}
        unsold = unwanted_rows(self._mapped, only_deliveries=False)
        if sold := [header for header in self.where if header not in unsold]:
            given["demand"] = {"ignore_where": sold} | given.get("demand", {})
        for job in hints | given:
            yield sections.job(job, given.get(job, {}), hints.get(job, {}))
        if {jobs.ETA, jobs.UNTRACKED_ETA} & {*self.served}:
            yield sections.run(*self.paths)


def _for_jobs(matches: Matches, served: Sequence[jobs.Job]) -> Matches:
    """Only the roles that the jobs read. One settings file serves them all."""
    found = dict(matches.headers)
    schemas = [job.schema for job in served]
    if not served or jobs.awaits_tracking(found.keys()) or ORDERS in schemas:
        schemas += [ORDERS, jobs.RISK.schema]
        found = {role: name for role, name in found.items() if role != "site" or name == role}
    elif all(job.is_demand for job in served) and "placed_at" in found:
        day = found["placed_at"].partition(AND)[0]
        if "order_id" not in found or day == found.get("date"):  # of a day, not of a moment
            del found["placed_at"]
            found.setdefault("date", day)
    read = {role.name for schema in schemas for role in schema.roles}
    return replace(matches, headers={role: name for role, name in found.items() if role in read})
