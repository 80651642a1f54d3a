"""The routes for a project's data files: listing, uploading, removing, and links to read them."""

import asyncio
import os
import shutil
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Annotated, BinaryIO

import msgspec
import xxhash

from injectlab.errors import AccessError, InjectlabError, InputError
from injectlab.service.access import Access
from injectlab.service.handlers import ServiceHandler, Site
from injectlab.service.records import claim_project
from injectlab.service.store import Store
from injectlab.store.backends.local import make_folder, sync
from injectlab.store.files.datafiles import read_blocks
from injectlab.store.files.external import read_footer
from injectlab.store.records.base import DataFile, FileId, Id, new_id
from injectlab.store.records.service import MAX_FOOTERS, Splice

MAX_FILE_BYTES = 2**34
MAX_ID_LIST_BYTES = 2**24

_INCOMING = "incoming"
_WRITE_BYTES = 2**20
_MAX_FOOTER_BYTES = 2**17

_Files = list[tuple[Id, FileId]]
_SplicesSize = Annotated[int, msgspec.Meta(ge=0, le=_WRITE_BYTES)]  # So the first block has them.
_Size = Annotated[int, msgspec.Meta(ge=0, lt=2**63 - 1)]


def discard_unfinished(store: Store) -> None:
    """Remove the uploads that a killed service left."""
    shutil.rmtree(store.folder.describe(_INCOMING), ignore_errors=True)
    make_folder(store.folder.describe(_INCOMING))


class FilesHandler(ServiceHandler):
    """The files of one project that the caller may read. POST removes those that it lists."""

    max_body_bytes = MAX_ID_LIST_BYTES

    async def get(self, project: str) -> None:
        ids = await self.run(self.access.file_ids, project)
        self.send(await self.run(self.site.store.copies, project, ids))

    async def post(self, project: str) -> None:
        await self.change(self._remove, project)

    def _remove(self, project: str) -> None:
        if self.site.store.owner_of_project(project) != self.caller.user:
            raise AccessError("Only a project's owner can remove its files.")
        self.site.store.remove_files(project, self.decode(list[FileId]))
        self.site.store.changed()


class LinksHandler(ServiceHandler):
    """Signed links to the files in a list of `[project id, file id]`."""

    max_body_bytes = MAX_ID_LIST_BYTES

    async def post(self) -> None:
        self.send(await self.run(self._sign))

    def _sign(self) -> list[str]:
        _check_open(self.access, files := self.decode(_Files))
        signer = self.site.signer
        lease = signer.leases.grant(self.token, partial(_may_read, self.site, self.token))
        return [signer.sign(self.site.store.data_key(*file), lease).path for file in files]


class FootersHandler(ServiceHandler):
    """The Parquet footers of the files in such a list. One that is large or absent is null."""

    async def post(self) -> None:
        self.send(await self.run(lambda: msgspec.Raw(msgspec.json.encode(self._footers()))))

    def _footers(self) -> list[bytes | None]:
        if len(files := self.decode(_Files)) > MAX_FOOTERS:
            raise InputError(f"Ask for at most {MAX_FOOTERS} footers at a time.")
        _check_open(self.access, files)
        return [_footer(self.site.store.data_path(*file)) for file in files]


def _footer(path: str) -> bytes | None:
    with suppress(FileNotFoundError):
        return read_footer(path, Path(path).stat().st_size, _MAX_FOOTER_BYTES)
    return None


def _check_open(access: Access, files: _Files) -> None:
    allowed = {project: set(access.file_ids(project)) for project in dict(files)}
    if not all(file_id in allowed[project] for project, file_id in files):
        raise AccessError(
            "These data files are no longer open to you: their package was narrowed, or they "
            "were deleted or cleaned up. Get the table again, and ask its owner if that fails."
        )


def _may_read(site: Site, token: str, key: str) -> bool:
    """Whether a token would get a new link to the data file at `key`."""
    path = PurePosixPath(key)
    with suppress(InjectlabError):
        access = Access(site.store, site.accounts.sign_in(token))
        return path.stem in access.file_ids(path.parent.name)
    return False


class RoomHandler(ServiceHandler):
    """Refuses if the number of bytes in the body would not fit in the caller's quota."""

    async def post(self) -> None:
        await self.change(self.site.quota.check, self.caller.user, self.decode(_Size))


class IncomingFile:
    """An upload under way. It takes its place only when it is whole, checked and durable.

    Its first `splices_size` bytes are a JSON list of splices. The rest are the bytes between those.
    """

    def __init__(self, store: Store, file: DataFile, splices_size: int) -> None:
        self.store, self.file = store, file
        self._splices_size, self._splices = splices_size, deque[Splice]()
        self.path = Path(store.root, _INCOMING, f"{file.project}-{new_id()}")
        self._hash, self._written = xxhash.xxh3_128(), 0
        self.path.touch(0o600)
        os.truncate(self.path, file.size)  # So that all of it counts toward the quota.

    def write(self, block: bytes) -> None:
        rest = memoryview(block)[self._splices_size :]
        if self._splices_size:
            self._splices += _decode_splices(block[: self._splices_size])
            self._splices_size = 0
        with self.path.open("r+b") as output:
            output.seek(self._written)
            while self._splices and 0 <= (gap := self._splices[0].at - self._written) <= len(rest):
                self._append(output, rest[:gap])
                self._copy(output, self._splices.popleft())
                rest = rest[gap:]
            self._append(output, rest)

    def finish(self) -> None:
        try:
            self._check_and_place(self.file)
        finally:
            self.discard()

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def _copy(self, output: BinaryIO, splice: Splice) -> None:
        """Only the project's owner can upload to it, so the source is never another user's."""
        source = self.store.data_path(self.file.project, splice.source)
        try:
            for block in read_blocks(source, range(splice.start, splice.start + splice.size)):
                self._append(output, block)
        except FileNotFoundError:
            raise InputError(f"The project has no file {splice.source} to copy from.") from None

    def _append(self, output: BinaryIO, block: bytes | memoryview) -> None:
        if not os.fstat(output.fileno()).st_nlink:  # The quota no longer sees what it would take.
            raise InputError("The upload was broken off.")
        self._written += len(block)
        if self._written > self.file.size:
            raise InputError(f"The upload is larger than its {self.file.size} bytes.")
        output.write(block)
        self._hash.update(block)

    def _check_and_place(self, file: DataFile) -> None:
        if (self._written, self._hash.hexdigest()) != (file.size, file.hash):
            raise InputError(
                f"Data file {file.id} did not arrive with its recorded size and hash. Run %doctor "
                "in its project, and publish again."
            )
        os.utime(self.path, (file.mtime, file.mtime))
        sync(str(self.path))
        target = Path(self.store.data_path(file.project, file.id))
        make_folder(str(target.parent))
        with self.store.lock:
            if target.exists():
                self.store.remove_files(file.project, [file.id])
            self.path.replace(target)
        sync(str(target.parent))


def _decode_splices(text: bytes) -> list[Splice]:
    try:
        return msgspec.json.decode(text, type=list[Splice])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"The upload's splices are not as expected: {error}.") from None


class UploadHandler(ServiceHandler):
    """Streams one file to the disk. The query has the `size`, `mtime` and `hash` of its record.

    If the body starts with splices, `splices` is how many bytes they take.
    """

    SUPPORTED_METHODS = ("PUT",)  # `prepare` begins the upload.
    max_body_bytes = MAX_FILE_BYTES

    def initialize(self, site: Site) -> None:
        super().initialize(site)
        self._incoming: IncomingFile | None = None
        self._failure: Exception | None = None
        self._is_closed = False

    async def prepare(self) -> None:
        await super().prepare()
        file, splices_size = self._described()
        self.limit_body(file.size + splices_size)
        try:
            self._incoming = await self.change(self._begin, file, splices_size)
        except InjectlabError as error:
            self._failure = error  # A client hears an answer only once it has sent the whole file.
        if self._is_closed:
            self.on_finish()

    async def data_received(self, chunk: bytes) -> None:
        self._body += chunk
        if len(self._body) >= _WRITE_BYTES:
            await self._write()

    async def put(self, *_: str) -> None:
        await self._write()
        if self._failure:
            raise self._failure
        incoming, self._incoming = self._incoming, None  # It finishes even if the client goes.
        if incoming:
            await self.run(incoming.finish)

    def on_finish(self) -> None:
        if self._incoming:
            asyncio.get_running_loop().run_in_executor(None, self._incoming.discard)
            self._incoming = None

    def on_connection_close(self) -> None:
        super().on_connection_close()
        self._is_closed = True
        self.on_finish()

    def _described(self) -> tuple[DataFile, int]:
        fields = {name: self.get_query_argument(name) for name in ("size", "mtime", "hash")}
        fields |= {"project": self.path_args[0], "id": self.path_args[1], "rows": "0"}
        splices = self.get_query_argument("splices", "0")
        try:
            file = msgspec.convert(fields, DataFile, strict=False)
            splices_size = msgspec.convert(splices, _SplicesSize, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"The upload is not described well: {error}.") from None
        if not (0 <= file.size <= MAX_FILE_BYTES and 0 <= file.mtime < 2**32):
            raise InputError(f"A file needs a time, and can have at most {MAX_FILE_BYTES} bytes.")
        return file, splices_size

    def _begin(self, file: DataFile, splices_size: int) -> IncomingFile:
        self.site.quota.charge(self.caller.user, file.size)
        claim_project(self.access, file.project)
        return IncomingFile(self.site.store, file, splices_size)

    async def _write(self) -> None:
        block, self._body = self.body, bytearray()
        if self._incoming and not self._failure:
            try:
                await self.run(self._incoming.write, block)
            except (OSError, InputError) as error:
                self._failure = error
