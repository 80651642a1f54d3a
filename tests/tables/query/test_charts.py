"""What a chart says, read from the picture that Vega draws of it."""

import datetime as dt
from base64 import b64decode
from decimal import Decimal
from xml.etree import ElementTree

import polars as pl
import pytest

from injectlab.tables.query.charts import MAX_POINTS, MIME, WIDTH


@pytest.fixture
def chart(retail):
    def bundle(mark, description=None, **columns):
        retail.load_table("t", pl.DataFrame(columns))
        color = "color" if "color" in columns else None
        retail.add_report("r", "SELECT * FROM t", chart=mark, color=color, description=description)
        return retail.report("r")._repr_mimebundle_()

    return bundle


def groups(bundle, role):
    picture = ElementTree.fromstring(bundle["image/svg+xml"])
    return [group for group in picture.iter() if role in group.get("class", "").split()]


def labels(bundle, role="role-axis-label"):
    """The visible texts of each axis, or of each legend entry."""
    return [
        [text.text for text in group if text.text and text.get("opacity") != "0"]
        for group in groups(bundle, role)
    ]


@pytest.mark.parametrize("mark", ["bar", "line", "point", "area"])
@pytest.mark.parametrize("year", [int, float, Decimal])
def test_years_are_labelled_as_years(chart, mark, year):
    shown = chart(mark, x=[year(2024), year(2025), year(2026)], y=[1, 2, 2])
    across, up = labels(shown)
    assert across == ["2024", "2025", "2026"]
    assert up[-2:] == ["1", "2"]


@pytest.mark.parametrize("mark", ["bar", "line"])
def test_days_are_labelled_once_each(chart, mark):
    days = [dt.date(2026, 2, 28), dt.date(2026, 3, 1)]
    assert labels(chart(mark, x=days, y=[1, 2]))[0] == ["2026-02-28", "2026-03-01"]


def test_whole_numbers_get_a_colour_each_and_measures_a_gradient(chart):
    ids = [10, 2**53 + 1, 9, 2**53]
    shown = chart("point", x=[1, 2, 3, 4], y=[1, 2, 3, 4], color=ids)
    assert labels(shown, "role-legend-label") == [[str(number)] for number in sorted(ids)]
    assert not groups(shown, "role-legend-gradient")
    assert groups(chart("point", x=[1, 2], y=[1, 2], color=[0.5, 1.5]), "role-legend-gradient")


def test_bars_are_in_order_unless_the_query_has_ranked_them(chart):
    years = [2025, 2026, 2024, 2023]
    assert labels(chart("bar", x=years, y=[2, 9, 4, 5]))[0] == ["2023", "2024", "2025", "2026"]
    assert labels(chart("bar", x=years, y=[9, 5, 4, 2]))[0] == ["2025", "2026", "2024", "2023"]


def test_bars_lie_down_when_only_x_has_numbers(chart):
    across, up = labels(chart("bar", x=[3, 4], y=["north", None]))
    assert (across, up) == (["0", "1", "2", "3", "4"], ["north", "null"])


@pytest.mark.parametrize(
    "x",
    [
        [True, None],
        [b"\xff", b"a"],
        [[1], [2, 3]],
        [dt.time(9), dt.time(10)],
        [dt.timedelta(1), dt.timedelta(2)],
        [dt.datetime(2026, 1, 1, tzinfo=dt.UTC), dt.datetime(2026, 1, 2, tzinfo=dt.UTC)],
        ["</text><script>", "a\x00b"],
    ],
)
def test_any_type_can_lie_along_an_axis(chart, x):
    (bars,) = groups(chart("bar", x=x, y=[1.5, 2.5]), "role-mark")
    assert len(bars) == 2


def test_long_texts_do_not_widen_a_chart(chart):
    names = ["a long name " * 9, "another long name " * 9]
    shown = chart("bar", "What this shows. " * 30, x=names, y=[1, 2], color=names)
    assert float(ElementTree.fromstring(shown["image/svg+xml"]).get("width")) <= WIDTH + 1


@pytest.mark.parametrize(("rows", "why"), [(0, "the query gave no rows"), (2, "only nulls")])
def test_an_empty_chart_says_why(chart, rows, why):
    shown = chart("bar", x=range(rows), y=pl.Series([None] * rows, dtype=pl.Int64))
    assert MIME not in shown and why in shown["text/html"]


def test_a_cut_chart_says_so(chart):
    shown = chart("line", x=range(MAX_POINTS + 1), y=range(MAX_POINTS + 1))
    assert len(shown[MIME]["data"]["values"]) == MAX_POINTS
    assert shown[MIME]["title"]["subtitle"] == ["The first 5,000 rows only"]
    assert b64decode(shown["image/png"]).startswith(b"\x89PNG")
