"""Tab and the interrupt, by real keys in JupyterLab."""

import re
import time

import pytest
from playwright.sync_api import expect

import injectlab
from tests.support.lab import chromium, jupyter_server, lab_page

ORDERS = "id,Unit Price,Unit Count,code\n1,2.5,4,17\n2,7.25,2,x9\n"
STOPPED = 'Interrupted. Nothing was changed in project "shop".'


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    (folder / "my orders.csv").write_text(ORDERS)
    with jupyter_server(folder) as server, chromium() as browser, lab_page(browser, server) as lab:
        lab.new_notebook()
        lab.run("%load_ext injectlab\nimport polars as pl\n%project shop")
        expect(lab.run('%load_table orders "my orders.csv"')).to_contain_text("2 rows")
        yield lab


def active(lab, selector):
    return lab.page.locator(f".jp-Cell.jp-mod-active {selector}")


def type_cell(lab, text):
    """Open a new cell, and type in it."""
    cell = lab.page.locator(".jp-Cell.jp-mod-active")
    for key in ("Escape", "b"):  # JupyterLab 4.4 loses a key that comes before the focus has moved.
        lab.page.keyboard.press(key)
        expect(cell).to_be_focused()
    lab.page.keyboard.press("Enter")
    expect(active(lab, ".cm-content")).to_be_focused()
    lab.page.keyboard.type(text)


def tab(lab, offers, completed):
    """Press Tab and take the last of `offers`. JupyterLab may list the cell's words after them."""
    lab.page.keyboard.press("Tab")
    menu = lab.page.locator(".jp-Completer-item:visible .jp-Completer-match")
    for position, offer in enumerate(offers):
        expect(menu.nth(position)).to_have_text(offer)
    for _ in offers[1:]:
        lab.page.keyboard.press("ArrowDown")
    lab.page.keyboard.press("Enter")
    expect(active(lab, ".cm-content")).to_have_text(completed, use_inner_text=True)


def run(lab):
    lab.page.keyboard.press("Control+Enter")
    return active(lab, ".jp-OutputArea")


def interrupt(lab):
    lab.page.keyboard.press("i")
    lab.page.keyboard.press("i")


def test_tab_completes_a_path_with_a_space(lab):
    type_cell(lab, "%load_table again my")
    tab(lab, [r"my\ orders.csv"], r"%load_table again my\ orders.csv")
    expect(run(lab)).to_contain_text('Loaded table "again": 2 rows')


def test_tab_in_a_formula_means_the_column(lab):
    type_cell(lab, "%derive orders net = abs(un")
    tab(lab, ['"Unit Count"', '"Unit Price"'], '%derive orders net = abs("Unit Price"')
    lab.page.keyboard.type(') * "Unit C')
    tab(lab, ['"Unit Count"'], '%derive orders net = abs("Unit Price") * "Unit Count"')
    expect(run(lab)).to_contain_text('Derived "net" (Float64)')

    type_cell(lab, "%select ne")
    tab(lab, ["net"], "%select net")
    expect(run(lab).locator("td")).to_have_text(["10.0", "14.5"])


def test_tab_completes_tables_and_columns_in_a_query(lab):
    type_cell(lab, "%%query\nSELECT max() FROM ord")
    tab(lab, ["orders"], "%%query\nSELECT max() FROM orders")
    for _ in ") FROM orders":
        lab.page.keyboard.press("ArrowLeft")
    lab.page.keyboard.type('"Unit P')
    tab(lab, ['"Unit Price"'], '%%query\nSELECT max("Unit Price") FROM orders')
    expect(run(lab).locator("td")).to_have_text(["7.25"])


def test_the_forms_that_help_shows_run(lab):
    type_cell(lab, "%query?")
    expect(run(lab)).to_contain_text("%query SQL [NAME=VALUE ...]")
    type_cell(lab, "%query SELECT code FROM orders WHERE id > :least least=1")
    expect(run(lab).locator("td")).to_have_text(["x9"])
    type_cell(lab, '%derive orders twice="id * 2"')
    expect(run(lab)).to_contain_text('Derived "twice" (Int64)')
    lab.run("%add_report big SELECT code FROM orders WHERE id > :least --parameters least=1")
    type_cell(lab, "%report big")
    expect(run(lab).locator("td")).to_have_text(["x9"])


def test_advice_names_the_cause(lab):
    type_cell(lab, "%load_table t my orders.csv")
    expect(run(lab)).to_have_text(
        'UsageError: DATA has spaces, so it needs quotes: "my orders.csv".'
    )
    type_cell(lab, "%load_table t ordrs")
    expect(run(lab)).to_contain_text('No variable "ordrs" in this notebook. Did you mean "orders"?')


@pytest.mark.parametrize("line", ["%query SELECT code::int FROM orders", "%report board"])
def test_sql_that_fails_on_the_data_gives_one_short_error(lab, line):
    lab.run(
        "%add_report good SELECT id FROM orders\n"
        "%add_report bad SELECT id, code::int AS n FROM orders --chart bar\n"
        "%add_dashboard board bad good"
    )
    type_cell(lab, line)
    output = run(lab)
    expect(output).to_contain_text("x9")
    lab.wait_for_kernel()
    text = output.inner_text()
    assert text.count("cannot be") == 1 and len(text) < 400, text
    assert not re.search("Traceback|plan", text)


@pytest.fixture(scope="module")
def slow_inputs(lab):
    lab.run(
        "side = pl.LazyFrame({'n': range(10**6)})\n"
        "endless = side.join(side, how='cross').select(pl.col('n') < 0)\n"
        "rows = side.join(pl.LazyFrame({'text': ['é' * 50]}), how='cross')\n"
        "rows = pl.concat([rows] * 10)\n"
        "%load_table many rows"
    )


@pytest.mark.usefixtures("slow_inputs")
@pytest.mark.parametrize(
    "line",
    [
        "%load_table orders endless",
        "%derive many slow = length(reverse(upper(reverse(lower(n::text || text)))))",
    ],
)
def test_an_interrupt_stops_a_write_and_says_so_in_a_line(lab, line):
    project = injectlab.Realm(lab.server.realm).project("shop")
    before = project.tables(), set(lab.server.realm.rglob("*.parquet"))
    type_cell(lab, line)
    output = run(lab)
    expect(output).to_contain_text("Writing")
    interrupt(lab)
    expect(output).to_have_text(STOPPED)
    assert project.tables().equals(before[0])
    # A file that was being encoded goes when its thread ends.
    deadline = time.monotonic() + 60
    while set(lab.server.realm.rglob("*.parquet")) != before[1] and time.monotonic() < deadline:
        lab.page.wait_for_timeout(100)
    assert set(lab.server.realm.rglob("*.parquet")) == before[1]


def test_an_interrupt_stops_a_query_that_is_being_shown(lab):
    lab.run("pairs = pl.DataFrame({'n': range(200_000)})\n%load_table side pairs")
    lab.run("slow = %query SELECT max(a.n * b.n) FROM side a CROSS JOIN side b")
    type_cell(lab, "import threading; threading.Timer(1, print, ['busy']).start(); slow")
    output = run(lab)
    expect(output).to_contain_text("busy")
    interrupt(lab)
    expect(output).to_have_text("busy Interrupted before the rows were read.", use_inner_text=True)
