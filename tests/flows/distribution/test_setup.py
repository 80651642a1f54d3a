import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import polars as pl
import pytest
from msgspec.structs import replace

import injectlab
from injectlab import InjectlabError
from injectlab.store.records.tasks import Task
from tests.flows.distribution.stages import DEAL, deals, rows, workspace
from tests.support.postgres import PASSWORD


def test_the_model_is_listed_and_its_references_become_joins(realm, project_stage):
    acme = realm.project("acme", create=True)
    acme.define_dataset("dataset.account", {"id": "Int64", "name": str}, key="id")
    references = {"buyer": "dataset.account", "seller": "account"}
    acme.define_dataset("deal", dict.fromkeys(references, pl.Int64), references=references)
    assert acme.model().rows() == [
        ("account", "id", "Int64", True, None),
        ("account", "name", "String", False, None),
        ("deal", "buyer", "Int64", False, "account"),
        ("deal", "seller", "Int64", False, "account"),
    ]
    project_stage.put("account", pl.DataFrame({"id": [1], "name": ["a"]}))
    project_stage.put("deal", pl.DataFrame({"r__buyer": [1], "r__seller": [1]}))
    acme.set_output_stage(project_stage.project)
    acme.distribute()
    assert acme.joins()["left_on"].to_list() == [["buyer"], ["seller"]]

    with pytest.raises(InjectlabError, match='"deal" refers to "account"'):
        acme.drop_dataset("account")
    acme.drop_dataset("deal")
    assert acme.joins().is_empty() and rows(acme) == [(1, 1)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"columns": {}}, "needs columns"),
        ({"columns": {"id": pl.Object}}, "cannot have the type"),
        ({"columns": {"id": "Integr"}}, "cannot have the type"),
        ({"columns": DEAL, "key": "idd"}, 'Did you mean "id"'),
        ({"columns": DEAL, "references": {"id": "acount"}}, 'Did you mean "account"'),
        ({"columns": DEAL, "references": {"id": "account"}}, r'has the key "code" \(String\)'),
    ],
)
def test_a_bad_dataset_is_refused(realm, arguments, message):
    acme = realm.project("acme", create=True)
    acme.define_dataset("account", {"code": pl.String}, "code")
    with pytest.raises(InjectlabError, match=message):
        acme.define_dataset("deal", **arguments)
    assert acme.model().height == 1


@pytest.mark.parametrize("client_id", ["", "a-b", "a b", "é", "a\n", "٣", "x" * 256, 7, "a';--"])
def test_a_bad_client_id_is_refused(realm, project_stage, client_id):
    with pytest.raises(InjectlabError, match="cannot be a client id|client_id must be"):
        workspace(realm, project_stage, client_id, "acme")
    assert realm.workspaces().is_empty()


def test_a_client_id_is_unique_in_its_product_until_it_is_given_up(realm, project_stage):
    longest = "A_1" * 85
    first = workspace(realm, project_stage, longest, "first")
    first.set_output_stage("stage", longest)
    with pytest.raises(InjectlabError, match='belongs to workspace "first"'):
        workspace(realm, project_stage, longest, "second")
    second = workspace(realm, project_stage, longest, "second", product="other")

    first.set_output_stage("stage", "renamed")
    second.set_output_stage("stage", longest)
    assert realm.workspaces("other").is_empty()
    second.remove_output_stage()
    first.set_output_stage("stage", longest)
    realm.delete_project("first")
    workspace(realm, project_stage, longest, "first")
    assert realm.workspaces().select("workspace", "client_id").rows() == [("first", longest)]


def test_users_of_one_account_share_the_ids_of_a_product(realm, project_stage, monkeypatch):
    workspace(realm, project_stage, "acme")
    monkeypatch.setenv("JUPYTERHUB_USER", "bob")
    bobs = injectlab.Realm(realm.path)
    with pytest.raises(InjectlabError, match="must be unique"):
        workspace(bobs, type(project_stage)(bobs), "acme")


def test_of_workspaces_that_race_for_an_id_one_gets_it(realm, project_stage):
    projects = [realm.project(f"w{number}", create=True) for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        attempts = [pool.submit(p.set_output_stage, "stage", "acme") for p in projects]
    refusals = [str(a.exception()) for a in attempts if a.exception()]
    assert len(refusals) == 5 and all("must be unique" in text for text in refusals)
    assert realm.workspaces().height == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stag"], 'Did you mean "stage"'),
        (["acme"], "cannot be the stage"),
        (["mysql://me:secret@127.0.0.1/db"], "^'mysql://me@127.0.0.1/db' cannot be"),
        ([__file__], "not a SQLite database"),
        (["stage", "acme", None, "../x"], "cannot name a product"),
    ],
)
def test_a_bad_stage_is_refused(realm, project_stage, arguments, message):
    acme = realm.project("acme", create=True)
    with pytest.raises(InjectlabError, match=message):
        acme.set_output_stage(*arguments)
    with pytest.raises(InjectlabError, match="not a time zone"):
        acme.set_output_stage("stage", time_zone="Mars/Olympus")
    with pytest.raises(InjectlabError, match="has no output stage"):
        acme.distribute()
    with pytest.raises(InjectlabError, match="no workspace in product"):
        realm.distribute()


def test_a_realm_moves_with_a_stage_file_inside_it(realm, sqlite_stage, tmp_path, monkeypatch):
    sqlite_stage.put("deal", deals(("acme", 1, 10)))
    sqlite_stage.address.rename(realm.path / "stage.db")
    monkeypatch.chdir(realm.path)
    sqlite_stage.address = "stage.db"
    workspace(realm, sqlite_stage, "acme")
    monkeypatch.chdir(tmp_path)
    moved = injectlab.Realm(realm.path.rename(tmp_path / "moved"))
    assert moved.distribute().ok and rows(moved.project("acme")) == [(1, 10)]


def test_a_restored_realm_serves_the_same_workspaces(realm, project_stage, tmp_path):
    project_stage.put("deal", deals(("acme", 1, 10)))
    workspace(realm, project_stage, "acme")
    realm.backup(tmp_path / "backup")
    injectlab.Realm.restore(tmp_path / "backup", tmp_path / "restored")
    restored = injectlab.Realm(tmp_path / "restored")
    assert restored.distribute().ok and rows(restored.project("acme")) == [(1, 10)]
    with pytest.raises(InjectlabError, match="must be unique"):
        workspace(restored, project_stage, "acme", "second")


def test_a_password_is_used_but_never_stored(realm, postgres, postgres_stage):
    postgres_stage.put("deal", deals(("acme", 1, 10)))
    postgres_stage.address = postgres.guarded_uri.replace("@", f":{PASSWORD}@")
    acme = workspace(realm, postgres_stage, "acme")
    assert PASSWORD not in f"{acme.distribute()} {realm.workspaces().rows()}"
    assert rows(acme) == [(1, 10)]
    stored = (path.read_bytes() for path in realm.path.rglob("*") if path.is_file())
    assert not any(PASSWORD.encode() in content for content in stored)


def test_the_process_can_be_run_and_scheduled(realm, project_stage, cli):
    project_stage.put("deal", deals(("acme", 1, 10)))
    acme = workspace(realm, project_stage, "acme")
    assert acme.tasks()["name"].to_list() == ["Automated Data Distribution"]
    acme.run_task("Automated Data Distribution")
    assert rows(acme) == [(1, 10)]

    acme.schedule("Automated Data Distribution", cron="0 6 * * *")
    acme.set_output_stage("stage", "acme")
    assert acme.tasks()["cron"].item() == "0 6 * * *"
    task = acme._open.state().require(Task, "Automated Data Distribution")
    acme._open.change(lambda draft: draft.put(replace(task, due=task.due - timedelta(days=1))))
    project_stage.put("deal", deals(("acme", 2, 20)))
    assert cli("sync")[0] == 0 and rows(acme) == [(2, 20)]
    assert acme.runs()["status"].to_list() == ["succeeded"] * 2

    acme.remove_output_stage()
    assert acme.tasks().is_empty()


def test_the_command_line_sets_up_distributes_and_reports_failure(realm, project_stage, cli):
    project_stage.put("deal", deals(("007", 1, 10)))
    for name, client in (("acme", ["--client-id", "007"]), ("beta", [])):
        cli("project", name)
        cli("define-dataset", "deal", "id=Int64,amount=Decimal(10,2)", "--key", "id", "-p", name)
        assert cli("set-output-stage", "stage", *client, "-p", name)[0] == 0
    code, out, _ = cli("distribute", "--product", "default", "--json")
    assert code == 1
    assert [row["status"] for row in json.loads(out)["workspaces"]] == ["loaded", "failed"]
    assert cli("distribute", "--full", "-p", "acme")[0] == 0
    assert rows(realm.project("acme")) == [(1, 10)]
