"""A file system with mode bits only, where a file can be opened to one group."""

import pytest

from injectlab.errors import RefusedError


@pytest.fixture(autouse=True)
def without_acls(shared, people):
    for person in vars(people).values():
        person("setxattr = os.setxattr\ndel os.setxattr")
    people.alice("hr.create_package('pay', 'pay', share_with=team)")
    people.alice("hr.create_package('notes', 'notes')")
    yield
    for person in vars(people).values():
        person("os.setxattr = setxattr")


@pytest.mark.parametrize(
    "attempt",
    [
        "hr.create_package('wide', 'pay', share_with=lab)",
        "hr.create_package('wide', 'pay', share_with=lab, dry_run=True)",
        "hr.create_package('notes', ['notes', 'pay'], share_with=lab)",
        "hr.share_project(lab)",
    ],
)
def test_one_file_for_two_groups_is_refused_before_the_commit(people, attempt):
    revision = people.alice("hr._open.head().revision")
    with pytest.raises(RefusedError, match="cannot be enforced"):
        people.alice(attempt)
    assert people.alice("hr._open.head().revision") == revision


def test_groups_may_differ_where_the_files_do(people, sees):
    people.alice("realm.share_package('notes', lab)")
    assert sees(people.carol, "never-published") and not sees(people.carol, "top-band")


def test_a_package_for_everyone_can_be_narrowed_only_to_what_its_files_allow(people, sees):
    people.alice("hr.create_package('all', 'pay')")
    with pytest.raises(RefusedError, match='"all", "pay"'):
        people.alice("realm.share_package('all', lab)")
    people.alice("realm.share_package('all', [])")
    assert sees(people.bob, "top-band") and not sees(people.carol, "top-band")


def test_a_new_version_may_go_to_another_group(people, sees):
    people.alice("hr.load_table('pay', pay.with_columns(id=pl.col('id') + 2), 'append')")
    people.alice("hr.create_package('pay', share_with=lab)")
    assert people.carol("realm.package('pay')['pay'].collect().height") == 4
    assert not any("stays closed" in notice for notice in people.alice.notices)


def test_a_stored_audience_that_cannot_be_enforced_blocks_no_narrowing(people, sees):
    """injectlab 0.1 committed such an audience."""
    people.alice("""
from unittest.mock import patch
with patch("injectlab.sharing.packages.publish.check_enforceable"):
    hr.create_package("wide", "pay", share_with=lab)""")
    assert "stays closed to some of its audience" in people.alice.notices[-1]

    people.alice("realm.share_package('notes', [])")

    assert not sees(people.mallory, "never-published") and not sees(people.mallory, "top-band")
    assert sees(people.bob, "top-band")


def test_a_derived_package_is_narrowed_to_what_can_be_enforced(people, sees):
    people.alice("realm.share_package('pay', '*')")
    people.bob("mine.inject('pay')\nmine.derive('pay', loud='upper(salary_band)')")
    people.bob("mine.detach_package('pay')\nmine.create_package('loud')")
    people.alice("realm.share_package('pay', [])")
    assert people.bob("realm.project('work')\nrealm.packages()['name'].to_list()")
    assert not sees(people.carol, "TOP-BAND")
