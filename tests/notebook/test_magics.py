import subprocess
import sys

import polars as pl
import pytest

from injectlab.commands.registry import COMMANDS, REALM_COMMANDS
from tests.support.snapshots import column, unchanged


@pytest.fixture
def team(retail, shell):
    project = shell("%project team")
    shell("%inject core")
    return project


def test_every_command_is_a_documented_magic_of_its_own_name(shell):
    listing = (
        "manager = get_ipython().magics_manager\n"
        "print(*manager.magics['line'], *manager.magics['cell'], *manager.lazy_magics)"
    )
    built_in = set(
        subprocess.check_output([sys.executable, "-m", "IPython", "-c", listing], text=True).split()
    )
    assert "history" in built_in and not (built_in | {"sql"}) & COMMANDS.keys()
    for name, command in [*COMMANDS.items(), *REALM_COMMANDS.items()]:
        assert shell.ipython.find_line_magic(name)
        assert command.parameters.keys() <= command.documentation.parameters.keys(), name
    shell("%inject?")
    assert "%inject REF [TABLES...]" in shell.out and "--prefix" in shell.out


def test_project_says_whether_it_created_or_opened(shell):
    assert shell("p = %project hw1\np").name == "hw1" and "Created" in shell.out
    assert shell("%project hw1").name == "hw1" and "Opened" in shell.out


def test_inject_binds_variables_and_refresh_rebinds(retail, sales, team, shell):
    assert "core@1" in shell.out and "Variables: sales, shops" in shell.out
    shell("%derive sales net = price * qty")
    retail.load_table("sales", sales.head(1))
    retail.create_package("core")
    shell("%project team")
    assert "newer version core@2" in shell.out
    assert column(shell.variables["sales"], "net") == [5, 4, 10]
    shell("%refresh")
    assert column(shell.variables["sales"], "net") == [5]
    shell("%detach_table shops")
    assert "shops" not in shell.variables


def test_a_users_variable_is_never_overwritten(retail, sales, shell):
    retail.load_table("list", sales)
    retail.load_table("Order Lines", sales)
    retail.create_package("core", tables="*")
    shell("sales = 'mine'\n%project team\n%inject core")
    assert "sales_table" in shell.out and "list_table" in shell.out and "Order_Lines" in shell.out
    shell("shops = shops.head(1)\n%detach_all_tables\n%inject core")
    assert shell.variables["sales"] == "mine" and "list" not in shell.variables
    assert column(shell.variables["shops"], "shop") == ["north"]


def test_a_table_shows_its_origin_and_rows_and_escapes_them(retail, team, shell):
    shell("%derive sales \"<b>\" = '<script>' || id")
    shown = shell.shown("sales")
    assert "injected from core@1" in shown["text/plain"] and "3 rows" in shown["text/plain"]
    head, body = shown["text/html"].split("<tbody>")
    *injected, local = head.split("<th ")[1:]
    assert all("success-color" in cell and ">injected<" in cell for cell in injected)
    assert "success-color" not in local and "local" in local and "&lt;b&gt;" in local
    assert "&lt;script&gt;3" in body


def test_cell_magics_take_sql_and_nothing_is_expanded(team, shell):
    shell("x = 1")
    shell(
        "%%derive sales\nlabel = '{x} $x, y = 2'\nbig = CASE WHEN qty > 1 AND\n id = 2 THEN 1 END"
    )
    shell("%%query --into found least=x\nSELECT label, big FROM sales WHERE qty > :least -- note")
    assert shell.variables["found"].collect().rows() == [
        ("{x} $x, y = 2", None),
        ("{x} $x, y = 2", 1),
    ]
    assert column(shell("%query SELECT count(*) AS n FROM shops WHERE shop <> 'it''s'"), "n") == [2]


def test_load_table_takes_a_variable_or_a_path(shell, sales, tmp_path):
    sales.write_csv(tmp_path / "my file.csv")
    shell.variables["frame"] = sales.with_columns(qty=pl.col("qty") + 1).head(1)
    shell("%project p\n%load_table t 'my file.csv' --key id  # a comment")
    shell("%load_table t frame mode=upsert")
    assert column(shell.variables["t"], "qty") == [3, 1, 10]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("%inject cor", 'Did you mean "core"'),
        ("%inject", "REF is missing"),
        ("%inject core --prefx a", 'Did you mean "--prefix"'),
        ("%inject core --prefix", "needs a value"),
        ("%load_table t f --mode add", 'one of "replace"'),
        ("%derive sales price * 2", "not a formula"),
        ("%query SELEC 1", "not a query"),
        ("%describe_table sales 'open", "not closed"),
        ("%tables extra", "extra"),
        ("%derive sales net = price * 2 --projet retail", 'Did you mean "--project"'),
        ("%gc --grace 7", "such as 7d"),
    ],
)
def test_errors_show_no_traceback(team, shell, line, said):
    assert said in shell.fails(line)


def test_a_query_that_fails_as_it_is_shown_has_no_traceback(team, shell):
    shell("%project team\n%query SELECT CAST(shop AS INT) FROM shops")
    assert "cannot be shown" in shell.out and "Traceback" not in shell.out


def test_a_command_needs_an_open_project(shell):
    assert "%project NAME" in shell.fails("%tables")


def test_a_destructive_magic_only_shows_until_it_is_confirmed(realm, team, shell):
    with unchanged(realm):
        shell("%drop_table sales --project retail --force")
        assert "Would drop" in shell.out and '"team"' in shell.out and "--yes" in shell.out
        assert "force" in shell.fails("%drop_table sales --project retail --yes")
    shell("%drop_table sales --project retail --yes --force\n%tables")
    assert "was removed" in shell.out and "sales" not in shell.variables


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("%project re", ["%project retail"]),
        ("%inject c", ["%inject core"]),
        ("%inject core sales sh", ["%inject core sales shops"]),
        ("%inject core --pre", ["%inject core --prefix"]),
        (
            "%create_package p --tables sales,s",
            [f"%create_package p --tables sales,{t}" for t in ("sales", "shops")],
        ),
        ("%load_table t f --mode up", ["%load_table t f --mode upsert"]),
        ("%derive sales net = pri", ["%derive sales net = price"]),
        ("x = %detach_table sa", ["x = %detach_table sales"]),
    ],
)
def test_completion(team, shell, typed, completed):
    shell("%reload_ext injectlab")
    assert shell.complete(typed) == completed


def test_config_and_realm_choose_the_realm(shell, tmp_path, monkeypatch):
    monkeypatch.delenv("INJECTLAB_REALM")
    shell(f"%config Injectlab.realm = {str(tmp_path / 'set')!r}")
    assert (
        shell("%realm").path
        == shell("import injectlab; injectlab.Realm()").path
        == tmp_path / "set"
    )
    assert shell("%realm other").path == tmp_path / "other"


def test_the_open_project_can_be_deleted(team, shell):
    shell("%delete_project team --yes")
    assert "sales" not in shell.variables
    assert "was deleted" in shell.fails("%tables")


def test_publishing_says_each_thing_once(retail, team, sales, shell):
    retail.load_table("salaries", sales)
    shell("%project retail\n%create_package core")
    assert shell.out.count('Left out of package "core": "salaries"') == 1
    shell("%create_package core --tables sales")
    assert shell.out.count('in project "team", the injected table "shops"') == 1
