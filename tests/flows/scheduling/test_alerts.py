"""Failures and late packages: on opening a project, and at an alert's address."""

from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from injectlab.errors import InputError, RefusedError, UnreachableError
from injectlab.flows.scheduling import alerts, history
from injectlab.sharing.packages import freshness
from injectlab.store.records.base import now
from tests.support.inbox import mail_server


@pytest.fixture
def later(monkeypatch):
    def move(**ahead):
        for module in (alerts, freshness):
            monkeypatch.setattr(module, "now", lambda: now() + timedelta(**ahead))

    return move


@pytest.fixture
def failing(shop):
    """Task `load` has failed, with an error that quotes a value."""
    Path("inbox/2.csv").write_text("id,amount\nsecret-7,1\nsecret-7,2\n")
    shop.schedule("load", "load_table", name="sales", data="inbox", key="id")
    assert "secret-7" in shop.run_task("load").summary
    return shop


def test_a_failure_is_told_on_opening_until_the_task_succeeds(failing, realm, notices):
    realm.project("shop")
    assert 'Task "load" failed at' in notices.pop()
    assert "secret-7" in realm.problems()["reason"].item()
    Path("inbox/2.csv").unlink()
    failing.run_task("load")
    realm.project("shop")
    assert (notices, failing.problems().height) == ([], 0)


def test_an_interrupted_run_and_one_that_left_the_history_are_problems(failing, monkeypatch):
    monkeypatch.setattr(history, "RUNS_KEPT", 1)
    failing.schedule("sync")
    for _ in range(45):
        failing._open.change(lambda draft: history.start_run(draft, "sync", "sync", "schedule"))
    assert failing.runs("load").is_empty()
    told = [text.partition(" at ")[0] for text in failing.problems()["summary"]]
    assert told == ['Task "sync" was interrupted', 'Task "load" failed']


def test_a_webhook_hears_once_a_day_and_again_when_a_failure_returns(failing, realm, hook, later):
    failing.add_alert("ops", f"{hook.url}/hooks/t0ken?sig=s1gn&format=x")
    shown = [realm.sync(), realm.sync(), failing.run_task("load"), failing.alerts()]
    (posted,) = hook.received
    assert posted["path"] == "/hooks/t0ken?sig=s1gn&format=x"
    assert posted["title"] == 'injectlab: 1 problem in project "shop"'
    assert 'Task "load" failed' in posted["message"]
    assert "secret-7" not in str(posted)
    assert "t0ken" not in str(shown)
    assert not any(b"t0ken" in p.read_bytes() for p in realm.path.rglob("*") if p.is_file())

    later(days=1)
    failing.sync()
    assert len(hook.received) == 2
    Path("inbox/2.csv").rename("aside")
    failing.run_task("load")
    Path("aside").rename("inbox/2.csv")
    failing.run_task("load")
    assert len(hook.received) == 3


def test_a_message_that_is_not_delivered_is_reported_and_sent_later(failing, realm, hook, later):
    hook.status = 500
    with pytest.raises(UnreachableError, match="Nothing was saved"):
        failing.add_alert("ops", hook.url, test=True)
    assert failing.alerts().is_empty()
    failing.add_alert("ops", hook.url)
    assert not realm.sync().ok
    assert failing.alerts()["failed"].item()
    hook.status = 200
    later(minutes=2)
    assert realm.sync().ok
    assert (len(hook.received), failing.alerts()["failed"].item()) == (1, None)


def test_the_scheduler_sends_mail(failing, realm):
    with mail_server() as server:
        failing.add_alert("me", f"{server.url}?from=lab@example.org&to=me@example.org")
        for _ in range(50):
            realm.scheduler(poll=timedelta(0), duration=timedelta(seconds=0.2))
            if server.received:
                break
    (mail,) = server.received
    assert (mail["To"], mail["Subject"]) == (
        "me@example.org",
        'injectlab: 1 problem in project "shop"',
    )
    text = mail.get_body(["plain"]).get_content()
    assert 'Task "load" failed' in text
    assert "secret-7" not in text


def test_a_bad_address_is_refused_and_not_quoted(shop):
    with pytest.raises(InputError, match="not an alert's address") as refusal:
        shop.add_alert("ops", "nothing://t0ken")
    assert "t0ken" not in str(refusal.value)


def test_a_failed_check_is_a_problem_until_the_package_is_published(shop, hook):
    shop.load_table("sales", "inbox")
    shop.add_check("sales", condition="amount < 6", name="small")
    shop.add_alert("ops", hook.url)
    with pytest.raises(RefusedError):
        shop.create_package("feed", dry_run=True)
    assert shop.problems().is_empty()
    with pytest.raises(RefusedError):
        shop.create_package("feed")
    shop.sync()
    assert 'because check "small" failed' in hook.received[0]["message"]
    shop.load_table("sales", pl.DataFrame({"amount": [1]}))
    shop.create_package("feed")
    assert shop.problems().is_empty()


def test_consumers_see_that_a_package_is_late(realm, retail, team, hook, later, notices):
    mart = realm.project("mart", create=True)
    mart.subscribe("core")
    team.add_alert("ops", hook.url)
    with pytest.raises(InputError, match="a duration such as 7d"):
        retail.set_freshness("core", "soon")
    retail.set_freshness("core", "26h")
    later(hours=25)
    assert realm.problems().is_empty()

    later(hours=27)
    due = realm.package("core").record.created + timedelta(hours=26)
    assert realm.package("core").late_since == due
    assert "Late: a new version was due" in repr(realm.package("core"))
    assert realm.packages()["late_since"].item()
    assert sorted(realm.problems()["project"]) == ["mart", "retail", "team"]
    realm.project("team")
    assert 'Package "core" is late' in notices.pop()
    realm.sync()
    assert 'Package "core" is late' in hook.received[0]["message"]

    retail.set_freshness("core")
    assert (realm.problems().height, realm.package("core").version) == (0, 1)


def test_a_new_version_ends_lateness(realm, retail, monkeypatch):
    retail.set_freshness("core", timedelta(hours=1))
    time = now() + timedelta(hours=1)
    monkeypatch.setattr(freshness, "now", lambda: time)
    assert realm.package("core").late_since
    retail.derive("sales", total="price * qty")
    assert retail.create_package("core").late_since is None
