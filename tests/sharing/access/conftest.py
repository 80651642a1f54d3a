import pytest

from injectlab import Realm

PUBLISH = """
hr = realm.project("hr", create=True)
pay = pl.DataFrame({"id": [1, 2], "salary_band": ["low-band", "top-band"]})
hr.load_table("pay", pay, key="id")
hr.load_table("notes", pl.DataFrame({"private_remark": ["never-published"]}))
"""


@pytest.fixture
def shared(people, lab_folder):
    """A realm for all users, open as `realm`. Alice's project `hr` has `pay` and `notes`."""
    realm = Realm.init(lab_folder / "realm", shared=True)
    for person in vars(people).values():
        person("realm = Realm(folder / 'realm')\nmine = realm.project('work', create=True)")
    people.alice(PUBLISH)
    return realm


@pytest.fixture
def sees(lab_folder):
    """Whether any file that a user can read holds a text. The user is told every path."""

    def look(person, text):
        paths = [
            p for p in lab_folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()
        ]
        assert paths, f"no file holds {text}, so this would show nothing"
        return person("any(os.access(path, os.R_OK) for path in paths)", paths=paths)

    return look
