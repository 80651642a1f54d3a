from datetime import date, time, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from injectlab.readers.inference.dates import chosen_date, is_ambiguous, readings


def parse_dates(text, day_first=None):
    return readings(text).select(chosen_date(day_first)).to_series()


SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%d.%m.%Y %H:%M", "%d %b %Y", "%A, %B %d, %Y"]
SPELLINGS += ["%Y%m%d", "%d%m%Y", "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%a %b %d %H:%M:%S %Y"]


@given(
    st.lists(st.tuples(st.dates(date(1900, 1, 1), date(2099, 12, 31)), st.sampled_from(SPELLINGS)))
)
def test_any_mixture_of_spellings_is_read_back(pairs):
    text = pl.Series("^a$", [day.strftime(spelling) for day, spelling in pairs], pl.String)
    assert parse_dates(text, day_first=True).to_list() == [day for day, _ in pairs]


@given(st.lists(st.none() | st.text("0123456789/-:. TZapm+JanMay\u0663\u0130", max_size=24)))
def test_any_text_gives_one_row_each(texts):
    assert readings(pl.Series(texts, dtype=pl.String)).height == len(texts)


def test_an_ambiguous_date_needs_an_order():
    text = pl.Series(["03/04/2024", "04/04/2024", "13/04/2024", "the 1st of Sept 24", "30/02/2024"])
    rest = [date(2024, 4, 4), date(2024, 4, 13), date(2024, 9, 1), None]
    assert parse_dates(text).to_list() == [None, *rest]
    assert parse_dates(text, day_first=True).to_list() == [date(2024, 4, 3), *rest]
    assert parse_dates(text, day_first=False).to_list()[:3] == [date(2024, 3, 4), rest[0], None]
    assert readings(text).select(is_ambiguous()).to_series().to_list() == [True] + [False] * 4


@pytest.mark.parametrize(
    ("text", "clock", "offset"),
    [
        ("Jan 5, 2024 at 2:05 PM", time(14, 5), None),
        ("5 Jan 2024 12am", time(0), None),
        ("20240105T101500Z", time(10, 15), timedelta(0)),
        ("2024-01-05 10:15:00.25 -03:30", time(10, 15, 0, 250_000), timedelta(hours=-3.5)),
    ],
)
def test_times_and_zones(text, clock, offset):
    row = readings(pl.Series([text])).row(0, named=True)
    assert (row["day_first"], row["time"], row["offset"]) == (date(2024, 1, 5), clock, offset)


@pytest.mark.parametrize(
    "text", ["2024-13-01", "2024-01-05 25:00", "2024-01-05 10:00 EST", "1.2.3", "Jan 2024", ""]
)
def test_what_is_not_a_date_is_null(text):
    assert parse_dates(pl.Series([text]), day_first=True).to_list() == [None]
