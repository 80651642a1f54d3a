"""The first help: it fits a screen, and its examples run as they are shown."""

import shlex

import pytest

from injectlab.commands.overview import EVERYDAY


@pytest.fixture
def files(realm, sales, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    realm.project("forecast", create=True)
    sales.write_csv("sales.csv")
    sales.select("id", score="qty").write_csv("scores.csv")


def examples(text):
    found = [line[2:].split("  ")[0] for line in text.splitlines() if line.startswith("  ")]
    assert len(found) == len(EVERYDAY)
    return found


def check_what_the_examples_did(realm, tmp_path):
    sales = realm.project("forecast")["sales"].collect().sort("id")
    assert sales.select("net", "score").rows() == [(4.0, 1), (10.0, 10), (5.0, 2)]
    assert (tmp_path / "sales.xlsx").exists()


def test_the_magics_examples_run(files, shell, realm, tmp_path):
    shell("%injectlab")
    for line in examples(shell.out):
        shell(line)
    check_what_the_examples_did(realm, tmp_path)


def test_the_command_lines_help_fits_a_screen_and_its_examples_run(
    files, cli, realm, tmp_path, monkeypatch
):
    text = cli("--help")[1]
    assert len(text.splitlines()) < 24 and max(map(len, text.splitlines())) <= 80
    monkeypatch.setenv("INJECTLAB_PROJECT", "retail")
    *codes, last = [cli(*shlex.split(line))[0] for line in examples(text)]
    assert (set(codes), last) == ({0}, 3)
    check_what_the_examples_did(realm, tmp_path)


def test_help_gives_a_default_duration_as_it_is_typed(cli):
    assert "Default: 7d." in " ".join(cli("gc", "--help")[1].split())
    assert "Default: 5s." in " ".join(cli("scheduler", "--help")[1].split())


def test_a_topic_lists_its_commands(shell, cli):
    shell("%injectlab chains")
    assert "%run_chain" in shell.out and "%inject " not in shell.out
    assert "run-chain" in cli("topics", "chains")[1]
    assert 'Did you mean "chains"?' in shell.fails("%injectlab chain")


def test_help_shows_what_a_command_returns_and_raises_and_an_example(cli):
    text = cli("project", "--help")[1]
    for part in ("Returns:\n  The `Project`.", "Raises:\n  NotFoundError", "\n  >>> list(retail)"):
        assert part in text
