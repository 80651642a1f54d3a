import asyncio
import logging
import os
import socket
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from http.client import HTTPConnection, IncompleteRead, parse_headers
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application, HTTPError

from injectlab.service import downloads, page_cache
from injectlab.service.downloads import BLOCK_BYTES, Downloads, LinkSigner
from injectlab.service.leases import MAX_SECONDS

DATA = os.urandom(3 * BLOCK_BYTES + 17)
SIZE = len(DATA)


@pytest.fixture
def signer(tmp_path):
    (tmp_path / "a file").write_bytes(DATA)
    return LinkSigner(str(tmp_path))


@pytest.fixture
def port(signer):
    sockets, loop, stop = bind_sockets(0, "127.0.0.1"), asyncio.new_event_loop(), asyncio.Event()

    async def serve():
        server = HTTPServer(Downloads(signer, "/", ThreadPoolExecutor(), Application()))
        server.add_sockets(sockets)
        await stop.wait()
        server.stop()
        await server.close_all_connections()

    thread = threading.Thread(target=loop.run_until_complete, args=[serve()])
    thread.start()
    yield sockets[0].getsockname()[1]
    loop.call_soon_threadsafe(stop.set)
    thread.join()


def fetch(port, path, method="GET", **headers):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request(method, f"/{path}", headers=headers)
    with connection.getresponse() as response:
        return response.status, response.headers, response.read()


@pytest.mark.parametrize(
    ("header", "status", "wanted"),
    [
        ("bytes=0-0", 206, slice(0, 1)),
        ("bytes=5-", 206, slice(5, SIZE)),
        ("bytes=-8", 206, slice(SIZE - 8, SIZE)),
        (f"bytes=-{SIZE + 1}", 206, slice(0, SIZE)),
        (f"bytes=3-{BLOCK_BYTES + 3}", 206, slice(3, BLOCK_BYTES + 4)),
        (f"bytes={SIZE - 1}-{10**19}", 206, slice(SIZE - 1, SIZE)),
        (f"bytes={SIZE}-", 416, slice(0)),
        ("bytes=-0", 416, slice(0)),
        *(
            (ignored, 200, slice(SIZE))
            for ignored in ["bytes=9-1", "bytes=0-1,4-5", "bytes=-", "x"]
        ),
    ],
)
def test_ranges(signer, port, header, status, wanted):
    found, headers, body = fetch(port, signer.sign("a file").path, Range=header)
    assert (found, body) == (status, DATA[wanted])
    spans = {206: f"bytes {wanted.start}-{wanted.stop - 1}/{SIZE}", 416: f"bytes */{SIZE}"}
    assert headers["Content-Range"] == spans.get(status)


def test_a_file_that_was_just_read_is_checked_and_sent_like_any_other(signer, port, monkeypatch):
    monkeypatch.setattr(page_cache, "time", SimpleNamespace(monotonic=lambda: 1))
    link, path = signer.sign("a file").path, Path(signer.root, "a file")
    with path.open("rb") as file:
        os.fsync(file.fileno())
        for uncached in (SIZE, 2**12, 0):
            assert fetch(port, link)[2] == DATA
            os.posix_fadvise(file.fileno(), uncached, 0, os.POSIX_FADV_DONTNEED)
            assert fetch(port, link, Range="bytes=5-99999")[2] == DATA[5:100_000]
    assert fetch(port, link.replace(link.split("/")[2], "0"))[0] == 403

    threads = []
    lease = signer.leases.grant("token", lambda _: threads.append(threading.current_thread().name))
    signer.lifetime = timedelta(0)
    assert fetch(port, signer.sign("a file", lease).path)[0] == 403
    assert [name.startswith("ThreadPoolExecutor") for name in threads] == [True]
    path.unlink()
    assert fetch(port, link)[0] == 404


def test_head_gives_the_size(signer, port):
    status, headers, body = fetch(port, signer.sign("a file").path, "HEAD")
    assert (status, headers["Content-Length"], body) == (200, str(SIZE), b"")


def test_a_link_opens_one_file_until_it_expires(signer, port, tmp_path, caplog):
    caplog.set_level(logging.INFO, logger="injectlab.service")
    path, expires = signer.sign("a file")
    assert fetch(port, path.replace("a%20file", "link-secret"))[0] == 403
    assert fetch(port, path + "%ff", "HEAD")[::2] == (403, b"")
    assert fetch(port, path + "?from=a/tool")[2] == DATA
    assert fetch(port, path, "DELETE")[0] == 405
    assert fetch(port, path.replace(str(expires), str(expires + 1)))[0] == 403
    expired = LinkSigner(signer.root, timedelta(0)).sign("a file").path
    status, _, text = fetch(port, expired)
    assert status == 403 and text.startswith(b"The link has expired. Read the table again.")
    assert fetch(port, LinkSigner(signer.root).sign("a file").path)[2] == DATA
    (tmp_path / "a file").unlink()
    assert fetch(port, path)[0] == 404
    assert "403" in caplog.text
    assert path.split("/")[2] not in caplog.text


def test_a_link_that_is_used_all_the_time_still_ends(signer, monkeypatch):
    start = time.time()
    _, *link = signer.sign("f", signer.leases.grant("token", lambda _: True)).path.split("/")
    for seconds in range(0, MAX_SECONDS, 600):
        monkeypatch.setattr(time, "time", lambda seconds=seconds: start + seconds)
        signer.check(*link)
    monkeypatch.setattr(time, "time", lambda: start + MAX_SECONDS + 60)
    with pytest.raises(HTTPError, match="expired"):
        signer.check(*link)


def test_sixty_read_at_once(signer, port):
    path = signer.sign("a file").path
    with ThreadPoolExecutor(60) as threads:
        assert all(threads.map(lambda _: fetch(port, path)[2] == DATA, range(60)))


def test_a_stalled_reader_holds_up_nobody_and_fills_no_memory(signer, port, tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(2**30)
    tracemalloc.start()
    with socket.create_connection(("127.0.0.1", port)) as stalled:
        stalled.sendall(f"GET /{signer.sign('large').path} HTTP/1.0\r\n\r\n".encode())
        for _ in range(200):
            assert fetch(port, signer.sign("a file").path, Range="bytes=0-3")[2] == DATA[:4]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 * BLOCK_BYTES


def test_a_stalled_reader_is_dropped(signer, port, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "IDLE_SECONDS", 0)
    with (tmp_path / "large").open("wb") as file:
        file.truncate(2**30)
    with socket.socket() as slow:
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**12)
        slow.connect(("127.0.0.1", port))
        slow.sendall(f"GET /{signer.sign('large').path} HTTP/1.0\r\n\r\n".encode())
        assert sum(map(len, iter(lambda: slow.recv(2**12), b""))) < 2**30


def test_pipelined_requests_and_their_bodies_stay_apart(signer, port):
    start = f"/{signer.sign('a file').path} HTTP/1.1\r\nHost: hub\r\n"
    requests = [
        ("GET", "\r\n", 200, DATA),
        ("HEAD", "\r\n", 200, b""),
        ("PUT", "Content-Length: 3\r\n\r\nabc", 405, b"A link can only be read.\n"),
        ("GET", "Range: bytes=-5\r\nContent-Length: 3\r\n\r\nabc", 206, DATA[-5:]),
    ]
    with socket.create_connection(("127.0.0.1", port)) as reader, reader.makefile("rb") as answers:
        reader.sendall("".join(f"{method} {start}{rest}" for method, rest, *_ in requests).encode())
        for *_, status, body in requests:
            assert answers.readline().startswith(b"HTTP/1.1 %d " % status)
            parse_headers(answers)
            assert answers.read(len(body)) == body


def test_deleting_a_file_ends_its_downloads(signer, port, tmp_path, caplog):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(2**30)
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", f"/{signer.sign('large').path}")
    with connection.getresponse() as response:
        (tmp_path / "large").unlink()
        with pytest.raises(IncompleteRead):
            response.read()
    assert fetch(port, signer.sign("a file").path)[2] == DATA
    assert "Traceback" not in caplog.text


def test_polars_scans_a_link(signer, port, tmp_path):
    frame = pl.select(n=pl.int_range(300_000))
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=50_000)
    url = f"http://127.0.0.1:{port}/{signer.sign('t.parquet').path}"
    scan = pl.scan_parquet(url, credential_provider=None)
    assert_frame_equal(scan.filter(pl.col("n") >= 270_000).collect(), frame[270_000:])
