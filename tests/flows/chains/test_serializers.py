import io
from datetime import date, datetime
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from injectlab.errors import InputError
from tests.flows.chains.samples import ORDERS, files_here


def written(project, frame, **serializer):
    project.add_components({"serializer": {"s": serializer}})
    stream = io.BytesIO()
    project.run_chain("s", frame, output=stream)
    return stream.getvalue().decode()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "xml", "parquet", "xlsx"])
def test_a_suffix_is_enough_both_ways(project, suffix):
    project.add_components("[chain.copy]")
    project.run_chain("copy", ORDERS, output=f"out/orders.{suffix}")
    assert_frame_equal(project.run_chain("copy", f"out/orders.{suffix}").collect(), ORDERS)


def test_csv_options(project):
    frame = pl.DataFrame({"a": [1.5], "b": ["=1+1"]})
    assert (
        written(project, frame, format="csv", separator=";", decimal_comma=True)
        == "a;b\n1,5;=1+1\n"
    )
    project.run_chain("s", frame, output="sheet.csv", header=False)
    assert Path("sheet.csv").read_text() == "1,5;'=1+1\n"


def test_xml(project):
    frame = pl.DataFrame(
        {
            "unit price": [1.5, None],
            "at": [datetime(2024, 1, 5, 6), None],
            "line": [[{"sku": "a<b"}, {"sku": None}], []],
        }
    )
    assert written(project, frame, format="xml", root="orders", record="order").splitlines()[
        1:
    ] == [
        "<orders>",
        "  <order><unit_x0020_price>1.5</unit_x0020_price><at>2024-01-05T06:00:00.000000</at>"
        "<line><sku>a&lt;b</sku></line><line></line></order>",
        "  <order></order>",
        "</orders>",
    ]


TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"], include_characters="\r\n\t"))


@given(name=TEXT.filter(bool), values=st.lists(TEXT.map("x{}".format), min_size=1, max_size=5))
def test_any_text_and_any_name_come_back_from_xml(project, name, values):
    frame = pl.DataFrame({name: values})
    text = written(project, frame, format="xml")
    assert [row[0].text for row in ElementTree.fromstring(text)] == values
    assert_frame_equal(project.run_chain("xml", text.encode()).collect(), frame)


def test_fixed_width(project):
    frame = pl.DataFrame({"name": ["Zoé", None], "n": [5, 120], "day": date(2024, 1, 5), "x": 0})
    widths = {"name": 5, "n": 3, "day": [10, 19]}
    assert written(project, frame, format="fixed", widths=widths, header=True).splitlines() == [
        "name n   day       ",
        "Zoé    5 2024-01-05",
        "     120 2024-01-05",
    ]


@pytest.mark.parametrize(
    ("value", "serializer", "message"),
    [
        ("toolong", {"format": "fixed", "widths": {"v": 4}}, "does not fit"),
        ("a\nb", {"format": "fixed", "widths": {"v": 4}}, "does not fit"),
        ("a\x01", {"format": "xml"}, "control character"),
    ],
)
def test_a_value_that_cannot_be_written_is_refused(project, value, serializer, message):
    project.add_components({"serializer": {"s": serializer}})
    with pytest.raises(InputError, match=f'(?s)serializer "s", row 2: .*{message}'):
        project.run_chain("s", pl.DataFrame({"v": ["ok", value]}), output="out.txt")
    assert files_here() == []
