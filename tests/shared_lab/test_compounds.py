"""Packages that are built on restricted ones."""

import pytest

from injectlab import Realm
from injectlab.errors import AccessError, RefusedError
from tests.shared_lab.conftest import PUBLISH

DERIVE = "mine.inject('pay')\nmine.derive('pay', loud='upper(salary_band)')"
DETACH = DERIVE + "\nmine.detach_package('pay')"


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
