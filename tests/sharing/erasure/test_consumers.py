"""How consumers follow an erasure: other users, other hubs, data products, and after a kill."""

import shutil
from datetime import date
from itertools import count

import polars as pl
import pytest

from injectlab import Realm
from injectlab.errors import RefusedError
from tests.maintenance.processes import child, die_at_step
from tests.sharing.erasure.conftest import PERSON, WHERE, members, names
from tests.support.traces import holds, traces

PUBLISH = f"""
club = realm.project("club", create=True)
first = pl.DataFrame({{"id": [1, 2, 3], "name": ["ann", "{PERSON}", "cy"]}})
club.load_table("members", first, key="id")
club.create_package("club", memory_map=True)
club.load_table("members", pl.DataFrame({{"id": [4], "name": ["di"]}}), "append")
club.create_package("club")
"""
BUILD = """
mine.inject("club@1")
mine.derive("members", echo="name || '!'")
mine.derive_table("last", "SELECT max(name) AS name FROM members")
mine.keep("club@2")
mine.create_package("plus")
"""
EXTEND = "mine.inject('plus')\nmine.derive('members', again='echo || name')"


def statuses(result):
    return dict(result.details.select("what", "status").rows())


def check_users(people, folders):
    """Alice erases. Carol, who builds on Bob's package, comes before Bob."""
    people.bob(BUILD)
    people.carol(EXTEND)
    waiting = "club.erase('members', where).details.filter(status='waiting')['owner'].to_list()"
    assert {people.bob.name, people.carol.name} <= set(people.alice(waiting, where=WHERE))

    assert people.carol("mine['members']")["again"] == ["ann!ann", "cy!cy"]
    for early in ("mine['last']", "realm.package('plus')['last']"):
        with pytest.raises(RefusedError, match=f"{people.bob.name} to follow an erasure"):
            people.carol(early)
    assert people.bob.name in people.alice(waiting)
    assert people.bob("mine['last']") == people.carol("mine['last']") == {"name": ["cy"]}

    assert any("Rows were erased" in notice for notice in people.bob.notices)
    assert not any(people.alice(waiting))
    assert not traces(PERSON, *folders)
    for ref in ("club@1", "club@2", "plus@1"):
        assert people.carol(f"realm.verify_package('{ref}', deep=True).ok")


def test_unix_users_on_a_folder_hub(people, lab_folder):
    Realm.init(lab_folder / "realm", shared=True)
    for person in vars(people).values():
        person("realm = Realm(folder / 'realm')\nmine = realm.project('work', create=True)")
    people.alice(PUBLISH)
    check_users(people, [lab_folder])


def test_unix_users_with_caches_on_an_s3_hub(people, lab_folder, s3, s3_server):
    (lab_folder / "open").mkdir()
    (lab_folder / "open").chmod(0o1777)
    for short, person in vars(people).items():
        cache = {"INJECTLAB_CACHE": str(lab_folder / "open" / f"{short}-cache")}
        person("os.environ.update(settings)", settings=s3_server.environment | cache)
        person(
            f"realm = Realm(folder / 'open/{short}', hub)\nrealm.realm_settings(cache='1GB')",
            hub=s3,
        )
        person("mine = realm.project('work', create=True)")
    people.alice(PUBLISH)
    people.mallory("realm.package('club')['members']")
    assert traces(PERSON, lab_folder / "open" / "mallory-cache")
    people.mallory("del realm, mine")

    shutil.move(lab_folder / "open" / "mallory-cache", lab_folder / "aside")
    check_users(people, [lab_folder / "open"])
    shutil.move(lab_folder / "aside", lab_folder / "open" / "mallory-cache")
    people.mallory("Realm(folder / 'open/mallory').package('club@1')['members']")

    assert not traces(PERSON, lab_folder)
    store = s3_server.store(s3)
    objects = (bytes(store.get(entry["path"]).bytes()) for entry in store.list().collect())
    assert not any(holds(content, PERSON) for content in objects)


def test_root_makes_everyone_follow(people, lab_folder):
    realm = Realm.init(lab_folder / "realm", shared=True)
    for person in vars(people).values():
        person("realm = Realm(folder / 'realm')\nmine = realm.project('work', create=True)")
    people.alice(PUBLISH)
    people.carol(BUILD)
    people.bob(EXTEND)
    people.alice("club.erase('members', where)", where=WHERE)
    assert not realm.doctor(dry_run=True).ok

    assert realm.doctor().ok

    assert not traces(PERSON, lab_folder)
    assert people.bob("mine['members']")["again"] == ["ann!ann", "cy!cy"]


def test_files_that_wait_for_their_owner_are_not_handed_out(apart, tmp_path):
    source, middle, end = (realm.project("p", create=True) for realm in apart)
    source.load_table("t", members("ann", PERSON, "cy"), key="id")
    source.create_package("core")
    middle.inject("core")
    middle.derive("t", before="lag(name) OVER (ORDER BY id)")
    middle.create_package("plus")
    end.inject("plus")
    end.rename_column("t", "name", "who")

    source.erase("t", WHERE)

    assert end["t"].collect()["before"].to_list() == [None, "ann"]
    assert apart[2].package("plus")["t"].collect()["before"].to_list() == [None, "ann"]
    assert "has no view" in end.duckdb_views()
    with pytest.raises(RefusedError, match="to follow an erasure"):
        end.files("t", "before")
    middle.tables()
    assert pl.read_parquet(end.files("t", "before"))["before"].to_list() == [None, "ann"]


def test_a_scheduler_follows_for_the_readers_of_a_derived_table(apart):
    source, middle, end = (realm.project("p", create=True) for realm in apart)
    source.load_table("t", members("ann", PERSON))
    source.create_package("core")
    middle.inject("core")
    middle.derive_table("last", "SELECT max(name) AS name FROM t")
    middle.create_package("plus", tables="last")
    end.inject("plus")
    end.derive_table("copy", "SELECT * FROM last")
    source.erase("t", WHERE)
    with pytest.raises(RefusedError, match="to follow an erasure"):
        end["copy"]

    apart[1].scheduler(duration="1s")

    assert names(end["copy"]) == ["ann"]


def test_a_table_that_is_erased_and_then_dropped_leaves_no_trace(apart, tmp_path):
    source, team = (realm.project("p", create=True) for realm in apart[:2])
    source.load_table("t", members("ann", PERSON), key="id")
    source.create_package("core")
    team.inject("core")
    team.derive("t", echo="name")

    source.erase("t", WHERE)
    source.drop_table("t", force=True)

    assert team["t"].collect().rows() == [(1, "ann")]
    assert not traces(PERSON, tmp_path)


@pytest.mark.parametrize("mode", ["append", "upsert", "replace"])
def test_staging_tables_and_waiting_assets_lose_the_rows(apart, tmp_path, mode):
    source, product = (realm.project("p", create=True) for realm in apart[:2])

    def deliver(day, rows):
        source.load_table("t", rows, mode, key="id", asset_date=date(2026, 3, day))
        source.create_package("feed")

    deliver(1, members("ann", PERSON, "cy"))
    product.subscribe("feed")
    product.add_pipeline("all", "t")
    deliver(2, members("di", PERSON, "ed", start=3 if mode == "upsert" else 4))
    product.sync()
    product.derive("stg_t", echo="name")
    staged = names(product["stg_t"])
    deliver(3, members(PERSON, "flo", start=8))
    product.add_pipeline("all", "t", behavior="ignored")
    product.sync()

    result = source.erase("t", WHERE)

    assert statuses(result)['warehouse tables of project "p"'] == "beyond reach"
    left = [name for name in staged if name != PERSON]
    assert len(left) == len(staged) - 2
    assert product["stg_t"].collect().select("name", "echo").rows() == [(n, n) for n in left]
    assert product.tables().filter(name="stg_t")["rows"].item() == len(left)
    product.add_pipeline("all", "t", behavior="all_new_dates")
    product.sync()
    assert names(product["stg_t"]) == ["flo"]
    assert not traces(PERSON, tmp_path)


@pytest.fixture
def chain(apart):
    """Projects a, b and c. The package `plus` of b is derived from `core` of a."""
    source, middle, end = (r.project(n, create=True) for r, n in zip(apart, "abc", strict=True))
    source.load_table("t", members("ann", PERSON))
    source.create_package("core")
    middle.inject("core")
    middle.derive_table("part", "SELECT name FROM t")
    middle.create_package("plus", tables=["part"])
    return source, middle, end


def test_the_account_follows_a_chain_of_derived_tables_to_its_end(chain):
    source, middle, end = chain
    end.inject("plus")

    def waiting():
        return source.erase("t", WHERE).details.filter(status="waiting")["what"].to_list()

    assert waiting() == ['project "b"', 'package "plus"']
    middle.tables()
    assert waiting() == ['project "c"']
    end.tables()
    assert waiting() == []


def test_who_injects_after_an_erasure_is_not_waited_for_and_skips_none(apart, chain):
    source, back, new = chain
    source.erase("t", WHERE)
    assert 'project "b"' in source.erase("t", WHERE).details.filter(status="waiting")["what"]

    new.inject("core")
    back.inject("core")
    apart[2].switch("live", "core")

    assert source.erase("t", WHERE).details.filter(status="waiting").is_empty()
    assert names(apart[1].package("plus")["part"]) == ["ann"]
    source.erase("t", "name = 'ann'")
    assert 'project "c"' in source.erase("t", WHERE).details.filter(status="waiting")["what"]


def test_a_consumer_is_told_of_its_copies(realm, club, tmp_path, notices):
    product = realm.project("product", create=True)
    product.subscribe("club")
    product.add_pipeline("all", "members", target="history", mode="append")
    product.sync()

    club.erase("members", WHERE)
    assert 'may still have them in table "history"' in "".join(notices)

    product.erase("history", WHERE)
    product.sync()
    assert names(product["history"]) == ["ann", "cy", "di"]
    assert not traces(PERSON, tmp_path)


def test_one_table_that_waits_for_its_owner_does_not_hold_up_the_others(apart, tmp_path):
    source, middle, end = (realm.project("p", create=True) for realm in apart)
    source.load_table("t", members("ann", PERSON, "cy", "di"), key="id")
    source.derive_table("part", "SELECT id, name FROM t", key="id")
    source.create_package("core")
    middle.inject("core")
    middle.add_columns("part", middle["t"].select("id", note="name").collect(), on="id")
    middle.create_package("plus")
    end.inject("plus")
    end.derive("part", echo="note")
    end.derive_table("last", "SELECT max(echo) AS name FROM part")

    for where, left in ((WHERE, ["ann", "cy", "di"]), ("id = 1", ["cy", "di"])):
        source.erase("t", where)
        assert names(end["t"]) == left
        assert end.tables().filter(name="last")["origin"].item() == "derived (stale)"
        with pytest.raises(RefusedError, match="to follow an erasure"):
            end["part"]
    middle.tables()

    assert end["part"].collect().rows() == [(3, "cy", "cy", "cy"), (4, "di", "di", "di")]
    assert names(end["last"]) == ["di"]
    assert end.tables().filter(name="last")["origin"].item() == "derived"
    assert not traces(PERSON, tmp_path)


def test_the_next_cell_of_a_consumer_does_not_show_the_rows(apart, shell):
    source = apart[0].project("p", create=True)
    source.load_table("t", members("ann", PERSON))
    source.create_package("core")
    apart[1].project("team", create=True)
    shell(f"%realm {apart[1].path}\n%project team\n%inject core --as polars")
    shell("%derive_table last SELECT max(name) AS name FROM t")

    source.erase("t", WHERE)

    assert shell("t['name'].to_list(), last.collect().item()") == (["ann"], "ann")
    assert "Rows were erased" in shell.out


def test_the_next_cell_follows_an_erasure_that_another_process_applied(club, shell):
    shell("%project team\n%inject club --as polars")

    club.erase("members", WHERE)

    assert shell("members['name'].to_list()") == ["ann", "cy", "di"]


def erase_until_killed(_, path, step):
    project = Realm(path).project("club")
    die_at_step(step)
    project.erase("members", WHERE)


def test_a_killed_erasure_is_finished_by_running_it_again(realm, club, tmp_path):
    team = realm.project("team", create=True)
    team.inject("club@1")
    team.derive("members", echo="name")
    for step in count(1, 3):
        copy = shutil.copytree(realm.path, tmp_path / str(step))
        with child(erase_until_killed, copy, step) as (process, _):
            process.join()
        again = Realm(copy)
        assert names(again.package("club@1")["members"]) in (["ann", PERSON, "cy"], ["ann", "cy"])

        again.project("club").erase("members", WHERE)

        assert not traces(PERSON, copy)
        assert again.project("team")["members"].collect()["echo"].to_list() == ["ann", "cy"]
        assert again.verify_package("club@2", deep=True).ok
        if process.exitcode == 0:
            break
    assert step > 10


def test_users_of_a_hub_service(service, tmp_path):
    source, middle, end = (service.realm(n).project("p", create=True) for n in ("ann", "bo", "cy"))
    source.load_table("t", members("ann", PERSON, "cy"), key="id")
    source.create_package("core")
    middle.inject("core")
    middle.derive("t", echo="name")
    middle.derive_table("last", "SELECT max(name) AS name FROM t")
    middle.create_package("plus")
    end.inject("plus")
    assert names(end["last"]) == [PERSON]

    waiting = source.erase("t", WHERE).details.filter(status="waiting")["owner"]

    assert {"bo", "cy"} <= set(waiting)
    assert end["t"].collect()["echo"].to_list() == ["ann", "cy"]
    assert names(middle["last"]) == names(end["last"]) == ["cy"]
    assert not traces(PERSON, tmp_path, service.folder)
