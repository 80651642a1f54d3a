"""The variables that magics bind: their forms, and how they follow the open project."""

import pandas as pd
import polars as pl
import pytest

from tests.support.snapshots import column

FORMS = {"lazy": pl.LazyFrame, "polars": pl.DataFrame, "pandas": pd.DataFrame}
EDITS = {
    "polars": "sales[0, 'qty'] = 99",
    "pandas": "sales.loc[0, 'qty'] = 99",
}


def publish_first_row(retail, sales):
    retail.load_table("sales", sales.head(1))
    retail.create_package("core")


@pytest.mark.parametrize("form", ["polars", "pandas"])
def test_a_dataframe_follows_its_table(retail, sales, shell, form):
    shell(f"%project team\n%inject core --as {form}")
    assert f"Variables ({form} DataFrames): sales, shops" in shell.out
    shell("%derive sales net = price * qty")
    assert list(shell.variables["sales"]["net"]) == [5, 4, 10]
    publish_first_row(retail, sales)
    shell("%refresh")
    assert type(shell.variables["sales"]) is FORMS[form]
    assert list(shell.variables["sales"]["net"]) == [5]
    assert isinstance(shell("%inject core\nsales"), pl.LazyFrame)


@pytest.mark.parametrize("form", EDITS)
def test_edits_to_a_dataframe_stay_until_it_is_asked_for_again(retail, sales, shell, form):
    shell(f"%project team\n%inject core --as {form}\n{EDITS[form]}")
    assert column(shell("%table sales"), "qty") == [2, 1, 10]
    publish_first_row(retail, sales)
    shell("%refresh\n%tables")
    assert shell.out.count("You have edited sales") == 1
    shell("%project other\n%project retail\n%project team\n%inject core")
    assert list(shell.variables["sales"]["qty"]) == [99, 1, 10]
    assert list(shell(f"%inject core --as {form}\nsales")["qty"]) == [2]


@pytest.mark.parametrize("form", FORMS)
def test_a_result_comes_in_the_form_that_was_asked_for(retail, shell, form):
    retail.add_report("r", "SELECT id FROM sales")
    retail.add_dashboard("board", "r")
    shell(f"%project retail\n%query SELECT id FROM sales --as {form} --into found")
    results = [shell(f"{line} --as {form}") for line in ("%table sales", "%report r")]
    results += [shell.variables["found"], shell(f"%report board --as {form}")["r"]]
    assert all(isinstance(result, FORMS[form]) for result in results)
    assert 'one of "lazy", "polars", "pandas"' in shell.fails("%inject core --as numpy")


def test_variables_leave_with_their_project_and_return_with_it(retail, sales, shell):
    shell("%project team\n%inject core --as pandas\n%project other")
    assert "Variables removed, as their tables are not here: sales, shops" in shell.out
    assert not {"sales", "shops"} & shell.variables.keys()
    publish_first_row(retail, sales)
    shell("shops = 'mine'\n%project retail")
    assert column(shell.variables["sales"], "id") == [3]
    shell("%project team")
    assert isinstance(shell.variables["sales"], pd.DataFrame)
    assert list(shell.variables["sales"]["id"]) == [3, 1, 2]
    assert shell.variables["shops"] == "mine"


@pytest.mark.parametrize("line", ["%realm elsewhere", "%config Injectlab.realm = 'elsewhere'"])
def test_variables_leave_with_their_realm(retail, shell, line):
    shell(f"%project team\n%inject core\n{line}")
    assert "sales" not in shell.variables


def test_a_plotting_library_takes_an_injected_table(retail, shell):
    shell("import matplotlib; matplotlib.use('agg'); import seaborn")
    shell("%project team\n%inject core --as pandas")
    axes = shell("seaborn.barplot(sales, x='id', y='qty')")
    assert [bar.get_height() for bar in axes.patches] == [1, 10, 2]


@pytest.mark.parametrize("form", EDITS)
def test_nan_in_a_list_or_a_struct_is_no_edit(retail, shell, form):
    nan = float("nan")
    rows = pl.DataFrame(
        {"a": [[nan, 1.0], None], "b": [{"x": nan, "y": [nan]}] * 2, "c": [[[nan], []]] * 2}
    ).with_columns(d=pl.struct(n=pl.lit(1, pl.Int128), x=nan))
    retail.load_table("sales", rows.with_columns(qty=1))
    retail.create_package("core")
    shell(f"%project team\n%inject core --as {form}")
    publish_first_row(retail, rows.with_columns(qty=2))
    assert list(shell("%refresh\nsales")["qty"]) == [2]
    assert list(shell(f"{EDITS[form]}\n%derive sales one = 1\nsales")["qty"]) == [99]
