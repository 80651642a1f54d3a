import datetime as dt

import polars as pl
import pytest

from injectlab import InputError, NotFoundError, RefusedError
from injectlab.tables.query.charts import MIME
from tests.support.snapshots import column, row, unchanged


@pytest.fixture
def reporting(retail):
    retail.add_dataset("dear", "sales", "price > 2")
    retail.add_report("units", "SELECT id, qty FROM dear ORDER BY id", chart="bar")
    retail.add_report("over", "SELECT id FROM sales WHERE qty > :least", parameters={"least": 1})
    retail.add_report("places", "SELECT * FROM shops WHERE shop = :shop")
    retail.add_dashboard("board", ["units", "over"], description="<b>All</b>")
    return retail


def test_a_dataset_is_queried_by_name_and_follows_its_table(reporting, sales):
    assert column(reporting.query("SELECT count(*) AS n FROM dear"), "n") == [2]
    reporting.load_table("sales", sales.with_columns(price=3.0))
    assert column(reporting["dear"], "id") == [3, 1, 2]


def test_a_template_binds_its_parameters(reporting):
    assert column(reporting.report("over"), "id") == [3, 2]
    assert column(reporting.report("over", least=5), "id") == [2]
    assert column(reporting.report("places", shop="x' OR '1'='1"), "shop") == []
    with pytest.raises(InputError, match='needs a value for "shop"'):
        reporting.report("places")
    with pytest.raises(NotFoundError, match='Did you mean "least"'):
        reporting.report("over", lest=1)


def test_a_date_serves_as_a_default(retail):
    days = [dt.date(2026, 1, 1), dt.date(2026, 2, 1)]
    retail.load_table("t", pl.DataFrame({"day": days}))
    retail.add_report("r", "SELECT day FROM t WHERE day >= :since", parameters={"since": days[1]})
    assert column(retail.report("r"), "day") == days[1:]
    assert column(retail.report("r", since=days[0]), "day") == days


def test_reports_that_cannot_run_are_refused(realm, reporting):
    attempts = [
        (InputError, lambda: reporting.add_report("r", "SELECT nope FROM sales WHERE id = :id")),
        (NotFoundError, lambda: reporting.add_report("r", "SELECT 1 FROM absent")),
        (NotFoundError, lambda: reporting.add_report("r", "FROM sales", chart="bar", y="nope")),
        (InputError, lambda: reporting.add_report("r", "FROM sales", x="id")),
        (InputError, lambda: reporting.add_dataset("dear", "dear", "qty > 1")),
        (RefusedError, lambda: reporting.add_dataset("Sales", "sales", "qty > 1")),
        (RefusedError, lambda: reporting.drop_report("dear")),
    ]
    for error, attempt in attempts:
        with unchanged(realm), pytest.raises(error):
            attempt()


def test_a_chart_and_a_dashboard_are_drawn(reporting, shell):
    shell("%project retail")
    shown = shell.shown("%report units")
    assert "text/html" not in shown  # JupyterLab would prefer it to the chart.
    assert shown[MIME]["data"]["values"] == [{"x": "1", "y": 1}, {"x": "3", "y": 2}]
    assert shown[MIME]["encoding"]["y"]["title"] == "qty"
    board = shell("%report board least=5")
    assert column(board["over"], "id") == [2]
    title, chart, table = board.panels()
    assert "&lt;b&gt;All" in title["text/html"] and chart[MIME] == shown[MIME]
    assert table["text/plain"] in shell.out


def test_a_failing_report_leaves_the_rest_of_its_dashboard(reporting, shell):
    reporting.add_report("bad", "SELECT CAST(shop AS INT) AS n, shop FROM shops", chart="bar")
    reporting.add_dashboard("board", ["bad", "units"])
    _, bad, good = shell("%report board --project retail").panels()
    assert bad["text/plain"].startswith("bad\nThe rows cannot be shown") and MIME in good
    assert shell.out.count("cannot be shown") == 1 and "Traceback" not in shell.out


def test_reports_travel_with_what_they_need_and_run_under_a_prefix(realm, reporting):
    reporting.create_package("core", tables="*", reports="board")
    team = realm.project("team", create=True)
    team.load_table("sales", pl.DataFrame({"other": [1]}))
    team.inject("core", prefix="c_")
    assert sorted(column(team.reports(), "name")) == ["c_board", "c_dear", "c_over", "c_units"]
    assert column(team.report("c_board")["c_units"], "qty") == [1, 2]
    team.detach_package("core")
    assert team.reports().is_empty()


def test_a_new_package_of_reports_must_name_its_tables(realm, reporting):
    with unchanged(realm), pytest.raises(RefusedError, match='column of "sales", "shops"'):
        reporting.create_package("p", reports="board")
    reporting.create_package("p", tables="shops")
    assert reporting.create_package("p", reports="places").table_names == ["shops"]


def test_a_chosen_report_needs_its_tables_in_the_package(realm, reporting):
    with unchanged(realm), pytest.raises(RefusedError, match='"board" needs table "sales"'):
        reporting.create_package("p", tables="shops", reports=["board"])
    package = reporting.create_package("p", tables="shops")
    assert [item.name for item in package.attachments()] == ["places"]
    assert '"units" needs table "sales", which the package lacks, so it is left out' in repr(
        package
    )


def test_metadata_flows_live_through_compound_packages(realm, retail, team):
    team.create_package("onward")
    third = realm.project("third", create=True)
    third.inject("onward")
    price = {"label": "Price", "unit": "EUR", "format": ",.2f", "tags": ["money"]}
    retail.describe_table("sales", "One row a sale", {"price": price, "qty": "Pieces"})
    team.describe_table("sales", columns={"qty": "Units"})

    assert row(third.tables(), "sales")["description"] == "One row a sale"
    assert row(third.columns("sales"), "price").items() >= price.items()
    assert row(third.columns("sales"), "qty")["description"] == "Units"
    shown = third["sales"]._repr_mimebundle_()["text/plain"]
    assert "Price (EUR)" in shown and "2.50" in shown and "One row a sale" in shown
    assert (realm.package("core").status, retail.create_package("core").version) == ("online", 1)


def test_metadata_can_be_left_out_at_either_end(realm, retail, team):
    retail.describe_table("sales", "A secret")
    team.inject("core", metadata=False)
    assert row(team.tables(), "sales")["description"] is None
    retail.create_package("bare", metadata=False)
    assert not [p for p in realm.path.glob("hub/packages/bare/*/*") if b"secret" in p.read_bytes()]


def test_search_finds_packages_tables_and_columns(realm, retail):
    retail.describe_table("sales", "Till receipts", {"qty": {"description": "Sold, at any price"}})
    assert realm.search("PRICE").select("kind", "column").rows() == [
        ("column", "price"),
        ("column", "qty"),
    ]
    assert realm.search("receipts till").select("kind", "table").rows() == [("table", "sales")]
    assert column(realm.search("cor"), "kind") == ["package"]
    assert realm.search("(").is_empty()


def test_a_parameter_may_be_called_name(retail, shell):
    retail.add_report("r", "SELECT * FROM shops WHERE shop = :name")
    assert column(shell("%report r name=north --project retail"), "shop") == ["north"]


def test_metadata_reaches_consumers_of_an_earlier_build(retail, team, sales):
    retail.rebuild(force=True)
    retail.load_table("sales", sales)
    retail.create_package("core")
    retail.describe_table("sales", "Rebuilt")
    assert row(team.tables(), "sales")["description"] == "Rebuilt"
