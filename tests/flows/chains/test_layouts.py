from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from injectlab.errors import InputError
from tests.flows.chains.samples import saved

BANK = """
[parser.bank]
format = "fixed"
layout = "detail"
%s
[parser.bank.layouts.header]
match = "H"
widths = { day = [2, 11] }
schema = { day = "date" }
[parser.bank.layouts.detail]
match = "D"
parent = "header"
widths = { amount = [2, 5] }
schema = { amount = "integer" }
[parser.bank.layouts.trailer]
match = "T"
parent = "header"
widths = { n = [2, 4] }
counts = { n = ["detail"] }
[parser.bank.layouts.end]
match = "Z"
widths = { n = [2, 4] }
counts = { n = ["header", "detail", "trailer", "end"] }
"""
REJECTING = 'outputs = ["bad"]\nrejects_to = "bad"\nmax_rejects = 5'
JOIN = (
    "select day, amount from input join header using (file, header_line) order by file, detail_line"
)
FILE = "H2026-01-01\nD  10\nD  20\nT002\nH2026-01-02\nD  30\nT001\nZ008\n"


def test_each_layout_is_a_table_that_names_its_parent(project):
    project.add_components(BANK % "")
    path = saved("a.txt", FILE)
    details = project.run_chain("bank", path).collect()
    assert details.columns == ["file", "detail_line", "header_line", "amount"]
    assert details.rows() == [("a.txt", 2, 1, 10), ("a.txt", 3, 1, 20), ("a.txt", 6, 5, 30)]
    headers = project.run_chain("bank", path, layout="header").collect()
    assert headers.rows() == [("a.txt", 1, date(2026, 1, 1)), ("a.txt", 5, date(2026, 1, 2))]


@settings(max_examples=10)
@given(
    st.lists(st.lists(st.lists(st.integers(0, 99), max_size=3), max_size=3), min_size=1, max_size=2)
)
def test_details_join_their_own_headers_across_files(project, files):
    project.add_components(BANK % f'steps = [{{ sql = "{JOIN}" }}]')
    paths, expected = [], []
    for month, batches in enumerate(files, 1):
        lines = []
        for day, amounts in enumerate(batches, 1):
            lines += [
                f"H{date(2026, month, day)}",
                *(f"D{a:4}" for a in amounts),
                f"T{len(amounts)}",
            ]
            expected += [(date(2026, month, day), amount) for amount in amounts]
        paths.append(saved(f"{month}/a.txt", "\n".join([*lines, f"Z{len(lines) + 1}"])))
    assert project.run_chain("bank", paths).collect().rows() == expected


@pytest.mark.parametrize("options", ["", REJECTING])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FILE.replace("D  20\n", ""), '"trailer" on line 3 has n = "002", but it follows 1 record'),
        (FILE.replace("T001", "Tone"), 'n = "one"'),
        (FILE.replace("T001", "T"), 'n = ""'),
        (FILE.replace("Z008", "Z007"), "follows 8 records"),
        (FILE.partition("T001")[0], '"trailer" is missing'),
        (FILE.partition("H2026-01-02")[0], '"end" is missing'),
        (FILE.replace("H2026-01-02", "?2026-01-02"), "Line 5 matches none of the layouts"),
        ("\n", '"end" is missing'),
    ],
)
def test_an_incomplete_file_fails_whatever_the_tolerance(project, options, content, message):
    project.add_components(BANK % options)
    with pytest.raises(InputError, match=message):
        project.run_chain("bank", content.encode(), **({"bad": None} if options else {}))


def test_a_bad_record_fails_the_file_by_its_line(project):
    project.add_components(BANK % "")
    with pytest.raises(InputError, match='Line 6: "3O" in "amount"'):
        project.run_chain("bank", FILE.replace("30", "3O").encode())
    with pytest.raises(InputError, match='Line 1: No "header" comes before it'):
        project.run_chain("bank", b"D   1\nT1\nZ3")


def test_rejected_records_are_counted_and_take_their_children_along(project):
    project.add_components(
        BANK % REJECTING
        + f"""
        [chain.c]
        outputs = ["bad"]
        steps = [
          {{ run_parser = "bank", with = {{ layout = "header" }}, into = "header" }},
          {{ run_parser = "bank" }},
          {{ sql = "{JOIN}" }},
        ]"""
    )
    content = FILE.replace("01-02", "01-32").replace("  10", "  1O").encode()
    assert project.run_chain("c", content, bad="bad.csv").collect().rows() == [
        (date(2026, 1, 1), 20)
    ]
    bad = pl.read_csv("bad.csv")
    assert bad["line"].to_list() == [2, 5, 6, 7]
    assert bad["reason"][2] == 'Its "header" on line 5 is rejected'


LAYOUTS = {
    "item": {"match": "D;", "columns": ["type", "name"]},
    "end": {"match": "T;", "columns": ["type", "n"], "counts": {"n": ["item"]}},
}


@pytest.mark.parametrize(
    "parser", [{"format": "csv", "separator": ";"}, {"format": "pattern", "delimiter": ";"}]
)
def test_delimited_layouts(project, parser):
    rejecting = {"outputs": ["bad"], "rejects_to": "bad", "max_rejects": 2}
    project.add_components(
        {"parser": {"p": {"layouts": LAYOUTS, "layout": "item", **rejecting, **parser}}}
    )
    result = project.run_chain("p", b'D;"a b"\nnoise\nD;c;d\nD;e\nT;3\n', bad="bad.csv").collect()
    assert result.select("item_line", "name").rows() == [(1, "a b"), (4, "e")]
    assert pl.read_csv("bad.csv")["record"].to_list() == ["noise", "D;c;d"]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"parent": "end"}, "comes before it"),
        ({"counts": {"name": ["other"]}}, "is no layout"),
        ({"counts": {"nome": ["item"]}}, "nome"),
        ({"columns": []}, "needs one of"),
        ({"columns": ["type", "file"]}, "Rename that field"),
        ({"colums": []}, "The keys are match, columns"),
        ({"match": "("}, "regex"),
    ],
)
def test_faulty_layouts(project, item, message):
    layouts = LAYOUTS | {"item": LAYOUTS["item"] | item}

    def define_and_run():
        project.add_components(
            {"parser": {"p": {"format": "csv", "layouts": layouts, "layout": "end"}}}
        )
        project.run_chain("p", b"D;a")

    with pytest.raises(InputError, match=message):
        define_and_run()
