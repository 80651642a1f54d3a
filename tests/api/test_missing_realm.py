"""A mistyped realm is an error, and whatever makes a realm says so."""

import pytest

from injectlab import Realm
from injectlab.errors import NotFoundError, RefusedError

SCRIPT = '[{"method": "%s"%s}]'


@pytest.mark.parametrize(
    "words",
    [
        *([command] for command in ("doctor", "sync", "packages", "projects", "usage")),
        ["gc", "--yes"],
        ["backup", "copy"],
        ["tables", "-p", "retail"],
        ["project", "retail", "--no-create"],
        ["run-script", SCRIPT % ("Doctor", "")],
    ],
    ids=lambda words: words[0],
)
def test_a_command_on_a_missing_realm_fails_and_makes_nothing(cli, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    code, _, error = cli(*words, "--realm", tmp_path / "no" / "relam")
    assert code == 1 and "no realm at" in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "words", [["project", "p"], ["run-script", SCRIPT % ("Project", ', "name": "p"')]]
)
def test_a_first_project_makes_the_realm_and_says_so(cli, words):
    code, _, error = cli(*words)
    assert code == 0 and "Made a new, empty realm" in error
    assert cli(*words)[2] == ""


def test_a_mistyped_hub_is_neither_made_nor_remembered(cli, realm, tmp_path):
    code, _, error = cli("packages", "--hub", tmp_path / "hbu")
    assert code == 1 and "no hub at" in error
    assert not (tmp_path / "hbu").exists() and "hbu" not in repr(Realm().realm_settings())


def test_python_makes_a_realm_with_a_notice_unless_told_not_to(tmp_path, notices):
    with pytest.raises(NotFoundError):
        Realm(tmp_path / "new", create=False)
    for _ in range(2):
        with pytest.raises(RefusedError, match="nothing to back up"):
            Realm(tmp_path / "new").backup(tmp_path / "copy")
    assert notices == [f"Made a new, empty realm {tmp_path / 'new'}."]
