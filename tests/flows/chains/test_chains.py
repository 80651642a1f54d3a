import gc
import pickle
from pathlib import Path

import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

from injectlab.errors import InputError
from injectlab.flows.chains.failures import ChainError
from tests.flows.chains.samples import ORDERS, counted, files_here, saved

PARTS = """
[mapper.above]
parameters = { least = 0 }
sql = "select * from input where amount > :least"

[serializer.refunds]
format = "csv"
steps = [{ sql = "select id from input where amount < 0" }]

[chain.clean]
parameters = { least = 20 }
outputs = ["rejects"]
steps = [
  { run_serializer = "refunds", to = "rejects" },
  { run_mapper = "above", with = { least = ":least" } },
]
"""


def chain(project, steps, **more):
    project.add_components(PARTS)
    project.add_components({"chain": {"c": {"steps": steps, **more}}})


def ids(frame):
    return frame.collect().get_column("id").to_list()


def test_steps_make_one_lazy_plan_that_polars_optimises(project):
    chain(project, [{"run_mapper": "above"}, {"sql": "select id from input where id < 3"}])
    source, reads = counted(ORDERS)
    result = project.run_chain("c", source)
    assert isinstance(result, pl.LazyFrame) and reads == []
    assert ids(result) == [1, 2]
    assert [sorted(columns) for columns in reads] == [["amount", "id"]]
    ORDERS.write_parquet("orders.parquet")
    assert project.run_chain("c", "orders.parquet").explain().count("SELECTION") == 1


def test_a_side_file_is_written_in_the_same_pass(project):
    project.add_components(PARTS)
    source, reads = counted(ORDERS)
    result = project.run_chain("clean", source, rejects="rejects.csv")
    assert Path("rejects.csv").read_text() == "id\n4\n"
    assert ids(result) == ids(result) == [2, 3, 5]
    assert len(reads) == 1


def test_a_side_file_needs_a_path_or_none(project):
    project.add_components(PARTS)
    with pytest.raises(ChainError, match='writes "rejects"'):
        project.run_chain("clean", ORDERS)
    assert ids(project.run_chain("clean", ORDERS, rejects=None, least=100)) == [2]
    assert files_here() == []


def test_a_chain_calls_a_chain(project):
    steps = [
        {"run_chain": "clean", "with": {"least": 40, "rejects": "bad"}},
        {"run_serializer": "jsonl"},
    ]
    chain(project, steps, outputs=["bad"])
    source, reads = counted(ORDERS)
    project.run_chain("c", source, bad="bad.txt", output="good.txt")
    assert (ids(pl.scan_csv("bad.txt")), ids(pl.scan_ndjson("good.txt"))) == ([4], [2, 5])
    assert len(reads) == 1


def test_a_default_is_not_captured_by_the_callers_namesake(project):
    chain(project, [{"run_mapper": "above"}], parameters={"least": 100})
    assert ids(project.run_chain("c", ORDERS)) == [1, 2, 3, 5]


def test_explicit_scope_and_variables_read_the_input_once(project):
    steps = [
        {"run_mapper": "above", "with": {"least": 100}, "into": "large"},
        {"sql": "select * from input where amount < 0"},
        {"run_mapper": "above", "input": "input", "with": {"least": 40}, "into": "middling"},
        {
            "sql": "select id from input union all select id from large "
            "union all select id from middling"
        },
    ]
    chain(project, steps)
    source, reads = counted(ORDERS)
    assert sorted(ids(project.run_chain("c", source))) == [2, 2, 4, 5]
    assert len(reads) == 1


def test_a_query_that_names_a_table_twice_reads_it_once(project):
    sql = "select id from input where amount < 0 union all select id from input where amount > 99"
    chain(project, [{"sql": sql}])
    source, reads = counted(ORDERS)
    assert sorted(ids(project.run_chain("c", source))) == [2, 4]
    assert len(reads) == 1


def test_a_lookup_is_read_only_when_it_is_needed(project):
    steps = [
        {"run_parser": "xml", "input": "regions_file", "into": "regions"},
        {
            "sql": "select id, boss from input join regions using (region) order by id",
            "when": ":enrich",
        },
    ]
    chain(project, steps, inputs=["regions_file"], parameters={"enrich": False})
    assert ids(project.run_chain("c", ORDERS, regions_file="absent.xml")) == [1, 2, 3, 4, 5]
    with pytest.raises(ChainError, match="step 1 .*absent.xml"):
        project.run_chain("c", ORDERS, regions_file="absent.xml", enrich=True)
    path = saved("regions.xml", '<all><one region="north" boss="N"/></all>')
    result = project.run_chain("c", ORDERS, regions_file=path, enrich=True)
    assert result.collect().rows() == [(1, "N"), (3, "N")]


def test_a_parser_calls_others(project):
    project.add_components("""
        [parser.tags]
        format = "pattern"
        delimiter = "/"
        columns = ["size", "colour"]

        [parser.items]
        format = "csv"
        inputs = ["prices"]
        steps = [
          { run_parser = "tags", column = "tags" },
          { sql = "select id, colour, price from input join prices using (size)" },
        ]
    """)
    items, prices = saved("i.csv", "id,tags\n1,L/red\n"), saved("p.csv", "size,price\nL,9\n")
    assert project.run_chain("items", items, prices=prices).collect().rows() == [(1, "red", 9)]


def test_each_group_in_turn(project):
    sql = "select id from input order by amount desc limit 1"
    chain(project, [{"sql": sql, "for_each": ["region"]}])
    source, reads = counted(ORDERS)
    result = project.run_chain("c", source)
    assert reads == []
    assert result.collect().rows() == [("north", 3), ("south", 2), (None, 4)]
    assert project.run_chain("c", ORDERS.clear()).collect().columns == ["region", "id"]


def test_groups_share_one_reading_of_a_named_input(project):
    sql = "select id, rate from input cross join rates where amount > 20"
    chain(project, [{"sql": sql, "for_each": ["region"]}], inputs=["rates"])
    rates, reads = counted(pl.DataFrame({"rate": [2]}))
    assert ids(project.run_chain("c", ORDERS, rates=rates)) == [3, 2, 5]
    assert len(reads) == 1


def test_a_file_for_each_group_stays_where_the_caller_said(project):
    chain(project, [{"run_serializer": "csv", "for_each": ["*"], "to": "parts"}], outputs=["parts"])
    frame = pl.DataFrame({"id": range(6), "*": ["a", "../up", None, "", "..", "a"]})
    with pytest.raises(ChainError, match=r"out/\{\*\}.csv"):
        project.run_chain("c", frame, parts="one.csv")
    source, reads = counted(frame)
    assert ids(project.run_chain("c", source, parts="out/{*}/rows.csv")) == list(range(6))
    folders = ["%2E.%2Fup", "%2E.", "(empty)", "(null)", "a"]
    assert files_here() == [f"out/{folder}/rows.csv" for folder in folders]
    assert ids(pl.scan_csv("out/a/rows.csv")) == [0, 5]
    assert len(reads) == 1


@pytest.mark.parametrize("finish", [pl.LazyFrame.collect, None])
def test_a_failure_names_the_step_and_the_row(project, finish):
    steps = [
        {"sql": "select * from input where id >= 100"},
        {"sql": "select cast(text as integer) as n from input"},
        {"sql": "select sum(n) from input"},
    ]
    chain(project, steps)
    frame = pl.select(id=pl.int_range(600_000)).with_columns(text=pl.col("id").cast(pl.String))
    frame[555_554, "text"] = "oops"
    with pytest.raises(
        ChainError, match=r'(?s)"c", step 2 \(sql\), row 555,455: .*id=555554'
    ) as caught:
        result = project.run_chain("c", frame, output=None if finish else "out.csv")
        result.head(1).collect()
    assert caught.value.row == 555_455
    assert files_here() == []


def test_a_failure_in_a_group_names_it_and_leaves_no_file(project):
    project.add_components("""
        [chain.inner]
        steps = [{ sql = "select cast(amount as tinyint) from input" }, { run_serializer = "csv" }]
    """)
    steps = [
        {"run_serializer": "csv", "to": "all"},
        {"run_chain": "inner", "for_each": ["region"], "to": "each"},
    ]
    chain(project, steps, outputs=["all", "each"])
    saved("all.csv", "old")
    with pytest.raises(ChainError, match='(?s)step 2 .*, step 1 .*row 1: .*Group: region="south"'):
        project.run_chain("c", ORDERS, all="all.csv", each="{region}.csv")
    assert files_here() == ["all.csv"] and Path("all.csv").read_text() == "old"


def test_the_callers_own_mistake_is_not_blamed_on_a_step(project):
    chain(project, [{"run_mapper": "above"}])
    with pytest.raises(pl.exceptions.InvalidOperationError):
        project.run_chain("c", ORDERS).select(pl.col("region").cast(pl.Int64)).collect()


def test_two_outputs_cannot_share_a_file(project):
    project.add_components(PARTS)
    with pytest.raises(ChainError, match="written twice"):
        project.run_chain("clean", ORDERS, rejects="a.csv", output="./a.csv")
    assert files_here() == []


def test_a_result_can_be_pickled(project):
    chain(project, [{"run_mapper": "above"}])
    result = project.run_chain("c", ORDERS)
    assert_frame_equal(pickle.loads(pickle.dumps(result)), result)


def test_spools_are_freed_with_the_result(project):
    project.add_components(PARTS)
    ORDERS.write_csv("orders.csv")

    def spools():
        gc.collect()
        return {file.fd for file in psutil.Process().open_files()} | {
            link.name for link in Path("/proc/self/fd").glob("*") if link.is_file()
        }

    project.run_chain("clean", "orders.csv", rejects="rejects.csv").collect()
    before = spools()
    result = project.run_chain("clean", "orders.csv", rejects="rejects.csv")
    assert len(spools() - before) == 1
    del result
    assert spools() == before


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"run_mapper": "abvoe"}], 'No mapper "abvoe".*Did you mean "above"'),
        ([{"run_parser": "above"}], "is a mapper"),
        ([{"run_chain": "c"}], "cycle: c → c"),
        ([{"run_mapper": "above", "input": "nothing"}], 'No input or variable "nothing"'),
        ([{"run_mapper": "above", "with": {"laest": 1}}], 'Did you mean "least"'),
        ([{"run_mapper": "above", "with": {"least": ":x"}}], 'No parameter "x"'),
        ([{"sql": "select * from other"}], 'No input or variable "other"'),
        ([{"sql": "select amuont from input"}], "amuont"),
        ([{"run_mapper": "above", "for_each": ["regoin"]}], 'Did you mean "region"'),
        ([{"run_mapper": "above", "into": "input"}], "is taken"),
        ([{"run_serializer": "csv"}, {"run_mapper": "above"}], "Only the last step"),
        ([{"run_parser": "csv"}], "got a table"),
    ],
)
def test_a_faulty_chain_is_refused_before_it_runs(project, steps, message):
    chain(project, steps)
    source, reads = counted(ORDERS)
    with pytest.raises(ChainError, match=f'(?s)chain "c", step 1 .*{message}'):
        project.run_chain("c", source, output="out.csv")
    assert reads == [] and files_here() == []


@pytest.mark.parametrize(
    "step",
    [
        {"run_parser": "csv", "input": "own.csv"},
        {"run_parser": "csv", "input": "path"},
        {"run_serializer": "csv", "to": "path"},
        {"run_chain": "clean", "with": {"rejects": "own.csv"}},
        {"run_chain": "clean", "with": {"rejects": ":path"}},
        {"run_serializer": "csv", "with": {"output": "own.csv"}},
    ],
)
def test_a_component_cannot_name_a_file(project, step):
    saved("own.csv", "a\n1\n")
    chain(project, [step], parameters={"path": "own.csv"})
    with pytest.raises(ChainError, match="No (input|output|parameter)"):
        project.run_chain("c", ORDERS)
    assert Path("own.csv").read_text() == "a\n1\n"


def test_calls_that_multiply_are_refused_quickly(project):
    levels = {f"c{n}": {"steps": [{"run_chain": f"c{n + 1}"}] * 10} for n in range(9)}
    project.add_components({"chain": levels | {"c9": {}}})
    with pytest.raises(ChainError, match="300 steps"):
        project.run_chain("c0", ORDERS)


@pytest.mark.parametrize(
    ("definitions", "message"),
    [
        ("[parser.p\n", "line 1"),
        ("", "Nothing is defined"),
        ('format = "csv"', r"\[parser.NAME\]"),
        ('[parser.p]\nformat = "csv"\npath = "a.csv"', "unknown field `path`.*The keys are"),
        ('[parser.p]\nformat = "csv"\nsheet = "a"', '"sheet" does not apply'),
        ('[parser.p]\nformat = "fixed"', "needs `widths`"),
        ('[parser.p]\nformat = "fixed"\nwidths = { a = 5, b = [3, 8] }', '"b" must come after'),
        ('[parser.p]\nformat = "csv"\nschema = { a = "wide" }', "not a type"),
        ('[chain.c]\nsteps = [{ sql = "select 1" }, { into = "x" }]', "exactly one .*step 2"),
        ('[chain.c]\ninputs = ["a"]\nparameters = { a = "x.csv" }', '"a" is taken'),
        ("[chain.csv]", "built in"),
        ("[chain.c]\n[mapper.c]", "Two components"),
        ("a = " + "[" * 5000, "cannot be read"),
        ({"mapper": {"m": {"sql": print}}}, "plain values"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_definition_is_refused(project, definitions, message):
    with pytest.raises(InputError, match=message):
        project.add_components(definitions)
