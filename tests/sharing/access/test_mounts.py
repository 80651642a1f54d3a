"""Realms that share a hub folder, and read each other's files in place."""

import shutil

import pytest

from injectlab import Realm
from injectlab.errors import AccessError, InputError, NotFoundError, RefusedError, UnreachableError


@pytest.fixture
def realm(tmp_path):
    return Realm(tmp_path / "north", tmp_path / "hub")


@pytest.fixture
def south(tmp_path):
    return Realm(tmp_path / "south", tmp_path / "hub")


@pytest.fixture
def team(retail, south, sales):
    project = south.project("team", create=True)
    project.inject("core")
    project.load_table("own", sales)
    return project


def test_an_unmounted_realm_is_unknown_and_not_deleted(realm, team, south, tmp_path):
    realm.path.rename(tmp_path / "elsewhere")
    realm.path.mkdir()  # A mount point.

    assert south.package("core").status == "unknown"
    assert list(team) == ["sales", "shops", "own"]
    with pytest.raises(UnreachableError, match="%mount"):
        team["sales"]

    south.mount(tmp_path / "elsewhere")

    assert Realm(south.path).package("core").status == "online"
    assert team["sales"].collect().height == 3


def test_a_variable_can_say_where_a_realm_is(realm, team, tmp_path, monkeypatch):
    realm.path.rename(tmp_path / "elsewhere")
    monkeypatch.setenv("INJECTLAB_MOUNTS", f"{tmp_path / 'nothing'}:{tmp_path / 'elsewhere'}")
    assert team["sales"].collect().height == 3


def test_a_moved_realm_tells_the_hub_but_a_copy_does_not(realm, team, south, tmp_path):
    Realm(shutil.copytree(realm.path, tmp_path / "copy"))
    assert str(realm.path) in Realm(south.path).project("team")["sales"].explain()

    Realm(realm.path.rename(tmp_path / "moved"))

    assert str(tmp_path / "moved") in team["sales"].explain()


def test_a_moved_hub_is_known_again(team, south, tmp_path):
    moved = (tmp_path / "hub").rename(tmp_path / "moved")
    Realm(south.path, moved)
    assert Realm(south.path).package("core").status == "online"


@pytest.mark.parametrize("replaced", [False, True])
def test_while_the_hub_is_away_tables_still_read(team, south, tmp_path, replaced):
    (tmp_path / "hub").rename(tmp_path / "away")
    if replaced:
        Realm(tmp_path / "newcomer", tmp_path / "hub")

    reopened = Realm(south.path).project("team")

    assert reopened["own"].collect().height == team["sales"].collect().height == 3
    assert "unknown" in reopened.deps()["reason"][0]
    with pytest.raises(UnreachableError):
        south.packages()


def test_bad_places_are_refused(realm, south, tmp_path):
    with pytest.raises(NotFoundError):
        south.mount(tmp_path)
    with pytest.raises(RefusedError):
        south.mount(Realm(tmp_path / "apart").path)
    with pytest.raises(RefusedError, match="folder"):
        south.realm_settings(cache="1GB")
    with pytest.raises(InputError, match="s3://"):
        Realm(tmp_path / "new", "gs://bucket")


def test_a_package_reaches_another_groups_realm_only_if_shared(people, accounts, lab_folder, sees):
    Realm.init(lab_folder / "north", group=accounts.team, hub=lab_folder / "hub")
    Realm.init(lab_folder / "south", shared=True, hub=lab_folder / "hub")
    people.alice("""
hr = Realm(folder / 'north').project('hr', create=True)
hr.load_table('pay', pl.DataFrame({'salary_band': [1]}))
hr.create_package('pay')
""")
    people.carol("mine = Realm(folder / 'south').project('work', create=True)")
    assert not sees(people.carol, "salary_band")
    with pytest.raises(AccessError, match="group"):
        people.carol("Realm(folder / 'north')")

    people.alice("hr.create_package('pay', share_with=lab)")

    assert people.carol("mine.inject('pay')\nmine['pay']") == {"salary_band": [1]}
    assert "open only to" in people.carol("mine.create_package('again')")
    assert not sees(people.mallory, "salary_band")


def test_a_realm_that_joins_a_private_realms_own_hub_is_known_as_a_consumer(tmp_path, sales):
    home = Realm(tmp_path / "home")
    source = home.project("source", create=True)
    source.load_table("t", sales)
    source.create_package("p")
    guest = Realm(tmp_path / "guest", tmp_path / "home" / "hub")
    guest.mount(home.path)
    team = guest.project("team", create=True)
    team.inject("p")
    source.load_table("t", sales.head(1))
    source.create_package("p")

    home.gc(grace=0)

    assert home.consumers("p").select("project", "version").rows() == [("team", 1)]
    assert team["t"].collect().equals(sales)
