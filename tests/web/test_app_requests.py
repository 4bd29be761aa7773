"""What the app refuses, and where it shows each mistake."""

import re
from html import unescape

import pytest
import typer

from doorstep.cli import app as commands
from doorstep.core.settings import read_settings
from doorstep.init import export
from doorstep.web.columns import columns_form
from doorstep.web.forms import in_plain_words
from doorstep.web.store import Upload
from doorstep.web.tasks import TASKS, new_run, read_answers

ORDERS = "Order No,Order Date,Date Received,Status\n1,2025-03-01,2025-03-04,Delivered\n"


@pytest.fixture
def kept(tmp_path):
    return lambda: Upload.within(tmp_path / "app")


@pytest.fixture
def confirm(client, kept):
    """Send a file, then its columns' form as it was proposed, with any changes."""

    def confirm(content, changes=None):
        address = client.post("/files?name=orders.csv", content=content).text
        proposed = {each.name: each.usual for each in columns_form(kept()[0])[0].fields}
        return client.post(address, data=proposed | {"calendar.timezone": "UTC"} | (changes or {}))

    return confirm


def mistakes(answer):
    found = re.findall(r'id="([^"]+):about">(?:(?!</div>).)*"error">(.*?)<', answer.text, re.DOTALL)
    return {name: unescape(message) for name, message in found}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:8401"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example:8400", "Origin": "http://other.example:8400"},
        {"Host": "127.0.0.1.other.example"},
    ],
)
def test_other_sites_can_neither_write_nor_read(client, kept, headers):
    address = client.post("/files?name=a.csv", content=ORDERS).text
    assert client.post("/files?name=b.csv", content=ORDERS, headers=headers).status_code == 403
    assert client.post(address.replace("columns", "delete"), headers=headers).status_code == 403
    assert client.get(address, headers=headers).status_code == 403
    assert [upload.name for upload in kept()] == ["a.csv"]


@pytest.mark.parametrize("start", ["", "secre/", "secrets/", "é/", "secret"])
def test_without_the_secret_nothing_is_read_or_written(client, kept, start):
    address = client.post("/files?name=a.csv", content=ORDERS).text
    root = f"http://127.0.0.1:8400/{start}"
    answers = [client.get(root), client.get(root + address), client.post(f"{root}files?name=b")]
    assert [answer.status_code for answer in answers] == [403] * 3
    assert [upload.name for upload in kept()] == ["a.csv"]


def test_another_site_may_link_to_the_first_page_but_not_frame_it(client):
    answer = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]
    assert client.get("/", headers={"Host": "other.example"}).status_code == 403


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("big.csv", b"1" * 1_000_001, "limit of 1 MB"),
        ("chunked.csv", iter([b"1" * 600_000] * 2), "limit of 1 MB"),
        ("scan.pdf", b"%PDF", "save it as CSV"),
        ("broken.xlsx", b"PK", "broken.xlsx"),
        ("headers.csv", b"a,b\n", "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_file_leaves_nothing(client, tmp_path, name, content, why):
    answer = client.post("/files", params={"name": name}, content=content)
    assert answer.status_code == 422 and why in answer.text
    assert not list((tmp_path / "app").iterdir())


@pytest.mark.parametrize("name", ["../../../a.csv", "..\\..\\a.csv", "..", "", "é" * 300, "<i>\0"])
def test_any_name_stays_in_its_folder(client, kept, tmp_path, name):
    assert client.post("/files", params={"name": name}, content=ORDERS).status_code == 201
    files = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert {path.parent for path in files} == {kept()[0].folder, kept()[0].folder / "export"}


def test_only_a_run_s_own_files_are_given(client, confirm, kept):
    confirm(ORDERS)
    run = new_run(kept()[0], "orders", {})
    run.save()
    (run.folder / "doorstep.db").touch()
    address = f"/files/{run.folder.parent.name}/runs/{run.folder.name}/"
    assert "Order No" in client.get(f"{address}doorstep.toml").text
    for name in ("doorstep.db", "..%2Fupload.json", "%2E%2E"):
        assert client.get(address + name).status_code == 404


@pytest.mark.parametrize(
    ("content", "changes", "field"),
    [
        (
            ORDERS.replace("2025-03-01,2025-03-04", "01/03/2025,04/03/2025"),
            {},
            "reading.date_order",
        ),
        (ORDERS + "1,2025-03-01,2025-03-09,Delivered", {}, "reading.repeated_ids"),
        (ORDERS, {"columns.placed_at": ""}, "columns.placed_at"),
        (ORDERS, {"columns.delivered_at": "Status"}, "columns.delivered_at"),
        (ORDERS, {"columns.carrier": "No such"}, "columns.carrier"),
        (ORDERS, {"calendar.timezone": ""}, "calendar.timezone"),
    ],
)
def test_a_mistake_is_beside_its_field_in_plain_words(confirm, content, changes, field):
    answer = confirm(content, changes)
    assert answer.status_code == 422 and list(mistakes(answer)) == [field]
    assert not re.search(r"toml|\[|_at", mistakes(answer)[field])


def test_an_encoding_is_asked_for_and_kept(client, kept):
    address = client.post("/files?name=a.csv", content=f"{ORDERS}2,é,,".encode("cp1252")).text
    assert list(mistakes(client.get(address))) == ["reading.encoding"]
    assert "é" in client.post(address, data={"reading.encoding": "cp1252"}).text
    assert kept()[0].settings == {"reading": {"encoding": "cp1252"}}


def test_a_word_past_the_sample_is_asked_about_and_can_bring_a_job(confirm, client, monkeypatch):
    monkeypatch.setattr(export, "SAMPLE_ROWS", 2)
    rows = "2,2025-03-01,,Retoure\n3,2025-03-02,,Open\n4,2025-03-02,,Weg\n"
    words = confirm(ORDERS + rows).url
    assert list(mistakes(client.post(words, data={"status.Retoure": "returned"}))) == ["status.Weg"]
    jobs = client.post(words, data={"status.Retoure": "returned", "status.Weg": "lost"})
    assert "4 rows can be used" in jobs.text and "job?task=risk" in jobs.text


@pytest.mark.parametrize("name", TASKS)
def test_every_task_gives_commands_and_settings_that_are_understood(confirm, kept, name):
    confirm(ORDERS)
    upload = kept()[0]
    fields = TASKS[name].asked(columns_form(upload)[1], None)
    typed = {"whole": "7", "text": "2 days", "select": "Status", "checks": "Status", "lines": ""}
    answers = {each.name: each.usual or [typed[each.kind]] for each in fields}
    values, problems = read_answers(fields, answers)
    run = new_run(upload, name, values)
    settings = read_settings(run.folder / "doorstep.toml").model_dump(exclude_unset=True)
    given = {f"{job}.{key}" for job in ("eta", "prep", "risk") for key in settings.get(job, ())}
    for step in run.steps:
        job, verb, *words = step.words
        command = typer.main.get_command(commands).commands[job].commands[verb]
        given |= {f"--{key}" for key, x in command.make_context(verb, words).params.items() if x}
    assert not problems and given >= values.keys()


def test_what_to_install_is_still_said():
    message = 'this needs the "serve" extra. In its folder, run: pip install ".[serve]"'
    assert 'pip install ".[serve]"' in in_plain_words(message)
