"""The sidebar in a real JupyterLab in Chromium."""

import re
from datetime import timedelta

import polars as pl
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tests.server.using import (
    active_source,
    choose,
    dialog,
    pick,
    press,
    row,
    search,
    start,
    type_into,
)

MARKUP = '<img src=x onerror="window.ran=1"> it\'s $a$'
ADD_CELL = """source => void jupyterapp.shell.currentWidget.model.sharedModel.addCell(
    {cell_type: 'code', source})"""


@pytest.fixture
def realm(served):
    return served


def test_publish_inject_change_refresh_and_detach(lab, realm):
    expect(lab.page.get_by_text("No packages yet")).to_be_visible()
    expect(lab.page.locator("#injectlab-sidebar")).to_contain_text(str(realm.path))
    lab.new_notebook()
    lab.run(
        "import polars as pl\n%load_ext injectlab\n%project retail\n"
        "rows = pl.DataFrame({'qty': [1, 2]})\n%load_table orders rows\n%create_package core"
    )
    package = row(lab, "Packages", "core")
    expect(package).to_contain_text(re.compile("@1online.*/retail.*simple · 0 consumers"))

    package.get_by_role("button", name="Inject").click()
    expect(lab.cells).to_have_count(3)
    consumer = re.fullmatch(r"%project (untitled\w*)\n%inject core", active_source(lab))[1]
    expect(lab.run()).to_contain_text("Injected core@1")
    injected = row(lab, "Projects", "orders, injected from core@1")
    expect(injected).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    expect(row(lab, "Projects", "orders, local")).to_have_css(
        "background-color", "rgba(0, 0, 0, 0)"
    )

    lab.run("%load_table orders rows --mode append --project retail")
    expect(package).to_contain_text(re.compile('outdated.*changed in the source since: "orders"'))
    mark = row(lab, "Projects", consumer).get_by_role("button", name="1 dependency has changed")
    expect(mark).to_be_visible()
    lab.command("injectlab:refresh", project=consumer)
    expect(lab.page.get_by_text("core@1 is the latest version, but is outdated")).to_be_visible()
    lab.run("%create_package core --project retail")
    expect(package).to_contain_text("@2online")
    mark.click()
    expect(dialog(lab)).to_contain_text("newer version core@2 is available")
    press(lab, "Refresh")
    expect(mark).to_be_hidden()
    assert realm.project(consumer)["orders"].collect().height == 4

    choose(lab, row(lab, "Projects", "orders, injected from core@2"), "Detach Table")
    expect(dialog(lab)).to_contain_text('Would detach 1 table ("orders")')
    press(lab, "Detach")
    expect(package).to_contain_text("0 consumers")
    assert list(realm.project(consumer)) == []


def test_odd_names_stay_text_in_the_page_and_in_a_dragged_cell(lab, realm):
    table = f'{MARKUP}, --yes {{x}}\u2028"#?'
    source = realm.project("source", create=True)
    source.load_table(table, pl.DataFrame({MARKUP: [MARKUP]}))
    source.load_table("other", pl.DataFrame({"n": [1]}))
    source.describe_table(table, f"{MARKUP}\nsecond line", {MARKUP: f"needle {MARKUP}"})
    source.create_package("odd", message=MARKUP)
    source.create_package("plain", tables="other")
    expect(row(lab, "Packages", "plain")).to_be_visible()
    search(lab, "needle")
    match = row(lab, "Packages", "<img")
    match.click()
    expect(row(lab, "Packages", "plain")).to_be_hidden()
    view = lab.page.locator("#injectlab-package")
    expect(view.get_by_role("table", name="Columns")).to_contain_text(f"needle {MARKUP}")
    expect(view.locator(".jp-RenderedHTMLCommon td")).to_have_text(MARKUP)
    expect(lab.page.locator("img[src=x]")).to_have_count(0)

    lab.new_notebook()
    match.hover()
    lab.page.mouse.down()
    box = lab.cells.first.bounding_box()
    lab.page.mouse.move(box["x"] + 200, box["y"] + 10, steps=4)
    lab.page.mouse.up()
    load, opening, _ = active_source(lab).split("\n")
    assert load == "%load_ext injectlab"
    expect(lab.run()).to_contain_text("Injected odd@1: 1 table")
    assert list(realm.project(opening.split()[1])) == [table]
    search(lab, "")


def test_the_dialog_publishes_what_was_chosen_and_keeps_it_after_an_error(lab, realm, retail):
    retail.add_report("total", "SELECT sum(qty) AS qty FROM sales")
    expect(row(lab, "Packages", "core")).to_be_visible()
    lab.page.locator("#injectlab-sidebar").get_by_role("button", name="Create Package").click()
    type_into(dialog(lab).get_by_label("Package", exact=True), "no good")
    dialog(lab).get_by_label("shops").uncheck()
    dialog(lab).get_by_label("total").uncheck()
    pick(dialog(lab).get_by_label("Audience"), "Only its owner")
    press(lab, "Publish")
    expect(dialog(lab).get_by_role("alert")).to_contain_text("cannot name a package")
    type_into(dialog(lab).get_by_label("Package", exact=True), "mine")
    press(lab, "Publish")
    expect(row(lab, "Packages", "mine")).to_be_visible()
    made = realm.package("mine")
    assert (made.table_names, made.attachments(), made.state.audience) == (["sales"], [], ())

    choose(lab, row(lab, "Packages", "mine"), "Create Package")
    expect(dialog(lab).get_by_label("Audience")).to_have_value("Only its owner")
    expect(dialog(lab).get_by_label("shops")).not_to_be_checked()
    press(lab, "Cancel")


def test_the_dialog_leaves_alone_what_the_user_did(lab, realm, retail):
    realm._store.configure(replace(realm._store.record, settings={"memory_map": True}))
    start(lab, "create-package", project="retail", package="new")
    expect(dialog(lab).get_by_label("Memory-map it")).to_be_checked()
    retail.create_package("new", share_with=[])
    dialog(lab).get_by_label("shops").uncheck()
    press(lab, "Publish")
    expect(row(lab, "Packages", "new, version 2")).to_contain_text("mapped")
    assert realm.package("new").state.audience == ()


def test_a_deletion_is_of_what_was_clicked_and_for_whom_was_shown(lab, realm, retail, team, sales):
    lab.command("injectlab:open-project", project="retail")
    tables = lab.page.get_by_role("table", name="Tables")
    tables.get_by_role("button", name="shops").click(button="right")
    retail.load_table("added", sales)
    retail.drop_table("sales", force=True)
    expect(tables.get_by_role("button")).to_have_text(["shops", "added"])
    lab.page.get_by_role("menuitem", name="Delete Table").click()
    expect(dialog(lab)).to_contain_text("Delete shops from retail?")
    retail.create_package("core")
    realm.project("late", create=True).inject("core")
    press(lab, "Delete")
    expect(dialog(lab)).to_contain_text('2 consumers: "late", "team"')
    assert "shops" in retail
    press(lab, "Delete")
    expect(tables.get_by_role("button")).to_have_text(["added"])


def test_a_tab_shows_the_chosen_table_the_pinned_version_and_the_status(lab, realm, retail, team):
    with retail.transaction():
        for number in range(40):
            retail.load_table(f"t{number:02}", pl.DataFrame({"n": [number]}))
    lab.command("injectlab:open-project", project="retail", table="t39")
    expect(lab.page.get_by_role("button", name="t39")).to_be_in_viewport()
    expect(lab.page.get_by_role("heading", name="Columns of t39")).to_be_in_viewport()

    retail.create_package("core", tables="*")
    lab.command("injectlab:open-project", project="team")
    choose(lab, lab.page.get_by_role("row", name="shops core"), "Open Package")
    expect(lab.page.get_by_role("heading", name="core@1")).to_be_visible()

    retail.create_package("bad", tables="shops")
    realm.yank("bad@1", "Wrong shops")
    lab.command("injectlab:open-package", package="bad")
    expect(lab.page.get_by_role("heading", name="bad@1 invalid")).to_be_visible()


def test_verify_switch_and_delete(lab, realm, team):
    package = row(lab, "Packages", "core")
    expect(package).to_contain_text("1 consumer")
    choose(lab, package, "Verify Package")
    expect(lab.page.get_by_text("core@1 is whole")).to_be_visible()

    choose(lab, package, "Switch Container")
    type_into(dialog(lab).get_by_role("textbox", name="Container"), "live")
    press(lab, "Switch")
    expect(row(lab, "Packages", "live")).to_contain_text(re.compile("→ core@1.*container"))

    choose(lab, package, "Delete Package")
    expect(dialog(lab).get_by_role("cell", name="team")).to_be_visible()
    press(lab, "Cancel")
    assert "core" in realm.packages()["name"]
    lab.command("apputils:activate-command-palette")
    lab.page.keyboard.type("injectlab delete package")
    lab.page.get_by_role("menuitem", name="Delete Package").click()
    pick(dialog(lab).get_by_role("combobox"), "core")
    dialog(lab).locator(".jp-mod-accept").click()
    press(lab, "Delete")
    expect(row(lab, "Packages", "live")).to_contain_text(re.compile("invalid.*package deleted"))
    expect(package).to_be_hidden()


def test_a_click_in_the_graph_shows_what_lies_downstream(lab, realm, retail, team):
    team.create_package("mix")
    lab.command("injectlab:lineage")
    lab.new_notebook()
    output = lab.run("%load_ext injectlab\n%project team\n%deps --graph")

    def check(graph):
        graph.get_by_role("radio", name="package core").click()
        expect(graph.get_by_text('1 package ("mix") and 1 project ("team")')).to_be_visible()
        expect(graph.locator('[data-package="mix"]')).to_have_css("opacity", "1")
        expect(graph.locator('[data-project="retail"]')).to_have_css("opacity", "0.45")

    check(output)
    lab.command("injectlab:lineage")
    graph = lab.page.locator("#injectlab-lineage")
    check(graph)
    retail.rebuild(force=True)
    expect(graph.locator('[data-package="core"]')).to_contain_text("invalid")
    expect(graph.get_by_role("radio", name="package core")).to_be_checked()


def test_a_cell_goes_where_a_project_is_open_and_the_manager_opens(lab, realm, team):
    lab.new_notebook()
    for source in ["%load_ext injectlab\n%project retail", "%project team", "%tables"]:
        lab.page.evaluate(ADD_CELL, source)  # Not run, as in a notebook that was just opened.
    lab.cells.first.click()
    row(lab, "Packages", "core").get_by_role("button", name="Inject").click()
    expect(lab.cells.nth(3).locator(".cm-content")).to_have_text("%inject core")
    choose(lab, row(lab, "Projects", "sales, injected"), "Open Metadata Manager")
    expect(lab.cells.nth(4)).to_contain_text("%metadata_manager core --project team")
    expect(
        lab.cells.nth(4).locator(".jupyter-widgets, .jp-OutputArea button").first
    ).to_be_visible()
    start(lab, "use-project")
    pick(dialog(lab).get_by_role("combobox"), "retail")
    dialog(lab).locator(".jp-mod-accept").click()
    expect(lab.cells.nth(5).locator(".cm-content")).to_have_text("%project retail")


def test_the_keyboard_reaches_rows_that_are_not_drawn(lab, realm, retail, sales):
    with retail.transaction():
        for number in range(40):
            retail.create_package(f"p{number}", tables="shops")
    retail.load_table("sales", sales.head(1))
    expect(row(lab, "Packages", "core, version 1, outdated")).to_be_visible()
    expect(row(lab, "Packages", "p39")).to_have_count(0)
    lab.page.keyboard.press("ControlOrMeta+Alt+j")
    lab.page.keyboard.press("End")
    expect(row(lab, "Packages", "p39")).to_be_in_viewport()
    lab.page.keyboard.press("ArrowUp")
    lab.page.keyboard.press("Enter")
    expect(lab.page.get_by_role("heading", name="p38@1")).to_be_visible()
    row(lab, "Packages", "p37").press("i")
    expect(lab.cells.first).to_contain_text("%inject p37")
    lab.wait_for_kernel()

    row(lab, "Projects", "retail").press("ArrowLeft")
    expect(row(lab, "Projects", "shops")).to_be_hidden()
    lab.page.keyboard.press("ArrowRight")
    expect(row(lab, "Projects", "shops")).to_be_visible()

    status = lab.page.get_by_role("combobox", name="Status")
    pick(status, "outdated")
    expect(row(lab, "Packages", "version")).to_have_count(1)
    pick(status, "Any status")


def test_runs_show_and_a_memory_map_is_suggested(lab, realm):
    source = realm.project("source", create=True)
    source.load_table("noise", pl.select(n=pl.int_range(1_500_000).hash()))
    source.create_package("large")
    for name in "abc":
        (consumer := realm.project(name, create=True)).inject("large")
    consumer.schedule("nightly", "sync")
    consumer.run_task("nightly")
    expect(row(lab, "Runs", "nightly in c, succeeded")).to_be_visible()

    package = row(lab, "Packages", "large")
    package.get_by_text("would gain from a memory map").click()
    lab.page.get_by_role("button", name="Add Memory Map").click()
    expect(package).to_contain_text("3 consumers · mapped")
    expect(package).not_to_contain_text("would gain")


def test_failures_and_late_packages_show_until_they_are_mended(lab, realm, retail, team, tmp_path):
    retail.schedule("nightly", "load_table", name="more", data=tmp_path / "night.csv")
    retail.run_task("nightly")
    retail.set_freshness("core", timedelta(microseconds=1))
    problems = lab.page.locator(".injectlab-Problems .injectlab-Banner")
    expect(problems).to_contain_text(['retail: Task "nightly" failed', 'Package "core" is late'])
    expect(lab.page.get_by_role("heading", name="2 problems")).to_be_visible()
    expect(problems).to_have_count(2)
    expect(row(lab, "Runs", "nightly in retail, failed")).to_be_in_viewport()
    expect(row(lab, "Packages", "core, version 1, online, late")).to_contain_text("onlinelate")

    problems.get_by_role("button", name="retail").press("Enter")
    view = lab.page.locator(".injectlab-Page:visible")
    expect(view.get_by_role("alert")).to_contain_text("night.csv")
    row(lab, "Packages", "core").click()
    expect(view).to_contain_text("This package is late")

    (tmp_path / "night.csv").write_text("n\n1\n")
    retail.run_task("nightly")
    retail.set_freshness("core")
    expect(problems).to_have_count(0)
    expect(view).not_to_contain_text("This package is late")


def test_polling_stops_while_hidden_and_outlasts_a_failure(lab, retail):
    expect(row(lab, "Packages", "core")).to_be_visible()
    polls = []
    failure = lab.page.get_by_text("The Jupyter server cannot be reached")
    lab.page.route(handlers := re.compile("/injectlab/(overview|views)"), lambda r: r.abort())
    expect(failure).to_be_visible()
    expect(row(lab, "Packages", "core")).to_be_visible()
    row(lab, "Packages", "core").click()
    search(lab, "core")
    expect(failure).to_have_count(3)
    lab.page.unroute(handlers)
    lab.page.get_by_role("button", name="Try again").click()
    expect(failure).to_have_count(0)
    search(lab, "")
    lab.page.locator('.lm-DockPanel-tabBar [title="Close core"]').click()

    lab.page.evaluate("jupyterapp.shell.activateById('filebrowser')")
    expect(lab.page.locator("#injectlab-sidebar")).to_be_hidden()
    polls.clear()
    lab.page.route("**/injectlab/overview*", lambda route: (polls.append(1), route.continue_()))
    lab.page.wait_for_timeout(3500)
    lab.page.unroute("**/injectlab/overview*")
    assert polls == []


def test_the_layout_is_restored(lab, retail):
    expect(row(lab, "Packages", "core")).to_be_visible()

    def has_table(response):
        return "api/workspaces" in response.url and "shops" in (response.request.post_data or "")

    with lab.page.expect_response(has_table):
        lab.command("injectlab:open-package", package="core", table="shops")
    lab.page.reload()
    lab.wait_until_restored()
    expect(row(lab, "Packages", "core")).to_be_visible()
    expect(lab.page.get_by_role("heading", name="Columns of shops")).to_be_visible()


def test_search_shows_every_match_and_takes_a_qualified_name(lab, realm):
    source = realm.project("source", create=True)
    for table in ["planes", *"abcdef"]:
        source.load_table(table, pl.DataFrame({"tailnum": ["N1"]}))
    source.create_package("nyc")
    matches = row(lab, "Packages", ".tailnum")
    search(lab, "tailnum")
    expect(matches).to_have_count(5)
    row(lab, "Packages", "Show 2 more matches").press("Enter")
    expect(matches).to_have_count(7)
    expect(row(lab, "Packages", "f.tailnum")).to_be_focused()
    search(lab, "planes.tailnum")
    expect(matches).to_have_text(["planes.tailnum"])
    search(lab, "")


def test_the_graph_shows_whole_names_and_fits_the_window(lab, realm, sales):
    names = ["quarterly_revenue_by_region", "WWW_MMM_WAREHOUSE", "customer_master_data_2024"]
    for number, name in enumerate(names):
        project = realm.project(f"team_{number}", create=True)
        project.inject(names[number - 1]) if number else project.load_table("sales", sales)
        project.create_package(name)
    lab.page.locator("#injectlab-sidebar").get_by_role("button", name="Show Lineage").click()
    graph = lab.page.locator("#injectlab-lineage")
    boxes = graph.locator(".node")
    expect(boxes).to_have_count(6)
    for box in boxes.all():
        expect(box).to_be_in_viewport(ratio=0.99)
    cut = "texts => texts.filter(t => t.scrollWidth > t.clientWidth).map(t => t.textContent)"
    assert boxes.locator("b, small").evaluate_all(cut) == []
    pick(graph.get_by_label("Zoom"), "150%")
    expect(boxes.filter(has_text=names[-1])).not_to_be_in_viewport()
    pick(graph.get_by_label("Zoom"), "Fit to window")
    expect(boxes.filter(has_text=names[-1])).to_be_in_viewport(ratio=0.99)
