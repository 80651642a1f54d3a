import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab.errors import InputError
from tests.flows.chains.samples import ORDERS


def mapped(project, frame=ORDERS, **mapper):
    project.add_components({"mapper": {"m": mapper}})
    return project.run_chain("m", frame).collect()


def test_sql_binds_parameters_and_reads_other_inputs(project):
    project.add_components("""
        [mapper.m]
        inputs = ["names"]
        required = ["label"]
        parameters = { least = 30 }
        sql = "select id, name, :label from input join names using (region) where amount >= :least"
        sort = ["id"]
    """)
    names = pl.DataFrame({"region": ["north"], "name": ["N"]})
    text = "'; drop table input --"
    assert project.run_chain("m", ORDERS, names=names, label=text).collect().rows() == [
        (3, "N", text)
    ]
    assert project.run_chain("m", ORDERS, names=names, label="", least=0).collect().height == 2


def test_regrouping(project):
    frame = mapped(
        project, group_by=["region"], aggregate={"total": "sum(amount)", "n": "count(*)"}
    )
    assert frame.rows() == [("north", 40, 2), ("south", 300, 2), (None, -4, 1)]
    assert mapped(project, aggregate={"most": "max(amount)"}).rows() == [(250,)]
    assert mapped(project, group_by=["region"]).rows() == [("north",), ("south",), (None,)]


def test_reordering_is_stable(project):
    frame = mapped(project, sort={"region": "desc"}, rename={"id": "n"}, select=["region", "n"])
    assert frame.rows() == [("south", 2), ("south", 5), ("north", 1), ("north", 3), (None, 4)]


def test_nesting_and_back(project):
    nested = mapped(project, nest={"orders": ["id", "amount"]})
    assert nested.row(0) == ("north", [{"id": 1, "amount": 10}, {"id": 3, "amount": 30}])
    assert_frame_equal(
        mapped(project, nested, unnest=["orders"], sort=["id"], select=ORDERS.columns), ORDERS
    )


def test_unnesting_loses_no_row_and_no_column(project):
    frame = pl.DataFrame({"id": [1, 2], "lines": [[{"id": 7}], []]})
    assert mapped(project, frame, unnest=["lines"]).to_dict(as_series=False) == {
        "id": [1, 2],
        "lines.id": [7, None],
    }


def test_names_that_look_like_patterns(project):
    frame = pl.DataFrame({"*": [1, 1, 0], "^a$": [1, 2, 3], "a": [7, 8, 9]})
    grouped = mapped(project, frame, group_by=["*"], aggregate={"^a$": 'sum("^a$")'})
    assert grouped.to_dict(as_series=False) == {"*": [0, 1], "^a$": [3, 3]}
    assert mapped(project, frame, sort=["*"], select=["^a$"]).rows() == [(3,), (1,), (2,)]
    nested = mapped(project, frame, nest={"^b$": ["*", "^a$"]})
    assert_frame_equal(mapped(project, nested, unnest=["^b$"], select=frame.columns), frame)
    assert mapped(project, frame, nest={"r": ["^a$", "a"]}).columns == ["*", "r"]


@pytest.mark.parametrize(
    "mapper",
    [
        {"sql": "select * from read_csv('own.csv')"},
        {"sql": "copy (select 1) to 'own.csv'"},
        {"aggregate": {"n": "(select count(*) from read_csv('own.csv'))"}},
    ],
)
def test_sql_cannot_touch_files(project, mapper):
    ORDERS.write_csv("own.csv")
    with pytest.raises(InputError, match="files"):
        mapped(project, **mapper)
    assert_frame_equal(pl.read_csv("own.csv"), ORDERS)
