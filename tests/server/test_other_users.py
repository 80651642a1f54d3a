"""What one Unix user's server sees of another's work."""

from injectlab import Realm

LOOK = """
import json
overview = json.loads(watcher.overview().body)
{package["name"]: package["consumers"] for package in overview["packages"]}
"""
READ_ROWS = """
from injectlab import AccessError
from injectlab.server.views import view

def answer(name, **query):
    try:
        return view(watcher.realm(), name, query) and "answered"
    except AccessError:
        return "refused"

versions = {"old": "p@1", "new": "p@2"}
rows = answer("rows", **versions, table="t", key='["n"]')
[answer("profile", package="p", table="t"), answer("diff", **versions), rows]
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


def test_no_profile_or_diff_outlives_a_narrowed_audience(people, lab_folder):
    Realm.init(lab_folder / "realm", shared=True)
    people.alice("mine = Realm(folder / 'realm').project('work', create=True)")
    for n in (1, 2):
        people.alice(
            f"mine.load_table('t', pl.DataFrame({{'n': [{n}]}}))\nmine.create_package('p')"
        )
    people.bob("from injectlab.server.watching import Watcher\nwatcher = Watcher(folder / 'realm')")
    assert people.bob(READ_ROWS) == ["answered"] * 3
    people.alice("mine.create_package('p', share_with=carol)")
    assert people.bob(READ_ROWS) == ["refused"] * 3


def test_no_view_shows_rows_that_another_user_has_erased(people, lab_folder):
    Realm.init(lab_folder / "realm", shared=True)
    for person in (people.alice, people.bob):
        person("mine = Realm(folder / 'realm').project('work', create=True)")
    people.alice("mine.load_table('t', pl.DataFrame({'who': ['Ada', 'Zeno', 'Zoe']}))")
    people.alice("mine.create_package('p')")
    people.bob("mine.inject('p')\nmine.derive_table('copy', 'SELECT who FROM t')")
    people.bob("from injectlab.server.views import view")
    for name, who in [("table", "Zeno"), ("profile", "Zoe")]:
        look = (
            f"view(Realm(folder / 'realm'), {name!r}, dict(project='work', table='copy')).decode()"
        )
        assert who in people.bob(look)
        people.alice(f"mine.erase('t', \"who = '{who}'\")")
        shown = people.bob(look)
        assert ("Ada" in shown, who in shown) == (True, False)
