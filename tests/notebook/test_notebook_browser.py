"""What a notebook draws, in JupyterLab and Chromium, from typed cells and clicked menus."""

import re
import shutil

import nbformat
import polars as pl
import pytest
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from playwright.sync_api import expect

import injectlab
from injectlab.notices import listening
from tests.support.lab import chromium, jupyter_server, lab_page
from tests.support.needs import ROOT

VIEWPORT = {"width": 1280, "height": 768}

# How many of a picture's pixels have the colour of Vega's first series.
COUNT_BLUE = """picture => {
    const copy = new OffscreenCanvas(picture.width, picture.height).getContext('2d');
    copy.drawImage(picture, 0, 0, picture.width, picture.height);
    const {data} = copy.getImageData(0, 0, picture.width, picture.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4)
        count += data[at] === 76 && data[at + 1] === 120 && data[at + 2] === 168;
    return count;
}"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with jupyter_server(tmp_path_factory.mktemp("notebook")) as server, chromium() as browser:
        with listening(lambda _: None):
            realm = injectlab.Realm(server.realm)
        retail = realm.project("retail", create=True)
        sales = {
            "year": [2024, 2025, 2024, 2025],
            "shop": [1, 1, 2, 2],
            "qty": [3, 5, 2, 8],
            "card": [4000123412349999.0, 0.1, 2.5, None],
        }
        retail.load_table("sales", pl.DataFrame(sales))
        by_year = (
            "SELECT year, sum(qty) AS sold FROM sales WHERE qty > :least GROUP BY 1 ORDER BY 1"
        )
        retail.add_report("bars", by_year, parameters={"least": 0}, chart="bar")
        retail.add_report("lines", "SELECT year, qty, shop FROM sales", chart="line", color="shop")
        retail.add_report("listed", "SELECT shop, qty FROM sales")
        retail.add_dashboard("board", ["bars", "listed", "lines"], description="All shops")
        retail.create_package("core", tables="*")
        yield server, browser


@pytest.fixture
def page(running):
    server, browser = running
    with lab_page(browser, server, viewport=VIEWPORT) as lab:
        lab.new_notebook()
        lab.cells.first.get_by_role("textbox").click()
        for line in ("%load_ext injectlab", "%project team", "%inject core"):
            enter(lab.page, line)
        yield lab.page


def enter(page, source):
    """Type in the last cell and press Shift+Enter. Returns its output once it has run."""
    cells = page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-Cell")
    index = int(cells.last.get_attribute("data-windowed-list-index"))
    cell = cells.and_(page.locator(f'[data-windowed-list-index="{index}"]'))
    expect(cell.get_by_role("textbox")).to_be_focused()
    page.keyboard.type(source)
    page.keyboard.press("Shift+Enter")
    expect(cell.locator(".jp-InputPrompt")).to_have_text(re.compile(r"\[\d+\]"))
    expect(cells.last).to_have_attribute("data-windowed-list-index", str(index + 1))
    return cell.locator(".jp-OutputArea")


def assert_drawn_whole(chart):
    expect(chart).to_be_visible()
    assert chart.evaluate(COUNT_BLUE) > 200
    assert chart.evaluate(
        """chart => chart.getBoundingClientRect().right
            <= chart.closest('.jp-OutputArea-output').getBoundingClientRect().right"""
    )


def test_charts_and_dashboards_are_drawn(page):
    assert_drawn_whole(enter(page, "%report bars").locator("canvas"))
    expect(enter(page, "%report bars least=99")).to_contain_text("There is nothing to chart")
    board = enter(page, "%report board")
    expect(board.locator("canvas")).to_have_count(2)
    for chart in board.locator("canvas").all():
        assert_drawn_whole(chart)
    expect(board.get_by_role("cell", name="8", exact=True)).to_be_visible()


def test_frames_show_rows_and_variables_follow_the_project(page):
    rows = enter(page, "sales.head()")
    expect(rows.get_by_role("cell", name="4000123412349999.0")).to_be_visible()
    lazy = enter(page, "sales.group_by('shop').len()")
    expect(lazy.get_by_text("Add .collect() to get its rows")).to_be_visible()
    expect(lazy.get_by_role("columnheader")).to_have_text(["shopInt64", "lenUInt32"])

    enter(page, "%inject core --as pandas")
    plot = enter(page, "import seaborn; seaborn.barplot(sales);")
    expect(plot.locator("img")).to_be_visible()
    expect(enter(page, "%project empty")).to_contain_text("Variables removed")
    expect(enter(page, "print('sales' in dir())")).to_have_text("False")


def test_the_quickstart_draws_its_charts_on_each_run_all(running):
    server, browser = running
    notebook = nbformat.read(shutil.copy(ROOT / "notebooks/quickstart.ipynb", server.folder), 4)
    count = sum(cell.cell_type == "code" for cell in notebook.cells)
    with lab_page(browser, server, viewport=VIEWPORT | {"height": 6000}) as lab:
        lab.open_notebook("quickstart.ipynb")
        page, outputs = lab.page, lab.page.locator(".jp-Notebook .jp-OutputArea")
        prompts = page.locator(".jp-CodeCell .jp-InputPrompt")
        expect(prompts).to_have_count(count)  # JupyterLab draws the cells one by one.
        for run in (1, 2):
            page.get_by_role("menuitem", name="Run", exact=True).click()
            page.get_by_role("menu").get_by_text("Run All Cells", exact=True).click()
            expect(prompts.last).to_have_text(f"[{run * count}]:", timeout=120_000)
            expect(outputs.locator("canvas")).to_have_count(2)
            for chart in outputs.locator("canvas").all():
                assert_drawn_whole(chart)
            shown = "\n".join(outputs.all_inner_texts())
            assert "Refreshed nyc@1 → nyc@2" in shown
            assert not re.search("plan\\b|Traceback|Error|Warning", shown, re.IGNORECASE)


def test_an_exported_notebook_keeps_its_charts(running, monkeypatch):
    """No browser has drawn this notebook, so JupyterLab has added no picture of its own."""
    server, browser = running
    monkeypatch.setenv("INJECTLAB_REALM", str(server.realm))
    lines = ["%load_ext injectlab\n%project retail\n%report bars", "%report board"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, lines)))
    html, _ = HTMLExporter().from_notebook_node(NotebookClient(notebook).execute())
    with browser.new_context(viewport=VIEWPORT, offline=True) as context:
        page = context.new_page()
        page.route("**/*", lambda request: request.abort())  # The export names scripts on the web.
        page.set_content(html)
        expect(page.locator("img")).to_have_count(3)
        for chart in page.locator("img").all():
            assert_drawn_whole(chart)
