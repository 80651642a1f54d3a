from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab import InjectlabError
from injectlab.errors import RefusedError
from injectlab.flows.distribution import runner, split, stages
from injectlab.flows.distribution.values import convert_values
from injectlab.readers.options import data_type
from tests.flows.distribution.stages import DEAL, deals, rows, workspace


def revision(project):
    return project._open.head().revision


def test_each_client_gets_its_rows_and_strays_are_counted(realm, stage):
    ids = ["acme", "ACME", None, "acme", "zed", "acme ", "zed", "other"]
    stage.put("deal", deals(*[(client, number, 0) for number, client in enumerate(ids)]))
    acme, upper = workspace(realm, stage, "acme"), workspace(realm, stage, "ACME", "upper")
    idle, other = workspace(realm, stage, "idle"), workspace(realm, stage, "other")

    alone = acme.distribute()
    assert rows(acme) == [(0, 0), (3, 0)] and "deal" not in other
    assert "4 rows" in alone.notes[0] and "1 with a null client id, 3 with an unknown" in str(alone)

    result = realm.distribute()
    assert result.ok and result.workspaces.select("workspace", "status", "rows").rows() == [
        ("acme", "unchanged", 2),
        ("idle", "loaded", 0),
        ("other", "loaded", 1),
        ("upper", "loaded", 1),
    ]
    assert set(result.unassigned.rows()) == {
        ("deal", None, 1), ("deal", "zed", 2), ("deal", "acme ", 1),
    }  # fmt: skip
    assert rows(upper) == [(1, 0)] and idle["deal"].collect_schema() == DEAL


def test_a_database_that_ignores_case_in_ids_changes_nothing(realm, sqlite_stage):
    sqlite_stage.run(
        "CREATE TABLE deal (x__client_id TEXT COLLATE NOCASE, id, amount);"
        "INSERT INTO deal VALUES ('acme', 1, 1), ('ACME', 2, 2), (7, 3, 3)"
    )
    spaces = [
        workspace(realm, sqlite_stage, c, f"w{n}") for n, c in enumerate(["acme", "ACME", "7"])
    ]
    for number, project in enumerate(spaces, 1):
        project.distribute()
        assert rows(project) == [(number, number)]


def test_a_mixed_column_in_sqlite_is_typed_by_the_model(realm, sqlite_stage):
    sqlite_stage.run(
        "CREATE TABLE deal (x__client_id, id, amount);"
        "INSERT INTO deal VALUES ('a', '1.10', 1), ('a', 2, '2'), ('b', 3, 'NA')"
    )
    spaces = [workspace(realm, sqlite_stage, c, columns={"id": str, "amount": int}) for c in "ab"]
    assert 'holds "NA"' in realm.distribute().workspaces["error"][1]
    assert rows(spaces[0]) == [("1.10", 1), ("2", 2)]


def test_prefixes_roles_and_views_match(realm, stage):
    columns = ["cp__id", "A__Name", "f__amount", "d__day", "r__account", "l__title", "secret"]
    values = [1, "n", 2.5, date(2026, 1, 2), 7, "t", "s"]
    stage.put("raw", pl.DataFrame([["acme", *values]], ["X__Client_Id", *columns], orient="row"))
    stage.view("Out_Opportunity", "raw")
    stage.put("In_Opportunity", pl.DataFrame({"id": [9]}))
    stage.put("OUT_account", pl.DataFrame({"id": [7]}))
    acme = realm.project("acme", create=True)
    acme.define_dataset("account", {"id": pl.Int64}, ["id"])
    model = {"id": pl.Int32, "name": str, "amount": float, "day": date, "owner": int, "title": str}
    acme.define_dataset("dataset.opportunity", model, ["id"], {"owner": "account"})
    acme.set_output_stage(stage.address, "acme", prefix="out_")
    acme.distribute()
    assert rows(acme, "opportunity") == [tuple(values[:-1])]
    assert acme["opportunity"].collect_schema().names() == list(model)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop("amount"), 'has no column "amount"'),
        (lambda f: f.with_columns(f__amount=1), '"amount", "f__amount".*could feed'),
        (lambda f: f.rename({"x__client_id": "x_client_id"}), "looks like x__client_id"),
        (lambda f: f.drop("x__client_id"), "would get every client's rows"),
        (lambda f: f.with_columns(x__client_id=1.0), "text or a whole number"),
        (lambda f: f.with_columns(amount=2.5), 'holds "2.5", which is not exactly one Int64'),
        (lambda f: f.with_columns(amount=date.min), "is Date and cannot become Int64"),
        (lambda f: f.with_columns(id=1), "duplicate value"),
        (lambda f: f.with_columns(id=None), "null in 2 rows"),
        (lambda f: f.with_columns(x__timestamp=None), "is null in 2 rows"),
        (lambda f: f.with_columns(x__timestamp=pl.lit("soon")), 'holds "soon"'),
        (lambda f: f.with_columns(x__deleted=2), "not exactly one Boolean"),
    ],
)
def test_a_load_that_fails_changes_no_dataset(realm, project_stage, change, message):
    acme = realm.project("acme", create=True)
    acme.define_dataset("first", DEAL)
    workspace(realm, project_stage, "acme")
    for name in ("first", "deal"):
        project_stage.put(name, deals(("acme", 1, 1)))
    acme.distribute()
    before = revision(acme), sorted(acme._open.data.ids())

    project_stage.put("first", deals(("acme", 1, 2)))
    project_stage.put("deal", change(deals(("acme", 1, 2), ("acme", 2, 2))))
    with pytest.raises(InjectlabError, match=message):
        acme.distribute()
    assert (revision(acme), sorted(acme._open.data.ids())) == before

    project_stage.put("deal", deals(("acme", 1, 2)))
    acme.distribute()
    assert revision(acme) == before[0] + 1 and rows(acme) == rows(acme, "first") == [(1, 2)]


def test_one_workspaces_failure_stops_no_other_and_shows_no_others_value(realm, stage):
    table = deals(("good", 1, 0), ("bad", 1, 0)).with_columns(amount=pl.Series(["5", "oops"]))
    stage.put("deal", table)
    good = workspace(realm, stage, "good")
    workspace(realm, stage, "bad")
    workspace(realm, stage, None, "nameless")
    workspace(realm, stage, "prefixed", prefix="out_")
    workspace(realm, stage, "damaged")
    (next(realm.path.glob("projects/*/damaged/log")) / "3").write_text("{")

    result = realm.distribute()
    errors = dict(result.workspaces.select("workspace", "error").rows())
    assert not result.ok and "1 loaded, 4 failed" in result.summary
    assert errors["good"] is None and rows(good) == [(1, 5)]
    assert "oops" in errors.pop("bad") and "oops" not in str(errors)
    assert "has no client id" in errors["nameless"] and "deal" not in realm.project("nameless")
    assert '"out_deal"' in errors["prefixed"] and "damaged" in errors["damaged"]


def test_a_stage_that_is_gone_fails_only_its_workspaces(realm, project_stage, sqlite_stage):
    project_stage.put("deal", deals(("acme", 1, 1)))
    workspace(realm, project_stage, "acme")
    workspace(realm, sqlite_stage, "beta")
    sqlite_stage.address.unlink()
    assert realm.distribute().workspaces["status"].to_list() == ["loaded", "failed"]


def test_the_same_rows_again_make_no_commit_and_leave_no_file(realm, stage):
    stage.put("deal", deals(("acme", 1, 1)))
    acme = workspace(realm, stage, "acme")
    acme.distribute()
    before = revision(acme), set(realm.path.rglob("*"))
    workspace(realm, stage, "acme")
    assert "Nothing is new" in acme.distribute().summary
    assert (revision(acme), set(realm.path.rglob("*"))) == before


def test_a_users_own_table_is_replaced_only_when_forced(realm, project_stage):
    project_stage.put("deal", deals(("acme", 1, 1)))
    acme = workspace(realm, project_stage, "acme")
    acme.load_table("deal", pl.DataFrame({"mine": [1]}))
    with pytest.raises(InjectlabError, match="that no distribution loaded"):
        acme.distribute()
    acme.distribute(full=True)
    assert rows(acme) == [(1, 1)]


def test_each_stage_table_is_read_once_for_all(realm, postgres_stage):
    postgres_stage.put("raw", deals(*[(f"c{number}", 1, 1) for number in range(5)]))
    postgres_stage.view("deal", "raw")
    for number in range(5):
        workspace(realm, postgres_stage, f"c{number}", columns=DEAL if number else {"id": int})
    queries = []
    with pytest.MonkeyPatch.context() as patch:
        reading = stages.Database.reading
        patch.setattr(
            stages.Database, "reading", lambda db, q, **k: queries.append(q) or reading(db, q, **k)
        )
        assert realm.distribute().workspaces["rows"].to_list() == [1] * 5
    assert len(queries) == 1


def test_every_type_and_name_arrives_as_it_is(realm, project_stage, monkeypatch):
    monkeypatch.setattr(split, "BATCH_VALUES", 16)
    monkeypatch.setenv("MEM_LIMIT", "1")
    table = pl.DataFrame(
        {
            "*": pl.Series([1, 2, 3], dtype=pl.Int128),
            "^a$": [[1], None, []],
            "client": [{"a": 1}, None, {"a": None}],
            "row": pl.Series(["x", "y", None], dtype=pl.Enum(["y", "x"])),
            "0": pl.Series(["p", "q", "p"], dtype=pl.Categorical),
            'a "b"': [Decimal("1.10"), None, Decimal("0.01")],
            "at": pl.Series([1, 2, 3]).cast(pl.Datetime("ns", "Asia/Tokyo")),
            "stamp": [b"\0", b"", None],
            "deleted": [time(1), None, time(2)],
            "c0": [timedelta(1), None, timedelta(0)],
            "pair": pl.Series([[1.0, float("nan")]] * 3, dtype=pl.Array(pl.Float32, 2)),
        }
    )
    project_stage.put("deal", table.with_columns(x__client_id=7, x__timestamp=1))
    acme = workspace(realm, project_stage, "7", "acme", table.schema, "*")
    acme.distribute()
    assert acme["deal"].collect().equals(table)
    assert "Nothing is new" in acme.distribute().summary

    later = pl.DataFrame([table["*"], *table.reverse().get_columns()[1:]])
    project_stage.put("deal", later.with_columns(x__client_id=7, x__timestamp=2), "append")
    acme.distribute()
    assert acme["deal"].collect().equals(later)


NOON = datetime(2026, 7, 1, 12)


@pytest.mark.parametrize(
    ("given", "dtype", "wanted"),
    [
        (NOON, pl.Datetime("us", "UTC"), NOON.replace(hour=10, tzinfo=UTC)),
        ("2026-07-01 12:00", pl.Datetime("ms", "UTC"), NOON.replace(hour=10, tzinfo=UTC)),
        ("2026-07-01T12:00:00-01:00", pl.Datetime("us", "UTC"), NOON.replace(hour=13, tzinfo=UTC)),
        (NOON.replace(tzinfo=UTC), pl.Datetime("ns"), NOON.replace(hour=14)),
        (date(1960, 7, 1), pl.Datetime("us"), datetime(1960, 7, 1)),
        ("1 July 2026", pl.Date, NOON.date()),
        (10.1, pl.Decimal(10, 2), Decimal("10.10")),
        ("10.10", pl.Decimal(10, 1), Decimal("10.1")),
        (Decimal("0.1"), pl.Float64, 0.1),
        (3.0, pl.UInt8, 3),
        (1, pl.Boolean, True),
        (7, pl.String, "7"),
        ("[1, 2]", pl.List(pl.Int64), [1, 2]),
        ('["2026-07-01"]', pl.List(pl.Date), [NOON.date()]),
        (NOON, pl.Date, None),
        (datetime(2026, 10, 25, 2, 30), pl.Datetime("us", "UTC"), None),
        ("03/04/2026", pl.Date, None),
        (10.123, pl.Decimal(10, 2), None),
        ("10.123", pl.Decimal(10, 2), None),
        (2**53 + 1, pl.Float64, None),
        (1e300, pl.Float32, None),
        (300, pl.UInt8, None),
        (20260701, pl.Date, None),
        (1, pl.Time, None),
        ("[1.5]", pl.List(pl.Int64), None),
        ("[300]", pl.List(pl.Int8), None),
        (f"[{2**53 + 1}]", pl.List(pl.Float64), None),
        ("1.00000000000000000001e0", pl.Decimal(10, 2), None),
        ("c", pl.Enum(["a"]), None),
    ],
)
def test_a_value_takes_the_models_type_exactly_or_is_refused(given, dtype, wanted):
    def convert():
        return convert_values(
            pl.Series("v", [given, None]), data_type(dtype), "Europe/Prague", "It"
        )

    if wanted is None:
        with pytest.raises(InjectlabError, match="not exactly one|cannot become"):
            convert()
    else:
        assert_frame_equal(convert().to_frame(), pl.DataFrame({"v": [wanted, None]}, {"v": dtype}))


def test_any_type_becomes_any_other_or_is_refused_in_words():
    values = [
        1,
        1.5,
        True,
        "1",
        b"1",
        Decimal("1.5"),
        NOON,
        NOON.date(),
        NOON.time(),
        [1],
        {"a": 1},
    ]
    columns = [pl.Series([v, None]) for v in [*values, timedelta(1), NOON.replace(tzinfo=UTC)]]
    columns += [columns[3].cast(t) for t in (pl.Categorical, pl.Enum(["1"]), pl.Int128)]
    for column in columns:
        for other in columns:
            with suppress(InjectlabError):
                result = convert_values(column, other.dtype, "Asia/Tokyo", "It")
                assert result.dtype == other.dtype and result.is_null().to_list() == [False, True]


@pytest.mark.parametrize(
    ("meddle", "message"),
    [
        (lambda p: p.load_table("deal", pl.DataFrame({"id": [9]})), "changed by someone else"),
        (lambda p: p.define_dataset("deal", {"id": int}), "model was changed"),
        (lambda p: p.set_output_stage("stage", "beta"), "no longer as you set it"),
        (lambda p: p.distribute(), None),
    ],
)
def test_a_change_during_a_run_is_never_overwritten(
    realm, project_stage, monkeypatch, meddle, message
):
    project_stage.put("deal", deals(("acme", 1, 1)))
    acme = workspace(realm, project_stage, "acme")
    build = runner.build

    def overtaken(jobs):
        monkeypatch.undo()
        meddle(realm.project("acme"))
        return build(jobs)

    monkeypatch.setattr(runner, "build", overtaken)
    error = realm.distribute().workspaces["error"].item()
    assert message in error if message else (error is None and rows(acme) == [(1, 1)])
    assert len(acme._open.data.ids()) == len(list(acme))


def test_a_clean_up_spares_files_that_await_their_commit(realm, project_stage, monkeypatch):
    project_stage.put("deal", deals(("acme", 1, 1)))
    acme, build = workspace(realm, project_stage, "acme"), runner.build
    monkeypatch.setattr(runner, "build", lambda jobs: (build(jobs), realm.gc(timedelta(0)))[0])
    acme.distribute()
    assert rows(acme) == [(1, 1)]


@pytest.mark.parametrize("role", ["cp__", "A__"])
def test_a_client_column_with_a_role_prefix_still_keeps_clients_apart(realm, project_stage, role):
    frame = deals(("acme", 1, 10), ("beta", 2, 20))
    project_stage.put("deal", frame.rename({"x__client_id": f"{role}x__client_id"}))
    acme = workspace(realm, project_stage, "acme")
    acme.distribute()
    assert rows(acme) == [(1, 10)]


def test_a_rename_that_the_next_load_would_undo_is_refused(realm, project_stage):
    project_stage.put("deal", deals(("acme", 1, 10)))
    acme = workspace(realm, project_stage, "acme")
    acme.distribute()
    with pytest.raises(RefusedError, match="logical model"):
        acme.rename_column("deal", "amount", "net")
    with pytest.raises(RefusedError, match="logical model"):
        acme.rename_table("deal", "sale")
    acme.derive("deal", twice="amount * 2")
    acme.rename_column("deal", "twice", "double")
    acme.remove_output_stage()
    acme.rename_table("deal", "sale")
    assert acme["sale"].collect().columns == ["id", "amount", "double"]
