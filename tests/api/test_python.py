import subprocess
import sys

import polars as pl
import pytest

from injectlab import InputError, NotFoundError, RefusedError
from tests.support.snapshots import column, unchanged


def test_an_argument_of_the_wrong_type_is_named_and_changes_nothing(realm, retail, team, sales):
    attempts = {
        "follow": lambda: team.inject("core", follow=1),
        "message": lambda: retail.create_package("p", message=42),
        "key": lambda: retail.load_table("t", sales, key=5),
        "tables": lambda: retail.create_package("p", tables=["sales", 5]),
        "columns": lambda: retail.describe_table("sales", columns=["price"]),
        "net": lambda: retail.derive("sales", net=pl.col("price")),
        "force": lambda: retail.drop_table("sales", force="false"),
        "reason": lambda: realm.yank("core@1", None),
    }
    for name, attempt in attempts.items():
        with unchanged(realm), pytest.raises(InputError, match=f"^{name} must be"):
            attempt()
    with pytest.raises(InputError, match="must be SQL as text"):
        attempts["net"]()


def test_text_that_cannot_be_stored_changes_nothing(realm, retail):
    with unchanged(realm), pytest.raises(InputError, match="cannot be stored"):
        retail.add_report("r", "FROM sales", description="\ud800")


def test_a_package_stands_for_its_name_and_any_collection_for_a_list(realm, retail, team):
    package = retail.create_package("core", tables=retail.tables()["name"].head(1))
    team.refresh(package)
    assert list(team) == ["sales"]
    assert column(realm.consumers(package), "version") == [2]


def test_to_pandas_loses_no_digit_at_any_depth(retail):
    big = 2**60 + 1
    wide = pl.Series([2**100], dtype=pl.Int128)
    retail.load_table("t", pl.DataFrame({"list": [[big, None]], "wide": wide}))
    frame = retail.to_pandas("t")
    assert (frame["list"][0], frame["wide"][0]) == ([big, None], 2**100)


def test_drop_dataset_undoes_add_dataset_and_leaves_other_reports(retail):
    retail.add_dataset("dear", "sales", "price > 2")
    retail.add_report("total", "SELECT sum(qty) FROM dear")
    with pytest.raises(RefusedError, match='"total" is built on "dear"'):
        retail.drop_dataset("dear")
    with pytest.raises(NotFoundError, match='No dataset "total"'):
        retail.drop_dataset("total")
    retail.drop_report("total")
    retail.define_dataset("dear", {"id": pl.Int64})
    retail.drop_dataset("dear")
    assert (retail.model().height, column(retail.reports(), "name")) == (0, ["dear"])
    retail.drop_dataset("dear")
    assert retail.reports().is_empty()


def test_a_duration_that_python_cannot_hold_is_bad_input(realm):
    with pytest.raises(InputError, match="grace must be a duration such as 7d"):
        realm.gc(grace="99999999999999d")


def test_a_formula_cannot_name_its_table(retail):
    with pytest.raises(InputError):
        retail.derive("sales", twice="t.price * 2")


def test_a_plain_import_knows_every_kind_of_item_and_finds_every_command():
    program = """
import sys, injectlab
from injectlab.store.records.base import Item
assert not {"IPython", "numpy", "pyarrow", "sqlglot"} & sys.modules.keys()
assert not {"injectlab.flows", "injectlab.metadata", "injectlab.readers"} & sys.modules.keys()
assert not {"injectlab.tables.profiling", "injectlab.tables.query.reports"} & sys.modules.keys()
kinds = dict(Item.kinds)
assert "gc" in dir(injectlab.Realm()) and injectlab.Project.run_chain.__doc__
assert not hasattr(injectlab.Realm(), "run_chain")
import injectlab.commands.registry
assert Item.kinds == kinds
"""
    subprocess.run([sys.executable, "-c", program], check=True)
