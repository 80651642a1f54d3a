"""A filtered query leaves out the files whose bounds rule it out, and finds the same rows."""

from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab.errors import AccessError
from injectlab.store.files import chunking, service_uploads
from tests.service.using import recorded_routes

ID = pl.int_range(40)
TABLE = pl.select(
    id=ID,
    holes=pl.when((ID >= 4) & (ID % 8 != 0)).then(ID - 20).cast(pl.Int8),
    unsigned=pl.lit(2**63 - 20, pl.UInt64) + ID.cast(pl.UInt64),
    wide=pl.lit(2**70, pl.Int128) * (ID - 20),
    day=((ID - 20) * 200_000).cast(pl.Date),  # From before the year 1 to after 9999.
    nan=pl.when(ID == 5).then(float("nan")).otherwise(ID),
    text="x" * 99 + ID.cast(pl.String),
    both=pl.struct(id=ID),
).with_columns((-ID).alias("both.id"))


@pytest.fixture
def project(service, monkeypatch):
    """It has published TABLE in ten files, whose footers take three requests."""
    monkeypatch.setattr(chunking, "MIN_FILE_ROWS", 4)
    monkeypatch.setattr(chunking, "MAX_FILE_ROWS", 4)
    monkeypatch.setattr(service_uploads, "MAX_FOOTERS", 4)
    project = service.realm("ann").project("p", create=True)
    project.load_table("t", TABLE)
    project.create_package("core")
    assert len(list(service.folder.glob("data/*/*"))) == 10
    return project


def test_filters_find_the_rows_that_they_find_in_memory(service, project):
    table = service.realm("bob").package("core")["t"]
    conditions = [
        pl.col("holes").is_null(),
        pl.col("holes").is_not_null() & (pl.col("both").struct.field("id") < 9),
        (pl.col("id") == 1) | (pl.col("nan") > 100) | pl.col("text").str.ends_with("39"),
        pl.col("id").is_in([3, 38]) & pl.col("nan").is_not_nan(),
        pl.col("day") >= date(1970, 1, 1),
    ]
    for name in TABLE.drop("both").columns:
        for value in (pl.lit(TABLE[name][[at]]).first() for at in (3, 20, 39)):
            conditions += [pl.col(name) == value, pl.col(name) > value]
    for condition in conditions:
        assert_frame_equal(table.filter(condition).collect(), TABLE.filter(condition))
    numbered = table.with_row_index().filter(pl.col("id") > 30, pl.col("index") < 35)
    assert_frame_equal(numbered.collect(), TABLE.with_row_index()[31:35])
    assert_frame_equal(table.slice(10, 9).filter(pl.col("id") > 16).collect(), TABLE[17:19])


def test_a_lookup_takes_two_requests_and_one_file(service, project, monkeypatch):
    team = service.realm("bob").project("team", create=True)
    team.inject("core")
    (frame := team["t"].filter(id=21)).collect()
    routes = recorded_routes(monkeypatch)

    assert "other source" not in team["t"].filter(id=33).explain()

    assert routes == ["package", "links"]
    assert "9 other sources" in team["t"].explain()
    service.realm("ann").share_package("core", ["ann"])
    with pytest.raises(AccessError):
        frame.collect()
