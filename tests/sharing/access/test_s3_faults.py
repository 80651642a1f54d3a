"""An S3 server that is busy, reports conflicts, refuses a token or ignores conditions."""

import http.client
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab import Realm
from injectlab.errors import RefusedError, StorageError, UnreachableError
from injectlab.store.backends import s3 as bucket


class Relay(BaseHTTPRequestHandler):
    """Passes each request to the real server, unless `fault(request)` gives a status and a code."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if fault := self.server.fault(self):
            status, code = fault
            answer = f"<Error><Code>{code}</Code></Error>".encode()
            headers = [("Content-Length", len(answer))]
        else:
            status, headers, answer = self.forward(body)
        self.send_response_only(status)
        for name, value in headers:
            if name not in ("Transfer-Encoding", "Connection"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else answer)

    def forward(self, body):
        upstream = http.client.HTTPConnection(self.server.upstream)
        upstream.request(self.command, self.path, body, dict(self.headers))
        with upstream.getresponse() as response:
            return response.status, response.getheaders(), response.read()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@pytest.fixture
def proxy(s3, s3_server, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.upstream, server.fault = s3_server.endpoint.removeprefix("http://"), lambda _: None
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def realm(tmp_path, s3, proxy):
    return Realm(tmp_path / "north", s3)


@pytest.fixture
def south(tmp_path, s3, proxy):
    return Realm(tmp_path / "south", s3)


def failing(proxy, method, path, answers, pause=0):
    """Give these answers to the next matching requests. Returns those that are left."""

    def fault(request):
        if request.command == method and path in request.path and answers:
            time.sleep(pause)
            return answers.pop()
        return None

    proxy.fault = fault
    return answers


@pytest.mark.parametrize("record", ["/versions/", "/state/"])
def test_a_conflict_is_not_taken_for_an_existing_record(retail, south, proxy, sales, record):
    left = failing(proxy, "PUT", record, [(409, "ConditionalRequestConflict")] * 2)
    retail.create_package("second")
    assert not left
    assert_frame_equal(south.package("second")["sales"].collect(), sales)


def test_a_version_that_keeps_conflicting_is_sent_later(realm, retail, south, proxy, monkeypatch):
    monkeypatch.setattr(bucket, "_CONFLICT_PAUSES", (0, 0))
    failing(proxy, "PUT", "/versions/", [(409, "ConditionalRequestConflict")] * 2)
    with pytest.raises(UnreachableError, match="conflicting write"):
        retail.create_package("second")
    Realm(realm.path).project("retail")
    assert south.package("second").status == "online"


def test_a_slow_part_is_sent_again(retail, south, proxy):
    frame = pl.select(x=pl.int_range(1_000_000).hash(1))
    retail.load_table("big", frame)
    left = failing(proxy, "PUT", "partNumber=1", [(503, "SlowDown")], pause=2.1)
    retail.create_package("big", "big")
    assert not left
    assert_frame_equal(south.package("big")["big"].collect(), frame)


def test_a_busy_server_is_not_an_outage(retail, south, proxy):
    left = failing(proxy, "GET", "/state/", [(503, "SlowDown")] * 6)
    assert south.package("core").status == "online"
    assert not left


@pytest.mark.parametrize(("method", "path"), [("HEAD", "/hub.json"), ("HEAD", "/state/")])
def test_one_slow_answer_does_not_end_a_publication(
    retail, south, proxy, sales, monkeypatch, method, path
):
    monkeypatch.setattr(bucket, "_HEDGE_SECONDS", 0.1)
    slow, published = [(503, "SlowDown")], threading.Event()

    def fault(request):
        if request.command == method and path in request.path and slow:
            answer = slow.pop()
            published.wait(30)
            return answer
        return None

    retail.load_table("sales", sales.head(1))
    proxy.fault = fault
    try:
        retail.create_package("core")
    finally:
        published.set()
    assert not slow
    assert_frame_equal(south.package("core")["sales"].collect(), sales.head(1))


def test_a_silent_server_is_given_up_on_at_the_first_timeout(retail, south, proxy):
    asked, ended = [], threading.Event()
    proxy.fault = lambda request: (asked.append(request.path), ended.wait(30)) and (503, "SlowDown")
    try:
        with pytest.raises(UnreachableError):
            south.package("core")
        assert asked == [asked[0]] * 2
    finally:
        proxy.fault = lambda _: None
        ended.set()


def test_an_expired_token_is_named_and_can_be_renewed(realm, retail, proxy, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "old")
    proxy.fault = lambda request: (
        "x-amz-security-token" in request.headers and (400, "ExpiredToken")
    )
    reopened = Realm(realm.path)
    for attempt in (reopened.packages, lambda: reopened.project("retail").create_package("more")):
        with pytest.raises(UnreachableError, match=r"credentials: .* expired.*AWS_SESSION_TOKEN"):
            attempt()
    del os.environ["AWS_SESSION_TOKEN"]
    assert reopened.package("core").status == "online"


def test_a_server_that_ignores_conditions_is_refused(realm, retail, s3, tmp_path, monkeypatch):
    from obstore.store import S3Store

    put = S3Store.put
    monkeypatch.setattr(S3Store, "put", lambda store, key, value, **_: put(store, key, value))
    reopened = Realm(realm.path)
    with pytest.raises(RefusedError, match="If-None-Match"):
        Realm.init(tmp_path / "new", hub=s3)
    with pytest.raises(RefusedError, match="If-None-Match"):
        reopened.project("retail").create_package("more")
    assert reopened.packages()["name"].to_list() == ["core"]
    assert "If-None-Match" in realm.doctor().details["problem"].item()


def test_a_server_that_rejects_conditions_is_no_outage(s3, proxy, tmp_path, monkeypatch):
    monkeypatch.setitem(bucket._TRANSFER_RETRIES, "max_retries", 0)
    proxy.fault = lambda request: "If-None-Match" in request.headers and (501, "NotImplemented")
    with pytest.raises(RefusedError, match="If-None-Match"):
        Realm.init(tmp_path / "new", hub=s3)


def test_a_write_whose_answer_is_lost_is_made_once(realm, retail, south, sales, monkeypatch):
    forward, answered = Relay.forward, set()

    def lose_the_first_answer(request, body):
        answer = forward(request, body)
        if request.command != "PUT" or "/packages/" not in request.path or request.path in answered:
            return answer
        answered.add(request.path)
        return 500, [("Content-Length", 0)], b""

    monkeypatch.setattr(Relay, "forward", lose_the_first_answer)
    retail.load_table("sales", sales.head(1))
    retail.create_package("core")
    assert south.versions("core")["version"].to_list() == [1, 2]
    assert_frame_equal(south.package("core")["sales"].collect(), sales.head(1))
    assert realm.doctor(dry_run=True).details.rows() == []


def test_doctor_restores_a_lost_version(realm, retail, south, s3_server, s3, sales):
    retail.load_table("sales", sales.head(1))
    retail.create_package("core")
    s3_server.store(s3).delete("packages/core/versions/1")
    reopened = Realm(realm.path)

    with pytest.raises(StorageError, match=r"core@1 is missing.* owner .* %doctor"):
        south.package("core@1")
    assert "lacks the record of core@1" in reopened.doctor(dry_run=True).details["problem"][0]
    assert reopened.doctor().details["mended"].to_list() == [True]
    assert_frame_equal(south.package("core@1")["sales"].collect(), sales)
