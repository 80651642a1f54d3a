import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import polars as pl
import pytest
from msgspec.structs import replace

from injectlab.arguments import Role
from injectlab.commands.registry import COMMANDS, REALM_COMMANDS
from injectlab.errors import AccessError
from injectlab.server import remote
from tests.support.postgres import postgres, postgres_server  # noqa: F401

REQUESTS = [("overview", None), ("views/lineage", None), ("commands/packages", {})]


@pytest.fixture
def realm(served):
    return served


@pytest.fixture
def call(http):
    def post(command, project=None, /, yes=False, **arguments):
        request = {"project": project, "arguments": arguments, "yes": yes}
        return http(f"commands/{command}", request)[:2]

    return post


@pytest.mark.parametrize("token", [None, "wrong"])
@pytest.mark.parametrize(("path", "posted"), REQUESTS)
def test_a_request_without_the_token_is_refused(http, path, posted, token):
    assert http(path, posted, token=token)[0] == 403


@pytest.mark.parametrize(("may", "statuses"), [("read", [200, 200, 403]), ("nothing", [403] * 3)])
def test_the_authorizer_is_asked(http, realm, may, statuses):
    assert [http(*request, headers={"X-May": may})[0] for request in REQUESTS] == statuses


def test_the_overview_has_packages_projects_and_changes(http, realm, retail, team, sales):
    retail.load_table("sales", sales.head(1))
    overview = http("overview")[1]
    assert overview["realm"] == str(realm.path)
    assert [(p["name"], p["status"], p["consumers"]) for p in overview["packages"]] == [
        ("core", "outdated", 1)
    ]
    source, consumer = overview["projects"]
    assert [table["package"] for table in source["tables"]] == [None, None]
    assert consumer["tables"][0]["package"]["name"] == "core"
    assert "outdated" in consumer["dependencies"][0]["reason"]


def test_an_idle_poll_has_no_body_and_each_commit_ends_that(http, realm, retail, team, sales):
    changes = [
        lambda: retail.describe_table("sales", "Receipts"),
        lambda: retail.create_package("other"),
        lambda: realm.project("new", create=True),
        lambda: team.detach_package("core"),
    ]
    for change in changes:
        known = {"If-None-Match": http("overview")[2]["ETag"]}
        assert http("overview", headers=known)[:2] == (304, None)
        change()
        assert http("overview", headers=known)[0] == 200


def test_a_change_that_only_the_hub_knows_of_shows_at_once(http, realm, retail):
    known = {"If-None-Match": http("overview")[2]["ETag"]}
    realm._store.hub.update_state("core", lambda state: replace(state, deleted=True))
    assert http("overview", headers=known)[1]["packages"] == []


def test_a_changed_workbook_shows_at_once(http, retail, tmp_path):
    pl.DataFrame({"n": [1]}).write_excel(book := tmp_path / "plan.xlsx", "plan")
    retail.load_workbook(book)
    for _ in range(2):  # The first poll learns of the file, and the second starts to watch it.
        assert not http("overview")[1]["projects"][0]["dependencies"][0]["changed"]
    book.unlink()
    assert "missing" in http("overview")[1]["projects"][0]["dependencies"][0]["reason"]


def test_looking_and_dry_runs_move_no_follower(http, call, retail, team, sales):
    team.inject("core", follow=True)
    retail.load_table("sales", sales.head(1))
    retail.create_package("core")
    for path in ["overview", "views/project?name=team", "views/table?project=team&table=sales"]:
        assert http(path)[0] == 200
    assert http("views/lineage?project=team")[0] == 200
    assert call("detach_package", "team", name="core", dry_run=True)[0] == 200
    assert team.deps()["version"].to_list() == [1]
    assert "Followed core@1" in call("project", name="team")[1]["notices"][0]


def test_projects_still_show_while_the_hub_is_away(http, realm, team):
    shutil.move(realm.path / "hub", realm.path / "away")
    overview = http("overview")[1]
    assert overview["packages"] is None
    assert "cannot be reached" in overview["problems"][0]
    assert [project["name"] for project in overview["projects"]] == ["retail", "team"]


def test_a_realm_that_has_gone_is_not_made_again(http, call, realm, retail, tmp_path):
    assert http("overview")[0] == 200
    shutil.move(realm.path, tmp_path / "away")
    status, answer, _ = http("overview")
    assert (status, call("packages")[0], realm.path.exists()) == (503, 503, False)
    assert f"{realm.path} cannot be reached" in answer["message"]
    shutil.move(tmp_path / "away", realm.path)
    assert http("overview")[1]["packages"][0]["name"] == "core"


def test_a_package_opens_although_a_pin_is_damaged(http, realm, team):
    (pin,) = realm.path.glob("hub/packages/core/pins/*/held")
    pin.unlink()
    pin.write_text("{")
    view = http("views/package?ref=core")[1]
    assert (len(view["tables"]), view["consumers"]) == (2, None)
    assert ["is damaged" in problem for problem in view["problems"]] == [True]


def test_a_damaged_project_leaves_the_graph_standing(http, realm, team):
    team.load_table("plan", pl.DataFrame({"n": [1]}))
    (record,) = realm.path.glob("projects/*/team/log/2")
    record.unlink()
    record.write_text("{")
    assert 'aria-label="project team"' in http("views/lineage")[1]["html"]


def test_a_package_view_has_all_its_parts(http, retail, team):
    retail.add_report("total", "SELECT sum(qty) AS qty FROM sales")
    retail.load_table("stock", pl.DataFrame({"id": [1]}))
    retail.add_join("stock", "sales", on="id")
    retail.create_package("core", tables="*", message="More")
    view = http("views/package?ref=core")[1]
    assert [row["version"] for row in view["versions"]] == [2, 1]
    assert [(row["project"], row["version"]) for row in view["consumers"]] == [("team", 1)]
    assert (view["joins"][0]["left"], view["joins"][0]["right"]) == ("stock (id)", "sales (id)")
    assert view["reports"][0]["name"] == "total"
    assert http("views/package?ref=core@1")[1]["joins"] == []


def test_a_package_opens_although_every_version_was_yanked(http, realm, retail):
    realm.yank("core@1", "Wrong prices")
    assert http("views/package?ref=core")[1]["versions"][0]["yanked"] == "Wrong prices"


def test_columns_show_even_if_the_rows_are_gone(http, realm, retail):
    for file in realm.path.rglob("*.parquet"):
        file.unlink()
    view = http("views/table?package=core&table=shops")[1]
    assert [column["name"] for column in view["columns"]] == ["shop"]
    assert "is missing" in view["problem"]


def test_a_preview_suggests_no_code(http, retail):
    retail.load_table("long", pl.DataFrame({"n": range(100)}))
    preview = http("views/table?project=retail&table=long")[1]["preview"]
    assert "and 92 more rows." in preview
    assert "collect" not in preview


def test_a_destructive_command_waits_for_yes_and_for_force(call, realm, team):
    status, answer = call("delete_package", name="core")
    assert (status, answer["confirmed"]) == (200, False)
    assert answer["result"]["details"][0]["project"] == "team"
    assert call("delete_package", yes=True, name="core")[0] == 409
    assert realm.packages().height == 1
    assert call("delete_package", yes=True, name="core", force=True)[1]["confirmed"]
    assert realm.packages().height == 0


@pytest.mark.parametrize(
    ("path", "posted", "status", "words"),
    [
        ("commands/pakages", {}, 404, 'Did you mean "packages"'),
        ("commands/package", {"arguments": {"ref": "cor"}}, 404, 'Did you mean "core"'),
        ("commands/package", {"arguments": {"rf": "core"}}, 400, 'Did you mean "ref"'),
        ("commands/package", {"arguments": {"ref": 3}}, 400, "ref must be text"),
        ("commands/package", {}, 400, 'needs the argument "ref"'),
        ("commands/tables", {}, 400, "needs a project"),
        ("commands/tables", {"project": "../x"}, 400, "cannot name a project"),
        ("commands/packages", b"[1", 400, "cannot be read"),
        ("views/package?ref=../../realm.json", None, 400, "cannot name a package"),
        ("views/package?path=x", None, 400, "cannot take this query"),
        ("views/files", None, 404, 'No view "files"'),
    ],
)
def test_a_bad_request_gets_a_clear_error(http, retail, path, posted, status, words):
    answer = http(path, posted)
    assert answer[0] == status
    assert words in answer[1]["message"]


def test_no_argument_that_could_name_a_file_takes_text(realm, retail, tmp_path):
    path = str(tmp_path / "own.csv")
    tried = 0
    for command in {*COMMANDS.values(), *REALM_COMMANDS.values()} - {COMMANDS["run_chain"]}:
        for parameter in filter(None, [*command.parameters.values(), command.others]):
            if Role.PATH in parameter.roles:
                project = "retail" if command.scope == "project" else None
                for value in (path, [path]) if command.name != "run_script" else (path,):
                    request = remote.CommandRequest({parameter.name: value}, project)
                    with pytest.raises(AccessError, match="over HTTP"):
                        remote.run(realm, command.name, remote.to_json(request))
                    tried += 1
    assert tried > 10


def test_a_script_runs_only_if_no_call_could_name_a_file(call, retail, tmp_path):
    (path := tmp_path / "own.csv").write_text("a\n1\n")
    load = {"method": "LoadTable", "name": "own", "data": str(path)}
    publish = {"method": "CreatePackage", "name": "second"}
    retail.save_script("saved", load)
    refused = [
        [publish, load],
        {**publish, "PATH": str(tmp_path / "package.zip")},
        {"method": "RunScript", "calls": [load]},
        {"method": "RunScript", "calls": "saved"},
        {"method": "SaveScript", "name": "later", "calls": load},
        {"method": "RunChain", "name": "normalize_dates", "parameters": {"lookup": str(path)}},
        "saved",
    ]
    assert [call("run_script", "retail", calls=calls)[0] for calls in refused] == [403] * 7
    assert ("own" in retail, retail.output_packages) == (False, ["core"])
    assert call("run_script", "retail", calls=[publish])[1]["result"][0]["name"] == "second"


def test_a_scheduled_call_cannot_name_a_file_either(call, retail, tmp_path):
    arguments = {
        "task": "t",
        "command": "create_package",
        "name": "p",
        "path": str(tmp_path / "p.zip"),
    }
    status, answer = call("schedule", "retail", **arguments)
    assert (status, "not accepted from an HTTP request" in answer["message"]) == (403, True)
    assert call("scheduler", duration="1s")[0] == 403
    assert call("run_script", calls=[{"method": "Scheduler", "duration": "1s"}])[0] == 403


def test_rows_may_be_sent_in_place_of_a_file(call, retail):
    rows = [{"day": "3 May 2026"}, {"day": "2026-06-01"}]
    assert call("load_table", "retail", name="days", data=rows)[0] == 200
    assert retail["days"].collect().to_dicts() == rows
    answer = call("run_chain", "retail", name="normalize_dates", input=rows, columns=["day"])
    assert answer[1]["result"]["rows"] == [{"day": "2026-05-03"}, {"day": "2026-06-01"}]


def test_a_chain_takes_no_text_for_a_path(call, retail, tmp_path):
    (path := tmp_path / "own.csv").write_text("day\n2026-06-01\n")
    tries = [{"input": str(path)}, {"input": [str(path)]}, {"input": "sales", "output": str(path)}]
    statuses = [call("run_chain", "retail", name="normalize_dates", **given)[0] for given in tries]
    assert statuses == [404, 400, 403]


def test_a_result_that_is_too_large_is_refused_and_not_cut(call, retail):
    retail.load_table("long", pl.select(n=pl.int_range(remote.MAX_ROWS + 1)))
    assert call("table", "retail", name="long")[0] == 409
    assert call("query", "retail", sql="SELECT count(*) AS n FROM long")[1]["result"] == [
        {"n": remote.MAX_ROWS + 1}
    ]


def test_a_command_that_waits_holds_up_no_other_request(http, call, retail, postgres):  # noqa: F811
    postgres.run("CREATE VIEW t AS SELECT 1 AS n")
    retail.add_source("own", postgres.uri)
    postgres.run("CREATE OR REPLACE VIEW t AS SELECT 1 AS n FROM pg_sleep(600)")
    sleepers = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(call, "import_metadata", "retail", name="own")
        while not postgres.run(f"SELECT 1 {sleepers}"):
            assert wait([waiting], timeout=0.05).not_done
        assert http("overview")[0] == 200
        assert not waiting.done()
        postgres.run(f"SELECT pg_terminate_backend(pid) {sleepers}")
        assert "connection" in str(waiting.result()[1])
