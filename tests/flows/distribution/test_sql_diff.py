import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import polars as pl
import pytest

from tests.flows.distribution.stages import DEAL, deals, rows, workspace

TYPES = {
    "id": (pl.Int64, "1", 1),
    'odd "name"; --': (pl.String, "'007'", "007"),
    "select": (pl.UInt8, "200", 200),
    "*": (pl.Float64, "0.1", 0.1),
    "Big": (pl.UInt64, "'18446744073709551615'", 2**64 - 1),
    "price": (pl.Decimal(10, 2), "10.10", Decimal("10.10")),
    "won": (pl.Boolean, "TRUE", True),
    "day": (pl.Date, "'2026-01-02'", date(2026, 1, 2)),
    "clock": (pl.Time, "'10:30:00'", time(10, 30)),
    "local": (pl.Datetime("ms"), "'2026-01-02 03:00'", datetime(2026, 1, 2, 3)),
    "at": (pl.Datetime("us", "UTC"), "'2026-01-02 03:00+01'", datetime(2026, 1, 2, 2, tzinfo=UTC)),
    "tags": (pl.List(pl.String), """'["a"]'""", ["a"]),
    "size": (pl.Enum(["s", "m"]), "'m'", "m"),
    "raw": (pl.Binary, "NULL", None),
    "took": (pl.Duration("us"), "NULL", None),
}


def mend(project, database, **options):
    """Run the diff, see that none is left, and return it as a script."""
    diff = project.sql_diff(**options)
    assert diff and not diff.matches
    database.run(str(diff))
    after = project.sql_diff(**options)
    assert after == [] and after.matches and "logical model match" in str(after)
    return str(diff)


def test_created_tables_hold_and_deliver_every_type(realm, database):
    columns = {name: dtype for name, (dtype, _, _) in TYPES.items()}
    acme = workspace(realm, database, "acme", columns=columns, prefix="Out_")
    mend(acme, database, incremental=True)
    acme.distribute()
    assert acme["deal"].collect_schema() == columns

    values = ", ".join(sql for _, sql, _ in TYPES.values())
    database.run(f"""INSERT INTO "Out_deal" VALUES ({values}, 'acme', '2026-01-01', NULL)""")
    assert acme.distribute().loads["mode"].item() == "incremental"
    assert rows(acme) == [tuple(value for _, _, value in TYPES.values())]


def test_tables_are_altered_and_nothing_is_dropped_unasked(realm, database):
    database.run(
        "CREATE TABLE deal (x__client_id text, cp__id integer, a__zip integer, extra text);"
        "INSERT INTO deal VALUES ('acme', 1, 2134, 'kept')"
    )
    acme = workspace(realm, database, "acme", columns={**DEAL, "zip": pl.String})
    assert "DROP" not in mend(acme, database)
    database.run("INSERT INTO deal (x__client_id, cp__id, a__zip) VALUES ('acme', 2, '007')")
    acme.distribute()
    assert rows(acme) == [(1, None, "2134"), (2, None, "007")]
    assert '"extra"' in acme.sql_diff().notes[0]
    assert 'DROP COLUMN "extra"' in mend(acme, database, drop=True)


def test_postgresql_fails_rather_than_round_a_value(realm, postgres_stage):
    postgres_stage.run("CREATE TABLE deal (id int, amount real); INSERT INTO deal VALUES (1, 2.5)")
    with pytest.raises(AssertionError, match="invalid input syntax"):
        postgres_stage.run(str(workspace(realm, postgres_stage, "acme").sql_diff()))
    assert postgres_stage.run("SELECT amount FROM deal") == "2.5\n"


def test_a_schema_is_made_and_others_are_ignored(realm, postgres_stage):
    postgres_stage.put("deal", deals(("acme", 1, 1)))
    postgres_stage.address += "?schema=Out%20Stage"
    acme = workspace(realm, postgres_stage, "acme")
    assert mend(acme, postgres_stage).startswith('CREATE SCHEMA "Out Stage";')
    acme.distribute()
    assert rows(acme) == []
    acme.define_dataset("x" * 64, DEAL)
    assert "only 63 bytes" in acme.sql_diff().problems[0]


def test_a_sqlite_file_need_not_exist_yet(realm, sqlite_stage, cli):
    sqlite_stage.address.unlink()
    acme = workspace(realm, sqlite_stage, None, "acme")
    code, out, _ = cli("sql-diff", "-p", "acme", "--json")
    assert code == 0 and "x__client_id" not in json.loads(out)["statements"][0]
    mend(acme, sqlite_stage)


def test_what_no_statement_can_mend_is_said(realm, stage):
    stage.put("raw", deals(("acme", 1, 1)))
    stage.view("deal", "raw", "id")
    diff = workspace(realm, stage, "acme").sql_diff()
    assert diff == [] and not diff.matches
    assert str(diff).splitlines() == [
        '-- View "deal" lacks "amount" (Int64).',
        '-- "deal" has no x__client_id: every client gets all its rows.',
    ]
