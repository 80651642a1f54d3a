import polars as pl
import pytest


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("planes.tailnum", ["planes.tailnum"]),
        ("NYC.planes.tail", ["planes.tailnum"]),
        ("tailnum planes", ["planes.tailnum"]),
        ("tailnum", ["flights.tailnum", "planes.tailnum"]),
        ("planes", ["planes"]),
        ("nyc.planes", ["planes"]),
        ("planes.", ["planes.tailnum", "planes.seats"]),
        ("flights.seats", []),
    ],
)
def test_a_name_may_be_qualified_by_its_table_and_package(realm, text, found):
    project = realm.project("source", create=True)
    project.load_table("planes", pl.DataFrame({"tailnum": ["N1"], "seats": [2]}))
    project.load_table("flights", pl.DataFrame({"tailnum": ["N1"]}))
    project.create_package("nyc")
    rows = realm.search(text).select("table", "column").rows()
    assert [".".join(filter(None, row)) for row in rows] == found
