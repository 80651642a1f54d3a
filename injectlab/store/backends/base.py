"""The key-value interface that records are stored through, in a folder or in a bucket."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from injectlab.errors import InjectlabError, UnreachableError
from injectlab.store.access.users import NOBODY, People

P = ParamSpec("P")
R = TypeVar("R")
E = TypeVar("E", bound="_TranslatesErrors")


class ObjectStore(Protocol):
    """Small values under keys such as `packages/sales/state/3`.

    Every write is atomic, and durable once it returns. Failures are `OSError`s. `readers` may
    read a value beside its owners; a bucket knows no users, and opens all to its key holders.
    """

    def read(self, key: str) -> bytes | None:
        """The value, or None if there is none."""

    def stamp(self, key: str) -> Hashable | None:
        """Something that changes with the value, or None if there is none."""

    def names(self, prefix: str) -> list[str]:
        """The next segment of each key under `prefix`, in no order."""

    def create(self, key: str, value: bytes, *, readers: People = NOBODY) -> bool:
        """Write only if absent. Of several racing writers, exactly one gets True."""

    def replace(
        self, key: str, value: bytes, *, readers: People = NOBODY, durable: bool = True
    ) -> None:
        """Write. A value that is not `durable` may be stale or empty after a power cut."""

    def delete(self, key: str) -> None:
        """Remove the value, if there is one."""

    def describe(self, key: str) -> str:
        """The key's path or URL, for messages."""


class CredentialsError(OSError):
    """The server is up, but refuses the caller. `strerror` has the cause and the next step."""


class SetupError(OSError):
    """Waiting will not mend it. `strerror` has the cause and the next step."""


class _TranslatesErrors(Protocol):
    def failure(self, error: OSError) -> InjectlabError: ...


def translate_os_errors(method: Callable[Concatenate[E, P], R]) -> Callable[Concatenate[E, P], R]:
    """Decorate a method so that it raises `self.failure(error)` instead of an `OSError`."""

    @wraps(method)
    def call(self: E, /, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(self, *args, **kwargs)
        except OSError as error:
            raise self.failure(error) from error

    return call


def unreachable(hub: object, cause: str) -> UnreachableError:
    return UnreachableError(f"The hub {hub} cannot be reached: {cause}. Try again when it is back.")


def request_failure(hub: object, error: OSError) -> UnreachableError:
    """The error for a failed request. Refused credentials say nothing about a package either."""
    if isinstance(error, CredentialsError):
        return UnreachableError(f"The hub {hub} refuses your credentials: {error.strerror}.")
    if isinstance(error, SetupError):
        return UnreachableError(f"The hub {hub} cannot be reached: {error.strerror}.")
    return unreachable(hub, error.strerror or str(error))
