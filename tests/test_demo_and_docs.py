"""The demo runs as a new user meets it, and the guides' examples run on its files."""

import doctest
import inspect
import re
import shlex
import shutil
from pathlib import Path

import pytest

import doorstep as library
from doorstep import DoorstepError, demo

ROOT = Path(__file__).parent.parent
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
        assert page.locator(".chart .reading").count()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_demo_leaves_other_files_alone(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(DoorstepError, match="already holds"):
        list(demo.run(tmp_path))
    assert (tmp_path / "report.html").read_text() == "mine"


@pytest.mark.parametrize("guide", [*demo.STORY, "shop-exports"])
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
