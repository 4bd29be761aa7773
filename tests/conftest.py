"""Fixtures that several jobs' tests share."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from doorstep.cli import main

# Tests run in two processes, whose threads would only spin against each other.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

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


def not_installed(program):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        not_installed("Chromium")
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


@pytest.fixture(scope="session")
def accessibility_faults():
    """Scan a page with axe-core. Gives each serious or critical fault, with where it is."""
    from axe_playwright_python.sync_playwright import Axe

    def scan(page):
        return [
            (fault["id"], [node["target"] for node in fault["nodes"]])
            for fault in Axe().run(page).response["violations"]
            if fault["impact"] in ("serious", "critical")
        ]

    return scan


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


NGINX = """
daemon off; master_process off; pid pid; events {{}}
http {{
  access_log off; client_max_body_size 0;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
  scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port};
    location /doorstep/ {{ proxy_pass {address}/; proxy_set_header Host $http_host; }}
  }}
}}
"""


@pytest.fixture
def behind_nginx(tmp_path_factory):
    """Put a real nginx in front of an address on loopback. Gives the address under its path."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if program is None:
        not_installed("nginx")
    proxies = []

    def start(address):
        folder, port = tmp_path_factory.mktemp("nginx"), free_port()
        (folder / "nginx.conf").write_text(NGINX.format(port=port, address=address.rstrip("/")))
        proxy = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
        proxies.append(proxy)
        while proxy.poll() is None and not (folder / "pid").exists():  # written once it listens
            time.sleep(0.01)
        return f"http://127.0.0.1:{port}/doorstep"

    yield start
    for proxy in proxies:
        proxy.terminate()
        proxy.wait()


@pytest.fixture(scope="session")
def postgres_server():
    """A real PostgreSQL on loopback that asks for a password. Yields its URL, less a database."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if found[0] is None:
        not_installed("PostgreSQL")
    programs = Path(found[0]).resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    password = secrets.token_hex(8)
    port = free_port()

    with tempfile.TemporaryDirectory() as folder:

        def run(program, *words):
            command = [programs / program, "-D", "data", *words]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        run("initdb", "-U", "shop", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        run("pg_ctl", "start", "--wait", "-l", "log", "-o", options)
        yield f"postgresql://shop:{password}@127.0.0.1:{port}"
        run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of a new, empty database."""
    import psycopg

    name = f"test_{secrets.token_hex(4)}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"
