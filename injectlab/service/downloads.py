"""Short-lived signed links to the service's files, and the handler that serves them."""

import asyncio
import hmac
import os
import re
import secrets
import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from tornado.http1connection import HTTP1Connection
from tornado.iostream import StreamClosedError
from tornado.web import HTTPError, RequestHandler

from injectlab.service.leases import Leases
from injectlab.store.backends.local import Folder

LINK_LIFETIME = timedelta(minutes=15)
BLOCK_BYTES = 2**20

_SECRET = "link-secret"
_RANGE = re.compile(r"bytes=(\d{0,20})-(\d{0,20})", re.ASCII | re.IGNORECASE)


class SignedLink(NamedTuple):
    """A path relative to the service's URL, and the Unix time at which it stops working."""

    path: str
    expires: int


class LinkSigner:
    """Signs links to files under `root`. Its secret is kept there, so links outlast a restart."""

    def __init__(self, root: str, lifetime: timedelta = LINK_LIFETIME) -> None:
        self.root, self.lifetime = root, lifetime
        self.leases = Leases(lifetime.total_seconds())
        folder = Folder(root)
        folder.create(_SECRET, secrets.token_bytes(32))
        if not (secret := folder.read(_SECRET)):
            raise FileNotFoundError(folder.describe(_SECRET))
        self._secret = secret

    def sign(self, key: str, lease: str | None = None) -> SignedLink:
        """A link to the file at `key`. Anyone who has it can read that file until it expires.

        With a `lease` it works after that too, while the lease lasts and still opens the file.
        """
        expires = int(time.time() + self.lifetime.total_seconds())
        terms = f"{expires}-{lease}" if lease else str(expires)
        return SignedLink(f"download/{terms}/{self._signature(terms, key)}/{quote(key)}", expires)

    def check(self, terms: str, signature: str, key: str) -> str:
        """The path of the file that a link names. Raises HTTPError unless the link is good."""
        if not hmac.compare_digest(signature, self._signature(terms, key)):
            raise HTTPError(403, reason="This service did not make the link")
        expires, _, lease = terms.partition("-")
        may_read = self.leases.renew(lease)
        if time.time() >= int(expires) and not (may_read and may_read(key)):
            raise HTTPError(403, reason="The link has expired")
        return f"{self.root}/{key}"

    def _signature(self, terms: str, key: str) -> str:
        return hmac.new(self._secret, f"{terms}/{key}".encode(), "sha256").hexdigest()


class DownloadHandler(RequestHandler):
    """Sends a file, or one range of it, a block at a time and as fast as the reader takes it."""

    ROUTE = r"download/([0-9]+(?:-[0-9a-f]+)?)/([0-9a-f]+)/(.+)"

    def initialize(self, signer: LinkSigner) -> None:
        self.signer = signer

    async def get(self, *link: str) -> None:
        wanted = self.request.headers.get("Range")
        try:
            # A hop to a thread costs as much as a small read, so the first does all that it can.
            path, size, asked, block = await asyncio.to_thread(self._begin, link, wanted)
        except FileNotFoundError:
            raise HTTPError(404, reason="The file has been removed") from None
        span = self._set_headers(size, asked)
        self.write(block)
        try:
            for at in span[len(block) :: BLOCK_BYTES] if block else ():
                await self.flush()
                self.write(await asyncio.to_thread(_read_block, path, range(at, span.stop)))
        except (StreamClosedError, FileNotFoundError):  # The reader has gone, or the file has.
            assert isinstance(self.request.connection, HTTP1Connection)
            self.request.connection.close()

    head = get

    def compute_etag(self) -> None:
        return None

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(f"{self._reason}.\n")

    def _request_summary(self) -> str:
        """What the log says of a request. It leaves out the signature, which grants access."""
        return f"{self.request.method} download ({self.request.remote_ip})"

    def _begin(
        self, link: Sequence[str], wanted: str | None
    ) -> tuple[str, int, range | None, bytes]:
        """The file's path and size, the range that was asked for, and its first block."""
        path = self.signer.check(*link)
        size = Path(path).stat().st_size
        span = requested_range(wanted, size)
        sent = range(size) if span is None else span
        block = _read_block(path, sent) if sent and self.request.method == "GET" else b""
        return path, size, span, block

    def _set_headers(self, size: int, span: range | None) -> range:
        """Set the status and the headers, and return the bytes to send."""
        if span is None:
            span = range(size)
        elif span:
            self.set_status(206)
            self.set_header("Content-Range", f"bytes {span.start}-{span.stop - 1}/{size}")
        else:
            self.set_status(416)
            self.set_header("Content-Range", f"bytes */{size}")
        self.set_header("Content-Length", len(span))
        self.set_header("Content-Type", "application/octet-stream")
        self.set_header("Accept-Ranges", "bytes")
        self.set_header("Cache-Control", "private, no-store")
        self.set_header("X-Content-Type-Options", "nosniff")
        return span


def requested_range(header: str | None, size: int) -> range | None:
    """The bytes of a file that a Range header asks for. It is empty if they are past the end.

    None is the whole file. HTTP lets a server ignore a malformed header, or one with many ranges.
    """
    if not (match := _RANGE.fullmatch(header or "")) or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


def _read_block(path: str, span: range) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.pread(descriptor, min(len(span), BLOCK_BYTES), span.start)
    finally:
        os.close(descriptor)
