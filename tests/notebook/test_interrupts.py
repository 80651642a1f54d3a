"""An interrupt ends long work and changes nothing, with SIGINT handled as a kernel handles it."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import polars as pl
import pytest

from injectlab import progress
from injectlab.store.log.commit_log import Log
from tests.support.postgres import postgres, postgres_server  # noqa: F401

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
KERNEL = """
import signal, threading, time
import injectlab, polars as pl

project = injectlab.Realm().project("retail")
signal.signal(signal.SIGINT, signal.default_int_handler)

def say_when_busy():
    while threading.active_count() < 3:
        time.sleep(0.01)
    time.sleep(0.3)
    print("busy", flush=True)

threading.Thread(target=say_when_busy, daemon=True).start()
side = pl.LazyFrame({{"n": range(10**6)}})
try:
    project.{call}
except KeyboardInterrupt as interrupt:
    print(*interrupt._render_traceback_(), project["sales"].collect().height, flush=True)
    input()
"""


def interrupt(call, check=lambda: None):
    """Interrupt a call that would never end. `check` runs while its process still lives."""
    command = [sys.executable, "-c", KERNEL.format(call=call)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        try:
            assert run.stdout.readline() == "busy\n"
            run.send_signal(signal.SIGINT)
            assert (
                run.stdout.readline() == 'Interrupted. Nothing was changed in project "retail". 3\n'
            )
            check()
            run.communicate("\n", timeout=60)
        finally:
            run.kill()
    assert run.returncode == 0


def test_a_load_from_a_frame_stops_and_leaves_no_file(retail, realm):
    before = set(realm.path.rglob("*.parquet"))
    interrupt("load_table('sales', side.join(side, how='cross').select(pl.col('n') < 0))")
    assert set(realm.path.rglob("*.parquet")) == before


def test_a_bar_shows_before_the_first_rows_come(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(progress, "_is_watched", lambda: True)

    def work(stopped):
        with progress.progress("Sorting", unit="rows"):
            while not progress._bars:
                stopped.wait(0.01)

    progress.interruptible(work)
    assert "Sorting: 0" in capsys.readouterr().err and not progress._bars


def test_a_query_in_sqlite_is_left_behind(retail, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE t (a)")
    interrupt(f"load_table('sales', {str(tmp_path / 'shop.db')!r}, query={ENDLESS!r})")


def test_a_query_in_postgresql_is_cancelled(retail, postgres):  # noqa: F811
    def wait_until_it_is_gone():
        postgres.run(
            "SET statement_timeout = '30s'; DO $$ BEGIN WHILE EXISTS (SELECT FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()) LOOP "
            "PERFORM pg_stat_clear_snapshot(), pg_sleep(0.05); END LOOP; END $$"
        )

    query = "SELECT 1 AS a FROM pg_sleep(600)"
    interrupt(f"load_table('sales', {postgres.uri!r}, query={query!r})", wait_until_it_is_gone)


def test_an_interrupt_after_the_commit_does_not_say_that_nothing_changed(retail, monkeypatch):
    append = Log.append

    def interrupted(*arguments):
        append(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(Log, "append", interrupted)
    with pytest.raises(KeyboardInterrupt, match="Something may have changed"):
        retail.load_table("new", pl.DataFrame({"a": [1]}))
    assert retail["new"].collect().item() == 1
