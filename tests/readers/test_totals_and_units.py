"""Totals, rows of units and code fences give the clean table, or an error that names the option."""

import re

import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from injectlab import InputError

HEADER = "id,shop,day,kg,price\n"
ROWS = "1,Hove,2024-01-25,3,1234.5\n2,Bath,2024-02-03,12,20.25\n3,Ely,2024-03-14,1500,0.1\n"
CLEAN = HEADER + ROWS


@pytest.fixture(params=["csv", "csv in small blocks", "xlsx"])
def load_grid(request, load, load_text, tmp_path):
    def load_sheet(text, **options):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"strings_to_numbers": True}) as book:
            sheet = book.add_worksheet()
            for number, line in enumerate(text.splitlines()):
                sheet.write_row(number, 0, line.split(","))
        return load(tmp_path / "a.xlsx", **options)

    if "small" in request.param:
        request.getfixturevalue("small_blocks")
    return load_sheet if request.param == "xlsx" else load_text


@pytest.mark.parametrize(
    ("above", "below", "notice"),
    [
        ("", "Total,,,1515,1254.85\n", '"Total", which sums the others'),
        ("", "\n,Grand total:,-,1515,\n\n", '"Grand total:"'),
        ("", "Total sales,,,,1254.85\nSource: our tills\nDraft\n", "and 2 rows below it"),
        ("Summe,,,1515,1254.85\n", "", 'first row, "Summe"'),
        (",,yyyy-mm-dd,[kg],EUR/kg\n", "", 'units, "yyyy-mm-dd, [kg], EUR/kg"'),
        ("\n,,,-,$\n", "Total,,,1515,1254.85\n", "row of units"),
    ],
)
def test_what_is_certain_is_left_out_with_a_notice(load_grid, above, below, notice):
    frame, notes = load_grid(HEADER + above + ROWS + below)
    assert_frame_equal(frame, load_grid(CLEAN)[0])
    assert notice in notes
    kept, _ = load_grid(HEADER + above + ROWS + below, header=True, skip_footer=0)
    assert len(kept) == 3 + len(list(filter(None, (above + below).splitlines())))


@pytest.mark.parametrize(
    "below",
    [
        "Total,,,1515,418.28\n",  # A sum and an average.
        "Total,,,1514,\n",
        "Total,,,0,0\n",  # Formulas that were never calculated.
        ",,,1515,1254.85\n",
        "Yhteensä,,,1515,1254.85\n",
        "Total,Paris,,1515,1254.85\n",
        "Total,,,1515,1254.85\nChecked,by Ana\n",
        "Total,,,1515,1254.85\nAverage,,,505,418.28\nPrinted,,2024-04-01,,\n",
    ],
)
def test_a_doubtful_total_is_refused_until_the_option_settles_it(load_grid, below):
    size = below.count("\n")
    with pytest.raises(InputError, match=f"may be a total.*skip_footer={size} .*skip_footer=0"):
        load_grid(CLEAN + below)
    assert_frame_equal(load_grid(CLEAN + below, skip_footer=size)[0], load_grid(CLEAN)[0])
    assert len(load_grid(CLEAN + below, skip_footer=0)[0]) == 3 + size


@pytest.mark.parametrize(
    "rows",
    [
        "a,10\nb,20\nTotal Recall,30\n",
        "Shell,1\nBP,2\nTotal,3\n",
        "Shell,1.79\nTotal,1.79\n",
        "Total,10\nBP,25\nShell,15\nTotal,50\n",
        "a,1\nb,2\nSubtotal,3\nc,4\nSubtotal,4\nTotal,7\n",
    ],
)
def test_a_name_that_adds_up_by_chance_and_subtotals_are_refused(load_text, rows):
    with pytest.raises(InputError, match="may be a total"):
        load_text("name,n\n" + rows)


@pytest.mark.parametrize("text", ["x,n\na,12\nb,7\nTotal,19", "x,n,m\na,2,4\nb,1,5\nTotal,3,9"])
def test_two_digits_that_add_up_are_no_chance(load_text, text):
    assert load_text(text)[0]["x"].to_list() == ["a", "b"]


@pytest.mark.parametrize("below", ["Grand Total,3", "GRAND TOTAL:,3\nSource: survey,"])
def test_a_grand_total_is_no_name_even_with_one_digit(load_text, below):
    assert load_text(f"x,n\na,1\nb,2\n{below}\n")[0].rows() == [("a", 1), ("b", 2)]


def test_a_doubtful_total_above_other_figures_is_kept_with_a_notice(load_text):
    frame, notes = load_text("x,n\na,1\nb,2\nTotal,3\nc,4\n")
    assert (len(frame), notes) == (
        4,
        'The row "Total" may be a total. It was kept (skip_footer=2).',
    )


@pytest.mark.parametrize("labels", [",,,kg,list price\n", "A,,,,\n", ",,,kg,\n,,,net,gross\n"])
def test_doubtful_units_are_refused_until_the_option_settles_it(load_grid, labels):
    height, text = 1 + labels.count("\n"), HEADER + labels + ROWS
    with pytest.raises(InputError, match=f"may be units.*header_rows={height} .*header=True"):
        load_grid(text)
    assert load_grid(text, header_rows=height)[0].rows() == load_grid(CLEAN)[0].rows()
    assert len(load_grid(text, header=True)[0]) == 2 + height


@pytest.mark.parametrize(
    "text",
    [
        "firm,sales\nShell,380\nBP,240\nTotal,260\n",
        "firm,sales\nTotal,260\nShell,380\nBP,240\n",
        "firm,sales\nTotal,3\nShell,1\nBP,2\n",
        "firm,sales\nShell,380\nTotal,379\nBP,240\n",
        "name,n\na,1\nb,2\n,3\n",
        "group,days\nTotal,3\nTotal,1\nother,2\n",
        "film,year,stars\nAlien,1979,5\nHeat,1995,4\nTotal Recall,1990,\n",
        "sex,year,n\nm,2020,1\nf,2020,2\nTotal,2020,3\nm,2021,2\nf,2021,2\nTotal,2021,4\n",
        "word,sense\nmean,average\nsum,\nzero,nothing\n",
        "id,n\n1,5\n2,6\n,7\n",
        "code,name\nV01,contact\n250,diabetes\n401,hypertension\n",
        "name,net,gross\na,(70.25),12%\nb,1,2\n",
        "size\nm\n38\n40\n",
        "name,size\n,m\na,38\nb,40\nc,m\nd,42\ne,44\nf,46\n",
    ],
)
def test_rows_of_data_are_kept(load_text, text):
    assert len(load_text(text)[0]) == text.count("\n") - 1


@settings(max_examples=12, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(st.integers(-(10**8), 10**8), min_size=2, max_size=40).filter(sum), st.booleans())
def test_a_total_is_checked_against_every_block(load_text, small_blocks, cents, is_german):
    marks = str.maketrans(",.", ".," if is_german else ",.")
    amounts = [f"{amount / 100:,.2f}".translate(marks) for amount in (*cents, sum(cents))]
    rows = [f"{number};2024-01-25;{amount}" for number, amount in enumerate(amounts[:-1])]
    frame, _ = load_text("\n".join(["id;day;amount", *rows, f"Total;;{amounts[-1]}"]))
    assert frame["id"].to_list() == list(range(len(cents)))
    assert frame["amount"].to_list() == [amount / 100 for amount in cents]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", CLEAN),
        ("a.csv", "name\nAna\nBo\n"),
        ("a.csv", 'n,answer\n1,"Try:\n```\nls\n```\n"\n2,"```"\n'),
        ("a.txt", "x   y\n1   2.5\n30  4\n"),
        ("a.json", '[{"a": 1},\n {"a": 2}]\n'),
        ("a.jsonl", '{"a": 1}\n{"a": 2}\n'),
    ],
)
@pytest.mark.parametrize("fence", ["```csv\n{}```", "\n```\r\n{}```\r\n" + "\n" * 70])
def test_a_code_fence_is_left_out(load_text, small_blocks, name, text, fence):
    frame, notes = load_text(fence.format(text), name)
    clean, clean_notes = load_text(text, name)
    assert_frame_equal(frame, clean)
    assert notes.splitlines() == [
        "Left out the Markdown code fence around the text.",
        *clean_notes.splitlines(),
    ]


@pytest.mark.parametrize(
    "text", ["Here it is:\n```csv\n{}```\nAnything else?\n", "```\n{}Total,,,1514,\n```\n"]
)
def test_skip_footer_counts_a_closing_fence(load_text, text):
    with pytest.raises(InputError, match="skip_footer") as refusal:
        load_text(text.format(CLEAN))
    size = int(re.search("skip_footer=([0-9]+)", str(refusal.value))[1])
    assert_frame_equal(load_text(text.format(CLEAN), skip_footer=size)[0], load_text(CLEAN)[0])


@pytest.mark.parametrize(
    "text",
    [
        '| name | n |\n|:--|--:|\n| a \\| b | 1,200 |\n| - | - |\n| 5" c, d | 34 |\n',
        'name | n\r\n--- | ---\r\na \\| b | 1,200\r\n- | -\r\n5" c, d | 34',
        '# Sales\n\nBy shop, in units:\n|name|n|\n|-|-|\n|a \\| b|1,200|\n|-||\n|5" c, d|34|\n'
        "| **Total** | **1,234** |\n\nSource: our tills\n",
        '```md\n|name|n|\n|-|-|\n|a \\| b|1,200|\n|-|-|\n|5" c, d|34|\n```\n',
    ],
)
def test_a_markdown_table_gives_its_cells(load_text, small_blocks, text):
    frame, notes = load_text(text, "a.md", decimal_comma=False)
    assert frame.to_dict(as_series=False) == {
        "name": ["a | b", "-", '5" c, d'],
        "n": [1200, None, 34],
    }
    assert "Read as a Markdown table" in notes
    assert ("Skipped 3 rows" in notes) == text.startswith("#")


def test_only_a_file_that_is_one_markdown_table_is_read_as_one(load_text):
    table = "|a|b|\n|---|---|\n|1|2|\n"
    assert load_text(f'id,answer\n1,"{table}"\n')[0].rows() == [(1, table)]
    assert load_text("a|b\n-|-\nx|y\n")[0].rows() == [("-", "-"), ("x", "y")]
    assert len(load_text("a|b\nx|y\n---|---\nv|w\n")[0]) == 3
    assert load_text(table, separator="|")[0]["a"].to_list() == ["---", "1"]
    with pytest.raises(InputError, match="several Markdown tables"):
        load_text(f"{table}\n{table}")


def test_a_file_may_grow_above_its_total(realm, tmp_path):
    project, path = realm.project("p", create=True), tmp_path / "till-1.csv"
    for rows in "1,5\n2,6\nTotal,11\n", "1,5\n2,6\n3,7\nTotal,18\n":
        path.write_text("id,n\n" + rows)
        project.load_table("t", tmp_path / "till-*.csv", "append")
    assert project["t"].collect().rows() == [(1, 5), (2, 6), (3, 7)]
