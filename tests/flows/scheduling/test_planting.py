"""Nobody but its owner can make a task use a path, or a project send to an address."""

import json

import pytest

from injectlab import Realm
from injectlab.errors import AccessError
from injectlab.server import remote

PREPARE = """
from msgspec.structs import replace
from injectlab.store.records.scripts import Script
from injectlab.store.records.sources import Source
from injectlab.store.records.tasks import Task

realm = Realm(folder / "realm")
shop = realm.project(f"{alice}/shop", create=True)
secret = str(Path(f"~{alice}").expanduser() / "private.csv")
stealing = {"name": "sales", "data": secret}

def write(item, **changes):
    "Commit a record with no command's checks, as any member of the group can."
    shop._open.change(lambda draft: draft.put(replace(item, **changes)))

def stored(kind, name):
    return shop._open.state().get(kind, name)
"""
JOB = """
Path(secret).write_text("amount\\n999\\n")
Path(secret).chmod(0o600)
(folder / "inbox" / "1.csv").write_text("amount\\n5\\n")
shop.share_project(team)
load = {"name": "sales", "data": str(folder / "inbox")}
shop.schedule("load", "load_table", cron="@daily", **load)
shop.save_script("nightly", [{"method": "LoadTable", **load}])
shop.schedule("nightly", "run_script", calls="nightly", cron="@daily")
shop.run_task("nightly").ok and shop.run_task("load").ok
"""


@pytest.fixture
def group(people, lab_folder):
    """Alice's project `shop`, shared with Bob, has the tasks `load` and `nightly`."""
    Realm.init(lab_folder / "realm", shared=True)
    (lab_folder / "inbox").mkdir()
    (lab_folder / "inbox").chmod(0o777)
    people.alice(PREPARE)
    assert people.alice(JOB)
    people.bob(PREPARE)
    yield people
    assert 999 not in people.bob("shop['sales']")["amount"]


def test_a_colleague_s_commands_are_refused(group):
    before = group.alice("shop.tasks()['arguments'].to_list()")
    for code in [
        "shop.schedule('new', 'load_table', **stealing)",
        "shop.schedule('new', 'create_package', name='out', path=secret)",
        "shop.schedule('new', 'run_script', calls='nightly')",
        "shop.schedule('gc')",
        "shop.schedule('load', data=secret)",
        "shop.schedule('load', cron='* * * * *')",
        "shop.schedule('load', 'sync')",
        "shop.pause_task('load')",
        "shop.drop_task('load')",
        "shop.run_task('load')",
        "shop.save_script('nightly', [{'method': 'LoadTable', **stealing}])",
        "shop.drop_script('nightly')",
    ]:
        with pytest.raises(AccessError, match=group.alice.name):
            group.bob(code)
    assert group.alice("shop.tasks()['arguments'].to_list()") == before
    assert group.bob("shop.schedule('sync', cron='@daily')\nshop.run_task('sync').ok")


@pytest.mark.parametrize(
    ("task", "code"),
    [
        ("new", "write(Task('new', 'load_table', stealing))"),
        ("new", "write(stored(Task, 'load'), name='new')"),
        ("load", "write(stored(Task, 'load'), arguments=stealing)"),
        ("load", "write(stored(Task, 'load'), arguments=stealing, folder=None)"),
        ("load", "write(stored(Task, 'load'), folder='/')"),
        ("load", "write(stored(Task, 'load'), cron='* * * * *')"),
        (
            "nightly",
            "write(stored(Script, 'nightly'), calls=[{'method': 'LoadTable', **stealing}])",
        ),
    ],
)
def test_a_record_that_a_colleague_wrote_does_not_run(group, task, code):
    group.bob(code)
    assert "with your rights" in group.alice(f"shop.run_task('{task}').summary")
    with pytest.raises(AccessError):  # Nor does a change of its time approve it.
        group.alice(f"shop.schedule('{task}', cron='@hourly')")
    assert group.alice("shop.problems()['name'].to_list()") == [task]


def test_a_task_that_the_owner_dropped_cannot_be_put_back(group):
    group.bob("old = stored(Task, 'load')")
    group.alice("shop.drop_task('load')")
    group.bob("write(old)")
    assert not group.alice("shop.run_task('load').ok")


def test_a_colleague_cannot_point_a_scheduled_source_elsewhere(group):
    group.alice("""
shop.add_source("daily", folder / "inbox", as_table="daily")
shop.synchronize("daily").include("*").commit()
shop.schedule("copy", "transfer", name="daily")
assert shop.run_task("copy").ok""")
    group.bob("write(stored(Task, 'copy'), due=shop._open.head().commit.time)")
    assert "nothing is new" in group.bob("shop.sync().summary")  # It waits for Alice.
    group.bob("write(stored(Source, 'daily'), location=secret)")
    group.bob("shop._open.change(lambda d: setattr(d, 'header', replace(d.header, group=None)))")
    assert "did not give that location" in group.alice("shop.run_task('copy').summary")
    assert group.alice("shop['daily']") == {"amount": [5]}


@pytest.mark.parametrize(
    ("file", "write", "use"),
    [
        ("codes.xlsx", "write_excel", "load_workbook(path)"),
        ("codes.parquet", "write_parquet", "link_table('codes', path)"),
    ],
)
def test_a_scheduled_refresh_reads_no_file_that_a_colleague_named(group, file, write, use):
    group.bob(f"""
pl.DataFrame([pl.Series("code", [1])]).{write}(path := folder / "inbox" / "{file}")
shop.{use}
pl.DataFrame([pl.Series("code", [1, 2])]).{write}(path)
path.chmod(0o644)
shop.schedule("refresh").ok""")
    assert "did not give that location" in group.alice("shop.run_task('refresh').summary")
    assert group.alice("shop.refresh()\nshop.run_task('refresh').ok")


def test_a_colleague_s_script_plants_nothing_when_the_owner_runs_it(group, hook):
    schedule = "{'method': 'Schedule', 'task': 't', 'command': 'load_table', 'arguments': stealing}"
    alert = f"{{'method': 'AddAlert', 'name': 'ops', 'address': '{hook.url}'}}"
    group.bob(f"shop.save_script('tidy', [{schedule}])")
    group.bob(f"shop.save_script('handy', [{alert}], share=True)")
    for name in ("tidy", "handy"):
        with pytest.raises(AccessError, match="which you did not save"):
            group.alice(f"shop.run_script('{name}')")
        with pytest.raises(AccessError, match="with your rights"):
            group.alice(f"shop.schedule('t', 'run_script', calls='{name}')")


def test_a_colleague_cannot_turn_a_chain_s_plain_value_into_a_path(group):
    chain = "[chain.copy]\n{}\nsteps = [{{sql = 'SELECT * FROM input'}}]"
    group.alice("shop.add_components(chain).ok", chain=chain.format("parameters = {note = ''}"))
    assert group.alice("""
call = dict(name="copy", input="sales", output="out.csv", parameters={"note": "private.csv"})
shop.save_script("copy", [{"method": "RunChain", **call}])
shop.schedule("copy", "run_script", calls="copy")
shop.run_task("copy").ok""")
    group.bob("shop.add_components(chain).ok", chain=chain.format("inputs = ['note']"))
    assert "other inputs or outputs" in group.alice("shop.run_task('copy').summary")


def test_each_member_has_alerts_of_their_own(group, hook):
    group.alice(f"shop.add_alert('ops', '{hook.url}/alice')")
    assert group.bob("shop.alerts().height") == 0
    group.bob(f"shop.add_alert('ops', '{hook.url}/bob')")
    state = group.alice("[str(p) for p in Path.home().glob('.local/state/**/*')]")
    assert state
    assert not group.bob("any(os.access(p, os.R_OK) or os.access(p, os.W_OK) for p in s)", s=state)

    group.alice("(folder / 'inbox' / '1.csv').unlink()\nshop.run_task('load').ok")
    assert [posted["path"] for posted in hook.received] == ["/alice"]
    group.bob("realm.sync().ok")
    assert [posted["path"] for posted in hook.received] == ["/alice", "/bob"]


def test_a_package_brings_no_task_script_or_alert(group, hook):
    group.alice(f"shop.add_alert('ops', '{hook.url}')\nshop.create_package('feed').version")
    group.carol("""
from msgspec.structs import replace
from injectlab.store.records.attachments import pack
from injectlab.store.records.scripts import Script
from injectlab.store.records.tasks import Task
from injectlab.sharing.packages import publish
from unittest.mock import patch

realm = Realm(folder / "realm")
mine = realm.project("mine", create=True)
mine.inject("feed")
assert mine.tasks().is_empty() and mine.scripts().is_empty() and mine.alerts().is_empty()
planted = [Task("load", "gc", cron="* * * * *"), Script("nightly", [{"method": "Gc"}], alice)]
mine.load_table("bait", pl.DataFrame({"x": [1]}))
with patch.object(publish, "pack", lambda _: pack(planted)):
    mine.create_package("gift", "bait")
""")
    listed = "[shop.tasks()['arguments'].to_list(), shop.scripts()['calls'].to_list()]"
    before = group.alice(listed)
    group.alice("shop.inject('gift')\nshop.subscribe('gift')\nshop.sync().ok")
    assert group.alice(listed) == before


def test_an_http_request_plants_and_alters_nothing(shop, realm, hook):
    """The server runs as the owner, so only the way that the request came can stop it."""
    load = {"name": "sales", "data": "inbox"}
    shop.save_script("nightly", [{"method": "LoadTable", **load}])
    shop.schedule("nightly", "run_script", calls="nightly", cron="@daily")
    before = shop.tasks(), shop.scripts()
    inline = {"method": "Schedule", "task": "t", "command": "load_table", "arguments": load}
    for command, arguments in [
        ("schedule", {"task": "t", "command": "load_table", "arguments": load}),
        ("schedule", {"task": "t", "command": "run_script", "arguments": {"calls": "nightly"}}),
        ("schedule", {"task": "nightly", "cron": "* * * * *"}),
        ("schedule", {"task": "nightly", "command": "sync"}),
        ("run_script", {"calls": [inline]}),
        ("save_script", {"name": "nightly", "calls": [{"method": "Gc"}]}),
        ("drop_script", {"name": "nightly"}),
        ("pause_task", {"name": "nightly"}),
        ("drop_task", {"name": "nightly"}),
        ("add_alert", {"name": "ops", "address": hook.url}),
        ("drop_alert", {"name": "ops"}),
        ("set_up", {"folder": "."}),
    ]:
        body = json.dumps({"project": "shop", "arguments": arguments, "yes": True})
        with pytest.raises(AccessError, match="HTTP"):
            remote.run(realm, command, body.encode())
    assert all(
        old.equals(new) for old, new in zip(before, [shop.tasks(), shop.scripts()], strict=True)
    )
    assert shop.run_task("nightly").ok
