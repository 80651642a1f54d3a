"""The protocol's requests and responses, as PROTOCOL.md in delta-io/delta-sharing gives them."""

import base64
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

import msgspec

from injectlab.errors import InputError
from injectlab.service.delta_sharing.files import SharedFile
from injectlab.store.records.base import fingerprint

T = TypeVar("T")
Json = dict[str, Any]
Count = Annotated[int, msgspec.Meta(ge=0)]

CAPABILITIES = "delta-sharing-capabilities"
VERSION = "delta-table-version"
MAX_PAGE = 500


class Paging(msgspec.Struct, rename="camel"):
    """The arguments of a call that lists names."""

    max_results: Count = MAX_PAGE
    page_token: str = ""

    def page(self, items: list[Json]) -> Json:
        """One page of items. Its token is the next name, so a new item makes none repeat."""
        first = read_token(self.page_token, str) if self.page_token else ""
        rest = sorted((i for i in items if i["name"] >= first), key=lambda item: item["name"])
        size = min(self.max_results, MAX_PAGE)
        more = {"nextPageToken": token(rest[size]["name"])} if len(rest) > size else {}
        return {"items": rest[:size], **more}


class TableRequest(msgspec.Struct, rename="camel"):
    """The arguments of a call about one table."""

    version: Count | None = None
    timestamp: str | None = None
    starting_timestamp: str | None = None
    starting_version: int | None = None
    limit_hint: Count | None = None
    predicate_hints: list[str] | str | None = None
    json_predicate_hints: str | None = None
    max_files: Annotated[int, msgspec.Meta(gt=0)] | None = None
    page_token: str | None = None
    include_refresh_token: bool | None = None
    refresh_token: str | None = None

    @property
    def limit(self) -> int | None:
        """How many of the first rows are enough. The client filters, so with a filter all are."""
        return None if self.predicate_hints or self.json_predicate_hints else self.limit_hint


class Position(msgspec.Struct, array_like=True):
    """Where a page of files starts. `table` is a fingerprint, because an erasure moves rows."""

    version: Count
    table: str
    file: Count


@dataclass(frozen=True)
class Format:
    """The form of a response, as the client's capabilities header asks for it."""

    is_delta: bool
    has_end: bool

    @classmethod
    def asked(cls, header: str) -> "Format":
        pairs = (part.partition("=") for part in header.lower().replace(" ", "").split(";"))
        values = {key: value.split(",") for key, _, value in pairs}
        formats = values.get("responseformat", ["parquet"])
        if not {"parquet", "delta"} & set(formats):
            raise InputError(f'The header {CAPABILITIES} must allow "parquet" or "delta".')
        return cls("parquet" not in formats, values.get("includeendstreamaction") == ["true"])

    @property
    def header(self) -> str:
        end = ";includeendstreamaction=true" if self.has_end else ""
        return f"responseformat={'delta' if self.is_delta else 'parquet'}{end}"

    def head(self, metadata: Json, version: int) -> list[Json]:
        """The two lines that start every response."""
        metadata = metadata | {
            "format": {"provider": "parquet", "options": {}},
            "partitionColumns": [],
            "configuration": {},
        }
        protocol: Json = {"minReaderVersion": 1}
        if self.is_delta:
            protocol = {"deltaProtocol": protocol | {"minWriterVersion": 2}}
            metadata = {"deltaMetadata": metadata}
        return [{"protocol": protocol}, {"metaData": metadata | {"version": version}}]

    def file(self, file: SharedFile, url: str, expires: int, version: int, time: datetime) -> Json:
        milliseconds = int(time.timestamp() * 1000)
        line = {
            "id": file.id,
            "version": version,
            "timestamp": milliseconds,
            "expirationTimestamp": expires * 1000,
        }
        add = {"partitionValues": {}, "size": file.size, "stats": f'{{"numRecords":{file.rows}}}'}
        if not self.is_delta:
            return {"file": line | add | {"url": url}}
        # delta-kernel fetches a path over HTTP only if it looks like a cloud store's signed URL.
        add |= {"path": f"{url}?sp=r", "modificationTime": milliseconds, "dataChange": True}
        return {"file": line | {"deltaSingleAction": {"add": add}}}


def read_arguments(arguments: Mapping[str, str], type_: type[T]) -> T:
    """Read a URL's query string."""
    try:
        return msgspec.convert(arguments, type_, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The request has a bad argument: {error}.") from None


def read_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f'"{text}" is not a time. Write it as 2026-01-31T12:00:00Z.') from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def token(value: object) -> str:
    """A token for the client to send back. It grants nothing, so it needs no signature."""
    return base64.urlsafe_b64encode(msgspec.json.encode(value)).decode()


def read_token(text: str, type_: type[T]) -> T:
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(text), type=type_)
    except (ValueError, msgspec.DecodeError):
        raise InputError("The token is not from this call. Start from the first page.") from None


def as_uuid(*ids: str) -> str:
    """A lasting id, in the form that the protocol recommends."""
    return str(uuid.UUID(fingerprint(*ids)))
