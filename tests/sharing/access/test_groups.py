"""Projects that a Unix group owns together."""

import pytest

from injectlab.errors import AccessError, RefusedError
from injectlab.sharing.access import file_permissions


@pytest.fixture(autouse=True)
def together(shared, people):
    people.alice("hr.share_project(team)")
    people.bob("hr = realm.project(f'{alice}/hr')")


def test_members_work_as_owners(shared, people, sees):
    people.bob("hr.load_table('bonus', pl.DataFrame({'bonus_sum': [7]}))")

    assert people.alice("hr['bonus']") == {"bonus_sum": [7]}
    assert people.bob("hr['notes'].collect().height") == 1
    assert f"{people.alice.name}/hr" in people.bob("realm.projects()['name'].to_list()")
    assert not sees(people.carol, "bonus_sum")
    with pytest.raises(AccessError):
        people.bob("realm.project(f'{alice}/work')")
    with pytest.raises(AccessError, match="Only"):
        people.bob("hr.share_project(lab)")
    assert file_permissions.wrong_rights(shared.project(f"{people.alice.name}/hr")._open) == []


def test_either_publishes_and_narrows_what_the_other_wrote(people, sees):
    people.bob("hr.load_table('bonus', pl.DataFrame({'bonus_sum': [7]}))")
    people.bob("hr.create_package('pay', ['pay', 'bonus'])")
    assert people.carol("mine.inject('pay')\nmine['pay'].collect().height") == 2
    assert people.mallory("realm.package('pay')['bonus']") == {"bonus_sum": [7]}

    people.alice("realm.share_package('pay', carol)")

    assert not sees(people.mallory, "bonus_sum")
    assert not sees(people.mallory, "salary_band")
    assert people.carol("mine['bonus']") == {"bonus_sum": [7]}
    assert people.carol("realm.verify_package('pay', deep=True).ok")
    people.alice("hr.derive('bonus', twice='bonus_sum * 2')\nhr.create_package('pay')")
    assert people.bob("realm.package('pay').version") == 2
    with pytest.raises(RefusedError, match="colleague"):
        people.alice("hr.share_project()")


def test_one_releases_the_pin_that_the_other_made(people):
    people.carol("mine.load_table('t', pl.DataFrame({'x': [1]}))\nmine.create_package('tools')")
    people.bob("hr.inject('tools')")
    assert people.carol("realm.consumers('tools')['project'].to_list()") == [
        f"{people.alice.name}/hr"
    ]

    people.alice("hr.derive('t', y='x + 1')\nhr.detach_package('tools')")

    assert people.carol("realm.consumers('tools').height") == 0


def test_it_cannot_hold_what_the_group_may_not_see(people):
    people.carol("mine.load_table('t', pl.DataFrame({'x': [1]}))")
    people.carol("mine.create_package('for_bob', share_with=bob)")
    with pytest.raises(RefusedError, match="not open to the group"):
        people.bob("hr.inject('for_bob')")
    with pytest.raises(RefusedError, match="not open to the group"):
        people.bob("mine.inject('for_bob')\nmine.share_project(team)")


def test_it_can_be_made_private_again(people, sees):
    people.bob("hr.load_table('bonus', pl.DataFrame({'bonus_sum': [7]}))")

    people.alice("hr.share_project()")

    assert not sees(people.bob, "bonus_sum")
    assert people.alice("realm.project('hr')['bonus']") == {"bonus_sum": [7]}
    with pytest.raises(AccessError):
        people.bob("hr['pay']")


def test_the_owner_must_be_in_the_group(people):
    with pytest.raises(RefusedError, match="not in the group"):
        people.carol("mine.share_project(team)")


def test_root_hands_the_owner_what_a_colleague_published(shared, people):
    people.bob("hr.load_table('bonus', pl.DataFrame({'bonus_sum': [7]}))")
    people.bob("hr.create_package('bonus', 'bonus')")
    people.carol("mine.inject('bonus')")
    assert shared.doctor(dry_run=True).details.is_empty()

    shared.project(f"{people.alice.name}/hr").share_project()

    assert people.alice("hr.derive('bonus', n='1')\nhr.create_package('bonus').version") == 2
    assert people.carol("mine.refresh()\nmine['bonus']") == {"bonus_sum": [7], "n": [1]}
    with pytest.raises(AccessError):
        people.bob("realm.delete_package('bonus', force=True)")
    assert shared.doctor(dry_run=True).details.is_empty()
