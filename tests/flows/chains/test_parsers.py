import csv
import gzip
import io
from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from injectlab.errors import InputError
from injectlab.store.backends import nfs
from tests.flows.chains.samples import saved

PEOPLE = [
    {"zip": "02134", "name": "Chloé", "paid": 10.5, "day": date(2024, 1, 5)},
    {"zip": "90210", "name": "Li Wu", "paid": None, "day": date(2024, 2, 29)},
]
CSV = "zip,name,paid,day\n02134,Chloé,10.5,2024-01-05\n90210,Li Wu,,2024-02-29\n"
FIXED = "02134Chloé   10.5 2024-01-05\r\n\r\n90210Li Wu        2024-02-29\r\n"
WIDTHS = {"zip": 5, "name": 6, "paid": 6, "day": 11}
XML = """<?xml version="1.0"?>
<people xmlns="urn:x" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
  <person zip="02134"><name>Chlo&#233;</name><paid>10.5</paid><day>2024-01-05</day></person>
  <person zip="90210"><name><![CDATA[Li Wu]]></name><paid xsi:nil="true"/>
    <day>2024-02-29</day></person>
</people>"""


def parsed(project, content, **parser):
    project.add_components({"parser": {"p": parser}})
    return project.run_chain("p", saved("delivery.dat", content)).collect()


def parsed_column(project, cells, **parser):
    steps = [{"run_parser": "p", "column": "cell"}]
    project.add_components({"parser": {"p": parser}, "chain": {"c": {"steps": steps}}})
    frame = pl.DataFrame({"id": range(len(cells)), "cell": cells, "z": 0})
    return project.run_chain("c", frame).collect()


@pytest.mark.parametrize(
    ("content", "parser"),
    [
        (CSV, {"format": "csv"}),
        (CSV, {"format": "csv", "strict": True, "schema": {"paid": "float", "day": "date"}}),
        (
            CSV.partition("\n")[2],
            {
                "format": "csv",
                "header": False,
                "columns": list(PEOPLE[0]),
                "schema": {"zip": "text"},
            },
        ),
        (FIXED, {"format": "fixed", "widths": WIDTHS}),
        (FIXED.encode("utf-16"), {"format": "fixed", "widths": WIDTHS}),
        (
            "Report\nheader\n" + FIXED,
            {"format": "fixed", "widths": WIDTHS, "skip_rows": 1, "header": True},
        ),
        (CSV.replace(",", " ~| "), {"format": "pattern", "delimiter": r"\s*~\|\s*"}),
        (
            "[02134] Chloé paid 10.5 on 5 Jan 2024\n[90210] Li Wu on 29 Feb 2024",
            {
                "format": "pattern",
                "pattern": r"\[(?<zip>\d+)\] (?<name>.+?)( paid (?<paid>\S+))? on (?P<day>.*)",
            },
        ),
        (
            "Report\n\n" + CSV.replace("Li Wu", '"Li Wu"').replace("\n", ",\n") + ",,,,\n",
            {"format": "pattern", "delimiter": ","},
        ),
        (
            CSV.partition("\n")[2],
            {"format": "pattern", "delimiter": ",", "header": False, "columns": list(PEOPLE[0])},
        ),
        (FIXED + "END" * 20, {"format": "fixed", "widths": WIDTHS, "skip_footer": 1}),
        (XML, {"format": "xml"}),
        (gzip.compress(XML.encode(), mtime=0), {"format": "xml", "record": "person"}),
        (
            '{"n": 2, "people": ' + pl.DataFrame(PEOPLE).write_json() + "}",
            {"format": "json", "record": "people"},
        ),
        (pl.DataFrame(PEOPLE).write_ndjson(), {"format": "jsonl"}),
    ],
)
def test_every_format_gives_the_same_table(project, content, parser):
    assert parsed(project, content, **parser).to_dicts() == PEOPLE


@given(st.lists(st.text('a,;" \né', min_size=1), min_size=2, max_size=5))
def test_any_line_of_csv_in_a_cell(project, values):
    line = io.StringIO()
    csv.writer(line).writerow(values)
    names = [f"f{number}" for number in range(len(values))]
    frame = parsed_column(
        project, [line.getvalue().removesuffix("\r\n")], format="csv", columns=names
    )
    assert frame.row(0)[1:-1] == tuple(values)


@given(st.lists(st.tuples(st.from_regex(r"x[a é,]{0,4}x", fullmatch=True), st.integers(-999, 999))))
def test_any_rows_come_back_from_fixed_width_text(project, rows):
    layout = {"format": "fixed", "widths": {"text": 6, "n": 4}, "header": True}
    project.add_components({"serializer": {"s": layout}})
    frame = pl.DataFrame(rows, schema={"text": pl.String, "n": pl.Int64}, orient="row")
    project.run_chain("s", frame, output=(file := io.BytesIO()))
    assert parsed(project, file.getvalue(), **layout, encoding="utf-8").rows() == rows


def test_json_cells_keep_every_digit_and_their_nested_values(project):
    cell = '{"*": 12345678901.1234567891, "more": {"a": [1.10, true]}}'
    frame = parsed_column(project, [cell], format="json", columns=["*", "more"])
    assert frame.row(0) == (0, "12345678901.1234567891", '{"a":[1.10,true]}', 0)


def test_types_may_be_given_as_polars_types(project):
    frame = project.run_chain("csv", CSV.encode(), schema={"paid": pl.Decimal(5, 2)}).collect()
    assert frame.schema["paid"] == pl.Decimal(5, 2)


def test_a_workbook_and_an_option_given_in_the_call(project):
    project.add_components('[serializer.s]\nformat = "xlsx"\nsheet = "People"')
    project.run_chain("s", pl.DataFrame(PEOPLE), output="people.xlsx")
    assert (
        project.run_chain("workbook", "people.xlsx", sheet="People").collect().to_dicts() == PEOPLE
    )
    with pytest.raises(InputError, match="Staff"):
        project.run_chain("workbook", "people.xlsx", sheet="Staff")


def test_positions_pick_fields(project):
    frame = parsed(project, FIXED, format="fixed", widths={"name": [6, 11], "year": [19, 22]})
    assert frame.rows() == [("Chloé", 2024), ("Li Wu", 2024)]


@pytest.mark.parametrize("content", [CSV.encode(), io.BytesIO(CSV.encode())])
def test_content_in_place_of_a_file(project, content):
    assert project.run_chain("csv", content).collect().to_dicts() == PEOPLE


def test_faulty_content_has_a_row_too(project):
    with pytest.raises(InputError, match="row 2"):
        project.run_chain("csv", b"a\n1\nx\n", strict=True, schema={"a": "integer"})


def test_many_files_are_typed_together(project):
    saved("in/1.xml", "<a><r><n>1</n></r></a>")
    saved("in/2.xml", "<a><r><n>2.5</n><m>x</m></r></a>")
    assert project.run_chain("xml", "in/*.xml").collect().rows() == [(1.0, None), (2.5, "x")]
    assert (
        project.run_chain("csv", [saved("a[1].csv", CSV), saved("b.csv", CSV)]).collect().height
        == 4
    )


@pytest.mark.parametrize(
    ("content", "parser", "message"),
    [
        ("ab\n\nabc\n", {"format": "fixed", "widths": {"a": 2}}, 'Line 3 is longer .*"abc"'),
        ("a=1\nb\n", {"format": "pattern", "pattern": "a=(?<a>.)"}, "Line 2 does not match"),
        ("a|b\n1|2|3\n", {"format": "pattern", "delimiter": r"\|"}, "Line 2 does not have 2"),
        ("a;b\n1;2\n", {"format": "pattern", "delimiter": ","}, "does not hold the delimiter"),
        ("", {"format": "fixed", "widths": {"a": 1}}, "empty"),
        ("x", {"format": "pattern", "pattern": "(.)"}, "no named group"),
        ("x", {"format": "pattern", "pattern": "(?<a>"}, "regex"),
        ("1\nx\n", {"format": "fixed", "widths": {"a": 1}, "schema": {"a": "integer"}}, "row 2"),
        ("a\n1\nx\n", {"format": "csv", "schema": {"a": "integer"}}, "row 2"),
        ("a\n1\nx\n", {"format": "csv", "strict": True, "schema": {"a": "integer"}}, "row 2"),
        ("a\n03/04/2024\n", {"format": "csv", "strict": True, "schema": {"a": "date"}}, "row 1"),
        ("a\n1.25\n", {"format": "csv", "strict": True, "schema": {"a": "decimal(5,1)"}}, "row 1"),
        ("a\n03-04-24\n", {"format": "csv", "strict": True, "schema": {"a": "date"}}, "row 1"),
        ("name\n1\n", {"format": "csv", "columns": ["nmae"]}, 'Did you mean "name"'),
    ],
)
def test_a_faulty_file_is_refused_with_its_row(project, content, parser, message):
    with pytest.raises(InputError, match=f'(?s)In parser "p".*{message}'):
        parsed(project, content, **parser)


@pytest.mark.parametrize(
    ("content", "parser"),
    [
        ("a\n", {"format": "fixed", "widths": {"a": 1}, "header": True}),
        ("a;b\n", {"format": "pattern", "delimiter": ";", "columns": ["a"]}),
        ("<rows/>", {"format": "xml", "columns": ["a"]}),
    ],
)
def test_an_empty_delivery_keeps_its_columns(project, content, parser):
    frame = parsed(project, content, **parser)
    assert (frame.columns, frame.height) == (["a"], 0)


def test_xml_nests_and_repeats(project):
    xml = """<feed><made>today</made>
      <order id="1"><id>A</id><to><city>Oslo</city></to><price unit="kr">5</price><tag>x</tag>
        <line sku="p"><qty>1</qty></line><line sku="q"/></order>
      <order id="2"/></feed>"""
    with pytest.raises(InputError, match='"made", "order". Name one with `record`'):
        parsed(project, xml, format="xml")
    first, second = parsed(project, xml, format="xml", record="order", lists=["tag"]).to_dicts()
    assert first == {
        "@id": 1,
        "id": "A",
        "to.city": "Oslo",
        "price.unit": "kr",
        "price": 5,
        "tag": ["x"],
        "line": [{"sku": "p", "qty": "1"}, {"sku": "q", "qty": None}],
    }
    assert second == dict.fromkeys(first) | {"@id": 2, "tag": [], "line": []}


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "own.txt">]><a><r><v>&x;</v></r></a>', 'entity "x"'),
        ('<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]><a><r>&y;</r></a>', 'entity "x"'),
        ('<!DOCTYPE a SYSTEM "own.txt"><a><r><v>&x;</v></r></a>', 'entity "x"'),
        ("<a>" * 100_000, "more than 32 deep"),
        ("<a><r>" + "".join(f"<c{n}/>" for n in range(6000)), "5,000 different fields"),
        ("<a>\n<r></a>", "line 2"),
        ("", "cannot be read"),
    ],
    ids=["external", "internal", "dtd", "deep", "wide", "broken", "empty"],
)
def test_xml_limits(project, xml, message):
    saved("own.txt", '<!ENTITY x "text">')
    with pytest.raises(InputError, match=message):
        parsed(project, xml, format="xml")


def test_xml_as_deep_as_is_allowed(project):
    frame = parsed(project, "<a>" * 32 + "1" + "</a>" * 32, format="xml")
    assert frame.rows() == [(1,)]


@pytest.mark.parametrize(
    ("cell", "parser"),
    [
        ('"a;""b""";1.50', {"format": "csv", "separator": ";"}),
        ('{"n": 1.5, "t": "a;\\"b\\"", "other": [1]}', {"format": "json"}),
        ("<x t='a;\"b\"'><n>1.5</n></x>", {"format": "xml"}),
        ('a;"b" 1.5', {"format": "fixed", "widths": {"t": 5, "n": 4}}),
        ('a;"b"::1,5', {"format": "pattern", "delimiter": ":+", "decimal_comma": True}),
        ('1.5 of a;"b"', {"format": "pattern", "pattern": r"(?<n>\S+) of (?<t>.*)"}),
    ],
)
def test_a_column_is_parsed_in_its_place(project, cell, parser):
    frame = parsed_column(
        project, [cell, None, " "], columns=["t", "n"], schema={"n": "decimal(6,2)"}, **parser
    )
    assert frame.columns == ["id", "t", "n", "z"]
    assert frame.rows() == [
        (0, 'a;"b"', Decimal("1.50"), 0),
        (1, None, None, 0),
        (2, None, None, 0),
    ]


@pytest.mark.parametrize(
    ("cells", "parser"),
    [
        (['[{"a": {"id": 1}}, {"a": {"id": 2}}]', "[]"], {"format": "json"}),
        (['{"r": [{"a": {"id": 1}}, {"a": {"id": 2}}]}', "{}"], {"format": "json", "record": "r"}),
        (['<x><r><a id="1"/></r><r><a id="2"/></r></x>', "<x/>"], {"format": "xml", "record": "r"}),
    ],
)
def test_a_cell_with_many_records_gives_many_rows(project, cells, parser):
    frame = parsed_column(project, cells, schema={"a.id": "integer"}, **parser)
    assert frame.select("id", "a.id").rows() == [(0, 1), (0, 2), (1, None)]


@pytest.mark.parametrize(
    ("cells", "parser"),
    [
        (["1", "1", "1,2"], {"format": "csv"}),
        (["1", "1", '"1,5"'], {"format": "csv"}),
        (['{"n": 1}', None, "{"], {"format": "json"}),
        (['{"n": 1}', None, '{"n": 2.5}'], {"format": "json"}),
        (["<x/>", "<x/>", "<x>"], {"format": "xml"}),
        (["1", "2", "x"], {"format": "pattern", "pattern": r"(?<n>\d)"}),
    ],
)
def test_a_faulty_cell_names_the_step_and_the_row(project, cells, parser):
    with pytest.raises(InputError, match=r'step 1 \(run_parser "p"\), row 3'):
        parsed_column(project, cells, schema={"n": "integer"}, **parser)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("1,2,3\n4,5\n", "Line 3 .* has 2 fields, not 3"),
        ("1,2,3\n\n4,5,6\n", "Line 3 .* has 0 fields, not 3"),
        ("1,2,3\n4,5,6,7\n", "more fields"),
        ("1,2,3,\n", "more fields"),
        ('"1,2,3\n', 'In parser "csv"'),
    ],
)
def test_strict_csv_refuses_a_ragged_line_whichever_columns_are_used(project, lines, message):
    with pytest.raises(InputError, match=message):
        rows = project.run_chain("csv", saved("a.csv", f"a,b,c\n{lines}"), strict=True)
        rows.select("a").collect()


@pytest.mark.parametrize("value", ["x", "x,y", "x\ny"])
@pytest.mark.parametrize("header", [True, False])
def test_strict_csv_takes_an_empty_last_field(project, value, header):
    text = "title\n" + "^a$,*\n" * header + f'"{value}",\nz,1\n'
    options = {"strict": True, "skip_rows": 1, "header": header, "columns": ["^a$", "*"]}
    rows = project.run_chain("csv", saved("a.csv", text), **options)
    assert rows.collect().rows() == [(value, None), ("z", "1")]


def test_strict_csv_on_nfs_refuses_a_file_that_was_replaced(project, tmp_path, monkeypatch):
    monkeypatch.setattr(nfs, "holds", lambda _: True)
    (old := tmp_path / "5%41.csv").write_text("a\n1\n")
    rows = project.run_chain("csv", str(old), strict=True)
    assert rows.collect().rows() == [("1",)]
    (new := tmp_path / "new.csv").write_text("a\n2\n")
    new.replace(old)
    with pytest.raises(InputError, match="replaced while it was being read"):
        rows.collect()


@pytest.mark.parametrize("memory", [0, 100_000, 2**30])
def test_a_late_value_changes_a_type_in_memory_and_on_disk(project, monkeypatch, memory):
    monkeypatch.setattr("injectlab.flows.chains.parsers.MAX_MEMORY_BYTES", memory)
    monkeypatch.setattr("injectlab.readers.csv.text.BLOCK_BYTES", 20_000)
    rows = [f"{n},{n}" for n in range(30_000)]
    frame = parsed(project, "\n".join(["a,b", *rows, "0.5,7"]), format="csv")
    assert frame.rows() == [*((n, n) for n in range(30_000)), (0.5, 7)]
