import json

import pytest

from injectlab import InjectlabError, RefusedError
from injectlab.commands.registry import COMMANDS
from injectlab.commands.script_calls import check_call, method_name
from tests.support.snapshots import column, row, unchanged


def test_existing_spellings_work_with_keys_in_any_case(realm, retail, tmp_path):
    retail.add_report("plain", "FROM sales")
    retail.add_report("template", "SELECT * FROM sales WHERE id = :id")
    retail.describe_table("sales", "Receipts")
    team = realm.project("team", create=True)
    create = {
        **{"method": "CreatePackage", "project": "team", "targetProject": "retail", "name": "p"},
        **{"tables": ["*"], "reports": "*", "includeProjectMetadata": True, "push": True},
        **{"createMetafile": True, "autoLock": True, "path": str(tmp_path / "p.zip")},
    }
    inject = {
        **{"METHOD": "InjectPackage", "Project": "retail", "TARGETPROJECT": "team", "Name": "p"},
        **{"sourceName": "Head office", "includeProjectMetaData": False, "sortMode": 0},
        **{"errorOnMissingDataFiles": True, "pull": True, "tables": ["sales", "shops"]},
        **{"reports": [], "templates": ["template"]},
    }
    verify = {"method": "VerifyPackage", "project": "team", "name": "p"}
    changed = {"method": "GetDependencies", "changed": True}
    package, _, verification, changes = realm.run_script(
        [create, inject, verify, changed | {"project": "team"}]
    )

    assert package.table_names == ["sales", "shops"] and verification.ok and changes.is_empty()
    assert (tmp_path / "p.zip.txt").exists() and row(realm.projects(), "retail")["locked"]
    assert (
        row(team.tables(), "sales").items()
        >= {"source": "Head office", "description": None}.items()
    )
    assert column(team.reports(), "name") == ["template"]

    realm.run_script(
        [
            {"method": "DetachTable", "project": "team", "name": "shops"},
            {"method": "DeleteDependencies"},
            {"method": "DetachPackage", "name": "p"},
            {"method": "DetachAllTables"},
            {"method": "DeletePackage", "name": "p"},
        ]
    )
    assert team.tables().is_empty() and column(realm.packages(), "name") == ["core"]


def test_every_command_is_a_method():
    for name, command in COMMANDS.items():
        try:
            assert check_call({"method": method_name(name)}).command is command
        except InjectlabError as error:
            assert "lacks the key" in str(error)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ({"method": "CreatePakage"}, 'Did you mean "CreatePackage"'),
        ({"method": "InjectPackage", "name": "core", "tabels": []}, 'No key "tabels".*"tables"'),
        ({"method": "InjectPackage"}, 'lacks the key "name"'),
        ({"method": "InjectPackage", "name": "core", "sortMode": 1}, "reserved"),
        ({"method": "InjectPackage", "name": "core", "targetProject": "nope"}, 'No project "nope"'),
        (
            {"method": "CreatePackage", "name": "p", "autoLock": "perhaps"},
            '"autoLock" must be true',
        ),
        ({"method": "CreatePackage", "name": "p", "NAME": "q"}, "twice"),
        ({"method": "CreatePackage", "name": "p", "tables": [1]}, '"tables" must be'),
        ({"name": "p"}, 'no "method"'),
    ],
)
def test_the_whole_script_is_checked_before_any_of_it_runs(realm, retail, call, cause):
    first = {"method": "CreatePackage", "project": "retail", "name": "first"}
    with unchanged(realm), pytest.raises(InjectlabError, match=f"Call 2 .* not valid: .*{cause}"):
        realm.run_script([first, call])


@pytest.mark.parametrize("text", ["{", "[1]", "[" * 100_000, "absent.json"], ids=lambda t: t[:9])
def test_text_that_is_no_script_is_refused(realm, text):
    with pytest.raises(InjectlabError):
        realm.run_script(text)


def test_a_failure_names_the_call(realm, team):
    calls = [
        {"method": "Project", "name": "new"},
        {"method": "Inject", "name": "core"},
        {"method": "Derive", "table": "sales", "columns": {"Net": "price * qty"}},
        {"method": "Derive", "table": "sales", "columns": {"price": "0"}},
    ]
    with pytest.raises(RefusedError, match=r"Call 4 \(Derive\) failed.*The 3 before it ran"):
        realm.run_script(calls)
    assert column(realm.project("new")["sales"], "Net") == [5, 4, 10]


def test_scripts_are_saved_in_a_project_or_shared(realm, retail):
    retail.save_script("nightly", {"method": "CreatePackage", "name": "night"})
    retail.save_script("setup", '{"method": "InjectPackage", "name": "night"}', share=True)
    retail.save_script("loop", {"method": "RunScript", "calls": "loop"})
    team = realm.project("team", create=True)
    assert team.scripts().select("name", "place").rows() == [("setup", "hub")]
    retail.run_script("nightly")
    team.run_script("setup")
    assert list(team) == ["sales", "shops"]
    with pytest.raises(InjectlabError, match="8 deep"):
        retail.run_script("loop")
    team.drop_script("setup", shared=True)
    assert team.scripts().is_empty()


def test_the_magic_and_the_cli_ask_only_for_a_destructive_script(
    realm, retail, shell, cli, tmp_path
):
    shell("%project team\n")
    shell('%%run_script\n{"method": "InjectPackage", "name": "core"}')
    assert column(shell.variables["sales"], "id") == [3, 1, 2]

    path = tmp_path / "script.json"
    path.write_text(
        json.dumps({"method": "DeletePackage", "name": "core", "force": True}), "utf-16"
    )
    with unchanged(realm):
        code, out, _ = cli("run-script", path)
    assert code == 3 and '"team"' in out
    code, out, _ = cli("run-script", path, "--yes", "--json")
    assert code == 0 and json.loads(out)[0]["summary"] == 'Deleted package "core".'
