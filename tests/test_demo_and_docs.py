"""The demo runs as a new user meets it, and the guides' examples run on its files."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from doorstep import DoorstepError, demo

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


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
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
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


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", path.read_text()):
        assert (path.parent / target).exists(), target
