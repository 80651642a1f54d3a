import pytest

from injectlab import NotFoundError, RefusedError
from tests.support.snapshots import column, data_files, unchanged

DESTRUCTIVE = {
    "drop_table": lambda realm, **how: realm.project("retail").drop_table("sales", **how),
    "rebuild": lambda realm, **how: realm.project("retail").rebuild(**how),
    "delete_project": lambda realm, **how: realm.delete_project("retail", **how),
    "delete_package": lambda realm, **how: realm.delete_package("core", **how),
}


@pytest.fixture
def third(realm, team):
    """A consumer at two removes. Both it and `team` have a column of their own."""
    team.derive("sales", net="price * qty")
    team.create_package("onward")
    project = realm.project("third", create=True)
    project.inject("onward")
    project.derive("sales", half="net / 2")
    return project


@pytest.mark.parametrize("command", DESTRUCTIVE)
def test_consumers_are_listed_and_force_is_needed(realm, third, command):
    with unchanged(realm):
        with pytest.raises(RefusedError, match='2 consumers: "team", "third".*force'):
            DESTRUCTIVE[command](realm)
        preview = DESTRUCTIVE[command](realm, dry_run=True)
    assert column(preview.details, "project") == ["team", "third"]


@pytest.mark.parametrize("command", DESTRUCTIVE)
def test_no_force_is_needed_once_consumers_have_left(realm, team, command):
    realm.delete_project("team")
    DESTRUCTIVE[command](realm)
    assert "online" not in column(realm.packages(), "status")


@pytest.mark.parametrize("command", ["drop_table", "delete_project"])
def test_a_deleted_table_leaves_every_consumer(realm, team, third, notices, command):
    DESTRUCTIVE[command](realm, force=True)
    assert third["sales"].collect().to_dict(as_series=False) == {
        "id": [3, 1, 2],
        "half": [2.5, 2, 5],
    }
    assert 'Table "sales" of onward@1 was removed' in notices[0]
    assert team["sales"].collect().columns == ["id", "net"]
    assert ("shops" in team) == (command == "drop_table")
    with pytest.raises(NotFoundError, match="is gone"):
        realm.package("onward@1")["sales"]


@pytest.mark.parametrize("command", ["rebuild", "delete_package"])
def test_pinned_consumers_go_on_reading_but_nobody_new_injects(realm, team, third, command):
    DESTRUCTIVE[command](realm, force=True)
    assert column(realm.project("third")["sales"], "price") == [2.5, 4, 1]
    team.inject("core")
    assert column(team.deps(), "changed") == [True]
    for ref in ("core", "core@1"):
        with pytest.raises((RefusedError, NotFoundError), match="rebuilt|deleted"):
            realm.project("new", create=True).inject(ref)


def test_a_table_that_no_consumer_took_is_dropped_without_force(realm, retail, team):
    team.detach_table("shops")
    retail.drop_table("shops")
    assert list(team) == ["sales"]
    realm.project("new", create=True).inject("core@1", tables="sales")


def test_a_drop_after_a_rebuild_reaches_consumers_of_the_old_build(retail, team, sales):
    retail.rebuild(force=True)
    retail.load_table("sales", sales)
    assert retail.create_package("core").status == "online"
    retail.drop_table("sales", force=True)
    assert list(team) == ["shops"]


def test_a_table_that_is_loaded_again_comes_back_with_a_refresh(retail, team, sales):
    retail.drop_table("sales", force=True)
    retail.load_table("sales", sales)
    with pytest.raises(NotFoundError, match="deleted from its source"):
        team["sales"]
    retail.create_package("core")
    team.refresh()
    assert team["sales"].collect().equals(sales)


def test_deleting_a_project_frees_its_data_and_its_package_names(realm, retail, sales):
    realm.delete_project("retail")
    assert not data_files(realm, "retail") and realm.projects().is_empty()
    again = realm.project("retail", create=True)
    again.load_table("sales", sales)
    assert again.create_package("core").status == "online"


@pytest.mark.parametrize("command", ["drop_table", "rebuild", "delete_project"])
def test_a_lock_holds_even_against_force(realm, retail, command):
    retail.lock()
    with unchanged(realm), pytest.raises(RefusedError, match="locked"):
        DESTRUCTIVE[command](realm, force=True)
    retail.unlock()
    DESTRUCTIVE[command](realm)
    assert realm.package("core").status == "invalid"
