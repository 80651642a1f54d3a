"""What the erasure notice tells whom, and what happens when it is lost or wrong."""

import polars as pl
import pytest
from msgspec.structs import replace

from injectlab import Realm
from injectlab.errors import StorageError
from injectlab.store.log import codec
from injectlab.store.records.erasure_notice import ErasureNotice
from injectlab.tables import positions
from tests.sharing.erasure.conftest import PERSON, WHERE, members
from tests.sharing.erasure.test_shut_out import BUILD, PEOPLE, PUBLISH, WHOLE
from tests.support.traces import traces

ROWS = 4321


def notice_file(realm_folder):
    (path,) = realm_folder.rglob("erasures-*")
    return path


def load(data):
    return codec.unseal(data, ErasureNotice, "the notice")


@pytest.fixture(params=["folder", "service"])
def posted(request, tmp_path):
    """A realm, and a function that gives a package's notice as a stranger gets it."""
    if request.param == "folder":
        realm = Realm.init(tmp_path / "realm", shared=True)
        return realm, lambda ref: next(tmp_path.rglob(f"erasures-{ref.id}")).read_bytes()
    service = request.getfixturevalue("service")

    def fetch(ref):
        key = f"packages/{ref.name}/erasures-{ref.id}"
        return service.request("eve", "GET", "api/record", fields={"key": key}).data

    return service.realm("ann"), fetch


def publish_and_erase(realm, name, rows):
    """Return the package's record from before the erasure."""
    project = realm.project(f"secret_{name}", create=True)
    project.load_table("t", pl.DataFrame({"id": range(rows)}), key="id")
    project.create_package(name, share_with=[])
    before = realm.package(name).record
    project.erase("t", "id = 2")
    return before


def test_only_the_id_of_a_file_opens_what_is_said_of_it(posted):
    realm, fetch = posted
    large, small = publish_and_erase(realm, "one", ROWS), publish_and_erase(realm, "two", 4)
    data = fetch(large.ref)

    ids = [file.id for version in (large, realm.package("one").record) for file in version.files]
    told = [*ids, "secret_one", f'"{large.author}"', '"rows"', '"removed"']
    assert not [each for each in told if each in data.decode()]
    assert len(data) == len(fetch(small.ref))
    assert not load(data).replacements(small.files)
    (new,) = load(data).replacements(large.files).values()
    assert [file.rows for file in new.files] == [ROWS - 1]
    assert positions.unpack(new.removed, ROWS).to_list() == [2]


def test_it_forgets_collected_versions(posted):
    realm, fetch = posted
    first = publish_and_erase(realm, "one", 4)
    project = realm.project("secret_one")
    project.load_table("t", members("ann"), key="id")
    project.create_package("one")
    assert realm.doctor(dry_run=True).details.is_empty()

    realm.gc(grace="0s")

    notice = load(fetch(first.ref))
    assert (len(notice.files), notice.replaced) == (1, {})


def test_an_entry_that_was_changed_is_refused(posted):
    realm, fetch = posted
    before = publish_and_erase(realm, "one", 4)
    notice = load(fetch(before.ref))
    ((tag, entry),) = notice.replaced.items()
    for changed in (b"", entry[:-1], entry[:-1] + bytes([entry[-1] ^ 1])):
        with pytest.raises(StorageError, match="is damaged"):
            replace(notice, replaced={tag: changed}).replacements(before.files)


@pytest.fixture
def lab(people, lab_folder):
    """Bob has yet to follow Alice's erasure, and has left her audience."""
    realm = Realm.init(lab_folder / "realm", shared=True)
    for person in (people.alice, people.bob, people.carol):
        person("realm = Realm(folder / 'realm')\nmine = realm.project('work', create=True)")
    people.alice(PUBLISH)
    people.bob(BUILD)
    people.alice("realm.share_package('cust', carol)\nmine.erase('people', where)", where=WHERE)
    return realm


def assert_follows_by_position(person, folder, project="mine"):
    """Only with the right positions do the values of `echo` stay."""
    person(f"{project}.tables()")
    assert not traces(PERSON, folder)
    assert traces("cy!", folder)


@pytest.mark.parametrize("fault", ["missing", "cut", "foreign"])
def test_a_bad_notice_costs_nothing_and_doctor_mends_it(lab, people, lab_folder, fault):
    path = notice_file(lab_folder)
    notice = load(path.read_bytes())
    if fault == "missing":
        path.unlink()
    elif fault == "cut":
        path.write_bytes(path.read_bytes()[:99])
    else:
        other = replace(notice, state=replace(notice.state, id="0" * 24), files=frozenset())
        path.write_bytes(codec.seal(other))

    assert len(people.bob("mine['names']")["name"]) == 4

    assert people.alice("realm.doctor().details['mended'].to_list()") == [True]
    assert_follows_by_position(people.bob, lab_folder)


def test_root_needs_no_notice(lab, lab_folder):
    notice_file(lab_folder).unlink()
    assert lab.doctor().ok
    assert not traces(PERSON, lab_folder)
    assert traces("cy!", lab_folder)


def test_it_survives_a_backup(lab, people, lab_folder):
    lab.backup(lab_folder / "backup")
    Realm.restore(lab_folder / "backup", lab_folder / "again")

    assert_follows_by_position(
        people.bob, lab_folder / "again", "Realm(folder / 'again').project('work')"
    )


def test_it_survives_a_transfer(lab, people, accounts, lab_folder):
    lab.transfer_project(f"{accounts.alice}/work", accounts.carol, rename="hers")

    assert_follows_by_position(people.bob, lab_folder)
    assert "erasures" not in lab.doctor(dry_run=True).details["check"]
    people.carol("realm.share_package('cust', bob)")
    assert {name: people.bob(f"mine['{name}']") for name in WHOLE} == WHOLE


def test_a_group_project_follows_for_a_member_who_may_still_read(people, lab_folder):
    Realm.init(lab_folder / "realm", shared=True)
    for person in (people.carol, people.bob):
        person("realm = Realm(folder / 'realm')\nmine = realm.project('work', create=True)")
    people.carol(PUBLISH)
    people.bob("mine.share_project(team)\n" + BUILD)
    people.carol("realm.share_package('cust', bob)\nmine.erase('people', where)", where=WHERE)

    assert_follows_by_position(people.bob, lab_folder)
    people.carol("realm.share_package('cust', '@' + team)")
    assert people.bob("mine['people']") == PEOPLE


def test_a_detached_project_follows_after_its_pin_is_gone(people, lab_folder):
    Realm.init(lab_folder / "realm", shared=True)
    for person in (people.alice, people.bob):
        person("realm = Realm(folder / 'realm')\nmine = realm.project('work', create=True)")
    people.alice(PUBLISH)
    people.bob("mine.inject('cust')\nmine.derive('people', echo='name')")
    people.bob("mine.drop_columns('people', 'echo')\nmine.detach_package('cust')")
    people.alice("realm.gc(grace='0s')\nrealm.share_package('cust', carol)")
    assert not list(lab_folder.glob("**/pins/*"))
    people.alice("mine.erase('people', where)", where=WHERE)
    assert traces(PERSON, lab_folder)

    people.bob("mine.tables()")

    assert not traces(PERSON, lab_folder)
