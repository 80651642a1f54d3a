import polars as pl
import pytest

from injectlab import InputError, RefusedError
from tests.support.snapshots import column, unchanged


@pytest.fixture
def air(realm):
    project = realm.project("air", create=True)
    tables = {
        "flights": {
            "n": [1, 2, 3],
            "carrier": ["b", "a", "z"],
            "from": list("xxy"),
            "to": list("yyx"),
        },
        "airlines": {"carrier": ["a", "b", "c"], "name": ["Ay", "Bee", "Sea"]},
        "airports": {"code": ["x", "y"], "name": ["Ex", "Why"], "city": [1, 2]},
        "cities": {"city": [1, 2], "country": ["P", "Q"]},
    }
    for name, rows in tables.items():
        project.load_table(name, pl.DataFrame(rows))
    project.add_join("flights", "airlines", on="carrier")
    project.add_join("flights", "airports", on={"to": "code"}, name="arrival")
    project.add_join("airports", "cities", on="city")
    return project


def test_a_join_reports_its_cardinality_and_unmatched_rows(air):
    assert "one to many" in repr(air.add_join("airports", "flights", on={"code": "from"}))
    said = repr(air.add_join("flights", "airlines", on="carrier"))
    assert '1 row of "flights" without a match, such as carrier=z' in said


def test_a_join_that_would_multiply_rows_must_say_so(realm, air):
    air.load_table("gates", pl.DataFrame({"to": ["y", "y"], "gate": [1, 2]}))
    for declared in (None, "many_to_one"):
        with unchanged(realm), pytest.raises(InputError, match="would multiply rows"):
            air.add_join("flights", "gates", on="to", cardinality=declared)
    air.add_join("flights", "gates", on="to", cardinality="many_to_many")
    assert column(air.select(["n", "gate"]), "n") == [1, 1, 2, 2, 3]


def test_select_follows_joins_through_tables_that_were_not_named(air):
    frame = air.select(["airlines.name", "airports.name", "country"]).collect()
    assert frame.columns == ["airlines.name", "airports.name", "country"]
    assert frame.rows() == [("Bee", "Why", "Q"), ("Ay", "Why", "Q"), (None, "Ex", "P")]
    assert column(air.select(["cities.*", "n"], where="country = 'P'"), "n") == [3]


def test_select_does_not_guess(air):
    with pytest.raises(InputError, match='"airlines.name", "airports.name"'):
        air.select("name")
    air.add_join("flights", "airports", on={"from": "code"}, name="departure")
    with pytest.raises(InputError, match='several ways.*"arrival", "departure"'):
        air.select(["n", "country"])
    assert column(air.select(["n", "country"], joins="departure"), "country") == ["P", "P", "Q"]


def test_select_notices_a_key_that_has_stopped_being_unique(air):
    air.load_table("airlines", pl.DataFrame({"carrier": ["a"], "name": ["Again"]}), mode="append")
    with pytest.raises(InputError, match="duplicate key carrier=a"):
        air.select(["n", "airlines.name"])


def test_joins_travel_with_both_tables_and_link_to_local_ones(realm, air):
    air.create_package("p", tables=["flights", "airlines", "cities"])
    team = realm.project("team", create=True)
    team.inject("p", prefix="p_")
    assert team.joins().select("left", "right", "origin").rows() == [
        ("p_flights", "p_airlines", "injected")
    ]
    team.load_table("notes", pl.DataFrame({"carrier": ["a"], "note": ["late"]}))
    team.add_join("p_airlines", "notes", on="carrier")
    assert column(team.select(["n", "note"]), "note") == [None, "late", None]
    with pytest.raises(RefusedError, match="read-only"):
        team.drop_join("p_flights_carrier_airlines")
    team.detach_table("p_flights")
    assert column(team.joins(), "origin") == ["local"]
