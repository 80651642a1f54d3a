from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from injectlab.errors import InputError

SPELLINGS = [
    "%Y-%m-%d",
    "%Y/%-m/%-d",
    "%d.%m.%Y",
    "%-d/%-m/%Y %H:%M",
    "%d %b %Y",
    "%A, %B %-d, %Y",
    "%B %-dth %Y %I:%M %p",
    "%d-%b-%Y",
    "%Y%m%d",
    "%Y-%m-%dT%H:%M:%S+09:00",
]


def normalized(project, values, **options):
    frame = pl.DataFrame({"*": values}).with_columns(other=pl.lit("x"))
    result = project.run_chain("normalize_dates", frame, columns=["*"], **options).collect()
    assert result.schema == {"*": pl.Date, "other": pl.String}
    return result.get_column("*").to_list()


@given(
    st.lists(st.tuples(st.dates(date(1900, 1, 1), date(2099, 1, 1)), st.sampled_from(SPELLINGS)))
)
def test_any_mixture(project, pairs):
    texts = pl.Series([day.strftime(spelling) for day, spelling in pairs], dtype=pl.String)
    assert normalized(project, texts, day_first=True) == [day for day, _ in pairs]


def test_only_ambiguous_values_need_an_order(project):
    clear = ["31/01/2024", "01/31/2024", "04/04/2024"]
    days = [date(2024, 1, 31), date(2024, 1, 31), date(2024, 4, 4)]
    assert normalized(project, clear) == days
    assert normalized(project, [*clear, "03/04/2024"], day_first=True) == [*days, date(2024, 4, 3)]
    assert normalized(project, [*clear, "03/04/2024"], day_first=False) == [*days, date(2024, 3, 4)]
    with pytest.raises(InputError, match='row 4: "03/04/2024" .* ambiguous.*day_first'):
        normalized(project, [*clear, "03/04/2024"])


@pytest.mark.parametrize("text", ["soon", "2023-02-29", "13/13/2024", "March 2024"])
def test_what_is_no_date_is_refused(project, text):
    with pytest.raises(InputError, match=f'row 2: "{text}" .* not a date'):
        normalized(project, ["2024-01-05", text], day_first=True)


def test_missing_values_and_other_types(project):
    assert normalized(project, [None, "", " ", "N/A"]) == [None] * 4
    assert normalized(project, [20240105, 5012024], day_first=True) == [date(2024, 1, 5)] * 2
    assert normalized(project, [datetime(2024, 1, 5, 23)]) == [date(2024, 1, 5)]
    with pytest.raises(InputError, match="Float64"):
        normalized(project, [1.5])
    with pytest.raises(InputError, match="true or false"):
        normalized(project, ["2024-01-05"], day_first="no")


def test_a_file_is_judged_like_a_frame(project):
    content = b"day,n\n01/31/2026,1\n03/04/2026,2\n"
    rows = project.run_chain("normalize_dates", content, columns=["day"], day_first=True)
    assert rows.collect().rows() == [(date(2026, 1, 31), 1), (date(2026, 4, 3), 2)]
    with pytest.raises(InputError, match="row 2.*ambiguous"):
        project.run_chain("normalize_dates", content, columns=["day"]).collect()
