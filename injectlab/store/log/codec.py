"""Records as bytes: JSON, with the format version and a checksum."""

from typing import TypeVar

import msgspec
import xxhash

from injectlab.errors import StorageError
from injectlab.store.backends.base import ObjectStore

FORMAT = 2

R = TypeVar("R")


class _Versioned(msgspec.Struct):
    format: int


class _Envelope(_Versioned):
    checksum: str = ""
    record: msgspec.Raw = msgspec.Raw(b"null")


def seal(record: object, *, format: int = FORMAT) -> bytes:
    body = msgspec.json.encode(record)
    return msgspec.json.encode(_Envelope(format, xxhash.xxh3_64_hexdigest(body), msgspec.Raw(body)))


def unseal(data: bytes, kind: type[R], where: str) -> R:
    """The record in `data`, or a StorageError if it is damaged or too new."""
    envelope = decode(data, _Envelope, where)
    _check_format(envelope, where)
    if xxhash.xxh3_64_hexdigest(envelope.record) != envelope.checksum:
        raise damaged(where, "its checksum does not match")
    return decode(envelope.record, kind, where)


def load(objects: ObjectStore, key: str, kind: type[R]) -> R | None:
    """The record stored under `key`, or None if there is none."""
    data = objects.read(key)
    return None if data is None else unseal(data, kind, objects.describe(key))


def decode_plain(data: bytes, kind: type[R], where: str) -> R:
    """Decode a record that carries its own `format` and no checksum."""
    _check_format(decode(data, _Versioned, where), where)
    return decode(data, kind, where)


def decode(data: bytes | msgspec.Raw, kind: type[R], where: str) -> R:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise damaged(where, str(error)) from None


def damaged(where: str, cause: str) -> StorageError:
    return StorageError(
        f"The record {where} is damaged: {cause}. Nothing was changed. Restore it from a backup; "
        "%doctor finds any others."
    )


def _check_format(record: _Versioned, where: str) -> None:
    if record.format > FORMAT:
        raise StorageError(
            f"{where} has format {record.format}, which is newer than format {FORMAT} of this "
            "injectlab. Upgrade injectlab to open it."
        )
