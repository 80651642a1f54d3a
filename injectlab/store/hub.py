"""The hub: package versions, what is known of their sources, and pins."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

from injectlab.errors import AccessError, UnreachableError
from injectlab.store import codec
from injectlab.store.log import Log
from injectlab.store.names import fold
from injectlab.store.objects import Objects
from injectlab.store.records.packages import PackageState, Pin, Version
from injectlab.store.records.tables import PackageRef

P = ParamSpec("P")
R = TypeVar("R")

MARKER = "hub.json"
_RELEASED = ".released"


def _reaching(method: Callable[Concatenate["Hub", P], R]) -> Callable[Concatenate["Hub", P], R]:
    @wraps(method)
    def call(hub: "Hub", /, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(hub, *args, **kwargs)
        except PermissionError as error:
            raise AccessError(
                f"You may not use {error.filename}. Ask the package's owner to share it with you."
            ) from None
        except OSError as error:
            raise hub.unreachable(error.strerror or str(error)) from error

    return call


class Hub:
    """Every method raises UnreachableError rather than take a silent hub for an empty one."""

    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self._states: dict[str, Log[PackageState]] = {}
        self._version = lru_cache(maxsize=2048)(self._read_version)

    def unreachable(self, cause: str) -> UnreachableError:
        return UnreachableError(
            f"The hub {self.objects.describe('')} cannot be reached: {cause}. "
            "Try again when it is back."
        )

    @_reaching
    def start(self) -> None:
        """Make the hub, unless it exists."""
        if self.objects.stamp(MARKER) is None:
            self.objects.create(MARKER, codec.seal({}))

    @_reaching
    def names(self) -> list[str]:
        """Every name that was ever claimed, folded."""
        return sorted(self._listing("packages"))

    @_reaching
    def state(self, name: str) -> PackageState | None:
        """The package that has this name or, if it was deleted, had it last."""
        if latest := self._log(name).latest():
            return latest[1]
        self._check_present()
        return None

    def state_of(self, ref: PackageRef) -> PackageState | None:
        """The very package that `ref` points at, even if its name has been made again."""
        current = self.state(ref.name)
        candidates = (current, *current.former) if current else ()
        return next((state for state in candidates if state.id == ref.id), None)

    @_reaching
    def update_state(
        self, name: str, update: Callable[[PackageState | None], PackageState | None]
    ) -> PackageState | None:
        """Commit `update(current)`, again if another writer is first. Return what then stands."""
        self._check_present()
        log = self._log(name)
        while True:
            number, current = log.latest() or (0, None)
            wanted = update(current)
            if wanted is None or wanted == current:
                return current
            if log.append(number + 1, wanted):
                return wanted

    @_reaching
    def version(self, ref: PackageRef) -> Version:
        return self._version(ref)

    @_reaching
    def has_version(self, name: str, number: int) -> bool:
        return self.objects.stamp(_version_key(name, number)) is not None

    @_reaching
    def add_version(self, version: Version) -> None:
        self._check_present()
        self.objects.create(
            _version_key(version.ref.name, version.ref.version), codec.seal(version)
        )

    @_reaching
    def pins(self, name: str, *, released: bool = False) -> list[Pin]:
        """The pins on every package that has had this name. One that cannot be read is an error."""
        folder = f"pins/{fold(name)}"
        found = []
        for entry in sorted(self._listing(folder)):
            if released or not entry.endswith(_RELEASED):
                key = f"{folder}/{entry}"
                data = self.objects.read(key)
                if data is None and released:  # It was released since the listing.
                    data = self.objects.read(key + _RELEASED)
                if data is not None:
                    found.append(codec.unseal(data, Pin, self.objects.describe(key)))
        return found

    @_reaching
    def put_pin(self, pin: Pin) -> None:
        """Write a pin. A released one changes its key, so that listing consumers skips it."""
        self._check_present()
        self.objects.replace(_pin_key(pin), codec.seal(pin))
        if pin.released:
            self.objects.delete(_pin_key(pin).removesuffix(_RELEASED))

    @_reaching
    def remove_pin(self, pin: Pin) -> None:
        self.objects.delete(_pin_key(pin))

    @_reaching
    def scripts(self) -> list[str]:
        return sorted(self._listing("scripts"))

    @_reaching
    def script(self, name: str, kind: type[R]) -> R | None:
        """A shared script, or None."""
        key = f"scripts/{fold(name)}"
        if (data := self.objects.read(key)) is None:
            self._check_present()
            return None
        return codec.unseal(data, kind, self.objects.describe(key))

    @_reaching
    def put_script(self, name: str, script: object | None) -> None:
        """Share a script or, given None, withdraw it."""
        self._check_present()
        if script is None:
            self.objects.delete(f"scripts/{fold(name)}")
        else:
            self.objects.replace(f"scripts/{fold(name)}", codec.seal(script))

    def _log(self, name: str) -> Log[PackageState]:
        key = fold(name)
        if key not in self._states:
            self._states[key] = Log(self.objects, f"packages/{key}/state", PackageState)
        return self._states[key]

    def _read_version(self, ref: PackageRef) -> Version:
        key = _version_key(ref.name, ref.version)
        if (data := self.objects.read(key)) is None:
            self._check_present()
            raise codec.damaged(self.objects.describe(key), "it is missing")
        return codec.unseal(data, Version, self.objects.describe(key))

    def _listing(self, prefix: str) -> list[str]:
        if not (names := self.objects.names(prefix)):
            self._check_present()
        return names

    def _check_present(self) -> None:
        """An unmounted folder looks empty: only the marker tells the two apart."""
        if self.objects.stamp(MARKER) is None:
            raise self.unreachable(f"its {MARKER} is not there")


def _version_key(name: str, number: int) -> str:
    return f"packages/{fold(name)}/versions/{number}"


def _pin_key(pin: Pin) -> str:
    return f"pins/{fold(pin.package.name)}/{pin.name}{_RELEASED if pin.released else ''}"
