"""How a consumer who has left a package's audience follows an erasure, and comes back."""

import polars as pl
import pytest

from injectlab import Realm
from injectlab.errors import AccessError, RefusedError
from tests.sharing.erasure.conftest import PERSON, WHERE, members, names
from tests.support.traces import traces

PUBLISH = f"""
first = pl.DataFrame({{"id": [1, 2, 3, 4], "name": ["ann", "{PERSON}", "cy", "di"]}})
mine.load_table("people", first, key="id")
mine.create_package("cust")
"""
BUILD = f"""
mine.inject("cust")
mine.derive("people", echo="name || '!'", before="lag(name) OVER (ORDER BY id)")
notes = pl.DataFrame({{"id": [1, 2, 4], "note": ["tall", "call {PERSON}", "new"]}})
mine.add_columns("people", notes, on="id")
mine.derive_table("names", "SELECT id, name || '?' AS name FROM people", key="id")
mine.add_columns("names", pl.DataFrame({{"id": [3], "mark": ["good"]}}), on="id")
mine.derive_table("last", "SELECT max(name) AS name FROM names")
mine.create_package("plus")
"""
PEOPLE = {
    "id": [1, 3, 4],
    "name": ["ann", "cy", "di"],
    "echo": ["ann!", "cy!", "di!"],
    "before": [None, "ann", "cy"],
    "note": ["tall", None, "new"],
}
NAMES = {"id": [1, 3, 4], "name": ["ann?", "cy?", "di?"], "mark": [None, "good", None]}
WHOLE = {"people": PEOPLE, "names": NAMES, "last": {"name": ["di?"]}}


def waiting(result):
    return result.details.filter(status="waiting")["owner"].drop_nulls().to_list()


def values(source, *tables):
    return {name: source[name].collect().to_dict(as_series=False) for name in tables or WHOLE}


@pytest.fixture
def pair(service):
    """Ann's project and Bo's, which is built on it. Bo is in the audience through a group."""
    ann, bo = service.realm("ann"), service.realm("bo", ["lab"])
    source, team = (realm.project("p", create=True) for realm in (ann, bo))
    exec(PUBLISH, {"pl": pl, "mine": source})
    ann.share_package("cust", "@lab")
    bo.realm_settings(cache="1GB")
    exec(BUILD, {"pl": pl, "mine": team})
    return source, team


@pytest.mark.parametrize("erases_first", [False, True])
def test_on_a_hub_service(service, pair, tmp_path, erases_first):
    source, team = pair
    ann, bo = service.realm("ann"), service.realm("bo")
    steps = [lambda: service.token("bo", []), lambda: source.erase("people", WHERE)]
    for step in reversed(steps) if erases_first else steps:
        step()
    assert "bo" in waiting(source.erase("people", WHERE))

    team.tables()

    assert not traces(PERSON, tmp_path, service.folder)
    assert not waiting(source.erase("people", WHERE))
    with pytest.raises(AccessError):
        team["people"]
    team.load_table("own", members("eve"))
    bo.gc(grace="0s")
    ann.share_package("cust", "bo")
    assert values(team) == values(bo.package("plus@1")) == WHOLE
    assert all(bo.verify_package(ref, deep=True).ok for ref in ("cust@1", "plus@1"))
    source.load_table("people", pl.DataFrame({"id": [5], "name": ["ed"]}), "append")
    source.create_package("cust")
    team.refresh("cust")
    assert names(team["last"]) == ["ed?"]
    assert not traces(PERSON, tmp_path, service.folder)


def test_two_erasures_and_a_reader_of_the_consumers_package(service, pair, tmp_path):
    source, team = pair
    end = service.realm("cat", ["lab"]).project("p", create=True)
    end.inject("plus")
    end.derive("people", again="echo || note")
    service.token("bo", [])
    for where in (WHERE, "id = 1"):
        source.erase("people", where)
        team.tables()

    rest = {name: column[1:] for name, column in PEOPLE.items()} | {"before": [None, "cy"]}
    assert values(end, "people") == {"people": rest | {"again": [None, "di!new"]}}
    with pytest.raises(RefusedError, match="could not be computed again"):
        end["names"]
    assert not traces(PERSON, tmp_path, service.folder) + traces("tall", tmp_path)
    service.token("bo", ["lab"])
    assert values(team, "people") == {"people": rest}
    assert values(end, "names")["names"] == {name: column[1:] for name, column in NAMES.items()}


def test_nothing_is_lost_to_an_erasure_in_another_version_or_to_a_bad_token(service, pair):
    source, team = pair
    source.load_table("people", pl.DataFrame({"id": [5], "name": ["ed"]}), "append")
    source.create_package("cust")
    service.token("bo", [])
    source.erase("people", "id = 5")
    assert len(names(team["names"])) == 4

    source.erase("people", WHERE)
    with service.signed_in("ann"):
        stranger = Realm(service.place / "bo")
    assert len(names(stranger.project("p")["names"])) == 4


def test_a_reader_who_has_left_only_the_package_in_between(service, pair, tmp_path):
    source, team = pair
    bo, end = service.realm("bo"), service.realm("cat", ["lab"]).project("p", create=True)
    end.inject("plus")
    end.derive("people", again="echo || note")
    end.derive_table("copy", "SELECT name FROM names")
    bo.share_package("plus", "ann")
    source.erase("people", WHERE)
    for project in (end, team, end):
        project.tables()

    assert not traces(PERSON, tmp_path, service.folder)
    bo.share_package("plus", "cat")
    assert values(end, "people") == {"people": PEOPLE | {"again": ["ann!tall", None, "di!new"]}}
    assert names(end["copy"]) == NAMES["name"]


def test_the_notice_has_no_name_description_or_checksum(service, pair):
    source, _ = pair
    service.realm("ann").describe_package("cust", description="All customers")
    service.token("bo", [])
    source.erase("people", WHERE)
    package, hub = service.realm("ann").package("cust"), service.realm("bo")._store.hub
    notice = repr(hub.erasure_notice(package.ref))
    secrets = ["people", "customers", "lab", *(file.hash for file in package.record.files)]
    assert package.ref.id in notice
    assert not [secret for secret in secrets if secret in notice]


def test_a_consumer_whose_pin_is_gone_still_amends_its_own_package(service, pair, tmp_path):
    source, team = pair
    ann = service.realm("ann")
    service.token("bo", [])
    ann.unpin("cust", "bo/p", force=True)
    ann.gc(grace="0s")
    source.erase("people", WHERE)

    team.tables()

    assert not traces(PERSON, tmp_path, service.folder)
    service.token("bo", ["lab"])
    assert values(team) == WHOLE


def test_a_staging_table(service, tmp_path):
    ann, bo = service.realm("ann"), service.realm("bo", ["lab"])
    source, team = (realm.project("p", create=True) for realm in (ann, bo))
    source.load_table("t", members("ann", PERSON, "cy"), key="id")
    source.create_package("core", share_with="@lab")
    team.subscribe("core")
    team.add_pipeline("all", "t")
    team.sync()
    team.derive("stg_t", echo="name")
    service.token("bo", [])
    source.erase("t", WHERE)

    team.tables()

    assert not traces(PERSON, tmp_path, service.folder)
    service.token("bo", ["lab"])
    assert team["stg_t"].collect()["echo"].to_list() == ["ann", "cy"]


def test_a_detach_keeps_added_values_with_their_keys(service, tmp_path):
    ann, bo = service.realm("ann"), service.realm("bo", ["lab"])
    source, team = (realm.project("p", create=True) for realm in (ann, bo))
    source.load_table("t", members("ann", PERSON, "cy"), key="id")
    source.derive_table("slice", "SELECT id, name FROM t", key="id")
    source.create_package("core", tables="slice", share_with="@lab")
    team.inject("core")
    team.derive("slice", echo="name")
    team.add_columns("slice", pl.DataFrame({"id": [3], "a": ["three"]}), on="id")
    team.add_columns("slice", pl.DataFrame({"id": [1], "b": ["one"]}), on="id")
    service.token("bo", [])
    source.erase("t", WHERE)

    team.detach_table("slice")

    assert sorted(team["slice"].collect().rows()) == [(1, None, "one"), (3, "three", None)]
    assert not traces(PERSON, tmp_path, service.folder)


@pytest.mark.parametrize("by_root", [False, True])
def test_unix_users_on_a_folder_hub(people, lab_folder, by_root):
    realm = Realm.init(lab_folder / "realm", shared=True)
    for person in (people.alice, people.bob, people.carol):
        person("realm = Realm(folder / 'realm')\nmine = realm.project('work', create=True)")
    people.alice(PUBLISH)
    people.bob(BUILD)
    people.bob("realm.add_memory_map('plus')")
    people.carol("mine.inject('cust')\nmine.derive_table('copy', 'SELECT name FROM people')")
    people.alice("realm.share_package('cust', carol)\nmine.erase('people', where)", where=WHERE)

    if by_root:
        assert realm.doctor().ok
        assert realm.doctor(dry_run=True).details.is_empty()
    else:
        for person in (people.bob, people.carol):
            person("mine.tables()")

    assert not traces(PERSON, lab_folder)
    with pytest.raises(RefusedError, match="could not be computed again"):
        people.bob("mine['last']")
    assert people.carol("mine['copy']") == {"name": PEOPLE["name"]}
    people.alice("realm.share_package('cust', bob)")
    for source in ("mine", "realm.package('plus@1')"):
        assert {name: people.bob(f"{source}['{name}']") for name in WHOLE} == WHOLE
    assert people.bob("realm.verify_package('plus@1', deep=True).ok")
    assert "yet to finish" not in "".join(people.bob.notices)
