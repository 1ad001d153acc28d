"""The examples, and the Python in the README and the docs, run as printed."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import cvxmatch as cm

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PYTHON = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def code_of(page):
    return "\n".join(PYTHON.findall(page.read_text(encoding="utf-8")))


@pytest.mark.parametrize("script", sorted((ROOT / "examples").rglob("*.py")), ids=lambda p: p.stem)
def test_an_example_runs_and_reports(script, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)], ids=lambda p: p.stem)
def test_the_python_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(code_of(page), page.name, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_lists_every_public_name():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^\| `cvxmatch\.(\w+)`", text, re.MULTILINE)) == sorted(cm.__all__)


def test_every_example_is_in_a_section_of_the_gallery():
    folders = {script.parent for script in (ROOT / "examples").rglob("*.py")}
    assert [folder for folder in folders if not (folder / "README.rst").exists()] == []
