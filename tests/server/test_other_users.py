"""What one Unix user's server sees of another's work."""

from injectlab import Realm

LOOK = """
import json
overview = json.loads(watcher.overview().body)
{package["name"]: package["consumers"] for package in overview["packages"]}
"""


def test_the_next_poll_shows_what_others_did_and_nothing_beyond_the_audience(people, lab_folder):
    Realm.init(lab_folder / "realm", shared=True)
    for person in (people.alice, people.carol):
        person("mine = Realm(folder / 'realm').project('work', create=True)")
    people.alice("mine.load_table('t', pl.DataFrame({'n': [1]}))\nmine.create_package('first')")
    people.bob("from injectlab.server.watching import Watcher\nwatcher = Watcher(folder / 'realm')")
    assert people.bob(LOOK) == {"first": 0}

    people.alice("mine.create_package('open')\nmine.create_package('closed', share_with=carol)")
    assert people.bob(LOOK) == {"first": 0, "open": 0}
    people.carol("mine.inject('open')")
    assert people.bob(LOOK) == {"first": 0, "open": 1}
    people.carol("mine.detach_package('open')")
    people.alice("mine.create_package('first', share_with=carol)")
    assert people.bob(LOOK) == {"open": 0}

    people.bob("from injectlab.server.views import view")
    drawing = people.bob("view(watcher.realm(), 'lineage', {}).decode()")
    assert ("package open" in drawing, "package closed" in drawing) == (True, False)
