import csv
import io
import json
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from injectlab.errors import InputError
from tests.flows.chains.samples import saved

SCHEMA = {"day": "date", "n": "integer"}
REJECTING = {"outputs": ["bad"], "rejects_to": "bad", "max_rejects": "100%"}
ROWS = [("2026-01-31", "1"), ("2026-02-30", "2"), ("2026-03-01", "x"), ("2026-03-02", "4")]


def run(project, source, **parser):
    project.add_components({"parser": {"p": {"schema": SCHEMA, **REJECTING, **parser}}})
    source = source if isinstance(source, Path) else saved("in.dat", source)
    return project.run_chain("p", source, bad="bad.parquet").collect(), pl.read_parquet(
        "bad.parquet"
    )


def lines(template, first):
    return "\n".join([first, *(template % row for row in ROWS)]) + "\n"


@pytest.mark.parametrize(
    ("content", "parser"),
    [
        (lines("%s,%s", "day,n"), {"format": "csv"}),
        (lines("%s;%s", "sep=;"), {"format": "csv", "header": False, "columns": ["day", "n"]}),
        (lines("%s%s", ""), {"format": "fixed", "widths": {"day": 10, "n": 1}}),
        (lines("%s | %s", "day | n"), {"format": "pattern", "delimiter": r" \| "}),
        (lines("%s: %s", ""), {"format": "pattern", "pattern": "(?<day>.*): (?<n>.*)"}),
        (lines('{"day": "%s", "n": "%s"}', ""), {"format": "jsonl"}),
        (lines('<r day="%s"><n>%s</n></r>', "<all>") + "</all>", {"format": "xml"}),
    ],
)
def test_bad_values_go_to_the_rejects_with_line_and_reason(project, content, parser):
    good, bad = run(project, content, **parser)
    assert good.rows() == [(date(2026, 1, 31), 1), (date(2026, 3, 2), 4)]
    assert bad.drop("record").rows() == [
        ("in.dat", 3, '"2026-02-30" in "day" is not a valid date'),
        ("in.dat", 4, '"x" in "n" is not a valid integer'),
    ]
    assert "2026-02-30" in bad["record"][0]


@pytest.mark.parametrize(
    ("good", "malformed", "parser"),
    [
        ("2026-01-31,1", ["2026-01-31", "2026-01-31,1,2", '"2026,1', '"a"b,1'], {"format": "csv"}),
        ("2026-01-311", ["2026-01-3112"], {"format": "fixed", "widths": {"day": 10, "n": 1}}),
        ('{"day": "2026-01-31", "n": 1}', ['{"day": ', "[1]", "{}"], {"format": "jsonl"}),
    ],
)
def test_a_malformed_line_spoils_no_other(project, good, malformed, parser):
    header = "day,n" if parser["format"] == "csv" else ""
    for line in malformed:
        rows, bad = run(project, "\r\n".join([header, good, "", line, good, good]), **parser)
        assert rows.rows() == [(date(2026, 1, 31), 1)] * 3
        assert bad.select("line", "record").rows() == [(4, line)]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.text('ab,"\n', min_size=1), st.sampled_from(["ok", "day", "wide"]))))
def test_every_record_is_kept_or_rejected_on_its_own_line(project, records):
    text, kept, rejected = io.StringIO(), [], []
    text.write("n,day,note\n")
    for n, (note, fault) in enumerate(records):
        if fault == "ok":
            kept.append((n, date(2026, 1, 31), note))
        else:
            rejected.append(text.getvalue().count("\n") + 1)
        day = "soon" if fault == "day" else "2026-01-31"
        csv.writer(text).writerow([n, day, note, *["more"] * (fault == "wide")])
    good, bad = run(project, text.getvalue(), format="csv", skip_rows=0, separator=",")
    assert (good.rows(), bad["line"].to_list()) == (kept, rejected)


def test_many_batches_and_a_footer(project):
    days = [str(date(2020, 1, 1) + timedelta(n % 999)) for n in range(120_000)]
    broken = [7, 49_999, 50_000, 119_999]
    rows = [f"{'?!' if n in broken else day},{n}" for n, day in enumerate(days)]
    text = "\n".join(["day,n", *rows, "end"])
    good, bad = run(project, text, format="csv", skip_footer=1, max_rejects=4)
    assert good["n"].to_list() == [n for n in range(120_000) if n not in broken]
    assert bad["line"].to_list() == [n + 2 for n in broken]


def test_good_records_are_read_as_without_the_bad_ones(project):
    text = (
        "day;n;id\n13.01.2026;1.234,50;1\n03.04.2026;N/A;2\n99.01.2026;1;three\n1.1.2026;0,125;4\n"
    )
    good, bad = run(project, text, format="csv", schema={"day": "date", "n": "decimal(9,2)"})
    assert good.rows() == [(date(2026, 1, 13), Decimal("1234.50"), 1), (date(2026, 4, 3), None, 2)]
    assert bad["line"].to_list() == [4, 5]


def test_an_ambiguous_date_that_nothing_settles_is_rejected(project):
    good, bad = run(project, "day,n\n2026-01-31,1\n03/04/2026,2\n,3\n", format="csv")
    assert good.rows() == [(date(2026, 1, 31), 1), (None, 3)]
    assert bad["line"].to_list() == [3]
    assert "day_first" in bad["reason"].item()


def test_a_stated_convention_rejects_what_goes_against_it(project):
    text = "day,n\n03/04/2026,1\n01/13/2026,2\n"
    good, bad = run(project, text, format="csv", day_first=True)
    assert (good.rows(), bad["line"].to_list()) == ([(date(2026, 4, 3), 1)], [3])


@pytest.mark.parametrize(("enough", "too_few"), [(2, 1), ("50%", "49.9%")])
def test_beyond_the_tolerance_nothing_is_written(project, enough, too_few):
    with pytest.raises(InputError, match=r"more than 1 bad record\. Line 3: .*raise max_rejects"):
        run(project, lines("%s,%s", "day,n"), format="csv", max_rejects=too_few)
    assert not Path("bad.parquet").exists()
    assert project.run_chain("p", "in.dat", bad=None, max_rejects=enough).collect().height == 2


def test_each_file_has_its_own_lines_and_tolerance(project):
    for night in "12":
        saved(f"in/{night}/a.csv", f"day,n\n2026-01-31,{night}\nsoon,0\n")
    good, bad = run(project, Path("in"), format="csv", max_rejects=1)
    assert good["n"].to_list() == [1, 2]
    assert bad.select("file", "line").rows() == [("1/a.csv", 3), ("2/a.csv", 3)]


def test_a_clean_or_wholly_bad_delivery_keeps_its_columns(project):
    assert run(project, "day,n\n2026-01-31,1\n", format="csv")[1].shape == (0, 4)
    for text, format in ("day,n\nsoon,1\n", "csv"), ("{\n", "jsonl"):
        good, bad = run(project, text, format=format)
        assert (good.schema, bad.height) == ({"day": pl.Date, "n": pl.Int64}, 1)


def test_through_a_chain_and_as_content(project):
    parser = {"format": "csv", "schema": SCHEMA, **REJECTING}
    steps = [{"run_parser": "p"}, {"sql": "select sum(n) as n from input"}]
    project.add_components(
        {"parser": {"p": parser}, "chain": {"c": {"outputs": ["bad"], "steps": steps}}}
    )
    result = project.apply_chain("c", {"text": lines("%s,%s", "day,n")})
    assert result["rows"].item() == 5
    assert [row["line"] for row in csv.DictReader(io.StringIO(result["files"]["bad"]["text"]))] == [
        "3",
        "4",
    ]
    project.run_chain("c", saved("in.csv", lines("%s,%s", "day,n")), bad="bad.json")
    assert json.loads(Path("bad.json").read_text())[1]["record"] == "2026-03-01,x"


@pytest.mark.parametrize(
    ("parser", "message"),
    [
        ({"max_rejects": None}, "need each other"),
        ({"max_rejects": "101%"}, "max_rejects"),
        ({"outputs": []}, 'Declare "bad"'),
        ({"strict": True}, "strict"),
        ({"format": "workbook"}, "does not apply"),
    ],
)
def test_faulty_definitions(project, parser, message):
    with pytest.raises(InputError, match=message):
        run(project, "", **{"format": "csv", **parser})


@pytest.mark.parametrize("kind", ["integer", "float", "decimal(9,2)", "date", "boolean"])
def test_a_value_is_rejected_only_if_it_would_fail_a_delivery(project, kind):
    values = ["7", " 1.5 ", "1e3", "nan", "$5", "1,234", "45000", "none", "t", "x1", "1/2/2026"]
    options = {"schema": {"v": kind}, "day_first": True, "decimal_comma": False}
    options |= {"format": "csv", "separator": "|", "skip_rows": 0}
    project.add_components({"parser": {"plain": options}})
    failing = []
    for value in values:
        try:
            project.run_chain("plain", f"v|w\n{value}|a\n".encode()).collect()
        except InputError:
            failing.append(f"{value}|a")
    _, bad = run(project, "v|w\n" + "".join(f"{value}|a\n" for value in values), **options)
    assert bad["record"].to_list() == failing


@pytest.mark.parametrize("parser", [{"format": "csv"}, {"format": "pattern", "delimiter": ","}])
def test_a_total_is_neither_a_row_nor_a_bad_record(project, parser):
    content = "day,n\n2026-01-31,1\n2026-02-30,2\n2026-03-01,4\nTotal,{}\n"
    good, bad = run(project, content.format(7), **parser)
    assert (good["n"].to_list(), bad["line"].to_list()) == ([1, 4], [3])
    with pytest.raises(InputError, match=r"may be a total.*skip_footer=2"):
        run(project, content.format(9) + "The end\n", **parser)
