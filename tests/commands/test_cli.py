import json
import subprocess
import sys

import pytest

from injectlab.commands.registry import COMMANDS
from tests.support.snapshots import data_files, unchanged


def test_the_main_job(cli, sales, tmp_path):
    sales.write_csv(tmp_path / "sales.csv")
    for line in (
        ["project", "retail"],
        ["-p", "retail", "load-table", "sales", tmp_path / "sales.csv", "--key", "id"],
        ["create-package", "core", "--project", "retail"],
        ["project", "team"],
        ["inject", "core", "-p", "team"],
        ["derive", "sales", "net = price * qty", "one=1", "-p", "team"],
    ):
        assert cli(*line)[0] == 0
    query = "SELECT net, one FROM sales WHERE id = :id"
    assert json.loads(cli("query", query, "id=3", "-p", "team", "--json")[1]) == [
        {"net": 5, "one": 1}
    ]
    assert json.loads(cli("packages", "--json")[1])[0]["consumers"] == 1
    assert json.loads(cli("package", "core", "--json")[1])["tables"][0]["rows"] == 3


def test_a_real_process_reads_sql_from_a_pipe_and_writes_csv(realm, team, monkeypatch):
    monkeypatch.delenv("INJECTLAB_REALM")
    line = [sys.executable, "-m", "injectlab", "query", "--realm", realm.path, "-p", "team"]
    done = subprocess.run(line, input="FROM shops", capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("shop\nnorth\nsouth\n", "")


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        (["inject", "cor", "-p", "team"], 1, "injectlab packages lists them"),
        (["tables", "-p", "taem"], 1, 'Did you mean "team"'),
        (["tables"], 1, "INJECTLAB_PROJECT"),
        (["create-pakage"], 2, "create-package"),
        (["inject", "-p", "team"], 2, "REF is missing"),
        (["packages", "--all"], 2, '"--all"'),
    ],
)
def test_failures_have_exit_codes_and_go_to_standard_error(cli, team, line, code, said):
    exit_code, out, err = cli(*line)
    assert (exit_code, out) == (code, "") and said in err
    assert json.loads(cli(*line, "--json")[1])["error"]


def test_a_destructive_command_needs_yes(cli, realm, team):
    with unchanged(realm):
        code, out, _ = cli("delete-project", "retail", "--force")
    assert code == 3 and "Would delete" in out and '"team"' in out
    assert cli("delete-project", "retail", "--force", "--yes")[0] == 0
    code, out, err = cli("tables", "-p", "team", "--json")
    assert (code, json.loads(out)) == (0, []) and "was removed" in err


def test_verify_fails_with_its_exit_code(cli, realm, retail):
    assert cli("verify-package", "core", "--deep")[0] == 0
    data_files(realm, "retail")[0].unlink()
    code, out, _ = cli("verify-package", "core", "--json")
    assert code == 1 and json.loads(out)["problems"]


def test_every_command_has_help(cli):
    overview = cli("topics")[1]
    for name in COMMANDS:
        spelled = name.replace("_", "-")
        assert f"\n  {spelled} " in overview
        assert f"injectlab {spelled}" in cli(spelled, "--help")[1]
