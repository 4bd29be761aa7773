"""The app's folder: one inside it for each export, and one inside that for each run."""

import re
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, Field
from pydantic_core import from_json

from doorstep.core.atomic import replacing, write_text
from doorstep.core.errors import DoorstepError

_LONGEST_NAME = 60


class NotKeptError(Exception):
    """No export, run or file has that address."""


class Record(BaseModel):
    """A folder that a JSON file in it describes."""

    file: ClassVar[str]
    folder: Path = Field(exclude=True)
    made: datetime = Field(default_factory=datetime.now)

    @classmethod
    def within(cls, parent: Path) -> list[Self]:
        """Newest first. A folder whose description is damaged is passed over."""
        found = []
        for path in parent.glob(f"*/{cls.file}"):
            with suppress(ValueError, TypeError):
                described = from_json(path.read_bytes())
                found.append(cls.model_validate(described | {"folder": path.parent}))
        return sorted(found, key=lambda record: record.made, reverse=True)

    @classmethod
    def named(cls, name: str, parent: Path) -> Self:
        for record in cls.within(parent):
            if record.folder.name == name:
                return record
        raise NotKeptError

    def save(self) -> None:
        write_text(self.folder / self.file, self.model_dump_json(indent=2))


class Step(BaseModel):
    label: str
    words: list[str]
    """Those after `doorstep`, to be run in the run's folder."""
    is_over: bool = False
    notes: list[str] = []
    problem: str = ""


class Run(Record):
    file = "run.json"
    task: str
    title: str
    steps: list[Step]

    @property
    def problem(self) -> str:
        return next((step.problem for step in self.steps if step.problem), "")

    @property
    def notes(self) -> list[str]:
        """Those on the model. A report holds its own."""
        return next((step.notes for step in self.steps if step.words[1] == "train"), [])

    @property
    def headline(self) -> str:
        """The report's, once there is one."""
        if not (self.folder / "report.html").exists():
            return ""
        return str(from_json((self.folder / "summary.json").read_bytes())["headline"])

    @property
    def model(self) -> Path | None:
        return next(self.folder.glob("*.doorstep"), None)

    def files(self) -> dict[str, Path]:
        """All that may be downloaded, which leaves out the service's ledger."""
        found = sorted(path for path in self.folder.glob("[!.]*") if path.is_file())
        return {p.name: p for p in found if p.name != self.file and ".db" not in p.name}


class Upload(Record):
    file = "upload.json"
    name: str
    tracking: str | None = None
    settings: dict[str, Any] = {}
    """What the user has settled, in the shape of `doorstep.toml`."""
    notes: list[str] | None = None
    """What reading it found. None until it can be read."""
    answers: dict[str, dict[str, list[str]]] = {}
    """The last given to each task's questions."""

    @property
    def paths(self) -> tuple[Path, Path | None]:
        tracking = self.folder / "tracking" / self.tracking if self.tracking else None
        return self.folder / "export" / self.name, tracking

    def runs(self) -> list[Run]:
        return Run.within(self.folder)


@dataclass(frozen=True)
class Store:
    folder: Path
    limit_mb: int

    @classmethod
    def at(cls, folder: Path, limit_mb: int) -> Self:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise DoorstepError(
                f"cannot use {folder}: {error.strerror}. Choose another --folder"
            ) from error
        return cls(folder.resolve(), limit_mb)

    def check_size(self, size: int) -> None:
        if size > self.limit_mb * 1_000_000:
            raise DoorstepError(
                f"The file is past the limit of {self.limit_mb:,} MB. Zip it, or export less"
            )

    async def receive(self, path: Path, chunks: AsyncIterator[bytes]) -> None:
        with replacing(path) as file:
            async for chunk in chunks:
                self.check_size(file.tell() + len(chunk))
                file.write(chunk)


def new_folder(parent: Path) -> Path:
    return parent / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def safe_name(name: str) -> str:
    """A browser's name for a file, as one that stays in its folder on any system."""
    name = re.sub(r"[^\w .()-]", "_", re.split(r"[/\\]", name)[-1])
    return name[-_LONGEST_NAME:].strip(" .") or "export.csv"
