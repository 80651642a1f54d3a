import subprocess
import sys
import threading

import polars as pl
import pytest

from injectlab import NotFoundError, RefusedError
from tests.support.snapshots import column, data_files, files, unchanged

WRITER = """
import sys, injectlab, polars as pl
project = injectlab.Realm().project("shared", create=True)
print("ready", flush=True)
sys.stdin.readline()
for step in range(25):
    row = pl.DataFrame({"writer": [int(sys.argv[1])], "step": [step]})
    with project.transaction():
        project.load_table("a", row, mode="append")
        project.load_table("b", row, mode="append")
"""


def rows(*values):
    return pl.DataFrame({"n": values})


def test_eight_processes_commit_to_one_project_and_a_reader_sees_only_whole_commits(realm):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(n)], **pipes) for n in range(8)]
    for writer in writers:
        with writer.stdout:
            assert writer.stdout.readline() == "ready\n"
    for writer in writers:
        writer.stdin.close()
    project = realm.project("shared")
    while any(writer.poll() is None for writer in writers):
        if "a" in project:
            both = project.query("SELECT count(*) AS n FROM a UNION SELECT count(*) AS n FROM b")
            assert both.collect().height == 1

    assert [writer.returncode for writer in writers] == [0] * 8
    stored = project["a"].collect()
    assert sorted(stored.rows()) == [(writer, step) for writer in range(8) for step in range(25)]
    assert stored.equals(project["b"].collect())


def test_a_consumer_never_sees_tables_of_two_versions(realm):
    source, reader = (realm.project(name, create=True) for name in ("source", "reader"))

    def publish(number):
        with source.transaction():
            source.load_table("a", rows(number))
            source.load_table("b", rows(number))
            source.create_package("pair")

    def move_on():
        for number in range(1, 25):
            publish(number)
            reader.refresh()

    publish(0)
    reader.inject("pair")
    thread = threading.Thread(target=move_on)
    thread.start()
    while thread.is_alive():
        assert reader.query("SELECT n FROM a UNION SELECT n FROM b").collect().height == 1
    assert column(reader["b"], "n") == [24]


def test_a_transaction_is_one_commit_and_sees_its_own_changes(realm, retail):
    other = realm.project("retail")
    before = len(files(realm, "log/[0-9]*"))
    with retail.transaction():
        retail.load_table("t", rows(1))
        retail.derive("t", twice="n * 2")
        assert column(retail["t"], "twice") == [2]
        assert "t" not in other
    assert column(other["t"], "twice") == [2]
    assert len(files(realm, "log/[0-9]*")) == before + 1


def test_a_failed_transaction_leaves_nothing_and_keeps_the_callers_error(realm, retail):
    with unchanged(realm), pytest.raises(FileNotFoundError), retail.transaction():
        retail.load_table("t", rows(1))
        retail.drop_table("shops")
        retail.create_package("next")
        raise FileNotFoundError


def test_an_inner_block_fails_by_itself(retail):
    with retail.transaction():
        retail.load_table("kept", rows(1))
        with pytest.raises(NotFoundError), retail.transaction():
            retail.load_table("undone", rows(2))
            retail.derive("absent", x="1")
    assert "kept" in retail and "undone" not in retail


def test_a_transaction_that_loses_a_race_is_applied_on_top(realm, retail):
    retail.load_table("t", rows(1))
    with retail.transaction():
        retail.load_table("t", rows(3), mode="append")
        realm.project("retail").load_table("t", rows(2), mode="append")
    assert column(retail["t"], "n") == [1, 2, 3]


def test_a_transaction_that_read_what_another_changed_is_refused(realm, retail):
    retail.load_table("t", rows(1))
    with pytest.raises(RefusedError, match="changed by someone else"), retail.transaction():
        retail.load_table("t", retail["t"].select(pl.col("n") + 1))
        realm.project("retail").load_table("t", rows(10))
    assert column(retail["t"], "n") == [10]


def test_an_interrupted_load_leaves_no_file(realm, retail):
    def interrupt(_):
        raise KeyboardInterrupt

    before = data_files(realm, "retail")
    with pytest.raises(KeyboardInterrupt):
        retail.load_table("t", rows(1).lazy().map_batches(interrupt))
    assert data_files(realm, "retail") == before


def test_a_handle_does_not_reach_a_new_project_of_the_same_name(realm, retail):
    realm.delete_project("retail")
    assert realm.project("retail", create=True).tables().is_empty()
    with pytest.raises(NotFoundError, match="was deleted"):
        retail.load_table("t", rows(1))
