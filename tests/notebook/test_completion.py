"""Whatever Tab inserts runs, and means the thing that it names."""

import duckdb
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlglot.dialects.postgres import Postgres

from injectlab.commands.registry import COMMANDS
from injectlab.commands.tokenize import escaped, split_line
from injectlab.notebook.suggestions import _is_bare
from injectlab.tables.sql import outline_expression, run_query

AWKWARD = [
    "Unit Price",
    "order",
    "true",
    "user",
    "a-b",
    "2024",
    'say "hi"',
    "it's",
    "x, y",
    "größe",
]
AWKWARD += ["key=1", "no #1", "--flag", "p.q", "c\\d", "(net)", "plain"]


@pytest.fixture
def odd(shell):
    """Each column holds its own number, so a result tells which one was read."""
    columns = {name: [number] for number, name in enumerate(AWKWARD)}
    shell.variables["frame"] = pl.DataFrame(columns)
    shell("%project p\n%load_table t frame")
    return shell("%project")


def tab(shell, cell):
    """The cells that Tab offers, with the cursor at the |."""
    before, _, after = cell.partition("|")
    return [text + after for text in shell.complete(before, after)]


@pytest.mark.parametrize(
    "cell",
    [
        "%derive t out = |\n%to_pandas t out",
        "%derive t out=|\n%to_pandas t out",
        "%derive t out = 0+abs(|)\n%to_pandas t out",
        '%derive t out = "|"\n%to_pandas t out',
        "%query SELECT | FROM t",
        "%query SELECT max(s.|) FROM t AS s",
        '%query "SELECT | FROM t"',
        "%%query\nSELECT\n  |\nFROM t",
        "%select |",
        "%to_pandas t |",
        "%to_pandas t '|'",
        "%to_pandas t columns=|",
    ],
)
def test_each_offer_reads_its_own_column(shell, odd, cell):
    results = [shell(completed) for completed in tab(shell, cell)]
    frames = [r.collect() if isinstance(r, pl.LazyFrame) else r for r in results]
    assert sorted(frame.to_numpy().item() for frame in frames) == list(range(len(AWKWARD)))


@pytest.mark.parametrize(
    "cell",
    [
        "%to_pandas t --where '| = 0'",
        '%to_pandas t --where "| = 0"',
        "%select t.* --where '| = 0'",
        "%add_dataset d t | = 0\n%to_pandas d",
    ],
)
def test_each_offer_in_a_condition_reads_its_own_column(shell, odd, cell):
    results = {completed: shell(completed) for completed in tab(shell, cell)}
    rows = {c: len(r.collect() if isinstance(r, pl.LazyFrame) else r) for c, r in results.items()}
    (true,) = (completed for completed, count in rows.items() if count)
    assert len(rows) == len(AWKWARD) and "Unit Price" in true


def test_a_condition_may_be_one_completed_column(shell):
    shell("f = pl.DataFrame({'Is Open': [True, False]})\n%project p\n%load_table t f")
    (cell,) = tab(shell, "%add_dataset d t is|\n%to_pandas d")
    assert shell(cell)["Is Open"].tolist() == [True]


def test_a_completed_column_may_follow_a_comma(shell, odd):
    (cell,) = tab(shell, "%to_pandas t plain,Un|")
    assert list(shell(cell)) == ["plain", "Unit Price"]


def test_no_keyword_is_left_bare_where_sql_would_misread_it():
    words = {
        word for (word,) in duckdb.sql("SELECT keyword_name FROM duckdb_keywords()").fetchall()
    }
    words |= {phrase.split()[0].lower() for phrase in Postgres.Tokenizer.KEYWORDS}
    for word in filter(_is_bare, words):
        sql = f"SELECT {word}, ({word}) + 1 AS b FROM {word} WHERE {word} > 0 ORDER BY {word}"
        assert run_query(sql, {word: pl.LazyFrame({word: [7]})}).collect().row(0) == (7, 8), word
        assert outline_expression(f"{word} - 1").identifiers == {word}


@pytest.mark.parametrize("name", ["my orders.csv", "my (2) 'x' #1.csv", 'my a=b,"c"\\d.csv'])
@pytest.mark.parametrize("typed", ["", "'", '"'])
def test_a_completed_path_loads(shell, tmp_path, name, typed):
    (tmp_path / "new data").mkdir()
    (tmp_path / "new data" / name).write_text("a,b\n1,2\n")
    shell("%project p")
    (folder,) = tab(shell, f"%load_table t {typed}new|")
    (cell,) = tab(shell, f"{folder}|")
    assert shell(f"{cell}\nt.collect()").rows() == [(1, 2)]


@given(st.text(st.sampled_from("ab =,#'\"\\[{(?*"), min_size=1), st.sampled_from(["", "'", '"']))
def test_escaped_text_is_one_word_that_reads_as_the_text(text, mark):
    (word,) = split_line(mark + escaped(text, mark) + mark)
    assert word.text == text


@pytest.mark.parametrize(
    ("cell", "offers"),
    [
        ("%query SELECT * FROM sa|", ["sales"]),
        ("%query SELECT * FROM sales JOIN sh|", ["shops"]),
        ("%query SELECT q|", ["qty"]),
        ("%query SELECT q| FROM sales a JOIN sales b USING (id)", ["a.qty", "b.qty"]),
        ("%query --into r SELECT round(pr|", ["price"]),
        ("%%derive sales\nnet = price * q|", ["qty"]),
        ("%derive --project retail sales net = -pr|", ["price"]),
        ("%select sales.id sh|", ["shop", "shops.shop"]),
        ("%add_check sales --not-null id q|", ["qty"]),
        ("%load_table t fr|", ["fresh"]),
        ("%report large |", ["least="]),
        ("%report large least=fr|", ["fresh"]),
    ],
)
def test_what_is_offered(team, shell, cell, offers):
    team.add_report("large", "SELECT * FROM sales WHERE qty > :least")
    shell("%project team\nfresh = 1")
    before, _, after = cell.partition("|")
    stem = before.rstrip("abcdefghijklmnopqrstuvwxyz")
    assert tab(shell, cell) == [stem + offer + after for offer in offers]


@pytest.mark.parametrize(
    "cell",
    [
        "%derive sales net = prin|",
        "%derive sales net = 'pr|",
        "%query SELECT sho| FROM sales",
        "%query SELECT * FROM sales WHERE qty > :pr|",
        "%query SELECT 1 -- pr|",
        "%create_package p --message pr|",
        "%derive nowhere net = pr|",
    ],
)
def test_nothing_is_inserted_that_would_not_run(team, shell, cell):
    shell("%project team")
    assert tab(shell, cell) == [cell.replace("|", "")]


def test_tab_never_fails(team, shell, capsys):
    shell("%project team")
    for name in COMMANDS:
        for rest in ["", "sales ", "sales 'a", 'sales a "\\', "--where ", "a b c d e=", "# "]:
            assert shell.complete(f"%{name} {rest}")
        assert shell.complete(f"%%{name}\n")
    assert capsys.readouterr() == ("", "")


def test_python_is_completed_as_ever(team, shell):
    assert "%project team\nprint" in shell.complete("%project team\nprin")
