"""After a loss: the service's folder from an older backup, and a user's realm that is gone."""

import math
import shutil
from types import SimpleNamespace

import polars as pl
import pytest
from msgspec.structs import replace
from polars.testing import assert_frame_equal

from injectlab import Realm
from injectlab.commands.cli import main
from injectlab.errors import AccessError, RefusedError
from injectlab.flows.scheduling.scheduler import Scheduler
from injectlab.maintenance import restored_hub
from injectlab.maintenance.doctor import resend
from injectlab.server import closing
from injectlab.service.delta_sharing.copies import Copies
from injectlab.store.records.packages import Output
from tests.service.using import PAY, contents, objects_of, publish_pay, secrets_for
from tests.support.traces import traces


@pytest.fixture(autouse=True)
def check_before_every_command(check_for_a_restore_once, monkeypatch):
    monkeypatch.setattr(restored_hub, "MIN_PAUSE_SECONDS", 0)
    monkeypatch.setattr(restored_hub, "MAX_SHARE", math.inf)


def restore(service, backup):
    service.kill()
    shutil.rmtree(service.folder)
    shutil.copytree(backup, service.folder)
    service.start()


@pytest.mark.parametrize("commits_first", [False, True])
def test_any_command_brings_back_what_came_after_the_backup(
    service, tmp_path, commits_first, notices
):
    ann, bob, cy = map(service.realm, ("ann", "bob", "cy"))
    hr, work = publish_pay(ann), bob.project("work", create=True)
    hr.create_package("narrowed")
    gone = ann.project("gone", create=True)
    gone.load_table("t", pl.DataFrame({"x": ["deleted-since"]}))
    gone.create_package("gone")
    (left := bob.project("left", create=True)).inject("payroll")
    shutil.copytree(service.folder, tmp_path / "backup")
    hr.load_table("pay", pl.DataFrame({"id": [3], "salary_band": ["mid-band"]}), "append")
    hr.create_package("payroll")
    hr.erase("pay", "id = 2")
    hr.create_package("later")
    work.inject("payroll")
    bob.project("newer", create=True).inject("later")
    left.detach_package("payroll")
    left.load_table("own", PAY)
    ann.share_package("narrowed", "ann")
    ann.delete_project("gone")

    restore(service, tmp_path / "backup")
    bob.projects()  # One of his pins has to wait for its package.
    if commits_first:  # Through a project that has not asked the service since its start.
        hr._open.change(lambda draft: draft.put(replace(draft.all(Output)[0], metadata=False)))
    hr.tables()

    assert 'behind project "hr"' in " ".join(notices)
    assert not traces("top-band", service.folder) and not traces("deleted-since", service.folder)
    assert_frame_equal(cy.package("payroll@1")["pay"].collect(), PAY.head(1))
    assert cy.packages()["name"].to_list()[-2:] == ["later", "payroll"]
    with pytest.raises(AccessError):
        cy.package("narrowed")
    bob.projects()
    assert ann.consumers("payroll").select("project", "version").rows() == [("bob/work", 2)]
    assert ann.consumers("later")["project"].to_list() == ["bob/newer"]
    assert work["pay"].collect()["id"].to_list() == [1, 3]
    assert ann.doctor().details.is_empty() and bob.doctor().details.is_empty()


@pytest.mark.parametrize("watcher", ["server", "scheduler"])
def test_a_jupyter_server_and_a_scheduler_mend_the_hub_unasked(service, tmp_path, watcher):
    ann = service.realm("ann")
    hr = publish_pay(ann)
    shutil.copytree(service.folder, tmp_path / "backup")
    hr.erase("pay", "id = 2")
    ann.share_package("payroll", [])
    restore(service, tmp_path / "backup")
    assert traces("top-band", service.folder)

    if watcher == "server":
        with service.signed_in("ann"):
            closing._close(str(ann.path))
    else:
        Scheduler(ann._store, None, 1)._start_due_tasks()

    assert not traces("top-band", service.folder)
    assert service.realm("bob").packages().is_empty()


@pytest.mark.parametrize("is_in_backup", [False, True])
def test_what_was_built_on_a_lost_version_is_closed_until_that_is_back(
    service, tmp_path, is_in_backup
):
    ann, bob, cy, di = map(service.realm, ("ann", "bob", "cy", "di"))
    hr, work = ann.project("hr", create=True), bob.project("work", create=True)

    def publish(rows):
        hr.load_table("pay", rows)
        hr.create_package("payroll")
        work.inject("payroll")
        work.refresh()
        work.derive_table("mine", "SELECT * FROM pay")
        work.create_package("built", "mine")

    if is_in_backup:
        publish(PAY.head(1))
    shutil.copytree(service.folder, tmp_path / "backup")
    publish(PAY)
    ann.share_package("payroll", ["bob", "di"])
    restore(service, tmp_path / "backup")

    bob.projects()

    assert traces("top-band", service.folder) and b"top-band" not in secrets_for(service, "cy")
    ann.projects()
    assert cy.packages().is_empty()
    assert_frame_equal(di.package("built")["mine"].collect(), PAY)


@pytest.mark.parametrize("way", ["derived table", "appended", "joined", "added column"])
def test_values_of_a_lost_version_are_closed_after_its_package_was_detached(service, tmp_path, way):
    ann, bob = service.realm("ann"), service.realm("bob")
    hr, work = ann.project("hr", create=True), bob.project("work", create=True)
    hr.load_table("pay", PAY.head(1), key="id")
    hr.create_package("payroll")
    work.inject("payroll")
    first = work["pay"]
    if way == "derived table":
        work.derive_table("mine", "SELECT * FROM pay")
    else:
        work.load_table("mine", pl.concat([first.select("id"), pl.LazyFrame({"id": [2]})]))
    shutil.copytree(service.folder, tmp_path / "backup")
    hr.load_table("pay", PAY)
    hr.create_package("payroll")
    work.refresh()
    if way == "appended":
        work.load_table("mine", work["pay"], "append")
    elif way == "joined":
        work.load_table("mine", first.join(work["pay"], how="cross"))
    elif way == "added column":
        work.add_columns("mine", work["pay"], on="id")
    work.detach_package("payroll")
    work.create_package("built", "mine")
    ann.share_package("payroll", ["bob"])
    restore(service, tmp_path / "backup")

    bob.projects()

    assert traces("top-band", service.folder) and b"top-band" not in secrets_for(service, "cy")


@pytest.mark.parametrize("way", ["derived table", "loaded", "added column"])
def test_a_newer_origin_with_equal_values_makes_no_version(service, way):
    ann, bob = service.realm("ann"), service.realm("bob")
    hr, work = ann.project("hr", create=True), bob.project("work", create=True)
    hr.load_table("pay", PAY, key="id")
    for rows in (1, 2):
        hr.load_table("other", PAY.head(rows))
        hr.create_package("payroll", "*")
        work.inject(f"payroll@{rows}")
        if way == "derived table":
            work.derive_table("mine", "SELECT * FROM pay")
        elif way == "loaded":
            work.load_table("mine", work["pay"])
        else:
            work.load_table("mine", PAY.select("id"), key="id")
            work.add_columns("mine", work["pay"], on="id")
        assert rows == 1 or bob.package("built").status == "online"
        work.create_package("built", "mine")

    assert (bob.package("built").version, bob.package("built").status) == (1, "online")


def test_a_long_mending_does_not_put_off_the_next_check(service, monkeypatch):
    clock, mendings = [0], []

    def take_an_hour(_):
        clock[0] += 3600
        mendings.append(clock[0])
        return True

    monkeypatch.setattr(restored_hub, "MAX_SHARE", 0.1)
    monkeypatch.setattr(restored_hub, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(resend, "resend_lost", take_an_hour)
    (ann := service.realm("ann")).projects()
    service.kill()
    service.start()
    ann.projects()
    assert len(mendings) == 2


def test_after_a_plain_restart_nothing_is_sent(service, notices):
    ann, bob = service.realm("ann"), service.realm("bob")
    publish_pay(ann).erase("pay", "id = 2")
    for name in ("kept", "unpinned"):
        bob.project(name, create=True).inject("payroll")
    ann.unpin("payroll", "bob/unpinned", force=True)
    service.kill()
    service.start()
    before, notices[:] = contents(service), []

    ann.projects(), bob.projects()

    assert contents(service) == before and not notices


def test_an_old_copy_of_a_realm_does_not_widen_an_audience(service):
    ann = service.realm("ann")
    publish_pay(ann)
    shutil.copytree(ann.path, service.place / "copy")
    ann.share_package("payroll", [])
    with service.signed_in("ann"):
        copy = Realm(service.place / "copy")
    for name in "abc":  # Now its log is longer than the one that the hub knows.
        copy.project("hr").load_table(name, PAY)

    assert resend.resend_lost(copy._store)

    assert service.realm("bob").packages().is_empty()


@pytest.fixture
def lost(service):
    """Ann's `ann/hw1` and `other` share a table. Bob injects the first. Her realm is moved away."""
    hr = publish_pay(service.realm("ann"), "other")
    hr.load_table("marks", pl.DataFrame({"mark": ["only-in-hw1"]}))
    hr.create_package("ann/hw1", "*")
    service.realm("ann").describe_package("ann/hw1", readme="read-me-first")
    work = service.realm("bob").project("work", create=True)
    work.inject("ann/hw1")
    (service.place / "ann").rename(service.place / "backup")
    return work


def test_the_owner_deletes_a_lost_realms_package_and_uses_its_name_again(service, lost, notices):
    ann, bob = service.realm("ann"), service.realm("bob")
    with pytest.raises(RefusedError, match="%delete_package ann/hw1 frees the name"):
        publish_pay(ann, "ann/hw1")
    with pytest.raises(AccessError, match="belongs to ann"):
        bob.delete_package("ann/hw1", force=True)
    with pytest.raises(RefusedError, match=r'"bob/work".*lose its tables'):
        ann.delete_package("ann/hw1")
    with pytest.raises(RefusedError, match="the only copy"):
        ann.delete_package("other")
    assert "needs force" in str(ann.delete_package("other", dry_run=True))
    assert traces("only-in-hw1", service.folder / "data")

    ann.delete_package("ann/hw1", force=True)

    assert not traces("only-in-hw1", service.folder / "data")
    assert not traces("read-me-first", service.folder)
    assert_frame_equal(bob.package("other")["pay"].collect(), PAY)
    publish_pay(ann, "ann/hw1")
    assert lost.tables().is_empty() and "deleted with its data" in notices[-1]
    lost.refresh("ann/hw1")
    assert_frame_equal(lost["pay"].collect(), PAY)
    ann.delete_package("other", force=True)
    assert len(list(service.folder.glob("data/*/*"))) == 1
    assert ann.doctor().ok and bob.doctor().ok


def test_the_data_of_a_package_that_the_lost_realm_had_deleted_can_go_too(service):
    publish_pay(service.realm("ann"))
    service.realm("ann").delete_package("payroll")
    shutil.rmtree(service.place / "ann")
    service.realm("ann").delete_package("payroll", force=True)
    assert not list(service.folder.glob("data/*/*"))


@pytest.mark.parametrize("is_open", [False, True])
def test_a_realm_that_comes_back_accepts_the_deletion(service, lost, is_open):
    with service.signed_in("ann"):
        old = Realm(service.place / "backup")
    hr = old.project("hr")
    service.realm("ann").delete_package("ann/hw1", force=True)
    if is_open:
        hr.describe_table("marks", description="marks")
    else:
        old.doctor()
        hr = old.project("hr")
    assert service.realm("bob").packages()["name"].to_list() == ["other"]

    hr.create_package("ann/hw1", "marks")

    assert lost.tables().is_empty()
    assert service.realm("bob").package("ann/hw1")["marks"].collect().item() == "only-in-hw1"
    old.gc()
    assert old.doctor().details.is_empty()


def test_the_administrator_deletes_what_a_departed_user_published(service, lost, capsys):
    publish_pay(service.realm("cy"))
    command = ["serve-delete", str(service.folder), "ann"]
    assert main(command) == 1
    assert '"bob/work"' in capsys.readouterr().err
    assert lost.tables().height == 2
    pulse = objects_of(service, "bob").read("pulse")

    assert main([*command, "--force"]) == 0

    assert objects_of(service, "bob").read("pulse") != pulse
    assert lost.tables().is_empty()
    assert service.realm("bob").packages()["name"].to_list() == ["payroll"]
    assert len(list(service.folder.glob("data/*/*"))) == 1
    assert main(command) == 0 and "no package or data of ann" in capsys.readouterr().out


@pytest.mark.parametrize("command", [["serve-delete", "--force"], ["serve-token", "--revoke"]])
def test_a_mistyped_folder_is_refused_and_not_made(tmp_path, capsys, command):
    assert main([*command, str(tmp_path / "hbu"), "ann"]) == 1
    assert "no hub service's folder" in capsys.readouterr().err
    assert not (tmp_path / "hbu").exists()


def test_converted_copies_go_when_another_process_has_removed_their_source(tmp_path):
    copies = Copies(str(tmp_path), 100, 60)
    (tmp_path / "there").touch()
    with copies.holding({name: frozenset([name]) for name in ("there", "gone")}):
        for name in ("there", "gone"):
            copies.make(name, lambda file: file.write(b"rows"))
    copies.discard_orphans()
    assert [path.stem for path in tmp_path.glob("converted/*")] == ["there"]
