"""The app as users start it, and in this process for the tests that need no browser."""

import os
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from fastapi.testclient import TestClient

from doorstep.web.routes import make_app
from doorstep.web.runner import Runner
from doorstep.web.store import Store


@pytest.fixture
def started(tmp_path):
    """Run `doorstep app` with `home` as its working, home and temporary folder."""
    home = tmp_path / "home"
    home.mkdir()

    @contextmanager
    def start():
        words = [sys.executable, "-m", "doorstep.cli", "app", "--port=0", "--no-browser"]
        env = os.environ | {"HOME": str(home), "TMPDIR": str(home)}
        with subprocess.Popen(words, cwd=home, env=env, stdout=subprocess.PIPE, text=True) as app:
            try:
                yield app.stdout.readline().split()[-1]
            finally:
                app.terminate()

    return start


@pytest.fixture
def client(tmp_path):
    with closing(Runner()) as runner:
        app = make_app(Store.at(tmp_path / "app", limit_mb=1), runner, "secret")
        yield TestClient(app, base_url="http://127.0.0.1:8400/secret/")
