"""A package's README, attached files and last use, and package files, on the hub service."""

import polars as pl
import pytest

from injectlab import AccessError, RefusedError
from tests.service.using import recorded_routes


@pytest.fixture
def source(service, tmp_path):
    for user in ("bob", "cat"):
        service.token(user)
    ann = service.realm("ann")
    project = ann.project("lab", create=True)
    (tmp_path / "w.onnx").write_bytes(b"secret-weights")
    project.attach_file("model", tmp_path / "w.onnx")
    project.create_package("models", files=["model"], share_with=["bob"])
    ann.describe_package("models", readme="secret-readme")
    return project


@pytest.fixture
def team(service, source):
    project = service.realm("bob").project("team", create=True)
    project.inject("models")
    return project


def test_they_reach_the_audience_alone_and_close_with_it(service, team):
    ann, bob, cat = map(service.realm, ("ann", "bob", "cat"))
    assert (team.attached_file("model").name, team.attached_file("model").read_bytes()) == (
        "model.onnx",
        b"secret-weights",
    )
    assert (bob.search("secret-readme").height, cat.search("secret-readme").height) == (1, 0)
    assert ann.consumers("models")["last_used"].is_not_null().to_list() == [True]
    with pytest.raises(RefusedError, match='holds data from "models"'):
        team.create_package("leak", files=["model"], share_with="*")

    held = bob.package("models")
    ann.share_package("models", ["cat"])
    assert cat.package("models").file("model").read_bytes() == b"secret-weights"
    assert cat.package("models").readme == "secret-readme"
    for read in (
        lambda: team.attached_file("model"),
        lambda: held.file("model"),
        lambda: held.readme,
    ):
        with pytest.raises(AccessError):
            read()


def test_a_dropped_file_leaves_the_service(service, source, team):
    def copies():
        return [p for p in service.folder.rglob("*.bin") if b"secret" in p.read_bytes()]

    assert len(copies()) == 1
    source.drop_file("model", force=True)
    assert copies() == [] and team.attached_files().is_empty()


def test_what_another_hubs_package_file_brought_can_be_shared(service, realm, tmp_path):
    base, middle = (realm.project(name, create=True) for name in ("base", "middle"))
    base.load_table("t", pl.DataFrame({"n": [1, 2]}))
    base.create_package("base")
    middle.inject("base")
    middle.derive_table("twice", "SELECT n * 2 AS n FROM t")
    middle.create_package("mid", "twice", path=tmp_path / "mid.zip", with_data=True)

    mine = service.realm("bob").project("mine", create=True)
    mine.inject("mid", path=tmp_path / "mid.zip")
    mine.derive_table("total", "SELECT sum(n) AS n FROM twice")
    mine.create_package("onward", ["twice", "total"])

    package = service.realm("cat").package("onward")
    assert [package[name].collect()["n"].to_list() for name in ("twice", "total")] == [[2, 4], [6]]


@pytest.mark.parametrize("show", [repr, lambda package: package.as_json()["readme"]])
def test_showing_a_container_asks_for_its_targets_texts_once(service, source, monkeypatch, show):
    service.realm("ann").switch("live", to="models")
    container = service.realm("bob").package("live")
    routes = recorded_routes(monkeypatch)
    assert "secret-readme" in show(container)
    assert len(routes) <= 5
