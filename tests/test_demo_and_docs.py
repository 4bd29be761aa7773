"""The demo runs as a new user meets it, and the guides' examples run on its files."""

import doctest
import inspect
import json
import re
import shlex
import shutil
import zipfile
from pathlib import Path
from urllib.request import url2pathname

import fastexcel
import pytest

import doorstep as library
from doorstep import DoorstepError, demo

ROOT = Path(__file__).parent.parent
LAYOUT_FAULTS = (ROOT / "tests" / "reports" / "layout_faults.js").read_text()
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert all(chapter.report.exists() for chapter in demo.run(folder))
    return folder


def test_the_index_links_five_reports_labelled_simulated(folder, page):
    page.goto((folder / "report.html").as_uri())
    links = page.eval_on_selector_all("a", "links => links.map(link => link.href)")
    assert len(links) == 5
    for link in links:
        page.goto(link)
        assert page.inner_text(".simulated") == "Simulated data"
        for name in page.locator("a:not([href^='#'])").evaluate_all(
            "all => all.map(a => a.pathname)"
        ):
            assert Path(url2pathname(name)).is_file()
        page.click("text=All reports")
        assert page.url == (folder / "report.html").as_uri()


@pytest.mark.parametrize("job", ["", *demo.STORY])
def test_a_report_fits_a_phone_a_desk_and_paper(job, folder, page, accessibility_faults):
    page.goto((folder / job / "report.html").as_uri())
    assert not accessibility_faults(page)
    for box in page.locator(".listing input").all():
        box.check()
    # A4 is 688 px wide inside the margins.
    for media, width in (("screen", 390), ("screen", 768), ("screen", 1280), ("print", 688)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate(LAYOUT_FAULTS) == [], (media, width)


@pytest.mark.parametrize("job", demo.STORY)
def test_a_report_opens_with_what_to_do_and_its_charts_give_values(job, folder, page):
    page.goto((folder / job / "report.html").as_uri())
    assert page.locator("h2").first.inner_text() == "What to do"
    assert page.locator(".plots").count()
    for chart in page.locator(".plots").all():
        point = chart.locator(".reading").last
        point.focus()
        assert re.search(r"\d", point.evaluate("at => getComputedStyle(at, '::after').content"))


def test_every_workbook_column_is_wide_enough_for_its_values(folder):
    books = sorted(folder.rglob("*.xlsx"))
    assert len(books) > 3
    for book in books:
        sheets = fastexcel.read_excel(book)
        for number in range(len(sheets.sheet_names)):
            xml = zipfile.ZipFile(book).read(f"xl/worksheets/sheet{number + 1}.xml").decode()
            spans = re.findall(r'<col min="(\d+)" max="(\d+)" width="([\d.]+)"', xml)
            widths = [
                float(w) for first, last, w in spans for _ in range(int(first) - 1, int(last))
            ]
            for width, cells in zip(widths, sheets.load_sheet(number).to_polars(), strict=True):
                texts = [f"{v:.0f}" if isinstance(v, float) else str(v) for v in cells.drop_nulls()]
                texts = [text.removesuffix(" 00:00:00") for text in texts]
                assert width > min(max(map(len, [cells.name, *texts])), 60), (book, cells.name)


def test_one_chapter_run_again_leaves_the_others_in_the_index(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    list(demo.run(tmp_path, ["impact"]))
    assert all(f"{job}/report.html" in (tmp_path / "report.html").read_text() for job in demo.STORY)
    assert set(json.loads((tmp_path / "summary.json").read_text())) > set(demo.STORY)


def test_the_demo_leaves_other_files_alone(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(DoorstepError, match="already holds"):
        list(demo.run(tmp_path))
    assert (tmp_path / "report.html").read_text() == "mine"


@pytest.mark.parametrize("guide", [*demo.STORY, "start", "shop-exports"])
def test_a_guide_s_examples_run(guide, request, doorstep, tmp_path):
    files = request.getfixturevalue("folder") / guide if guide in demo.STORY else ROOT / "examples"
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    text = (ROOT / "docs" / f"{guide}.md").read_text()
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *words = shlex.split(line, comments=True)
            run = doorstep(*words)
            assert (program, run.code) == ("doorstep", 0), f"{line}\n{run.err}"


def public_calls(job):
    """The job's functions, and the methods of its model that the API page lists."""
    package, page = getattr(library, job), (ROOT / "docs" / "api.md").read_text()
    calls = [getattr(package, name) for name in package.__all__ if f"{name}(" in page]
    calls = list(filter(inspect.isfunction, calls))
    if hasattr(package, "JOB"):
        listed = set(re.findall(r"`\.(\w+)\(", page)) - {"save"}
        calls += [getattr(package.JOB.model, n) for n in sorted(listed & {*dir(package.JOB.model)})]
    return calls + ([library.load, package.JOB.model.save] if job == "eta" else [])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("job", demo.STORY)
def test_every_public_call_has_an_example_that_runs(job, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(folder / job, tmp_path / job))
    if method := {"eta": "boosted", "prep": "simple"}.get(job):
        model = getattr(library, job).train("orders.csv", "doorstep.toml", model=method)
        model.save(f"{job}.doorstep")
    for call in dict.fromkeys(public_calls(job)):
        names = {"doorstep": library}
        example = doctest.DocTestParser().get_doctest(call.__doc__, names, call.__name__, None, 0)
        failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
        assert tried and not failed, call


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", path.read_text()):
        assert (path.parent / target).exists(), target
