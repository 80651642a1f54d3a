"""Who uses a package."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime

import polars as pl

from injectlab.arguments import PackageName
from injectlab.errors import AccessError, StorageError
from injectlab.results import TIME, listing
from injectlab.sharing.packages.lookup import find_state, resolve_ref
from injectlab.store.realm.containers import container_of, display_name
from injectlab.store.realm.outside_readers import outside_readers
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import PackageState, Pin


def consumers(realm: RealmStore, /, package: PackageName) -> pl.DataFrame:
    """List the projects that use a package, through compound packages too.

    Args:
        package: The package, or name@3 for the consumers of one version.

    Returns:
        One row per pin: the project, its owner, the pinned version, and the compound package that
        it comes through, if any. A container is listed as `NAME (container)`. `last_used` is when
        the project last read a table or a file of the package, to within an hour. Each user
        who has read it through Delta Sharing has a row too, with the project `(Delta Sharing)`.

    Raises:
        NotFoundError: There is no such package.
        AccessError: The package is not shared with you.

    Examples:
        >>> _ = forecast.inject("retail_core")
        >>> realm.consumers("retail_core").select("project", "version").rows()
        [('forecast', 1)]
    """
    name, number = resolve_ref(realm, package)
    state = find_state(realm, name, deleted=True)
    pins = (pin for pin in consumer_pins(realm, state) if number in (None, pin.package.version))
    readers = [
        (
            *("(Delta Sharing)", reader.user, state.name, reader.version, reader.through),
            *("read", False, reader.since, reader.last_used),
        )
        for reader in outside_readers(realm.hub, state)
        if number in (None, reader.version)
    ]
    return consumer_listing(realm, pins, readers)


def consumer_pins(realm: RealmStore, state: PackageState) -> list[Pin]:
    """The pins of a package's consumers.

    A project that both injects and republishes a version is listed only for injecting it.
    """
    pins = [p for p in realm.hub.pins(state.name) if p.package.id == state.id and not p.pending]
    injecting = {(pin.consumer.id, pin.package) for pin in pins if pin.purpose == "injected"}
    pins = [
        p for p in pins if p.purpose != "packaged" or (p.consumer.id, p.package) not in injecting
    ]
    return sorted(pins, key=lambda pin: (pin.through or "", pin.consumer.owner, pin.consumer.name))


def consumer_listing(
    realm: RealmStore, pins: Iterable[Pin], more_rows: Iterable[tuple[object, ...]] = ()
) -> pl.DataFrame:
    rows = [
        (
            display_name(pin.consumer, realm.user),
            pin.consumer.owner,
            pin.package.name,
            pin.package.version,
            pin.through,
            pin.purpose,
            pin.follow,
            pin.created,
            time,
        )
        for pin, time in _with_last_use(realm, list(pins))
    ]
    return listing(
        [*rows, *more_rows],
        {
            **dict.fromkeys(["project", "owner", "package"], pl.String),
            "version": pl.Int64,
            **dict.fromkeys(["through", "purpose"], pl.String),
            "follow": pl.Boolean,
            **dict.fromkeys(["since", "last_used"], TIME),
        },
    )


def _with_last_use(realm: RealmStore, pins: list[Pin]) -> Iterator[tuple[Pin, datetime | None]]:
    """A project's pins on a package share one time, except that each kept version has its own.

    A pin that only serves its project's own packages is also used when those are read.
    """

    def user(pin: Pin) -> Hashable:
        return pin.name if pin.purpose == "kept" else (pin.consumer.id, pin.package.id)

    times: dict[Hashable, list[datetime]] = defaultdict(list)
    for pin in pins:
        if time := realm.hub.last_use(pin):
            times[user(pin)].append(time)
            if pin.through:
                times[_source_id(realm, pin.through), pin.package].append(time)
    for pin in pins:
        passes_on = pin.purpose == "packaged" or container_of(pin.consumer)
        downstream = times[pin.consumer.id, pin.package] if passes_on else []
        yield pin, max(times[user(pin)] + downstream, default=None)


def _source_id(realm: RealmStore, package: str) -> str | None:
    """The id of the project that publishes a package, if the caller may know it."""
    with suppress(AccessError, StorageError):
        if state := realm.hub.state(package):
            return state.source.id
    return None
