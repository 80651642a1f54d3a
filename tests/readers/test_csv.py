import bz2
import csv
import gzip
import io
import lzma
import zipfile
from datetime import date

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from injectlab.errors import InputError, NotFoundError
from injectlab.readers import read

CLEAN = """id,name,zip,day,amount
1,Chloé Weiß,02134,2024-01-25,1234.5
2,"Okafor, Ben",80202,2024-02-11,19.99
3,Zoë 5€,07102,2024-03-04,7.05
"""
EXPECTED = pl.DataFrame(
    {
        "id": [1, 2, 3],
        "name": ["Chloé Weiß", "Okafor, Ben", "Zoë 5€"],
        "zip": ["02134", "80202", "07102"],
        "day": [date(2024, 1, 25), date(2024, 2, 11), date(2024, 3, 4)],
        "amount": [1234.5, 19.99, 7.05],
    }
)
GERMAN = """id;name;zip;day;amount
1;Chloé Weiß;02134;25.01.2024;1.234,50
2;Okafor, Ben;80202;11.02.2024;19,99
3;Zoë 5€;07102;04.03.2024;7,05
"""


def rewritten(rows=None, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows or csv.reader(io.StringIO(CLEAN)))
    return buffer.getvalue()


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
    return buffer.getvalue()


VARIANTS = {
    "clean": (CLEAN, ""),
    "crlf": (CLEAN.replace("\n", "\r\n"), ""),
    "cr": (CLEAN.replace("\n", "\r"), ""),
    "doubled line ends": (CLEAN.replace("\n", "\r\r\n"), "empty rows"),
    "no last line end": (CLEAN.strip(), ""),
    "tabs": (rewritten(delimiter="\t"), ""),
    "pipes": (rewritten(delimiter="|"), "(separator)"),
    "all quoted": (rewritten(quoting=csv.QUOTE_ALL), ""),
    "spaced": (CLEAN.replace(",", ", ").replace(",  ", ", "), ""),
    "sep line": ("sep=,\n" + CLEAN, ""),
    "trailing separators": (CLEAN.replace("\n", ",\n"), ""),
    "trailing separators below the header": (CLEAN.replace("5\n", "5,\n"), ""),
    "empty rows": (CLEAN.replace("\n2", "\n\n  \n2") + ",,,,\n", "3 empty rows"),
    "title": ("Orders report\n\n" + CLEAN, "(skip_rows)"),
    "title without a gap": ("Orders\n" + CLEAN, "(skip_rows)"),
    "padded title": ("Orders,,,,\n,,,,\n" + CLEAN, "(skip_rows)"),
    "export details": ("Exported,2024-05-01,by,Ana\nRows,3\n\n" + CLEAN, "(skip_rows)"),
    "comment": ("# made by a tool, v2, today\n" + CLEAN, "(skip_rows)"),
    "german": (GERMAN.encode("cp1252"), "decimal comma"),
    "byte-order mark": (CLEAN.encode("utf-8-sig"), ""),
    "utf-16": (CLEAN.encode("utf-16"), ""),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), ""),
    "bzip2": (bz2.compress(CLEAN.encode()), ""),
    "xz": (lzma.compress(CLEAN.encode()), ""),
    "zstd": (pa.compress(CLEAN.encode(), "zstd", asbytes=True), ""),
    "zip": (zipped(orders=CLEAN), ""),
}


@pytest.mark.parametrize("blocks", ["one", "many"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(load_text, request, variant, blocks):
    if blocks == "many":
        request.getfixturevalue("small_blocks")
    content, note = VARIANTS[variant]
    frame, notes = load_text(content)
    assert (frame.schema, frame.rows()) == (EXPECTED.schema, EXPECTED.rows())
    assert note in notes if note else not notes


CELLS = st.text('ab ,;"\n\ré\\', min_size=1, max_size=6).map(lambda cell: f"x{cell}")


@given(st.lists(st.tuples(CELLS, CELLS), max_size=12), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_wrote_is_read_back(load_text, small_blocks, rows, separator):
    content = rewritten([("left", "right"), *rows], delimiter=separator)
    assert load_text(content)[0].rows() == rows


@given(st.binary(max_size=60) | st.text('1a,;" \n\r.', max_size=60))
def test_any_bytes_are_read_or_refused(load_text, content):
    try:
        frame, _ = load_text(content)
    except InputError as error:
        assert "data.csv" in str(error)
    else:
        assert frame.width


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        ('id,item\n1,12" pipe\n2,6" pipe\n', "id item", [(1, '12" pipe'), (2, '6" pipe')]),
        ('id,item\n1,12" pipe\n2,"a, b"\n', "id item", [(1, '12" pipe'), (2, "a, b")]),
        ('id,item\n1,"say \\"hi\\""\n', "id item", [(1, 'say "hi"')]),
        ('id\titem\n1\t"Al" Green\n', "id item", [(1, '"Al" Green')]),
        ('id,item\n1,""\n2,\n', "id item", [(1, ""), (2, None)]),
        ('"id","item"\n"1",""\n', "id item", [(1, None)]),
        ('"id","zip"\n1,"02134"\n2,""\n', "id zip", [(1, "02134"), (2, "")]),
        ("tag\nred\nblue;green\n", "tag", [("red",), ("blue;green",)]),
        ("name\nSmith, Jo\nDoe, Al\n", "name", [("Smith, Jo",), ("Doe, Al",)]),
        ("Name/s\nSmith, Jo\nDoe, Al\n", "Name/s", [("Smith, Jo",), ("Doe, Al",)]),
        (",b,c\n\nx,1,2\nq,3,4\n", "column_1 b c", [("x", 1, 2), ("q", 3, 4)]),
        ("price\n10,20\n11,30\n", "price", [(10.2,), (11.3,)]),
        (",value\na,1\nb,2\n", "column_1 value", [("a", 1), ("b", 2)]),
        ("a,a,a_2,\n1,2,3,4\n", "a a_3 a_2 column_4", [(1, 2, 3, 4)]),
        ("*,^a$,a,b.c\n1,x,3,2024-01-05\n", "* ^a$ a b.c", [(1, "x", 3, date(2024, 1, 5))]),
        ("Sales\nland,2020,2021\nDE,1,2\n", "land 2020 2021", [("DE", 1, 2)]),
        ("a,b\nx^,1\n", "a b", [("x^", 1)]),
        ("a,b\n", "a b", []),
    ],
)
def test_awkward_files(load_text, content, columns, rows):
    frame, _ = load_text(content)
    assert (frame.columns, frame.rows()) == (columns.split(), rows)


@pytest.mark.parametrize(
    ("content", "notice", "options", "rows"),
    [
        ("a,b\nx,1\nTotal,2\n", "(skip_footer=1)", {"skip_footer": 1}, [("x", 1)]),
        ("x,1.5\ny,2.5\n", "(header)", {"header": False}, [("x", 1.5), ("y", 2.5)]),
        ("a,b\n,kg\nx,1\ny,2\n", "(header_rows=2", {"header_rows": 2}, [("x", 1), ("y", 2)]),
        ("a,b\n,\nx,1\n", "(keep_empty_rows)", {"keep_empty_rows": True}, [(None, None), ("x", 1)]),
        ("a,b\n x ,1\n", "(trim)", {"trim": True}, [("x", 1)]),
        ("a,b\nNA,1\n", "(null_values)", {"null_values": ["NA"]}, [(None, 1)]),
        ("a;b\nx;1\n", "(separator)", {"separator": ","}, [("x;1",)]),
        ("a,b\né,1\n".encode("mac_roman"), "(encoding)", {"encoding": "mac_roman"}, [("é", 1)]),
    ],
)
def test_each_assumption_names_the_option_that_overrides_it(
    load_text, content, notice, options, rows
):
    assert notice in load_text(content)[1]
    frame, notes = load_text(content, **options)
    assert frame.rows() == rows
    assert notice not in notes


@pytest.mark.parametrize("ending", ["\n", "\r"])
def test_short_rows_are_padded_and_announced(load_text, ending):
    frame, notes = load_text('a,b,c\n1,"x\ny",\n\n2,y\n'.replace("\n", ending))
    assert frame.row(1) == (2, "y", None)
    assert "first row 4" in notes
    assert not load_text("a,b,c\n1,x,\n")[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("item,price\ntea,1\nmilk,10,20\n", 'Row 3 has 3 fields.*"milk,10,20"'),
        ('a,b\n1,2\n3,"open\n4,5\n', "Row 3 opens a quote"),
        ('a,b\n1,"say "hi" now"\n', "Row 2 has text after a closing quote"),
        ("a,b\nx,y,z,w\nq,r,s,t\n", "Row 2 has 4 fields"),
        ("", "no rows"),
        ("<!DOCTYPE html><p>Not found", "web page"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x01\x02", "neither text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "cut short"),
        (zipped(a=CLEAN, b=CLEAN), '"a.csv", "b.csv". Unpack'),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(load_text, content, cause):
    with pytest.raises(InputError, match=f"data.csv.*{cause}"):
        load_text(content)


def test_a_late_fault_is_refused_with_its_row(load_text, small_blocks):
    with pytest.raises(InputError, match="Row 102 has 3 fields"):
        load_text("a,b\n" + "1,2\n" * 100 + "1,2,3\n")


@pytest.mark.parametrize(
    ("name", "line"),
    [("a.csv", b"1,%s\n"), ("a.jsonl", b'{"a": "%s"}\n'), ("a.json", b'{"a": "%s"}\n')],
)
def test_a_late_byte_that_is_not_utf8_is_refused(load_text, small_blocks, name, line):
    with pytest.raises(InputError, match=r"not all utf-8 text.*Set encoding"):
        load_text(line % "José".encode() * 2000 + line % b"Jos\xe9", name)


@pytest.mark.parametrize("variant", ["clean", "gzip", "bzip2", "xz", "zstd", "zip"])
@pytest.mark.parametrize("name", ["data.csv.gz", "data.zip"])
def test_compression_is_told_by_content_and_not_by_name(load_text, variant, name):
    assert load_text(VARIANTS[variant][0], name)[0].rows() == EXPECTED.rows()


@pytest.mark.parametrize("variant", ["gzip", "bzip2", "xz", "zstd", "zip"])
@pytest.mark.parametrize("damage", [lambda b: b[:-30], lambda b: b[:10] + b"\xff" * 50 + b[60:]])
def test_a_damaged_compressed_file_is_refused(load_text, variant, damage):
    with pytest.raises(InputError, match="damaged or cut short"):
        load_text(damage(VARIANTS[variant][0]))


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1251", "Иван Петров из Москвы"), ("cp932", "山田太郎さんは東京都"), ("utf-16-le", "Ana")],
)
def test_an_encoding_is_detected_after_much_ascii(load_text, encoding, name):
    content = "id,name\n" + "1,Ana\n" * 50_000 + f"2,{name}\n" * 3
    assert load_text(content.encode(encoding))[0]["name"][-1] == name


def test_a_late_accent_sets_the_encoding(load_text, small_blocks):
    content = "id,name\n" + "1,Ana\n" * 50 + "2,José Müller\n"
    assert load_text(content.encode("cp1252"))[0]["name"][-1] == "José Müller"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"seperator": ";"}, NotFoundError, 'Did you mean "separator"'),
        ({"sheet": "a"}, InputError, '"sheet" does not apply to csv'),
        ({"skip_rows": "2"}, InputError, "must be a whole number"),
        ({"skip_rows": 9}, InputError, "no rows after the first 9"),
        ({"separator": "::"}, InputError, "one ASCII character"),
        ({"encoding": "rot13"}, InputError, "not an encoding"),
        ({"encoding": "ascii"}, InputError, "not all ascii"),
        ({"schema": {"zap": "String"}}, NotFoundError, 'Did you mean "zip"'),
        ({"schema": {"zip": "exit()"}}, InputError, "is not a type"),
    ],
)
def test_bad_options_are_refused(load_text, options, error, message):
    with pytest.raises(error, match=message):
        load_text(CLEAN, **options)


@pytest.mark.parametrize(("last", "writes"), [("2", 1), ("2.5", 2)])
def test_a_second_pass_is_made_only_for_a_late_change_of_type(tmp_path, small_blocks, last, writes):
    path = tmp_path / "late.csv"
    path.write_text("qty\n" + "1\n" * 200 + last)
    calls = []
    with read(path) as reading:
        frame = reading.store(lambda rows: calls.append(rows) or rows.collect())
    assert (len(calls), frame.height, frame["qty"][-1]) == (writes, 201, float(last))


def test_the_frame_of_a_large_file_can_be_queried_again_and_again(tmp_path, small_blocks):
    path = tmp_path / "many.csv"
    path.write_text("*,n\n" + "".join(f"x,{n}\n" for n in range(100)))
    with read(path) as reading:
        frame = reading.frame
        assert frame.filter(pl.col("n") > 49).head(2).collect().rows() == [("x", 50), ("x", 51)]
        assert frame.head(60).filter(pl.col("n") > 49).select(pl.nth(0)).collect().height == 10
        assert frame.select(pl.len()).collect().item() == 100


LATE_VALUES = {
    "7": ["007", " 007", '"007"', "+4915112345678", "9007199254740993", "NA", "x", "2.5", ""],
    "1.5": ["01.5", "0.1234567890123456789", "123456789012345.678", "2.125", "NaN", '"1,5"'],
    "2024-01-05": ["24-01-05", "  24-01-05", "2024-02-30", "05/01/2024", "2024-01-05 10:00:00"],
}


@pytest.mark.parametrize(
    ("usual", "odd"), [(usual, odd) for usual, odds in LATE_VALUES.items() for odd in odds]
)
def test_how_a_file_is_cut_into_blocks_changes_nothing(load_text, monkeypatch, usual, odd):
    last = "9007199254740993" if odd == "2.125" else usual
    values = [usual] * 60 + [odd] + [usual] * 20 + [last]
    content = "k,v\n" + "".join(f"a,{value}\n" for value in values)
    whole, _ = load_text(content)
    monkeypatch.setattr("injectlab.readers.csv.text.BLOCK_BYTES", len(content) // 7)
    pieces, _ = load_text(content)
    assert pieces.schema == whole.schema and pieces.equals(whole)


@pytest.mark.parametrize("footer", [0, 1])
@pytest.mark.parametrize(("usual", "odd"), [("7", "2.5"), ("7.50", "x")])
@pytest.mark.parametrize("at", [10, 16, 22])
def test_blocks_parsed_ahead_follow_a_change_of_type(
    load_text, small_blocks, usual, odd, at, footer
):
    values = [usual] * at + [odd] + [usual] * 150
    content = "k,v\n" + "".join(f"a,{value}\n" for value in values) + "End\n" * footer
    frame, _ = load_text(content, skip_footer=footer)
    assert frame["v"].to_list() == (values if odd == "x" else list(map(float, values)))


def test_a_separator_in_quotes_does_not_hide_a_short_row(load_text):
    assert "first row 3" in load_text('a,b,c\n1,"x,y",2\n2,"x,y"\n')[1]


@pytest.mark.parametrize("blocks", ["one", "many"])
def test_a_footer_may_have_more_fields_than_the_table(load_text, request, blocks):
    if blocks == "many":
        request.getfixturevalue("small_blocks")
    content = "a,b\n" + "1,2\n" * 40 + "Made by Ana, on Monday, at noon\n" + "\n" * 90 + "End\n\n"
    assert load_text(content, skip_footer=2)[0].rows() == [(1, 2)] * 40
    with pytest.raises(InputError, match="Row 42 has 3 fields.*skip_footer"):
        load_text(content, skip_footer=1)


@pytest.mark.parametrize("ending", ["\n", "\r"])
def test_rows_that_stray_quotes_swallow_are_announced(load_text, ending):
    content = 'id,item,n\n1,nail,1\n2,",2\n3,",3\n4,"two\nlines",4\n'.replace("\n", ending)
    assert "Row 3 has a value in quotes" in load_text(content)[1]
    assert not load_text('id,item,n\n1,"two\nlines, really",4\n')[1]
