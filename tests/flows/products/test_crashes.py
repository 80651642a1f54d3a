"""Exactly once: across kill -9 and rival syncs."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from injectlab.flows.products import import_assets
from tests.flows.products.feed import days, values

# For each project, the script forks a sync that is killed at its n-th write of a record, before
# or after that write. It forks before Polars has started any thread.
KILLED_SYNCS = """
import os, signal, sys
import injectlab, sqlglot
from injectlab.store.backends.local import Folder

def die_at(key_part, nth, after):
    create, met = Folder.create, []
    def dying(self, key, *rest, **options):
        met.extend([key] * key.startswith(key_part))
        if len(met) == nth and not after:
            os.kill(os.getpid(), signal.SIGKILL)
        won = create(self, key, *rest, **options)
        if len(met) == nth:
            os.kill(os.getpid(), signal.SIGKILL)
        return won
    Folder.create = dying

for job in sys.argv[1:]:
    name, key_part, nth, after = job.split(":")
    if not (child := os.fork()):
        die_at(key_part, int(nth), after == "after")
        injectlab.Realm().project(name).sync()
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
# A sync commits what it read, then its claim, then its effects, and then tells the hub.
MOMENTS = ["log:1:before", "log:2:after", "log:3:before", "log:3:after", "packages:2:after"]


@pytest.mark.parametrize(
    ("behavior", "expected"),
    [
        ("ignored", []),
        ("all_new_dates", [1, 3]),
        ("first_new_date", [1, 3]),
        ("last_new_date", [3]),
        ("pending_up_to_valid_date", [1, 2, 3]),
    ],
)
def test_a_sync_that_is_killed_imports_all_or_nothing(realm, feed, behavior, expected):
    moments = MOMENTS if expected else ["log:1:before", "log:1:after"]
    products = [realm.project(f"m{number}", create=True) for number in range(len(moments))]
    for product in products:
        product.subscribe("shop")
        options = {"behavior": behavior, "sql": "FROM stg_orders", "publish": product.name}
        product.add_pipeline("p", ["orders", "stock"], **options)
    feed.deliver(orders=[2, 3], stock=3)
    jobs = [f"{product.name}:{moment}" for product, moment in zip(products, moments, strict=True)]
    codes = subprocess.check_output([sys.executable, "-c", KILLED_SYNCS, *jobs], text=True)
    assert codes.split() == [str(-signal.SIGKILL)] * len(jobs)

    for product, moment in zip(products, moments, strict=True):
        assert (values(product, "p") if "p" in product else []) == days(product, "imported")
        if moment in ("log:2:after", "log:3:before"):
            assert product.runs()["status"].to_list() == ["interrupted"]
            assert "run 1 was interrupted" in product.assets()["reason"]
    assert realm.sync().ok and realm.sync().ok
    for product in products:
        assert days(product, "imported") == expected
        if expected:
            assert values(product, "p") == values(realm.package(product.name), "p") == expected


def test_syncs_in_several_processes_while_the_provider_delivers(feed, product):
    product.add_pipeline("p", "orders", target="all")
    script = (
        "import injectlab\nproduct = injectlab.Realm().project('mart')\nprint(flush=True)\n"
        "while product.assets(status='imported').height < 12: assert product.sync().ok"
    )
    command = [sys.executable, "-c", script]
    rivals = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    try:
        for rival in rivals:
            rival.stdout.readline()
        for number in range(2, 13):
            feed.deliver(orders=number)
        assert [rival.wait(120) for rival in rivals] == [0, 0, 0]
    finally:
        for rival in rivals:
            rival.kill()
            rival.communicate()
    assert values(product, "all") == list(range(1, 13))


@pytest.mark.parametrize("has_locks", [True, False])
def test_a_rival_in_the_middle_of_a_run(realm, product, monkeypatch, has_locks):
    product.add_pipeline("p", "orders", target="all")
    execute_plan, seen = import_assets.execute_plan, []

    def rival():
        other = realm.project("mart")
        return other.assets("orders")["status"].item(), str(other.sync())

    def interrupted(*arguments):
        monkeypatch.setattr(import_assets, "execute_plan", execute_plan)
        with ThreadPoolExecutor() as pool:
            seen.extend(pool.submit(rival).result())
        return execute_plan(*arguments)

    monkeypatch.setattr(import_assets, "execute_plan", interrupted)
    if not has_locks:
        monkeypatch.setattr(import_assets, "working_on", lambda *_, **__: nullcontext(True))
    assert product.sync().ok
    assert values(product, "all") == [1]
    if has_locks:
        assert seen[0] == "importing" and "being run by another process" in seen[1]
    else:
        assert "imported 1 asset" in seen[1]
