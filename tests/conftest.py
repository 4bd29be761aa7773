"""Fixtures that several jobs' tests share."""

import os
import shutil
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from doorstep.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@dataclass
class Run:
    code: int
    out: str
    err: str


@pytest.fixture
def doorstep(monkeypatch, capsys, tmp_path):
    """Run the command in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["doorstep", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A page in a real browser. A script error fails the test."""
    page = browser.new_page()
    errors = []
    page.on("pageerror", errors.append)
    yield page
    page.close()
    assert not errors
