import re

import pytest

from tests.support.needs import ROOT
from tools.generate import generated_files

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def by_name(pages):
    return pytest.mark.parametrize("path", pages, ids=lambda path: path.name)


@by_name([path for path in PAGES if EXAMPLE.search(path.read_text())])
def test_the_examples_run(shell, path):
    for example in EXAMPLE.findall(path.read_text()):
        shell(example)
        assert "Traceback" not in shell.out


@by_name([*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"])
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [path.name for path in PAGES[1:] if f"(docs/{path.name})" not in readme] == []


@by_name([ROOT / "docs" / "architecture.md", ROOT / "CONTRIBUTING.md"])
def test_the_source_files_that_a_page_names_exist(path):
    names = re.findall(r"`(?:injectlab/)?(\w+/[\w/]+\.py)`", path.read_text())
    assert names
    assert [name for name in names if not (ROOT / "injectlab" / name).exists()] == []


def test_the_reference_and_the_stubs_are_current():
    stale = [path.name for path, text in generated_files().items() if path.read_text() != text]
    assert stale == [], "Run: make generate"
