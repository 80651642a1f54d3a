"""Files and batches that arrive a second time, and reading them as the first was read."""

import gzip
import tempfile
from datetime import date
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import injectlab
from injectlab import InputError
from injectlab.store.records.tables import Table
from injectlab.tables.load import batches


@pytest.fixture
def project(realm):
    return realm.project("p", create=True)


@pytest.fixture
def feed(tmp_path):
    (tmp_path / "feed").mkdir()
    return tmp_path / "feed"


def write(path, values):
    frame = pl.DataFrame({"v": values}, {"v": pl.Int64})
    if path.suffix == ".gz":
        path.write_bytes(gzip.compress(frame.write_csv().encode()))
    else:
        kind = {".jsonl": "ndjson"}.get(path.suffix, path.suffix[1:])
        getattr(frame, f"write_{kind}")(path)


def values(project):
    return project["t"].collect()["v"].to_list()


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "jsonl", "json", "parquet"])
def test_a_grown_file_gives_its_new_rows_and_a_corrected_one_needs_a_decision(
    project, feed, suffix
):
    a, b = feed / f"a.{suffix}", feed / f"b.{suffix}"
    write(a, [1, 2]), write(b, [10])
    project.load_table("t", feed, "append", key="v")
    write(a, [1, 2, 3])
    assert project.load_table("t", feed, "append").added == 1
    assert values(project) == [1, 2, 10, 3]

    write(a, [1, 5])
    with pytest.raises(InputError, match=r"holds .*/a\..*other rows.*if_changed"):
        project.load_table("t", feed, "append")
    write(feed / f"c.{suffix}", [20])
    project.load_table("t", feed, "append", if_changed="skip")
    assert values(project) == [1, 2, 10, 3, 20]
    result = project.load_table("t", feed, "append", if_changed="replace")
    assert (result.added, result.removed, values(project)) == (2, 3, [10, 20, 1, 5])
    assert "already holds" in project.load_table("t", feed, "append").summary


@pytest.mark.parametrize("text", ["v,new\n2,2\n", "v\nbroken\n", "other\n1\n"])
def test_a_skipped_file_has_no_effect(project, feed, text):
    write(feed / "a.csv", [1])
    project.load_table("t", feed, "append")
    (feed / "a.csv").write_text(text)
    write(feed / "b.csv", [3])
    project.load_table("t", feed, "append", if_changed="skip")
    assert project["t"].collect().rows() == [(1,), (3,)]


def as_format_1(project):
    def keep_only_ids(draft):
        table = draft.require(Table, "t")
        ids = tuple(batch.id for batch in table.recent_batches)
        draft.put(replace(table.without_batches(), batches=ids, reading=None))

    project._open.change(keep_only_ids)


@pytest.mark.parametrize("is_seen_first", [False, True])
@pytest.mark.parametrize(
    ("name", "start", "more"),
    [
        ("a.csv", b"v\n1\n2\n", b"2\n3\n"),
        ("a.csv", b"v\r\n1\r\n2", b"\r\n2\r\n3"),
        ("a.jsonl", b'{"v":1}\n{"v":2}\n', b'{"v":2}\n{"v":3}\n'),
    ],
)
def test_a_file_that_format_1_loaded_may_grow(project, feed, name, start, more, is_seen_first):
    (feed / name).write_bytes(start)
    project.load_table("t", feed, "append")
    as_format_1(project)
    if is_seen_first:
        project.load_table("t", feed, "append")
    (feed / name).write_bytes(start + more)
    write((feed / name).with_stem("b"), [10])
    for _ in range(2):
        project.load_table("t", feed, "append")
        assert values(project) == [1, 2, 2, 3, 10]
    write(feed / name, [7])
    with pytest.raises(InputError, match="no record of where"):
        project.load_table("t", feed, "append", if_changed="replace")


def test_a_total_that_format_1_took_for_a_row_is_not_added_again(project, feed):
    (feed / "a.csv").write_text("k,v\na,1\nb,2\nTotal,3\n")
    project.load_table("t", feed, "append", skip_footer=0)
    as_format_1(project)
    (feed / "a.csv").write_text("k,v\na,1\nb,2\nTotal,3\nc,4\n")
    project.load_table("t", feed, "append")
    assert values(project) == [1, 2, 3, 4]


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet"])
def test_a_file_that_changed_since_format_1_needs_a_decision(project, feed, suffix):
    write(feed / f"a.{suffix}", [1, 2]), write(feed / f"b.{suffix}", [10])
    project.load_table("t", feed, "append")
    as_format_1(project)
    write(feed / f"a.{suffix}", [5, 2, 6]), write(feed / f"c.{suffix}", [20])
    for if_changed, cause in (None, r"/a\..*may have changed"), ("replace", "delete_rows"):
        with pytest.raises(InputError, match=cause):
            project.load_table("t", feed, "append", if_changed=if_changed)
    project.load_table("t", feed, "append", if_changed="skip")
    with pytest.raises(InputError, match="may have changed"):
        project.load_table("t", feed, "append")
    project.delete_rows("t", "v < 10")
    project.load_table("t", feed, "append", if_changed="append")
    project.load_table("t", feed, "append")
    assert values(project) == [10, 20, 5, 2, 6]


def test_a_new_file_may_take_the_place_of_one_that_format_1_loaded(project, feed):
    write(feed / "a.csv", [1])
    project.load_table("t", feed, "append")
    as_format_1(project)
    (feed / "a.csv").unlink()
    write(feed / "b.csv", [2])
    assert "0.1 appended 1 file" in str(project.load_table("t", feed, "append"))
    write(feed / "c.csv", [1, 3])
    assert not project.load_table("t", feed / "c*", "append").notes
    assert values(project) == [1, 2, 1, 3]


def test_what_format_1_loaded_is_not_loaded_twice(project, feed):
    write(feed / "a.csv", [1])
    project.load_table("t", feed, "append")
    project.load_table("t", pl.DataFrame({"v": [2]}), "append", batch="x")
    as_format_1(project)
    assert "cannot be compared" in str(project.load_table("t", feed, "append", batch="x"))
    project.load_table("t", feed, "append")
    write(feed / "a.csv", [5])
    for if_changed, cause in (None, "other rows"), ("replace", "delete_rows"):
        with pytest.raises(InputError, match=cause):
            project.load_table("t", feed, "append", if_changed=if_changed)
    assert values(project) == [1, 2]


def test_a_last_line_that_became_longer_is_a_correction(project, feed):
    (feed / "a.csv").write_text("v\n1\n2")
    project.load_table("t", feed, "append")
    (feed / "a.csv").write_text("v\n1\n25\n3\n")
    with pytest.raises(InputError, match="if_changed"):
        project.load_table("t", feed, "append")


def test_a_file_may_grow_after_its_rows_were_changed_in_the_table(project, feed):
    write(feed / "a.csv", [1, 2, 3])
    project.load_table("t", feed / "*.csv", "append")
    project.delete_rows("t", "v = 1"), project.update_rows("t", "v = 2", v="7")
    write(feed / "a.csv", [1, 2, 3, 4])
    project.load_table("t", feed / "*.csv", "append")
    assert values(project) == [7, 3, 4]


def test_a_rotated_log_is_no_correction(project, feed):
    write(feed / "log.csv", [1, 2])
    project.load_table("t", feed, "append")
    (feed / "log.csv").rename(feed / "log.1.csv")
    write(feed / "log.csv", [3])
    project.load_table("t", feed, "append")
    write(feed / "log.1.csv", [1, 9])
    project.load_table("t", feed, "append", if_changed="replace")
    assert values(project) == [3, 1, 9]


def test_one_named_file_is_a_new_delivery_each_day(project, feed):
    for day in [1], [2], [2], [2, 3]:
        write(feed / "today.csv", day)
        project.load_table("t", feed / "today.csv", "append")
    assert values(project) == [1, 2, 2, 3]
    write(feed / "today.csv", [4])
    project.load_table("t", feed / "today.csv", "append", if_changed="replace")
    assert values(project) == [1, 2, 4]


def test_a_known_batch_is_skipped_only_if_it_has_the_same_rows(project):
    def load(rows, batch, **options):
        return project.load_table("t", pl.DataFrame({"v": rows}), "append", batch=batch, **options)

    load([1, 2], "x"), load([3], "y")
    assert "already holds" in load([2, 1], "x").summary
    with pytest.raises(InputError, match=r'batch "x".*if_changed'):
        load([1, 5], "x")
    load([1, 5], "x", if_changed="skip")
    load([6], "x", if_changed="append"), load([6], "x", if_changed="append")
    assert values(project) == [1, 2, 3, 6]
    load([1, 5], "x", if_changed="replace")
    assert values(project) == [3, 1, 5]
    with pytest.raises(InputError, match="if_changed is one of"):
        load([1], "z", if_changed="merge")


def test_a_corrected_upsert_loses_the_rows_that_it_added(project):
    def upsert(rows, **options):
        frame = pl.DataFrame(rows, ["k", "v"], orient="row")
        return project.load_table("t", frame, "upsert", "k", **options)

    upsert([(1, 1), (2, 2)]), upsert([(2, 20), (3, 30)], batch="x"), upsert([(4, 4)])
    assert "already holds" in upsert([(3, 30), (2, 20)], batch="x").summary
    upsert([(2, 21), (5, 50)], batch="x", if_changed="replace")
    assert project["t"].collect().rows() == [(1, 1), (2, 21), (4, 4), (5, 50)]


def test_a_replaced_file_is_found_among_many_large_ones(project, feed, monkeypatch):
    monkeypatch.setattr(batches, "MAX_RECENT", 2)
    for day in range(4):
        write(feed / f"{day}.parquet", range(day * 100_000, (day + 1) * 100_000))
    project.load_table("t", feed)
    project.delete_rows("t", "v % 2 = 1")
    write(feed / "1.parquet", [-1])
    project.load_table("t", feed, "append", if_changed="replace")
    assert values(project) == [*range(0, 100_000, 2), *range(200_000, 400_000, 2), -1]


STEP = st.tuples(st.sampled_from(["grow", "rewrite", "delete", "load"]), st.integers(0, 2))


@settings(max_examples=12)
@given(st.lists(STEP, min_size=4, max_size=10))
def test_the_table_follows_its_folder(steps):
    with tempfile.TemporaryDirectory() as top:
        (feed := Path(top, "feed")).mkdir()
        project = injectlab.Realm(Path(top, "realm")).project("p", create=True)
        files, deleted = {0: [0]}, set()
        for number, (what, which) in enumerate([("load", 0), *steps, ("load", 0)], 1):
            if what in ("grow", "rewrite"):
                files[which] = [*(files.get(which, []) if what == "grow" else []), number]
            elif what == "delete" and (held := values(project)):
                deleted.add(victim := held[which % len(held)])
                project.delete_rows("t", f"v = {victim}")
            elif what == "load":
                for name, rows in files.items():
                    write(feed / f"{name}.csv", rows)
                project.load_table("t", feed, "append", if_changed="replace")
                expected = {value for rows in files.values() for value in rows} - deleted
                assert sorted(values(project)) == sorted(expected)


def test_later_loads_are_read_as_the_first_was(project, feed):
    first = "id;temp;amount;day;fee\n1;-999;1.234,5;25.01.2024;$3\n"
    (feed / "1.csv").write_text(first)
    (feed / "2.csv").write_text("id;temp;amount;day;fee\n2;-999;1.250;02.01.2024;$4\n")
    (feed / "3.csv").write_text("id,temp,amount,day,fee\n3,-999,2.5,01/13/2024,5\n")
    project.load_table("t", feed / "1.csv", null_values=["-999"], schema={"fee": "Int32"})
    project.rename_column("t", "amount", "sum")
    assert "null_values=['-999']" in str(project.load_table("t", feed / "2.csv", "append"))
    project.load_table("t", feed / "3.csv", "append", null_values=None)
    assert project["t"].collect().rows() == [
        (1, None, 1234.5, date(2024, 1, 25), 3),
        (2, None, 1250.0, date(2024, 1, 2), 4),
        (3, -999, 2.5, date(2024, 1, 13), 5),
    ]


def test_options_are_remembered_only_where_they_apply_and_until_a_replace(project, feed):
    (feed / "1.csv").write_text("title\nv\n-9\n")
    project.load_table("t", feed / "1.csv", skip_rows=1, null_values="-9")
    write(feed / "2.parquet", [-9])
    project.load_table("t", feed / "2.parquet", "append")
    project.load_table("t", pl.DataFrame({"v": [-9]}), "append")
    assert values(project) == [None, None, -9]
    project.load_table("t", pl.DataFrame({"v": [1]}))
    project.load_table("t", feed / "2.parquet", "append")
    assert values(project) == [1, -9]


@pytest.mark.parametrize("reloaded", ["v\n21\n", "v\r\n20\r\n"])
def test_a_file_that_replace_where_loaded_is_not_appended_again(project, feed, reloaded):
    write(feed / "1.csv", [20])
    write(feed / "2.csv", [1])
    project.load_table("t", feed, "append")
    (feed / "1.csv").write_text(reloaded)
    write(feed / "3.csv", [-1])
    for _ in range(2):
        project.load_table("t", feed / "1.csv", replace_where="v > 10")
        project.load_table("t", feed / "3.csv", replace_where="v < 0")
    assert "already holds" in str(project.load_table("t", feed, "append"))
    write(feed / "1.csv", [22])
    project.load_table("t", feed, "append", if_changed="replace")
    assert values(project) == [1, -1, 22]


@pytest.mark.parametrize("batch", [None, "x"])
def test_scattered_rows_that_replace_where_found_are_not_added_again(project, feed, batch):
    project.load_table("t", pl.DataFrame({"v": [0, 20, 1, 21]}))
    write(feed / "a.csv", [20, 21])
    assert "unchanged" in str(project.load_table("t", feed, replace_where="v > 9", batch=batch))
    project.delete_rows("t", "v = 0")
    assert "already holds" in str(project.load_table("t", feed, "append", batch=batch))
    write(feed / "a.csv", [20, 22])
    with pytest.raises(InputError, match="scattered"):
        project.load_table("t", feed, "append", batch=batch, if_changed="replace")
    assert values(project) == [20, 1, 21]


def test_a_float_column_takes_no_codes_that_would_merge(project, feed):
    def append(name, *rows, **options):
        (feed / name).write_text("\n".join(["v", *rows]))
        return str(project.load_table("t", feed, "append", **options))

    append("a.csv", "1.25", "1.35")
    assert "zeros" not in append("b.csv", "1.10") + append("c.csv", "2.50")
    assert "trailing zeros" in append("d.csv", "1.1")
    with pytest.raises(InputError, match=r'"3.1" and "3.10" would become the same.*schema'):
        append("e.csv", "3.1", "3.10")
    append("e.csv", "3.1", "3.10", schema={"v": pl.Float64})
    assert values(project) == [1.25, 1.35, 1.1, 2.5, 1.1, 3.1, 3.1]
    project.load_table("t", feed / "d.csv")
    assert "trailing zeros" in str(project.load_table("t", feed / "b.csv", "append"))


def write_lines(path, text):
    if path.suffix == ".csv":
        path.write_text(text)
        return
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        for number, line in enumerate(text.splitlines()):
            sheet.write_row(number, 0, line.split(","))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("footer", ["Total,{}", "{} total,9", ",{}", "Made at {}\nEnd"])
def test_a_remembered_footer_is_skipped_only_where_there_is_one(project, feed, suffix, footer):
    write_lines(feed / f"1.{suffix}", f"town,v\nHove,1\n{footer.format(8)}")
    project.load_table("t", feed, skip_footer=len(footer.splitlines()))
    write_lines(feed / f"2.{suffix}", "town,v\nBath,2\nYork,3\nEly,4")
    write_lines(feed / f"3.{suffix}", f"town,v\nBath,5\n{footer.format(9)}")
    write_lines(feed / f"4.{suffix}", "town,v\nBath,6")
    assert "every row was kept" in str(project.load_table("t", feed, "append"))
    assert values(project) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("first", "later", "option"),
    [
        ("1,1\n9,9", "2,2\n3,3", "skip_footer"),
        ("a,1\nEnd,9", "b,2\nTotal,3", "skip_footer"),
        ("Title\n1,1", "2,2\n3,3", "skip_rows"),
    ],
)
def test_a_remembered_option_drops_no_row_in_doubt(project, feed, suffix, first, later, option):
    write_lines(path := feed / f"day.{suffix}", first)
    project.load_table("t", path, header=False, **{option: 1})
    write_lines(path, later)
    with pytest.raises(InputError, match=f"{option}=0 to keep it"):
        project.load_table("t", path, "append")
    project.load_table("t", path, "append", **{option: 0})
    assert project["t"].collect()[:, 1].to_list() == [1, 2, 3]


def test_a_remembered_encoding_yields_to_utf8(project, feed):
    (feed / "1.csv").write_text("v\nHélène\n", "cp1252")
    project.load_table("t", feed, encoding="cp1252")
    (feed / "2.csv").write_text("v\nZoë\n", "utf-8")
    (feed / "3.csv").write_text("v\nNoël\n", "cp1252")
    project.load_table("t", feed, "append")
    assert values(project) == ["Hélène", "Zoë", "Noël"]


def test_the_magic(shell):
    Path("feed").mkdir()
    write(Path("feed/a.csv"), [1])
    shell("%project p")
    shell("%load_table t feed --mode append")
    write(Path("feed/a.csv"), [2])
    shell("%load_table t feed --mode append --if-changed replace --no-evolve")
    assert values(project := injectlab.Realm().project("p")) == [2]
    shell("%undo t")
    assert values(project) == [1]


@pytest.mark.parametrize("name", ["2026-03-0{}.csv", "2026-03-0{}/a.csv"])
def test_an_equal_file_of_another_date_is_new_although_the_first_is_gone(project, feed, name):
    for day in 1, 2:
        path = feed / name.format(day)
        path.parent.mkdir(exist_ok=True)
        write(path, [7])
        project.load_table("t", feed, "append")
        path.unlink()
    write(feed / "resent 2026-03-02.csv", [7])
    project.load_table("t", feed, "append")
    assert values(project) == [7, 7]
