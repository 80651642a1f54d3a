"""Take the screenshots of the Metadata Manager, in a real JupyterLab at 1366 by 768.

Run: make screenshots
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import injectlab
from tests.metadata.manager import Manager
from tests.support.lab import chromium, jupyter_server, lab_page

IMAGES = Path(__file__).parent

SHOP = """
CREATE TEMP VIEW numbers AS
  WITH RECURSIVE n(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n WHERE n < 90) SELECT n FROM n;
CREATE TABLE customers AS SELECT n AS id, 'customer ' || n AS name FROM numbers LIMIT 40;
CREATE TABLE orders AS SELECT n AS id, n * 7 % 40 + 1 AS CustomerId,
  date('2026-01-01', (n / 3) || ' days') AS ordered_on, n * 37 % 900 / 10.0 AS amount,
  '555-01' || n AS fax, n % 5 + 1 AS quantity FROM numbers;
CREATE TABLE products AS SELECT 'P-' || n AS sku, n * 1.5 AS list_price FROM numbers;
CREATE TABLE audit_log (at TEXT, message TEXT);
"""
DRIFT = """
ALTER TABLE customers RENAME TO clients;
ALTER TABLE orders RENAME amount TO total_amount_eur;
ALTER TABLE orders RENAME CustomerId TO customer_id;
ALTER TABLE orders DROP fax;
ALTER TABLE orders ADD sales_channel TEXT DEFAULT 'web';
"""


def prepare(realm, database):
    """A project whose source has changed, and one whose package has."""
    shop, team = (realm.project(name, create=True) for name in ("shop", "team"))
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(SHOP)
        shop.add_source("erp", database)
        shop.commit_metadata("erp", include="*", exclude="audit_log")
        shop.transfer("erp")
        connection.executescript(DRIFT)
    shop.import_metadata("erp")
    shop.create_package("shop_core")
    team.inject("shop_core")
    team.derive("products", net_price="list_price / 1.2")
    shop.load_table("orders", shop["orders"].head(5).collect(), mode="append")
    shop.create_package("shop_core")


def take(lab, manager, name):
    manager.settle()
    lab.page.mouse.move(0, 0)
    subject = manager.dialog if manager.dialog.is_visible() else manager.panel
    subject.screenshot(path=IMAGES / f"metadata-manager-{name}.png")


def main():
    with (
        TemporaryDirectory(prefix="lab-") as folder,
        jupyter_server(Path(folder)) as server,
        chromium() as browser,
        lab_page(browser, server, viewport={"width": 1366, "height": 768}) as lab,
    ):
        prepare(injectlab.Realm(server.realm), Path(folder, "erp.db"))
        lab.new_notebook()
        lab.run("%load_ext injectlab")
        manager = Manager(lab, "erp --project shop")
        manager.press("orders")
        take(lab, manager, "light")
        lab.set_theme("Dark")
        take(lab, manager, "dark")
        lab.set_theme("Light")
        manager.press("Edit")
        take(lab, manager, "edit")
        manager.press("Done", "Preview")
        take(lab, manager, "preview")
        manager.press("Close", "Accept amount", "Drop fax", "OK")
        manager["Apply orders.sales_channel"].click()
        take(lab, manager, "selections")
        manager.press("Back")

        manager = Manager(lab, "shop_core --project team")
        manager["Include products"].click()
        manager.press("OK")
        take(lab, manager, "package")


if __name__ == "__main__":
    main()
