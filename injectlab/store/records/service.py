"""What the hub service and its client tell each other, beside the hub's own records."""

from typing import Annotated, Literal

from msgspec import Meta, Raw

from injectlab.store.records.base import FileId, Id, Record
from injectlab.store.records.packages import PackageState, Pin

USER_HEADER = "Injectlab-User"
"""Whose realm is asking. The service refuses a token that is someone else's."""

MAX_FOOTERS = 32
"""For one request."""

MAX_SPLICES = 10_000
"""For one upload. Their JSON then takes less than a megabyte."""

_Bytes = Annotated[int, Meta(ge=0, lt=2**48)]


class Failure(Record, frozen=True):
    """The body of an error. `kind` is the name of the exception."""

    kind: str
    message: str


class SignIn(Record, frozen=True):
    """Who the caller is.

    Attributes:
        share_with: The audience of a new package whose author names none.
        run_id: It changes whenever the service starts.
    """

    user: str
    share_with: tuple[str, ...] | None = None
    run_id: str = ""


class DirectoryEntry(Record, frozen=True):
    """A user with their groups, or a group."""

    kind: Literal["user", "group"]
    name: str
    groups: tuple[str, ...] = ()


class Copy(Record, frozen=True):
    """The size and modification time of an uploaded file."""

    size: int
    mtime_ns: int


class Splice(Record, frozen=True, array_like=True):
    """The `size` bytes `at` a place in an upload, which the service copies from a file it has.

    That file, `source`, is of the same project. The bytes begin there at `start`.
    """

    at: _Bytes
    size: _Bytes
    source: FileId
    start: _Bytes


class PackageView(Record, frozen=True):
    """What the caller may see of a package.

    Attributes:
        number: That of `state` in the package's log.
        refusal: Why the caller gets no state, if it is another's or is damaged.
        pins: Those that are held.
        files: Those of its source, as in `PackageCatalog`. They are left out if they are many.
    """

    number: int = 0
    state: PackageState | None = None
    refusal: Failure | None = None
    pins: tuple[Pin, ...] = ()
    files: dict[Id, dict[FileId, Copy]] = {}


class PackageCatalog(Record, frozen=True):
    """All that a listing needs.

    Attributes:
        records: Each package's latest version, by its key.
        files: Those of each package's source, by project id and file id.
    """

    packages: dict[str, PackageView]
    records: dict[str, Raw]
    files: dict[Id, dict[FileId, Copy]]
