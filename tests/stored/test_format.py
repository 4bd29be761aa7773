"""The model format cannot change unnoticed. Run this file to rewrite the lists of fields."""

import dataclasses
import json
import typing
import zipfile
from pathlib import Path

import pytest
from pydantic import BaseModel

import doorstep
from doorstep import DoorstepError
from doorstep.core import store
from doorstep.core.settings import Settings
from doorstep.workflows.job import JOBS, job_named

HERE = Path(__file__).parent


def paths(kind, path, job):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        names = kind.model_fields
        if kind is Settings:
            names = Settings.stored_by(job) - {job} if job == "settings" else [job]
    elif dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    else:
        return {path}.union(*(paths(part, path, job) for part in typing.get_args(kind)))
    hints = typing.get_type_hints(kind)
    return {path}.union(*(paths(hints[name], f"{path}.{name}", job) for name in names))


def listed(job):
    """A job's fields with its own section of the settings, or else the shared settings."""
    kind = Settings if job == "settings" else job_named(job).model
    return "".join(f"{path}\n" for path in sorted(paths(kind, job, job)))


def edited(path, change, member="model.json"):
    doorstep.load(HERE / "format-1" / "risk.doorstep").save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(fields := json.loads(members[member]))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {member: json.dumps(fields)}).items():
            archive.writestr(name, content)
    return fields


@pytest.mark.parametrize("job", [*JOBS, "settings"])
def test_the_stored_fields_are_those_listed(job):
    assert listed(job) == (HERE / "fields" / f"{job}.txt").read_text()


def test_a_model_holds_no_other_job_s_settings(tmp_path):
    settings = edited(tmp_path / "model", lambda _: None)["settings"]
    assert "risk" in settings and not {"eta", "prep", "demand"} & set(settings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model["scorer"].pop("intercept"), "risk.scorer.intercept is missing"),
        (lambda model: model["scorer"].update(offset=1), "risk.scorer.offset is unknown"),
        (lambda model: model["settings"]["risk"].pop("hold_out"), "hold_out is missing"),
    ],
)
def test_an_unknown_or_missing_field_is_refused(tmp_path, change, message):
    edited(tmp_path / "model", change)
    with pytest.raises(DoorstepError, match=message):
        doorstep.load(tmp_path / "model")


def test_a_newer_format_is_refused(tmp_path):
    edited(tmp_path / "model", lambda m: m.update(format=store.FORMAT + 1), "manifest.json")
    with pytest.raises(DoorstepError, match="newer doorstep"):
        doorstep.load(tmp_path / "model")


@pytest.mark.parametrize("path", sorted(HERE.glob("*/*.doorstep")), ids=lambda path: path.stem)
def test_an_upgraded_model_is_saved_in_the_current_format(path, tmp_path):
    doorstep.load(path).save(tmp_path / "once")
    doorstep.load(tmp_path / "once").save(tmp_path / "twice")
    assert (tmp_path / "once").read_bytes() == (tmp_path / "twice").read_bytes()


if __name__ == "__main__":
    for name in [*JOBS, "settings"]:
        (HERE / "fields" / f"{name}.txt").write_text(listed(name))
