import subprocess
import sys

import polars as pl
import pytest

from injectlab import RefusedError
from injectlab.sharing.lineage import draw
from injectlab.sharing.lineage.trace import trace
from tests.support.snapshots import column, unchanged

READER = """
import select, sys, warnings, injectlab
warnings.simplefilter("ignore")
realm, seen = injectlab.Realm(), set()
while not select.select([sys.stdin], [], [], 0)[0]:
    reader, package = realm.project("reader"), realm.package("live")
    for place in (reader, package):
        (a,), (b,) = (place[name].collect()["n"].unique() for name in "ab")
        assert a == b, "a mixed read"
    assert reader["a"].collect()["twice"][0] == 2 * reader["b"].collect()["n"][0]
    seen.add(a)
    print(len(seen), flush=True)
"""


def build(realm, side, number, column_name="n"):
    project = realm.project(side, create=True)
    project.rebuild(force=True)
    for table in "ab":
        project.load_table(table, pl.DataFrame({column_name: [number] * 3}))
    project.create_package(f"sales_{side}")


@pytest.fixture
def reader(realm):
    build(realm, "a", 0)
    realm.switch("live", to="sales_a")
    project = realm.project("reader", create=True)
    project.inject("live", follow=True)
    project.derive("a", twice="n * 2")
    return project


def test_followers_move_others_are_told_and_switching_back_is_the_rollback(realm, reader, notices):
    realm.project("pinned", create=True).inject("live")
    build(realm, "b", 1)
    assert realm.switch("live", to="sales_b").version == 2
    assert realm.switch("live", to="sales_b").version == 2
    assert column(realm.project("reader")["a"], "twice") == [2] * 3
    assert column(realm.project("pinned")["a"], "n") == [0] * 3
    assert "newer version live@2" in notices[-1]
    realm.switch("live", to="sales_a")
    assert column(realm.project("reader")["a"], "twice") == [0] * 3
    assert column(realm.projects(), "name") == ["a", "b", "pinned", "reader"]


def test_a_container_shows_the_texts_of_its_target_unless_it_has_its_own(realm, reader):
    def texts(ref):
        package = realm.package(ref)
        return package.description, package.readme, package.licence

    realm.describe_package("sales_a", "Side A.", readme="# Refunds", licence="CC0-1.0")
    assert texts("live") == ("Side A.", "# Refunds", "CC0-1.0")
    assert column(realm.packages("live"), "description") == ["Side A."]
    assert sorted(realm.search("refunds")["package"]) == ["live", "sales_a"]

    build(realm, "b", 1)
    realm.describe_package("sales_b", "Side B.", readme="# Returns")
    realm.switch("live", to="sales_b")
    realm.describe_package("live", "Sales.")
    realm.switch("outer", to="live")
    assert texts("live") == texts("outer") == ("Sales.", "# Returns", None)
    assert texts("live@1") == ("Sales.", "# Refunds", "CC0-1.0")
    realm.describe_package("live", "", readme="# Live")
    assert texts("outer") == ("Side B.", "# Live", None)


def test_only_the_idle_side_is_rebuilt_without_force(realm, reader):
    build(realm, "b", 1)
    realm.switch("live", to="sales_b")
    realm.project("reader")
    realm.project("a").rebuild()
    with pytest.raises(RefusedError, match='"reader"'):
        realm.project("b").rebuild()
    with pytest.raises(RefusedError, match="rebuilt"):
        realm.switch("live", to="sales_a")
    assert realm.package("live").status == "online"


def test_a_switch_has_the_breakage_check_and_a_follower_that_would_break_stays(
    realm, reader, notices
):
    build(realm, "b", "text", "other")
    with unchanged(realm):
        realm.switch("live", to="sales_b", dry_run=True)
    assert '"twice"' in notices[-1]
    realm.switch("live", to="sales_b")
    assert column(realm.project("reader")["a"], "twice") == [0] * 3


def test_an_ordinary_package_is_no_container(realm, reader):
    with unchanged(realm), pytest.raises(RefusedError, match="ordinary package"):
        realm.switch("sales_a", to="live")
    with pytest.raises(RefusedError, match="cycle"):
        realm.switch("live", to="live")


def test_a_reader_loops_through_fifty_switches_and_rebuilds(realm, reader):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", READER], **pipes) as loop:
        assert loop.stdout.readline() == "1\n"
        for number in range(1, 51):
            side = "ab"[number % 2]
            build(realm, side, number)
            realm.switch("live", to=f"sales_{side}")
        counts = loop.communicate("stop")[0].split()
    assert loop.returncode == 0
    assert int(counts[-1]) > 5
    assert column(realm.project("reader")["b"], "n") == [50] * 3


def test_a_yank_is_heard_through_a_container(realm, reader, notices):
    assert "%switch live sales_a" in repr(realm.yank("sales_a@1", "cents"))
    realm.project("reader")
    assert "its upstream sales_a@1 was yanked: cents" in notices[-1]
    assert "was yanked" in repr(realm.project("new", create=True).inject("live"))
    with pytest.raises(RefusedError, match="was yanked"):
        realm.switch("other", to="sales_a@1")


def test_a_follower_moves_even_if_the_idle_side_was_deleted(realm, reader):
    build(realm, "b", 1)
    realm.switch("live", to="sales_b")
    realm.delete_project("a", force=True)
    assert realm.project("reader")["a"].collect().rows() == [(1, 2)] * 3


def test_a_container_is_shown_under_its_own_name(realm, reader):
    assert column(realm.consumers("sales_a"), "project") == ["live (container)", "reader"]
    graph = draw.as_text(trace(realm._store))
    for text in (graph, repr(realm.delete_package("sales_a", dry_run=True))):
        assert "live (container)" in text and "live.container" not in text
    for listing in (realm.packages(), reader.tables(), reader.deps()):
        assert "live (container)" in column(listing, "source")
    assert realm.package("live").source == "live (container)"


def test_a_breakage_notice_names_the_projects_behind_a_container(realm, reader, notices):
    realm.project("unharmed", create=True).inject("live", tables="b")
    realm.project("a").create_package("sales_a", tables="b")
    assert sorted(line.strip() for line in notices[-1].splitlines()[1:]) == [
        'in container "live", the injected table "a" (it is gone)',
        'in project "reader" (through "live"), the injected table "a" (it is gone)',
    ]


def test_a_switch_takes_over_no_other_project(realm, retail, sales):
    ordinary = realm.project("live.container", create=True)
    ordinary.load_table("mine", sales)
    with pytest.raises(RefusedError, match="an ordinary project"):
        realm.switch("live", to="core")
    assert list(ordinary) == ["mine"]

    first, second = ("x" * 50 + end for end in "ab")
    realm.switch(first, to="core")
    with pytest.raises(RefusedError, match=f'the container "{first}"'):
        realm.switch(second, to="core")
