"""Packages that are built on restricted ones."""

import time

import pytest

from injectlab import Realm
from injectlab.errors import AccessError, InputError, RefusedError
from tests.sharing.access.conftest import PUBLISH

DERIVE = "mine.inject('pay')\nmine.derive('pay', loud='upper(salary_band)')"
DETACH = DERIVE + "\nmine.detach_package('pay')"
SERVE = """
import subprocess
options = ["--ip=127.0.0.1", "--port=0", "--ServerApp.jpserver_extensions=injectlab=True"]
environment = os.environ | {"INJECTLAB_REALM": str(realm.path)}
quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
server = subprocess.Popen([python, "-m", "jupyter_server", *options], env=environment, **quiet)
"""
PATIENCE_SECONDS = 60


@pytest.fixture(autouse=True)
def pay(shared, people):
    people.alice("hr.create_package('pay', tables='pay', share_with=[bob, carol])")


@pytest.mark.parametrize("work", [DERIVE, DETACH], ids=["injected", "detached"])
def test_derived_values_go_no_further_than_their_data(people, sees, work):
    people.bob(work)
    for audience in ("'*'", "mallory", "[carol, lab]"):
        with pytest.raises(RefusedError, match='data from "pay"'):
            people.bob(f"mine.create_package('loud', share_with={audience})")

    assert "open only to" in people.bob("mine.create_package('loud')")

    assert people.carol("mine.inject('loud')\nmine['pay']")["loud"] == ["LOW-BAND", "TOP-BAND"]
    assert not sees(people.mallory, "TOP-BAND")
    assert not sees(people.mallory, "salary_band")
    with pytest.raises(RefusedError):
        people.bob("realm.share_package('loud', '*')")


def test_a_wider_package_cannot_take_in_restricted_data(people):
    people.bob("mine.load_table('t', pl.DataFrame({'x': [1]}))\nmine.create_package('open')")
    with pytest.raises(RefusedError, match="under another name"):
        people.bob(DERIVE + "\nmine.create_package('open', tables='*')")
    assert people.mallory("realm.package('open').table_names") == ["t"]


def test_earlier_versions_keep_a_package_restricted(people):
    people.bob(DERIVE + "\nmine.create_package('loud')")
    people.bob("mine.rebuild()\nmine.load_table('t', pl.DataFrame({'x': [1]}))")
    with pytest.raises(RefusedError):
        people.bob("mine.create_package('loud', share_with='*')")


@pytest.mark.parametrize("work", [DERIVE, DETACH], ids=["injected", "detached"])
def test_narrowing_upstream_narrows_downstream(people, sees, work):
    people.bob(work + "\nmine.create_package('loud')")
    people.carol("mine.inject('loud')")

    people.alice("realm.share_package('pay', bob)")

    for reading in ("mine['pay']", "realm.package('loud')['pay']"):
        with pytest.raises(AccessError):
            people.carol(reading)
    people.bob("realm.project('work')")  # Only he can close his files.
    assert any('"loud" is open only to' in notice for notice in people.bob.notices)
    assert not sees(people.carol, "TOP-BAND")


def test_root_narrows_for_an_owner_who_stays_away(shared, people, sees):
    people.bob(DERIVE + "\nmine.create_package('loud')")
    people.alice("realm.share_package('pay', bob)")
    assert not shared.doctor(dry_run=True).ok
    assert sees(people.carol, "TOP-BAND")

    assert shared.doctor().ok

    assert not sees(people.carol, "TOP-BAND")
    assert people.bob("realm.package('loud')['pay']")["loud"] == ["LOW-BAND", "TOP-BAND"]


def test_a_switch_does_not_widen_a_container_that_was_narrowed(people):
    people.alice("realm.switch('live', 'pay')\nrealm.share_package('live', [])")
    assert people.alice("realm.switch('live', 'pay').audience") == "its owner alone"


def test_a_container_has_its_targets_audience(people, sees):
    people.alice("realm.switch('live', 'pay')")
    assert people.bob("mine.inject('live')\nmine['pay'].collect().height") == 2
    assert not sees(people.mallory, "salary_band")


def test_a_realm_restored_apart_from_its_hub_widens_nothing(people, lab_folder):
    for name in ("north", "south"):
        Realm.init(lab_folder / name, shared=True, hub=lab_folder / "hub")
    people.alice("realm = Realm(folder / 'north')" + PUBLISH)
    people.alice("hr.create_package('pay', tables='pay', share_with=[bob, carol])")
    people.bob("mine = Realm(folder / 'south').project('work', create=True)\n" + DETACH)
    people.bob("mine.create_package('loud')")
    Realm(lab_folder / "south").backup(lab_folder / "backup")
    Realm.restore(lab_folder / "backup", lab_folder / "again")

    people.bob("realm = Realm(folder / 'again')\nmine = realm.project('work')")

    assert people.carol("Realm(folder / 'again').package('loud')['pay']")["loud"]
    assert people.bob("mine.create_package('louder').audience") == "its owner alone"
    with pytest.raises(RefusedError):
        people.bob("realm.share_package('loud', '*')")


def test_narrowing_lists_what_is_still_open_and_whose_it_is(people, accounts):
    people.bob(DETACH + "\nmine.create_package('loud', share_with=carol)")
    people.bob("mine.load_table('t', pl.DataFrame({'x': [1]}))\nmine.create_package('own', 't')")
    with pytest.raises(AccessError):
        people.alice("realm.package('loud')")

    listed = people.alice("realm.share_package('pay', bob).details.rows()")

    assert listed == [["loud", accounts.bob, accounts.carol]]
    people.bob("realm.project('work')")
    assert people.alice("realm.share_package('pay', bob).notes") == []


def test_a_package_stored_without_provenance_is_listed_too(shared, people):
    people.bob(DETACH + "\nmine.create_package('loud')")
    (provenance,) = shared.path.rglob("*.provenance")
    provenance.unlink()
    said = people.alice("hr.create_package('pay', share_with=bob).news.notes")
    assert f'"loud" of {people.bob.name} is still open to {people.carol.name}' in said[-1]


def test_narrowing_closes_the_callers_own_packages_at_once(people, sees):
    people.alice(DETACH + "\nmine.create_package('loud')")
    assert people.alice("realm.share_package('pay', bob).notes") == []
    assert not sees(people.carol, "TOP-BAND")


def test_the_scheduler_closes_its_users_packages(people, sees):
    people.bob(DETACH + "\nmine.create_package('loud')")
    people.alice("realm.share_package('pay', bob)")
    assert sees(people.carol, "TOP-BAND")
    people.bob("from datetime import timedelta\nrealm.scheduler(duration=timedelta(seconds=0.3))")
    assert not sees(people.carol, "TOP-BAND")


def test_a_jupyter_server_closes_its_users_packages_with_no_browser(people, public_python, sees):
    people.bob(DETACH + "\nmine.create_package('loud')")
    people.bob(SERVE, python=public_python)
    try:
        people.alice("realm.share_package('pay', bob)")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while sees(people.carol, "TOP-BAND") and time.monotonic() < deadline:
            time.sleep(0.2)
    finally:
        people.bob("server.kill()\nserver.wait()")
    assert not sees(people.carol, "TOP-BAND")


def test_those_who_left_are_refused_through_staging_and_a_name_made_again(people):
    people.bob(DETACH + "\nmine.create_package('loud')")
    people.carol("mine.subscribe('loud')\nmine.add_pipeline('p', 'pay')\nmine.sync()")
    assert people.carol("mine['stg_pay']")["loud"]
    people.alice("realm.share_package('pay', bob)")
    people.alice("realm.delete_package('pay', force=True)\nhr.create_package('pay', 'notes')")
    for reading in ("mine['stg_pay']", "realm.package('loud')['pay']"):
        with pytest.raises(AccessError):
            people.carol(reading)


def test_a_deleted_namesake_is_listed_and_can_be_narrowed(people, sees):
    people.alice("realm.delete_package('pay')\nhr.create_package('pay', 'notes')")
    assert "%share_package pay@1" in people.alice("realm.share_package('pay', bob).notes")[0]
    assert sees(people.carol, "top-band")
    people.alice("realm.share_package('pay@1', bob)")
    assert not sees(people.carol, "top-band")
    with pytest.raises(InputError, match="one audience"):
        people.alice("realm.share_package('pay@2', bob)")


def test_columns_carried_to_a_namesake_keep_their_origin(people):
    people.bob("mine.inject('pay')\nrows = mine['pay'].select('id', was='salary_band')")
    people.bob("mine.add_columns('pay', rows, on='id')")
    people.alice("realm.delete_package('pay', force=True)")
    people.alice("hr.load_table('pay', pay.select('id', salary_band=pl.lit('hidden')))")
    people.alice("hr.create_package('pay', 'pay')")
    assert people.bob("mine.inject('pay@2')\nmine['pay']")["was"] == ["low-band", "top-band"]
    with pytest.raises(RefusedError, match='data from "pay"'):
        people.bob("mine.create_package('kept', share_with='*')")


@pytest.mark.parametrize(
    "work",
    ["mine.create_package('loud')\nmine.rebuild()", "mine.drop_table('pay')"],
    ids=["in a version", "awaiting clean-up"],
)
def test_a_project_goes_to_no_one_outside_the_audience_of_its_files(shared, people, work):
    people.bob(f"{DETACH}\n{work}")
    with pytest.raises(RefusedError, match='"pay" is not open to the group'):
        people.bob("mine.share_project(lab)")
    with pytest.raises(RefusedError, match='derived from package "pay"'):
        shared.transfer_project(f"{people.bob.name}/work", people.mallory.name, rename="taken")


def test_a_project_can_be_shared_once_its_restricted_files_are_freed(people):
    people.bob(DETACH + "\nmine.drop_table('pay')")
    people.bob("from datetime import timedelta\nrealm.gc(timedelta(0))\nmine.share_project(lab)")
    assert people.carol("list(realm.project(bob + '/work'))") == []


def test_a_group_that_left_the_audience_derives_no_more(people):
    people.alice("realm.share_package('pay', lab)")
    people.bob("mine.share_project(lab)\n" + DERIVE)
    people.alice("realm.share_package('pay', bob)")
    with pytest.raises(RefusedError, match="not open to the group"):
        people.bob("mine.derive('pay', again='salary_band')")
    people.bob("mine.detach_package('pay')")


TAKE_ID = """
from unittest import mock
mine.load_table("open", pl.DataFrame({"id": [1, 2]}))
with mock.patch("injectlab.sharing.packages.publish.new_id", lambda: real):
    mine.create_package("twin")
"""
NAME_OPEN_VERSION = """
from injectlab.store.records.tables import PackageRef
from injectlab.tables.provenance import mark_origins
origin = PackageRef("pay", real, 1)
mine.load_table("open", mark_origins(pl.LazyFrame({"id": [1, 2]}), [origin]))
mine.create_package("twin")
"""
JOIN = """
both = realm.package("twin")["open"].join(realm.package("pay")["pay"], on="id")
mine.load_table("both", both.select(pl.col("salary_band").str.to_uppercase()))
mine.create_package("loud")
"""


def test_a_package_with_anothers_id_hides_no_origin(shared, people, sees):
    people.mallory(TAKE_ID, real=shared.package("pay").ref.id)
    people.bob(JOIN)
    assert not sees(people.mallory, "TOP-BAND")

    people.carol("mine.inject('twin')")
    with pytest.raises(RefusedError, match="same id"):
        people.carol("mine.inject('pay')")


def test_the_version_number_of_an_open_namesake_hides_no_origin(shared, people, sees):
    people.alice("realm.share_package('pay', '*')\nrealm.delete_package('pay')")
    people.alice("hr.create_package('pay', tables='pay', share_with=[bob, carol])")
    people.carol(NAME_OPEN_VERSION, real=shared.package("pay").ref.id)
    people.bob(JOIN)
    assert not sees(people.mallory, "TOP-BAND")
