"""The hub service beside nginx, under 60 readers, and what publishing a change sends.

The option is the TPC-H scale. It needs `nginx` on the PATH.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from unittest import mock

import polars as pl
import urllib3

from benchmarks.harness import (
    folder_bytes,
    milliseconds,
    peak_megabytes,
    print_table,
    race,
    scratch,
    tpch,
)
from benchmarks.workloads import TPCH_QUERIES
from injectlab import Project
from injectlab.notices import listening
from tests.service.sharing import files, query
from tests.support.s3 import free_ports
from tests.support.service import RunningService

READERS = 60
PYTHON_CLIENT = {"User-Agent": "Delta-Sharing-Python/1"}


def publish(service: RunningService, scale: float) -> Project:
    source = service.realm("ann").project("source", create=True)
    source.load_table("t", pl.scan_parquet(tpch(scale, "lineitem")))
    source.create_package("p")
    return source


@contextmanager
def nginx(root: Path, folder: Path) -> Iterator[str]:
    """Serve a folder with sendfile, and yield its URL."""
    program = shutil.which("nginx") or sys.exit("Install nginx.")
    [port] = free_ports(1)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        f"user {folder.owner()} {folder.group()}; daemon off; master_process off;"
        f"pid {folder}/nginx.pid; events {{}} http {{"
        + "".join(f"{kind}_temp_path {folder};" for kind in kinds)
        + f"access_log off; sendfile on; server {{ listen 127.0.0.1:{port}; root {root}; }} }}"
    )
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def scans(service: RunningService) -> None:
    team = service.realm("bob").project("team", create=True)
    team.inject("p")
    links = [file["url"] for file in files(query(service, "bob", "p.t", PYTHON_CLIENT))]
    rows = []
    with nginx(service.folder / "data", service.place) as url:
        urls = [f"{url}/{link.rpartition('/data/')[2]}" for link in links]
        for name, ask in {"every row": lambda t: t, **TPCH_QUERIES}.items():
            contenders = {
                "nginx": lambda q=ask: q(pl.scan_parquet(urls, credential_provider=None)).collect(),
                "service": lambda q=ask: q(team["t"]).collect(),
            }
            assert contenders["nginx"]().equals(contenders["service"]())
            times = race(contenders, runs=21)
            rows.append((name, *times.values(), times["service"] / times["nginx"]))
    print_table("A scan, ms", ["query", "bare Polars and nginx", "the service", "ratio"], rows)


def read_at_once(service: RunningService) -> int:
    """Have each reader download the whole table. Return how many failed."""

    def read(user: str) -> None:
        with urllib3.PoolManager(retries=False) as pool:
            for file in files(query(service, user, "p.t", PYTHON_CLIENT)):
                response = pool.request("GET", file["url"], preload_content=False)
                assert sum(map(len, response.stream(2**18))) == file["size"]

    users = [f"reader{number}" for number in range(READERS)]
    for user in users:
        service.token(user)
    with ThreadPoolExecutor(READERS) as threads:
        return sum(bool(each.exception()) for each in [threads.submit(read, u) for u in users])


def load(service: RunningService, scale: float) -> tuple[object, ...]:
    size, after_upload = (
        folder_bytes(service.folder / "data") / 1e6,
        peak_megabytes(service.process.pid),
    )
    started, failed = time.perf_counter(), read_at_once(service)
    seconds, after_reads = time.perf_counter() - started, peak_megabytes(service.process.pid)
    converting = milliseconds(lambda: files(query(service, "ann", "p.t"))) / 1000
    peaks = after_upload, after_reads, peak_megabytes(service.process.pid)
    return f"{scale:g}", size, seconds, failed, converting, *peaks


def bytes_sent(work: Callable[[], object]) -> int:
    """Headers and records count too."""
    send, total = HTTPConnection.send, 0

    def counted(connection: HTTPConnection, data: bytes) -> None:
        nonlocal total
        total += len(data)
        send(connection, data)

    with mock.patch.object(HTTPConnection, "send", counted):
        work()
    return total


def changes(service: RunningService, source: Project) -> None:
    size, table = folder_bytes(service.folder / "data"), source["t"].collect()
    middle, step = table["l_orderkey"][table.height // 2], table["l_orderkey"].max() // 100
    more = "l_quantity + 1"
    edits = {
        "append 1%": lambda: source.load_table("t", table[: table.height // 100], mode="append"),
        "update 1%, together": lambda: source.update_rows(
            "t", f"l_orderkey BETWEEN {middle} AND {middle + step}", l_quantity=more
        ),
        "update 1%, scattered": lambda: source.update_rows(
            "t", "l_partkey % 100 = 0", l_quantity=more
        ),
        "delete 1%, scattered": lambda: source.delete_rows("t", "l_partkey % 100 = 1"),
    }
    rows = []
    for name, edit in edits.items():
        sent = bytes_sent(lambda edit=edit: (edit(), source.create_package("p")))
        rows.append((name, sent / 1e6, f"{sent / size:.1%}"))
    print_table("Publishing again", ["change", "MB sent", "share of the table"], rows)


def main(scale: float) -> None:
    rows = []
    for each in (scale / 10, scale):
        with scratch() as place, RunningService(place) as service:
            os.environ["INJECTLAB_CACHE"] = str(place / "cache")
            source = publish(service, each)
            rows.append(load(service, each))
            if each == scale:
                scans(service)
                changes(service, source)
    head = ["scale", "MB", f"{READERS} downloads, s", "errors", "converting, s"]
    peaks = [f"peak MB after {work}" for work in ("the upload", "the downloads", "converting")]
    print_table("The service under load", head + peaks, rows)


if __name__ == "__main__":
    with listening(lambda _: None):
        main(float(sys.argv[1]) if sys.argv[1:] else 1)
