"""The routes under `<url>/delta-sharing`."""

import asyncio
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar, TypeVarTuple

from tornado.ioloop import PeriodicCallback
from tornado.web import RequestHandler

from injectlab.errors import InputError, NotFoundError, RefusedError
from injectlab.service.delta_sharing import protocol
from injectlab.service.delta_sharing.copies import Copies
from injectlab.service.delta_sharing.files import FileMaker, TableSlice, slices
from injectlab.service.delta_sharing.pandas_integers import ExactIntegers
from injectlab.service.delta_sharing.protocol import Format, Json, Paging, Position, TableRequest
from injectlab.service.delta_sharing.reads import note_read
from injectlab.service.delta_sharing.shares import (
    SCHEMA,
    Share,
    SharedTable,
    Shares,
    find_table,
    list_tables,
)
from injectlab.service.delta_sharing.workers import WorkerPool
from injectlab.service.handlers import ServiceHandler, Site
from injectlab.store.records.base import fingerprint

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

PREFIX = "delta-sharing"
MAX_LOOKUPS = 4
MAX_CONVERSIONS = 2

_SWEEP_INTERVAL = timedelta(minutes=1)
_ERROR_CODES = {
    400: "INVALID_PARAMETER_VALUE",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "RESOURCE_DOES_NOT_EXIST",
    429: "REQUEST_LIMIT_EXCEEDED",
}
_NO_CHANGES = (
    "The hub service has no change data feed, so a table cannot be streamed. Read a whole version."
)


class SharingHandler(ServiceHandler):
    """A call of the protocol."""

    # A query may wait long for a conversion, and must leave the service's own threads to downloads.
    threads = ThreadPoolExecutor(64)

    def initialize(  # type: ignore[override]
        self, site: Site, lookups: WorkerPool, maker: FileMaker
    ) -> None:
        super().initialize(site)
        self.lookups, self.maker = lookups, maker

    async def answer(self, work: Callable[[*Ts], T], *args: *Ts) -> T:
        """Like `run`. A refusal is a bad request, as a 403 would point to the token."""
        try:
            return await self.run(work, *args)
        except RefusedError as error:
            raise InputError(str(error)) from None

    def arguments(self, type_: type[T]) -> T:
        given = {name: self.get_query_argument(name) for name in self.request.query_arguments}
        return protocol.read_arguments(given, type_)

    def share(self, name: str, schema: str = SCHEMA) -> Share:
        share = Shares(self.access).find(name)
        share.check_schema(schema)
        return share

    def send(self, value: object) -> None:
        self.send_text(_as_text([value]), "application/json")

    def send_text(self, text: str, content_type: str) -> None:
        self.set_header("Content-Type", f"{content_type}; charset=utf-8")
        self.finish(text)

    async def send_page(self, items: Callable[[], list[Json]]) -> None:
        self.send(self.arguments(Paging).page(await self.answer(items)))

    def error_body(self, status: int, kind: str, message: str) -> object:
        code = _ERROR_CODES.get(status, "BAD_REQUEST" if status < 500 else "INTERNAL_ERROR")
        return {"errorCode": code, "message": message}


class SharesHandler(SharingHandler):
    async def get(self) -> None:
        await self.send_page(lambda: [share.item() for share in Shares(self.access).all()])


class ShareHandler(SharingHandler):
    async def get(self, share: str) -> None:
        self.send({"share": (await self.answer(self.share, share)).item()})


class SchemasHandler(SharingHandler):
    async def get(self, share: str) -> None:
        await self.send_page(lambda: [{"name": SCHEMA, "share": self.share(share).name}])


class TablesHandler(SharingHandler):
    async def get(self, *share_and_schema: str) -> None:
        await self.send_page(
            lambda: self.lookups.run(list_tables, self.access, self.share(*share_and_schema).name)
        )


class TableHandler(SharingHandler):
    """A call about one table. Its path has the names of the share, the schema and the table."""

    @property
    def form(self) -> Format:
        return Format.asked(self.request.headers.get(protocol.CAPABILITIES, ""))

    def table(self, query: TableRequest, describe: bool = False) -> SharedTable:
        share_name, schema, name = self.path_args
        share = self.share(share_name, schema)
        if query.starting_version is not None:
            raise InputError(_NO_CHANGES)
        if query.version is not None and query.timestamp:
            raise InputError("Give a version or a timestamp, and not both.")
        version = query.version
        if query.page_token:
            version = protocol.read_token(query.page_token, Position).version
        elif query.refresh_token:
            version = protocol.read_token(query.refresh_token, int)
        elif query.timestamp:
            version = share.version_at(protocol.read_time(query.timestamp))
        elif query.starting_timestamp:
            version = share.version_from(protocol.read_time(query.starting_timestamp))
        return self.lookups.run(find_table, self.access, share.name, name, version, describe)

    async def send_table(
        self,
        query: TableRequest,
        body: Callable[[SharedTable, TableRequest, Format], tuple[list[Json], Json]],
    ) -> None:
        """Send the table's metadata, then the lines and the end of the stream that `body` gives."""
        form = self.form
        shared = await self.answer(self.table, query, True)
        lines = form.head(shared.metadata, shared.version)
        files, end = await self.answer(body, shared, query, form)
        if form.has_end or query.max_files or query.include_refresh_token:
            files.append({"endStreamAction": end})
        self.set_header(protocol.VERSION, shared.version)
        self.set_header(protocol.CAPABILITIES, form.header)
        self.send_text(await self.answer(_as_text, lines + files), "application/x-ndjson")


class VersionHandler(TableHandler):
    async def get(self, *_: str) -> None:
        shared = await self.answer(self.table, self.arguments(TableRequest))
        self.set_header(protocol.VERSION, shared.version)

    head = get


class MetadataHandler(TableHandler):
    async def get(self, *_: str) -> None:
        await self.send_table(self.arguments(TableRequest), lambda *_: ([], {}))


class QueryHandler(TableHandler):
    async def post(self, *_: str) -> None:
        await self.send_table(
            self.decode(TableRequest) if self.body else TableRequest(), self._files
        )

    def table(self, query: TableRequest, describe: bool = False) -> SharedTable:
        """Its schema is that of the files that this client gets."""
        shared = super().table(query, describe)
        schema = self._exact(shared).describe(shared.metadata["schemaString"])
        return replace(shared, metadata=shared.metadata | {"schemaString": schema})

    @property
    def _is_python(self) -> bool:
        return self.request.headers.get("User-Agent", "").startswith("Delta-Sharing-Python/")

    def _exact(self, shared: SharedTable) -> ExactIntegers:
        rounded = self.maker.rounded_columns(self.access, shared.table)
        return ExactIntegers.choose(rounded, is_python=self._is_python, is_delta=self.form.is_delta)

    def _files(
        self, shared: SharedTable, query: TableRequest, form: Format
    ) -> tuple[list[Json], Json]:
        version, created = shared.version, shared.created
        wanted, next_page = _page(slices(shared.table, query.limit), query, version)
        # PyArrow reads every codec. For other clients, only Delta's usual ones are certain.
        files = self.maker.files(
            self.access, shared.table, wanted, self._exact(shared), any_codec=self._is_python
        )
        note_read(self.site.store, self.caller.user, shared.table)
        links = [self.site.signer.sign(file.key) for file in files]
        lines = [
            form.file(file, f"{self.public_url}/{link.path}", link.expires, version, created)
            for file, link in zip(files, links, strict=True)
        ]
        end = {
            "nextPageToken": next_page,
            "refreshToken": protocol.token(version) if query.include_refresh_token else None,
            "minUrlExpirationTimestamp": links[0].expires * 1000 if links else None,
        }
        return lines, {key: value for key, value in end.items() if value}


class ChangesHandler(SharingHandler):
    def get(self, *_: str) -> None:
        raise InputError(_NO_CHANGES)


class UnknownCallHandler(SharingHandler):
    async def prepare(self) -> None:
        raise NotFoundError("The hub service does not answer this Delta Sharing call.")


class EndpointHandler(ServiceHandler):
    """The endpoint for a profile file. A realm may reach the service at an internal address."""

    def get(self) -> None:
        self.send(f"{self.public_url}/{PREFIX}")


def routes(site: Site) -> list[tuple[str, type[RequestHandler], dict[str, Any]]]:
    """Make the cache of converted copies, and the routes, relative to the service's URL."""
    copies = Copies(site.store.root, site.converted_bytes, site.signer.lifetime.total_seconds())
    site.store.on_remove.append(copies.discard)
    PeriodicCallback(partial(asyncio.to_thread, copies.discard_orphans), _SWEEP_INTERVAL).start()
    share = f"{PREFIX}/shares/([^/]+)"
    table = f"{share}/schemas/([^/]+)/tables/([^/]+)"
    handlers: dict[str, type[SharingHandler]] = {
        f"{PREFIX}/shares": SharesHandler,
        share: ShareHandler,
        f"{share}/schemas": SchemasHandler,
        f"{share}/schemas/([^/]+)/tables": TablesHandler,
        f"{share}/all-tables": TablesHandler,
        f"{table}(?:/version)?": VersionHandler,
        f"{table}/metadata": MetadataHandler,
        f"{table}/query": QueryHandler,
        f"{table}/changes": ChangesHandler,
        f"{PREFIX}/.*": UnknownCallHandler,
    }
    lookups = WorkerPool(site, MAX_LOOKUPS)  # Apart, so that they do not wait behind conversions.
    maker = FileMaker(copies, lookups, WorkerPool(site, MAX_CONVERSIONS))
    given = {"site": site, "lookups": lookups, "maker": maker}
    return [
        (f"api/{PREFIX}", EndpointHandler, {"site": site}),
        *((path, handler, given) for path, handler in handlers.items()),
    ]


def _as_text(lines: Sequence[object]) -> str:
    """It is ASCII, because Python's client also ends a line at U+2028 and the like."""
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def _page(
    every: list[TableSlice], query: TableRequest, version: int
) -> tuple[list[TableSlice], str | None]:
    """The slices of the page that a query asks for, and the token of the next page."""
    if not (query.max_files or query.page_token):
        return every, None
    table = fingerprint(every)
    start = Position(version, table, 0)
    if query.page_token:
        start = protocol.read_token(query.page_token, Position)
    if start.table != table:
        raise InputError("The page token is not for this table as it is now. Start again.")
    end = start.file + (query.max_files or len(every))
    next_page = protocol.token(Position(version, table, end)) if end < len(every) else None
    return every[start.file : end], next_page
