"""The roles found so far."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Matches:
    headers: dict[str, str] = field(default_factory=dict)
    """By role."""
    by_values: set[str] = field(default_factory=set)
    """The roles whose headers gave no hint."""

    def free(self, headers: Iterable[str]) -> list[str]:
        return [header for header in headers if header not in self.headers.values()]

    def take(self, role: str, header: str | None, *, by_values: bool = False) -> None:
        if header is not None and role not in self.headers:
            self.headers[role] = header
            if by_values:
                self.by_values.add(role)
