"""A slice's consumers get its rows and columns, and learn nothing of the rest."""

import io
import zipfile
from pathlib import Path

import polars as pl
import pytest

from injectlab.errors import RefusedError

STAFF = """
hr.load_table("all_the_staff", pl.DataFrame({
    "id": [1, 2, 3],
    "team": ["open-team", "hidden-team", "open-team"],
    "hidden_column": ["hidden-a", "hidden-b", "hidden-c"],
}), key="id")
hr.derive("all_the_staff", hidden_formula="id * 7")
hr.describe_table("all_the_staff", "A hidden description.")
hr.add_check("all_the_staff", condition="hidden_formula > 0")
hr.add_report("hidden_report", "SELECT hidden_column FROM all_the_staff")
"""
SLICE = """
owner.derive_table("hidden_step", "SELECT * FROM all_the_staff WHERE team <> 'hidden-team'")
owner.derive_table("slice", "SELECT id, team FROM hidden_step WHERE hidden_column > ''", key="id")
owner.add_join("slice", "all_the_staff", "id")
(public := folder / "public" / owner.name).mkdir()
def publish():
    files = {"path": public, "with_data": True, "metafile": True}
    owner.create_package("slice", ["slice"], memory_map=True, share_with=[bob], **files)
publish()
for path in [public, *public.iterdir()]:
    path.chmod(0o755)
"""
SECRETS = [b"hidden", b"all_the_staff", b"SELECT"]


def contents(name, data):
    """A file's name and bytes, and what decoding it gives."""
    yield name.encode() + data
    if name.endswith(".parquet"):
        yield repr(pl.read_parquet(data).to_dicts()).encode()
    elif zipfile.is_zipfile(io.BytesIO(data)):
        archive = zipfile.ZipFile(io.BytesIO(data))
        for inner in archive.namelist():
            yield from contents(inner, archive.read(inner))


@pytest.mark.parametrize("is_injected", [False, True])
def test_no_file_that_a_consumer_can_read_tells_of_the_rest(
    shared, people, lab_folder, is_injected
):
    (lab_folder / "public").mkdir()
    (lab_folder / "public").chmod(0o777)
    alice, bob = people.alice, people.bob
    alice(STAFF)
    owner = alice
    if is_injected:
        # Its input is open to Bob, but its query and its other input are not.
        alice("hr.load_table('ids', pl.DataFrame({'id': [1, 2, 3, 4]}))")
        alice("hr.create_package('ids', ['ids'], share_with=[bob, carol])")
        owner = people.carol
        owner("hr = mine\nmine.inject('ids')\nmine.rename_table('ids', 'hidden_ids')" + STAFF)
    sql = (
        SLICE.replace("> ''", "> '' AND id IN (SELECT id FROM hidden_ids)")
        if is_injected
        else SLICE
    )
    owner("owner = hr" + sql)
    bob("mine.inject('slice')")
    owner("hr.update_rows('all_the_staff', 'id = 3', id='4')\npublish()")
    assert bob("mine.refresh()\nmine['slice'].sort('id')") == {
        "id": [1, 4],
        "team": ["open-team"] * 2,
    }

    paths = [path for path in lab_folder.rglob("*") if path.is_file()]
    readable = bob("[path for path in paths if os.access(path, os.R_OK)]", paths=paths)
    seen = {path: b"".join(contents(path, Path(path).read_bytes())) for path in readable}
    assert {Path(path).suffix for path, text in seen.items() if b"open-team" in text} >= {
        ".parquet",
        ".arrow",
        ".zip",
    }
    for secret in SECRETS:
        assert any(secret in path.read_bytes() for path in paths)
        assert [path for path, text in seen.items() if secret in text] == []


def test_what_is_derived_from_restricted_data_goes_no_further(shared, people):
    people.alice("hr.create_package('pay', ['pay'], share_with=bob)")
    bob = people.bob
    bob("mine.inject('pay')\nmine.load_table('ids', pl.DataFrame({'id': [1]}))")
    bob("mine.derive_table('known', 'SELECT * FROM ids')")
    bob("mine.derive_table('n', 'SELECT count(*) FROM known')")
    bob("mine.create_package('counted', ['n'], share_with=carol)")
    # The result stays the same, but now it says something about the restricted rows.
    bob("mine.derive_table('known', 'SELECT id FROM ids WHERE id IN (SELECT id FROM pay)')")
    for step in ("None", "mine.detach_package('pay')"):
        bob(step)
        with pytest.raises(RefusedError, match='holds data from "pay"'):
            bob("mine.create_package('other', ['n'], share_with=carol)")


def test_a_hub_service_gets_only_the_slice(service):
    ann, bob = service.realm("ann"), service.realm("bob")
    hr = ann.project("hr", create=True)
    exec(STAFF, {"hr": hr, "pl": pl})
    hr.derive_table("slice", "SELECT id, team FROM all_the_staff WHERE team <> 'hidden-team'")
    hr.create_package("slice", ["slice"], share_with="bob")
    assert bob.package("slice")["slice"].collect()["id"].to_list() == [1, 3]
    paths = (path for path in service.folder.rglob("*") if path.is_file())
    stored = b"".join(text for path in paths for text in contents(path.name, path.read_bytes()))
    assert b"open-team" in stored
    assert [secret for secret in SECRETS if secret in stored] == []


@pytest.mark.parametrize("column", ["client", "clients"])
def test_an_enum_does_not_give_away_the_other_rows_values(realm, column):
    names = pl.Series(["acme", "globex"], dtype=pl.Enum(["acme", "globex"]))
    sales = realm.project("sales", create=True)
    deals = pl.DataFrame({"client": names}).with_columns(clients=pl.concat_list("client"))
    sales.load_table("deals", deals)
    sales.derive_table("own", f"SELECT {column} FROM deals WHERE client = 'acme'")
    with pytest.raises(RefusedError, match=f'Enum type of column "{column}"'):
        sales.create_package("slice", ["own"])
    sales.create_package("whole", ["own", "deals"])

    sales.derive_table("own", "SELECT CAST(client AS TEXT) FROM deals WHERE client = 'acme'")
    assert sales.create_package("slice", ["own"])["own"].collect().rows() == [("acme",)]
    sales.derive_table("all_used", "SELECT DISTINCT client FROM deals")
    assert sales.create_package("names", ["all_used"])["all_used"].collect()["client"].equals(names)
