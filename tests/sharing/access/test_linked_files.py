"""Linked files keep their own permissions, so those decide what can be published and read."""

import os
import shutil

import polars as pl
import pytest

from injectlab.errors import RefusedError

LINK = "mine.link_table('t', folder / 'lake/t.parquet')"


@pytest.fixture
def file(shared, people, lab_folder):
    (lab_folder / "lake").mkdir(mode=0o755)
    pl.DataFrame({"secret": [42]}).write_parquet(path := lab_folder / "lake/t.parquet")
    os.chown(path, people.alice.uid, -1)
    path.chmod(0o644)
    people.alice(LINK)
    return path


def test_the_audience_must_be_that_of_the_files(people, accounts, file):
    alice = people.alice
    with pytest.raises(RefusedError, match="others can read"):
        alice("mine.create_package('lake', share_with=['@' + team])")
    shutil.chown(file.parent, group=accounts.team)
    file.parent.chmod(0o750)
    with pytest.raises(RefusedError, match="not everyone can read"):
        alice("mine.create_package('lake')")
    with pytest.raises(RefusedError, match="cannot read"):
        alice("mine.create_package('lake', share_with=['@' + team, carol])")

    alice("mine.create_package('lake', share_with=['@' + team])")
    assert people.bob("mine.inject('lake'); mine['t']") == {"secret": [42]}
    for audience in ("'*'", "[alice]"):
        with pytest.raises(RefusedError, match="is linked"):
            alice(f"realm.share_package('lake', {audience})")
    assert not people.carol("os.access(path, os.R_OK)", path=file)
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o644, 0o750)


def test_a_file_that_its_publisher_may_not_read_is_not_read(people, file):
    people.bob(LINK.replace("'t'", "'bobs'"))
    people.bob("mine.create_package('lake')")
    assert people.alice("mine.inject('lake'); mine['bobs']") == {"secret": [42]}
    file.chmod(0o600)
    assert people.alice("mine['t']") == {"secret": [42]}
    with pytest.raises(RefusedError, match="may not read"):
        people.alice("mine['bobs']")
    assert people.alice("realm.package('lake').status") == "invalid"
