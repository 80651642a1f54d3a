"""The Metadata Manager in JupyterLab. INJECTLAB_SCREENSHOTS=docs/images renews its pictures."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from injectlab.notebook.manager.panel import MetadataManager
from tests.lab import lab  # noqa: F401
from tests.metadata.changes import orders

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


def photograph(locator, name):
    if folder := os.environ.get("INJECTLAB_SCREENSHOTS"):
        locator.screenshot(path=Path(folder, f"metadata-manager-{name}.png"))


def test_the_whole_round_against_postgresql(lab, project, postgres):  # noqa: F811
    postgres.run(SHOP)
    project.add_source("erp", postgres.uri)
    lab.new_notebook()
    lab.run("%load_ext injectlab\n%project shop")
    panel = lab.run("%metadata_manager erp").get_by_role("region", name="Metadata Manager")
    dialog, message = panel.get_by_role("dialog"), panel.get_by_role("status")

    def press(name):
        panel.get_by_role("button", name=name, exact=True).click()

    def rows(grid):
        return panel.get_by_role("table", name=grid).get_by_role("rowgroup").get_by_role("row")

    def commit():
        press("Commit")
        expect(message).to_contain_text("Committed")

    press("products")
    expect(rows("columns").last).to_contain_text("<img src=x onerror=alert(1)>")
    panel.get_by_label("Include all tables shown").click()
    expect(panel).to_contain_text("4 of 4 tables included")
    press("Cancel")
    expect(panel).to_contain_text("0 of 4 tables included")
    panel.get_by_label("Include all tables shown").click()
    press("OK")
    dialog.get_by_label("Apply audit_log").click()
    commit()
    assert project.transfer("erp").tables == ["customers", "orders", "products"]
    before = project["orders"].collect()

    postgres.run(DRIFT)
    press("Import Metadata")
    expect(message).to_contain_text("Imported")
    press("Synchronize Metadata")
    press("orders")
    statuses = ["id", "Fixed", "ordered_on", "Review", "Fixed", "Unmapped", "Review", "New"]
    expect(rows("columns")).to_contain_text(statuses)
    assert project.transfer("erp").tables == ["products"]
    photograph(panel, "light")
    if os.environ.get("INJECTLAB_SCREENSHOTS"):
        lab.set_theme("Dark")
        photograph(panel, "dark")
        lab.set_theme("Light")
    panel.get_by_label("Filter tables").select_option("To decide")
    expect(rows("tables")).to_contain_text(["customers", "orders"])
    panel.get_by_label("Search columns").press_sequentially("total")
    expect(rows("columns")).to_have_count(1)
    panel.get_by_label("Search columns").clear()

    press("Edit")
    expect(dialog).to_contain_text("the same values")
    photograph(dialog, "edit")
    dialog.get_by_label("Map amount to").select_option("channel")
    expect(dialog).to_contain_text("mapped by hand")
    dialog.get_by_label("Map amount to").select_option("total_eur")
    dialog.get_by_label("Name of ordered_on").fill("id")
    dialog.get_by_label("Name of ordered_on").press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("Choose a name that is free")
    expect(dialog.get_by_label("Name of ordered_on")).to_have_value("ordered_on")
    press("Done")

    press("Preview")
    expect(dialog.get_by_role("row")).to_have_count(91)
    photograph(dialog, "preview")
    dialog.get_by_label("Query").fill("SELECT amount FROM orders")
    press("Run")
    expect(dialog.get_by_role("alert")).to_contain_text("does not exist")
    dialog.get_by_label("Query").fill("SELECT count(*) * 2 FROM orders")
    press("Run")
    expect(dialog.get_by_role("cell")).to_have_text(["180"])
    press("Close")

    for name in ("Drop fax", "Accept postcode", "customers", "Accept customers"):
        press(name)
    press("Synchronize Metadata")
    press("Keep them")
    press("OK")
    dialog.get_by_label("Apply orders.channel").click()
    expect(dialog.get_by_label("Apply orders.channel")).not_to_be_checked()
    photograph(dialog, "selections")
    commit()

    assert project.transfer("erp").ok
    assert project["customers"].collect().height == 40
    assert project["orders"].collect().equals(before.drop("fax").cast({"postcode": str}))
    assert lab.errors == []


def ask(panel, action, **options):
    panel._handle_custom_msg({"action": action, **options}, [])
    return panel.message["text"]


def test_a_package_is_reviewed_and_the_notebooks_variable_follows(project, shell):
    for frame in (orders(), orders(rows=130).rename({"amount": "total"})):
        project.load_table("orders", frame)
        project.create_package("core")
    shell("%project team\n%inject core@1")
    panel = shell("%metadata_manager")
    assert "moves whole" in ask(panel, "commit")
    ask(panel, "accept", table="orders", column="amount")
    assert "Committed the review of core@2" in ask(panel, "commit")
    assert shell("orders.collect()").equals(orders(rows=130))


def test_a_stale_panel_says_so_and_changes_nothing(project, folder):
    panel = MetadataManager(project, "erp")
    ask(panel, "include", names=["orders"], included=False)
    project.commit_metadata("erp", exclude="shops")
    assert "has changed since this review" in ask(panel, "commit")
    assert project.transfer("erp").tables == ["orders"]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("%metadata_manager", "needs a project"),
        ("%project empty\n%metadata_manager", "no source and no injected package"),
        ("%metadata_manager eRP --project shop", 'Did you mean "erp"'),
    ],
)
def test_the_magic_names_what_is_missing(folder, shell, cell, expected):
    assert expected in shell.fails(cell)
