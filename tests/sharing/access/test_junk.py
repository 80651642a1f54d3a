"""What one user leaves in the folders that all can add to."""

import pytest

from injectlab import Realm
from injectlab.errors import AccessError, StorageError

JUNK = """
for inner in ['packages', 'scripts', 'packages/pay/pins', '../projects']:
    place = hub / inner
    (place / 'file').write_text('junk')
    (place / 'closed').mkdir(0)
    (place / 'loop').symlink_to('loop')
    os.mkfifo(place / 'pipe')
    (place / 'odd\\udcff name').mkdir()
    for name, make in {'empty': Path.touch, 'piped': os.mkfifo, 'nested': os.mkdir}.items():
        for log in ('state', 'x/log'):
            (place / name / log).mkdir(parents=True)
            make(place / name / log / '1')
"""


@pytest.fixture
def pay(shared, people):
    people.alice("hr.create_package('pay', tables='pay')")
    people.bob("mine.inject('pay')")
    people.mallory("hub = folder / 'realm/hub'")


def test_junk_breaks_nobodys_commands(pay, people):
    people.mallory(JUNK)
    people.mallory("(hub / 'packages/alias').symlink_to('pay')")

    assert people.carol("realm.packages().select('name', 'consumers')") == {
        "name": ["pay"],
        "consumers": [1],
    }
    assert people.carol("realm.projects()['name'].to_list()") == ["work"]
    assert people.carol("mine.scripts().height") == 0
    assert people.carol("mine.inject('pay')\nmine['pay'].collect().height") == 2
    people.alice("hr.derive('pay', n='id + 1')\nhr.create_package('pay')")
    assert people.alice("len(realm._store.hub.pins('pay', released=True))") == 2


def test_a_pin_that_cannot_be_read_stops_only_the_clean_up(pay, people):
    people.mallory("(hub / 'packages/pay/pins' / '-'.join(['a' * 24] * 3)).mkdir(0)")

    assert people.alice("realm.consumers('pay').height") == 1
    assert people.mallory.name in people.alice.notices[-1]
    with pytest.raises(StorageError, match=people.mallory.name):
        people.alice("realm._store.hub.pins('pay', released=True)")


def test_records_in_anothers_name_are_not_believed(pay, people):
    people.mallory("""
from msgspec.structs import replace
from injectlab.store.log import codec
from injectlab.store.records.scripts import Script

def plant(key, record):
    (hub / key).parent.mkdir(parents=True)
    (hub / key).write_bytes(codec.seal(record))

state, (pin,) = realm._store.hub.state('pay'), realm._store.hub.pins('pay')
plant('packages/official/state/1', replace(state, name='official'))
pin = replace(pin, name=pin.name[:-4] + '0000', consumer=state.source)
plant(f'packages/pay/pins/{pin.name}/held', pin)
realm._store.hub.put_script('setup', Script('setup', [], alice))
""")
    assert people.carol("realm.packages()['name'].to_list()") == ["pay"]
    assert people.alice("realm.consumers('pay')['owner'].to_list()") == [people.bob.name]
    for attempt in ("mine.inject('official')", "realm.run_script('setup')"):
        with pytest.raises(StorageError, match=f"written by {people.mallory.name}"):
            people.carol(attempt)


@pytest.mark.parametrize(
    "absurd",
    [
        "'state/9', replace(state, last=10**18, collected=((1, 10**18),))",
        "'state/9', replace(state, first=-(10**18))",
        "'versions/1', with_file(rows=10**19)",
        "'versions/1', with_file(size=10**19)",
    ],
)
def test_absurd_numbers_break_nobodys_listing(pay, people, absurd):
    people.mallory(f"""
from msgspec.structs import replace
from injectlab.store.log import codec

mine.load_table('t', pl.DataFrame({{'x': [1]}}))
version, state = mine.create_package('odd').record, realm.package('odd').state

def with_file(**numbers):
    (table,) = version.tables
    part = replace(table.parts[0], files=(replace(table.files[0], **numbers),))
    return replace(version, tables=(replace(table, parts=(part,)),))

key, record = {absurd}
(hub / 'packages/odd' / key).write_bytes(codec.seal(record))
""")
    assert people.carol("realm.packages()['name'].to_list()") == ["pay"]
    assert '"odd" is left out' in people.carol.notices[-1]


def test_an_absurd_pin_does_not_stall_the_clean_up(pay, people):
    people.bob("""
from msgspec.structs import replace

(pin,) = realm._store.hub.pins('pay')
ref = replace(pin.package, version=-(10**18))
realm._store.hub.put_pin(replace(pin, package=ref, purpose='subscribed'))
""")
    assert people.alice("realm.gc().summary") == "Nothing to free."


def test_a_shared_script_is_its_authors(shared, people):
    people.bob("mine.save_script('setup', [{'method': 'packages'}], share=True)")
    assert people.carol("mine.scripts()['author'].to_list()") == [people.bob.name]
    with pytest.raises(AccessError):
        people.mallory("realm._store.hub.put_script('setup', None)")


@pytest.mark.parametrize("squat", ["place.mkdir()", "place.touch()", "place.symlink_to(folder)"])
def test_a_folder_in_anothers_name_is_not_theirs(people, lab_folder, sees, squat):
    Realm.init(lab_folder / "realm", shared=True)
    people.mallory(f"place = folder / 'realm/projects' / alice\n{squat}")

    people.alice("""
hr = Realm(folder / 'realm').project('hr', create=True)
hr.load_table('pay', pl.DataFrame({'id': [1]}))
hr.create_package('pay')
hr.load_table('notes', pl.DataFrame({'private_remark': [1]}))
""")

    assert people.bob("Realm(folder / 'realm').package('pay')['pay']") == {"id": [1]}
    assert not sees(people.mallory, "private_remark")
    people.mallory("place.rename(place.with_name('gone'))")
    assert people.alice("Realm(folder / 'realm').projects()['name'].to_list()") == ["hr"]
