"""The Metadata Manager in JupyterLab at 1366 by 768, with each kernel message 200 ms late."""

import polars as pl
import pytest
from playwright.sync_api import expect

import injectlab
from tests.metadata.changes import flagged, orders
from tests.metadata.manager import Manager, delay_kernel_messages
from tests.support.lab import chromium, jupyter_server, lab_page

SHOP = """
CREATE TABLE customers AS SELECT n AS id, 'customer ' || md5(n::text)::char(5) AS name,
  (ARRAY['Oslo', 'Lima', 'Pune'])[n % 3 + 1] AS city FROM generate_series(1, 40) n;
CREATE TABLE orders AS SELECT n AS id, n * 7 % 40 + 1 AS "CustomerId",
  DATE '2026-01-01' + n / 3 AS ordered_on, (n * 37 % 900 / 10.0)::numeric(8, 2) AS amount,
  n % 5 + 1 AS quantity, '555-01' || n AS fax, 1000 + n * 13 % 97 AS postcode
  FROM generate_series(1, 90) n;
CREATE TABLE products (sku text PRIMARY KEY, "<img src=x onerror=alert(1)>" text);
CREATE TABLE audit_log (at timestamptz, message text);
"""
DRIFT = """
ALTER TABLE customers RENAME TO clients;
ALTER TABLE orders RENAME amount TO total_eur;
ALTER TABLE orders RENAME "CustomerId" TO customer_id;
ALTER TABLE orders DROP fax, ALTER postcode TYPE text, ALTER quantity TYPE bigint,
  ADD channel text DEFAULT 'web';
"""


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    with (
        jupyter_server(tmp_path_factory.mktemp("lab")) as server,
        chromium() as browser,
        lab_page(browser, server, viewport={"width": 1366, "height": 768}) as lab,
    ):
        delay_kernel_messages(lab.page, 200)
        lab.new_notebook()
        yield lab


@pytest.fixture
def lab(shared_lab):
    shared_lab.run("%load_ext injectlab")
    yield shared_lab
    shared_lab.command("notebook:clear-all-cell-outputs")
    assert shared_lab.errors == []


@pytest.fixture
def realm(lab):
    return injectlab.Realm(lab.server.realm)


@pytest.fixture
def project(realm):
    return realm.project(f"shop{len(realm.projects())}", create=True)


@pytest.fixture
def erp(project, postgres):
    """The source `erp`, with all but `audit_log` transferred."""
    postgres.run(SHOP)
    project.add_source("erp", postgres.uri)
    project.commit_metadata("erp", include="*", exclude="audit_log")
    project.transfer("erp")
    return postgres


def opened(lab, project, name="erp"):
    return Manager(lab, f"{name} --project {project.name}")


def test_the_whole_round(lab, project, postgres):
    postgres.run(SHOP)
    project.add_source("erp", postgres.uri)
    manager = opened(lab, project)
    manager.press("products")
    expect(manager.rows("columns").last).to_contain_text("<img src=x onerror=alert(1)>")
    manager["Include all tables shown"].click()
    expect(manager.panel).to_contain_text("4 of 4 tables included")
    manager.press("Cancel")
    expect(manager.panel).to_contain_text("0 of 4 tables included")
    for table in ("audit_log", "customers", "orders", "products"):  # Ahead of the answers.
        manager[f"Include {table}"].click()
    manager.press("OK")
    manager["Apply audit_log"].click()
    manager.commit()
    assert project.transfer("erp").tables == ["customers", "orders", "products"]
    before = project["orders"].collect()

    postgres.run(DRIFT)
    manager.press("Synchronize Metadata")
    expect(manager.status).to_contain_text("ago")
    expect(manager.status).to_contain_text("Import it again")
    manager.press("Import Metadata", "orders")
    statuses = ["id", "Fixed", "ordered_on", "Review", "Fixed", "Unmapped", "Review", "New"]
    expect(manager.rows("columns")).to_contain_text(statuses)
    manager.choose("Filter tables", "To decide")
    expect(manager.rows("tables")).to_contain_text(["customers", "orders"])
    manager.type("Search columns", "total")
    expect(manager.rows("columns")).to_have_count(1)
    manager.keys.press("Escape")

    manager.press("Accept amount", "Drop fax", "Accept postcode", "customers", "Accept customers")
    manager.press("Synchronize Metadata", "OK")
    manager["Apply orders.channel"].click()
    manager.settle()
    manager.button("Commit").dblclick()
    expect(manager.status).to_contain_text("Committed")
    manager.settle()
    expect(manager.dialog).to_be_hidden()
    assert project.transfer("erp").ok
    assert project["customers"].collect().height == 40
    assert project["orders"].collect().equals(before.drop("fax").cast({"postcode": str}))


def test_names_are_typed_pasted_and_taken_back(lab, project, erp):
    manager, cells = opened(lab, project), lab.cells.count()
    keys = manager.keys
    manager.press("orders", "Edit")
    manager.type("Name of ordered_on", "dd a b m")  # Each is a command of the notebook.
    for key in ("Control+a", "Control+c", "Tab", "Tab", "Control+v"):
        keys.press(key)
    keys.type(" and more", delay=100)  # The answer to the first rename arrives meanwhile.
    keys.press("Enter")
    expect(manager["Name of dd a b m and more"]).to_be_focused()

    manager.type("Name of fax", "id")
    keys.press("Enter")
    expect(manager.alert).to_contain_text("Choose a name that is free")
    expect(manager["Name of fax"]).to_have_value("fax")
    manager.type("Name of fax", "phone")
    keys.press("Escape")
    expect(manager["Name of fax"]).to_have_value("fax")
    keys.press("Escape")
    expect(manager.dialog).to_be_hidden()

    manager.press("Edit")
    manager.type("Name of orders", "a/b")
    manager.button("Done").click()
    expect(manager.alert).to_contain_text("cannot name a table")
    manager.press("OK")
    manager.commit()
    assert project["orders"].collect().columns[2:6] == [
        "dd a b m",
        "dd a b m and more",
        "quantity",
        "fax",
    ]
    assert lab.cells.count() == cells


def test_a_query_is_typed_and_a_failed_one_leaves_no_rows(lab, project, erp):
    manager = opened(lab, project)
    manager.press("orders", "Preview")
    expect(manager.dialog.get_by_role("row")).to_have_count(91)
    manager.type("Query", "SELECT count(*) * 2\nFROM orders")
    expect(manager["Query"]).to_have_value("SELECT count(*) * 2\nFROM orders")
    manager.keys.press("Control+Enter")
    expect(manager.dialog.get_by_role("cell")).to_have_text(["180"])
    manager.type("Query", "SELECT nothing FROM orders")
    manager.keys.press("Tab")
    manager.keys.press("Enter")
    expect(manager.alert).to_contain_text("does not exist")
    expect(manager.dialog.get_by_role("cell")).to_have_count(0)
    manager["Query"].click()
    manager.keys.press("Escape")
    expect(manager.dialog).to_be_hidden()


def test_what_is_unticked_changes_nothing_and_comes_up_again(lab, project, erp):
    before = project["orders"].collect()
    manager = opened(lab, project)
    manager.press("orders", "Edit")
    manager.choose("Map amount to", "postcode")
    manager.type("Name of fax", "phone")
    manager.press("Done", "OK")
    manager["Apply orders.amount"].click()
    manager["Apply orders.phone"].click()
    expect(manager["Apply orders.amount_2"]).not_to_be_checked()
    manager.settle()
    manager.button("Commit").focus()
    for _ in range(2):
        manager.keys.press("Enter")
    expect(manager.status).to_contain_text("Committed")
    expect(manager.panel).to_contain_text("nothing to decide")
    assert flagged(project.synchronize("erp")) == {}
    assert project.transfer("erp").ok
    assert project["orders"].collect().equals(before)

    manager.press("OK")
    expect(manager.rows("selections")).to_contain_text(['map to "postcode"', 'rename to "phone"'])
    manager["Apply orders.fax"].click()
    manager.commit()
    assert project["orders"].collect().equals(before.rename({"fax": "phone"}))


def test_a_choice_that_cannot_be_transferred_is_refused_before_commit(lab, project, erp):
    project.derive("orders", double="amount * 2")
    manager = opened(lab, project)
    manager.press("orders")
    manager["Include amount"].click()
    manager.press("OK")
    expect(manager.alert).to_contain_text('"double" of "orders" is built on column "amount"')
    expect(manager.button("Commit")).to_be_disabled()
    manager["Apply orders.amount"].click()
    manager.commit()


def test_a_conflict_keeps_the_choices_of_both(lab, project, erp):
    manager = opened(lab, project)
    manager.press("orders")
    manager["Include fax"].click()
    manager.press("OK")
    manager.settle()
    project.commit_metadata("erp", exclude="orders.postcode", rename={"orders": "sales"})
    manager.press("Commit")
    expect(manager.status).to_contain_text("Your choices are kept")
    expect(manager["Apply sales.fax"]).to_be_checked()
    manager.commit()
    project.transfer("erp")
    assert project["sales"].collect().columns[-2:] == ["amount", "quantity"]


def test_a_package_shows_its_move_and_what_is_detached(lab, realm, project):
    project.load_table("cities", pl.DataFrame({"city": ["Oslo"]}))
    for rows in (120, 130):
        project.load_table("orders", orders(rows=rows))
        project.create_package("core")
    team = realm.project("team", create=True)
    team.inject("core@1")
    team.derive("cities", loud="upper(city)")
    manager = opened(lab, team, "core")
    expect(manager.panel).to_contain_text("This project reads core@1. A commit moves it to core@2")
    expect(manager.status).to_contain_text("core@2 is available")
    manager["Include cities"].click()
    expect(manager.status).to_contain_text('will detach "cities"')
    manager.press("OK")
    lines = ["move from core@1 to core@2", "detach from this project", "120 → 130 rows"]
    expect(manager.rows("selections")).to_contain_text(lines)
    expect(manager.dialog).to_contain_text('stay as the local table "cities"')
    manager["Apply cities"].click()
    manager.commit()
    expect(manager.status).to_contain_text("Moved from core@1 to core@2")
    assert team["cities"].collect().columns == ["city", "loud"]
    assert team["orders"].collect().height == 130


def test_long_names_are_shown_in_full_and_long_lists_scroll(lab, project, postgres):
    more = "".join(f"CREATE TABLE t{n:03} (n int);" for n in range(80))
    postgres.run(f"""{more} CREATE TABLE customer_shipping_addresses AS
        SELECT n AS customer_lifetime_value_in_eur FROM generate_series(1, 50) n""")
    project.add_source("erp", postgres.uri)
    project.commit_metadata("erp", include="*")
    postgres.run("""ALTER TABLE customer_shipping_addresses
        RENAME customer_lifetime_value_in_eur TO customer_lifetime_value_eur_net""")
    project.import_metadata("erp")
    manager = opened(lab, project)
    expect(manager.rows("columns")).to_contain_text(["customer_lifetime_value_eur_net"])
    assert manager.cut_names() == []
    manager.button("OK").scroll_into_view_if_needed()
    manager.button("t001").hover()
    lab.page.mouse.wheel(0, 5000)
    expect(manager.button("t079")).to_be_in_viewport()


def test_a_narrow_window_shows_both_lists(lab, project, erp):
    manager = opened(lab, project)
    lab.page.set_viewport_size({"width": 900, "height": 768})
    manager.press("orders")
    manager["Include fax"].click()
    manager.press("OK")
    expect(manager.rows("selections")).to_contain_text(["exclude"])
    lab.page.set_viewport_size({"width": 1366, "height": 768})


@pytest.mark.parametrize("ending", ["restart", "crash"])
def test_a_panel_says_that_its_kernel_is_gone(lab, project, erp, ending):
    manager = opened(lab, project)
    kernel = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
    if ending == "restart":
        lab.page.evaluate(f"{kernel}.restart()")
    else:
        lab.page.evaluate(f"void {kernel}.requestExecute({{code: 'import os; os._exit(1)'}})")
        lab.page.locator(".jp-Dialog").get_by_role("button").last.click()
    expect(manager.alert).to_contain_text("Run the cell again")
    expect(manager.panel.locator(".ilm-work")).to_have_attribute("inert", "")
    lab.wait_for_kernel()
