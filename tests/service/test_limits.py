"""One user's requests, or a flood of bad tokens, against a service in this process."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from tornado.httpclient import AsyncHTTPClient
from tornado.httpserver import HTTPServer as TornadoServer
from tornado.netutil import bind_sockets

from injectlab.service import limits
from injectlab.service.accounts import Caller, SignInError
from injectlab.service.app import application
from injectlab.service.delta_sharing.handlers import SharingHandler
from injectlab.service.downloads import LinkSigner
from injectlab.service.handlers import Site
from injectlab.service.store import Store
from injectlab.store.backends.service import Service


class SlowAccounts:
    """A token is its user's name and a number. Once `slow` is set, others than bob's must wait."""

    def __init__(self):
        self.slow, self.go_on, self.waiting = False, threading.Event(), []

    def sign_in(self, token):
        if self.slow and not token.startswith("bob"):
            self.waiting.append(token)
            self.go_on.wait()
        if token.startswith("bad"):
            raise SignInError("unknown")
        return Caller(token[:3], frozenset())


async def serving(folder, accounts, scenario):
    """Run a service while `scenario` makes its requests with `get(path, token)`."""
    sockets, client = bind_sockets(0, "127.0.0.1"), AsyncHTTPClient(max_clients=200)
    site = Site(Store(str(folder)), accounts, None, LinkSigner(str(folder)))
    (server := TornadoServer(application(site))).add_sockets(sockets)

    def get(path, token):
        url = f"http://127.0.0.1:{sockets[0].getsockname()[1]}/{path}"
        headers = {"Authorization": f"Bearer {token}"}
        return client.fetch(url, headers=headers, raise_error=False, request_timeout=60)

    await scenario(get)
    server.stop()
    await server.close_all_connections()


@pytest.mark.parametrize("path", ["api/sign-in", "delta-sharing/shares"])
@pytest.mark.parametrize(("flooder", "status"), [("ann", 200), ("bad", 401)])
def test_a_flood_waits_or_is_refused_and_holds_up_nobody(tmp_path, path, flooder, status):
    accounts, tokens = SlowAccounts(), [f"{flooder}{n % 3}" for n in range(limits.MAX_PENDING + 1)]

    async def flood(get):
        def ask(token):
            return get(path, token)

        await asyncio.gather(*map(ask, ["bob", *tokens[:3]]))
        accounts.slow = True
        try:
            (refused,), pending = await asyncio.wait(
                map(ask, tokens), return_when="FIRST_COMPLETED"
            )
            assert (refused.result().code, refused.result().headers["Retry-After"]) == (429, "1")
            assert (await ask("bob")).code == 200
            assert len(accounts.waiting) <= limits.MAX_RUNNING
        finally:
            accounts.go_on.set()
        assert {answer.code for answer in await asyncio.gather(*pending)} == {status}
        assert (await ask(tokens[0])).code == status

    asyncio.run(serving(tmp_path, accounts, flood))


def test_new_tokens_sign_in_while_delta_sharing_has_no_free_thread(tmp_path, monkeypatch):
    go_on = threading.Event()
    monkeypatch.setattr(SharingHandler, "threads", ThreadPoolExecutor(1))
    SharingHandler.threads.submit(go_on.wait)

    async def sign_in(get):
        assert (await get("delta-sharing/shares", "bad")).code == 401

    try:
        asyncio.run(serving(tmp_path, SlowAccounts(), sign_in))
    finally:
        go_on.set()


@pytest.mark.parametrize(("pause", "sent"), [("0", 3), ("3600", 1)])
def test_the_client_sends_again_when_told_to_unless_the_wait_is_long(monkeypatch, pause, sent):
    bodies = []

    class Busy(BaseHTTPRequestHandler):
        def do_PUT(self):
            bodies.append(b"".join(iter(self.rfile.readline, b"0\r\n")) + self.rfile.readline())
            self.send_response(429 if len(bodies) < 3 else 200)
            self.send_header("Retry-After", pause)
            self.end_headers()

    monkeypatch.setenv("INJECTLAB_TOKEN", "token")
    with HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        service = Service(f"http://127.0.0.1:{server.server_port}")
        with nullcontext() if sent > 1 else pytest.raises(OSError, match="429"):
            service.write("PUT", "files", {}, lambda: iter([b"rows"]))
        server.shutdown()
    assert [b"rows" in body for body in bodies] == [True] * sent
