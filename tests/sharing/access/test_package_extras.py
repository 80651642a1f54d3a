"""A package's README, attached files and last use, between real Unix users."""

import pytest

from injectlab import AccessError, Realm, RefusedError

PUBLISH = """
source = os.path.expanduser("~/model.bin")
open(source, "w").write("secret-weights")
hr.attach_file("model", source)
open(source, "w").write("never-packaged")
hr.attach_file("draft", source)
hr.create_package("pay", ["pay"], files=["model"], share_with=[bob])
hr.add_report("bands", "SELECT salary_band FROM pay")
hr.create_package("pay")
realm.describe_package("pay", readme="secret-readme")
"""


@pytest.fixture
def published(shared, people, accounts):
    people.alice(PUBLISH, bob=accounts.bob)
    people.bob("mine.inject('pay')")


def test_they_are_open_to_the_audience_alone_and_close_with_it(published, people, accounts, sees):
    assert people.bob("mine.attached_file('model').read_text()") == "secret-weights"
    assert people.bob("realm.package('pay').readme") == "secret-readme"
    assert not sees(people.bob, "never-packaged")
    assert not sees(people.carol, "secret-weights") and not sees(people.carol, "secret-readme")
    assert people.carol("realm.search('secret').height") == 0
    with pytest.raises(AccessError):
        people.bob("realm.describe_package('pay', 'Mine now')")

    people.bob("path = mine.attached_file('model')")
    people.alice("realm.share_package('pay', [carol])", carol=accounts.carol)
    assert not sees(people.bob, "secret-weights") and not sees(people.bob, "secret-readme")
    assert not people.bob("os.access(path, os.R_OK)")
    assert people.carol("realm.package('pay').file('model').read_text()") == "secret-weights"
    assert people.carol("realm.search('secret-readme').height") == 1


def test_a_wider_package_of_the_same_name_opens_nothing_of_the_old_one(
    published, shared, people, sees, lab_folder
):
    people.bob("mine['pay'].collect().height")
    people.alice("realm.describe_package('pay', 'secret-description')")
    people.alice("realm.delete_package('pay', force=True)")
    people.alice("hr.create_package('pay', ['notes'], share_with='*').version")
    assert people.alice("realm.doctor(dry_run=True).ok")
    people.alice("realm.doctor()")
    shared.backup(lab_folder / "backup")
    Realm.restore(lab_folder / "backup", lab_folder / "restored")
    assert Realm(lab_folder / "restored").doctor(dry_run=True).ok
    for text in ("secret-description", "secret-readme", "secret-weights"):
        assert sees(people.bob, text) and not sees(people.carol, text)


@pytest.mark.parametrize(
    "holding",
    [
        "[], files=['model']",
        "[mine.load_table('t', realm.package('pay').query('SELECT id FROM pay')) and 't']",
        "[mine.load_table('t', realm.package('pay').report('bands')) and 't']",
    ],
)
def test_what_came_from_a_restricted_version_goes_no_further(published, people, holding):
    with pytest.raises(RefusedError, match='holds data from "pay"'):
        people.bob(f"mine.create_package('leak', {holding}, share_with='*')")


def test_the_owner_sees_the_last_use_and_can_still_remove_the_pin(published, people, accounts):
    assert people.alice("realm.consumers('pay')['last_used'].null_count()") == 1
    people.bob("mine['pay'].collect().height")
    assert people.alice("realm.consumers('pay')['last_used'].null_count()") == 0
    assert people.alice("realm.doctor(dry_run=True).ok") and people.bob(
        "realm.doctor(dry_run=True).ok"
    )
    people.alice("realm.unpin('pay', f'{bob}/work', force=True)\nrealm.gc()", bob=accounts.bob)
    assert people.alice("realm.consumers('pay').height") == 0
