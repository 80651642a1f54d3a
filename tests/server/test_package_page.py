"""What a package's and a project's tabs say of their data, in Chromium."""

import re
from decimal import Decimal
from math import inf, nan

import polars as pl
import pytest
from playwright.sync_api import expect

from injectlab.server import views
from tests.server.test_browser import MARKUP
from tests.server.using import dialog, pick, press, row, search, start

HUGE = 2**63 - 1


@pytest.fixture
def realm(served):
    return served


def open_package(lab, name):
    row(lab, "Packages", f"{name}, version").press("Enter")
    return lab.page.locator("#injectlab-package")


def unfold(page, label):
    page.get_by_role("button", name=label).press("Enter")


def cells(table, text):
    return table.get_by_role("row").filter(has_text=text).get_by_role("cell")


def test_a_profile_is_computed_on_demand_and_follows_the_rows(lab, realm):
    project = realm.project("source", create=True)
    columns = {
        "huge": [HUGE, HUGE - 2, HUGE, None],
        "exact": [Decimal("0.100000000000000000001")] * 4,
        "ratio": [nan, inf, 0.5, 0.5],
        MARKUP: [MARKUP, "", MARKUP, None],
    }
    project.load_table("t", pl.DataFrame(columns))
    asked = []
    lab.page.on("request", lambda sent: "views/profile" in sent.url and asked.append(sent))
    row(lab, "Projects", "t, local").press("Enter")
    page = lab.page.locator("#injectlab-project")
    expect(page.get_by_role("table", name="Columns")).to_be_visible()
    assert not asked

    unfold(page, "Profile")
    profile = page.get_by_role("table", name="Profile")
    expect(cells(profile, "huge")).to_have_text(["huge", "", "1", "2", str(HUGE - 2), str(HUGE)])
    expect(cells(profile, "exact").last).to_have_text("0.100000000000000000001")
    expect(cells(profile, "ratio").nth(1)).to_have_text("1 NaN · 1 infinite")
    expect(cells(profile, "<img").get_by_role("listitem")).to_have_text([f"{MARKUP} 2", "empty 1"])
    lab.page.keyboard.press("Tab")
    histogram = profile.get_by_role("button", name="Histogram of huge")
    expect(histogram).to_be_focused()
    expect(bars := histogram.locator("span")).to_have_count(3)
    for bar, height in zip(bars.all(), ["50%", "0%", "100%"], strict=True):
        expect(bar).to_have_css("background-image", re.compile(f"\\) {height},"))
    lab.page.keyboard.press("Space")
    expect(cells(profile, "huge").get_by_role("listitem").last).to_have_text(f"from {HUGE} 2")

    project.load_table("unrelated", pl.DataFrame({"n": [1]}))
    expect(page.get_by_role("button", name="unrelated")).to_be_visible()
    project.delete_rows("t", "huge IS NOT NULL")
    expect(cells(profile, "huge")).to_have_text(["huge", "", "1", "0", "", ""])
    assert len(asked) == 2


def test_two_versions_are_compared_down_to_their_cells(lab, realm, retail):
    sales = {"id": [3, 1, HUGE], "price": [2.5, None, 9.0], "note": ["a", "b", "c"]}
    retail.load_table("sales", pl.DataFrame(sales))
    retail.load_table("shops", pl.DataFrame({"shop": ["north", MARKUP]}))
    retail.create_package("core")
    retail.load_table("staff", pl.DataFrame({"name": ["Ada"]}))
    retail.create_package("core", tables="*")
    page = open_package(lab, "core")
    expect(page.get_by_role("heading", name="core@3")).to_be_visible()
    unfold(page, "Compare versions")
    differences = page.get_by_role("table", name="Differences").locator("tbody tr")
    expect(differences).to_have_text(["staff+ table added1"])

    pick(page.get_by_label("Old version"), "core@1")
    expect(differences).to_contain_text(
        ["qty− column removed", "note+ column added", "rows added1", "rows removed1", "changed1"]
    )
    unfold(page, "Rows of sales")
    for caption, texts in {
        "1 row added": [str(HUGE), "9.0"],
        "1 row removed": ["2", "1.0"],
        "1 row changed": ["1", "4.0 → null"],
    }.items():
        expect(page.get_by_role("table", name=caption).get_by_role("cell")).to_have_text(texts)

    unfold(page, "Rows of sales")
    unfold(page, "Rows of shops")
    lab.page.keyboard.press("Tab")
    lab.page.keyboard.press("Space")
    expect(page.get_by_role("table", name="1 row added").get_by_role("cell")).to_have_text([MARKUP])
    pick(page.get_by_label("Old version"), "core@3")
    expect(page.get_by_text("have the same tables, columns and rows")).to_be_visible()


def test_a_package_explains_itself_and_its_text_stays_text(lab, realm, retail, team):
    readme = f"# Receipts\n\nOne **row** a sale. {MARKUP} [run](javascript:window.ran=1) zebra"
    realm.describe_package("core", description=MARKUP, readme=readme, licence="CC0", contact="Ada")
    realm.deprecate("core", f"Old {MARKUP}")
    team.create_package("mix")
    expect(row(lab, "Packages", "core, version 1, online, deprecated")).to_contain_text(MARKUP)
    expect(row(lab, "Packages", "mix")).to_be_visible()
    search(lab, "zebra")
    expect(row(lab, "Packages", "mix")).to_be_hidden()
    page = open_package(lab, "core")
    drawn = page.get_by_role("region", name="README")
    expect(drawn.get_by_role("heading")).to_have_text("Receipts")
    expect(drawn.locator("strong")).to_have_text("row")
    expect(drawn).to_contain_text(MARKUP)
    expect(page.locator("img, a")).to_have_count(0)
    expect(page.locator("dl")).to_contain_text("LicenceCC0ContactAda")
    expect(page.get_by_role("note")).to_contain_text(f"deprecated: Old {MARKUP}")
    search(lab, "")


def test_derived_tables_are_marked_in_the_list_the_tab_and_the_graph(lab, retail, sales):
    sql = "SELECT sum(qty) AS qty FROM sales WHERE qty <> 0"
    retail.derive_table("total", sql, wait=True)
    retail.create_package("totals", tables="total")
    retail.derive_table("twice", "SELECT 2 * qty AS qty FROM total")
    total = row(lab, "Projects", "total, derived")
    expect(total.locator(".injectlab-Badge")).to_have_text(["derived"])
    retail.load_table("sales", sales.head(1))
    expect(total.locator(".injectlab-Badge")).to_have_text(["derived", "stale"])
    total.press("Enter")
    page = lab.page.locator("#injectlab-project")
    expect(cells(page.get_by_role("table", name="Tables"), "total").first).to_contain_text("stale")
    expect(page.locator("pre")).to_have_text(sql)
    expect(page.get_by_role("note").filter(has_text="This table is stale")).to_be_visible()

    start(lab, "create-package", project="retail")
    expect(dialog(lab).get_by_label("total (stale)")).to_be_visible()
    lab.page.keyboard.press("Escape")

    lab.command("injectlab:lineage")
    graph = lab.page.locator("#injectlab-lineage")
    graph.get_by_role("radio", name="table total").press("Space")
    expect(graph.locator(".caption p:visible")).to_have_text(
        'table total (stale: it reads "sales")'
        'Downstream: 1 table ("twice") and 1 package ("totals").'
    )
    graph.get_by_role("radio", name="table twice").press("Enter")
    expect(page.get_by_role("heading", name="Query of twice")).to_be_visible()


def test_a_file_is_published_only_if_ticked_and_can_then_be_found(
    lab, realm, retail, team, tmp_path
):
    (tmp_path / "codes.pdf").write_bytes(b"%PDF" * 300)
    for name in ("codebook", "private"):
        retail.attach_file(name, tmp_path / "codes.pdf")
    team["sales"].collect()
    start(lab, "create-package", package="core")
    dialog(lab).get_by_label("codebook").press("Space")
    press(lab, "Publish")
    expect(row(lab, "Packages", "core, version 2")).to_be_visible()
    search(lab, "codeb")
    row(lab, "Packages", "codebook, attached file").press("Enter")
    page = lab.page.locator("#injectlab-package")
    files = page.get_by_role("table", name="Attached files").locator("tbody tr")
    expect(files).to_have_text([re.compile(r"codebook\.pdf1\.2 kB")])
    consumers = page.get_by_role("table", name="Consumers")
    expect(consumers.get_by_role("columnheader").last).to_have_text("last used")
    expect(cells(consumers, "team").last).to_have_text("just now")
    search(lab, "")


def test_an_erasure_clears_the_open_page_and_marks_the_versions(lab, realm):
    source = realm.project("source", create=True)
    for town in ("Leeds", "Hove"):
        people = pl.DataFrame({"who": ["Ada", "Zebedee", "Zeno"], "town": town})
        source.load_table("people", people, key="who")
        source.create_package("core")
    page = open_package(lab, "core")
    for label in ("Profile", "Compare versions", "Rows of people"):
        unfold(page, label)
    for table in ("Profile", "3 rows changed"):
        expect(page.get_by_role("table", name=table)).to_contain_text("Zeno")
    source.erase("people", "who = 'Zeno'")
    expect(page.get_by_role("note")).to_contain_text("This version was amended just now")
    versions = page.get_by_role("table", name="Versions")
    expect(versions.get_by_role("columnheader").last).to_have_text("amended")
    expect(cells(versions, "core@1").last).to_have_text("just now")
    expect(page.get_by_role("table", name="Profile")).to_contain_text("Zebedee")
    unfold(page, "Rows of people")
    expect(page.get_by_role("table", name="2 rows changed")).to_be_visible()
    expect(page).not_to_contain_text("Zeno")


def test_a_containers_tab_has_its_targets_readme_and_long_values_stay_small(lab, realm):
    comment = "The parcel came late. " * 10
    source = realm.project("source", create=True)
    source.load_table("reviews", pl.DataFrame({"comment": [comment]}))
    source.create_package("core")
    realm.describe_package("core", readme="# Reviews")
    realm.switch("live", to="core")
    page = open_package(lab, "live")
    expect(page.get_by_role("region", name="README")).to_have_text("Reviews")
    unfold(page, "Profile")
    value = page.get_by_role("table", name="Profile").get_by_title(comment.strip()).first
    name = page.get_by_role("table", name="Profile").get_by_text("comment")
    assert value.bounding_box()["height"] < 3 * name.bounding_box()["height"]


def test_a_long_tables_profile_is_drawn_as_its_columns_come(lab, realm):
    row_number = pl.int_range(views.MAX_CELLS_PROFILED // 2, dtype=pl.Int32)
    frame = pl.select((row_number % n).cast(pl.Int8).alias(f"c{n}") for n in (2, 3, 4))
    realm.project("source", create=True).load_table("t", frame)
    lab.page.route("**/views/profile?*start=2*", lambda _: None)  # Holds it back.
    row(lab, "Projects", "t, local").press("Enter")
    page = lab.page.locator("#injectlab-project")
    unfold(page, "Profile")
    greatest = page.get_by_role("table", name="Profile").locator("td:last-child")
    expect(greatest).to_have_text(["1", "2"])
    expect(page).to_contain_text("Reading 1 more column")
    lab.page.unroute_all()
    expect(greatest).to_have_text(["1", "2", "3"])
    expect(page).not_to_contain_text("more column")
