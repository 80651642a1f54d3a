"""Finding the loads in a series of package versions."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from msgspec import Struct

from injectlab.flows.products.offers import why_collected
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.loads import Load, LoadLog
from injectlab.store.records.products import Place
from injectlab.store.records.tables import Table
from injectlab.tables.load.load_log import load_log_of, loads
from injectlab.tables.row_ranges import count_owned
from injectlab.tables.scan import Scanner


class DiscoveredLoad(Struct, frozen=True):
    """A load, the first version that held it, and a place where its rows are unchanged."""

    load: Load
    since: int
    place: Place


class _AppendRun:
    """Versions of a table that differ only by appends, so that the last holds all their loads."""

    def __init__(self, table: Table, load_log: LoadLog, collected: bool) -> None:
        self.versions: list[int] = []
        self.last_loads: list[int] = []
        self.add(table, load_log, collected)

    def add(self, table: Table, load_log: LoadLog, collected: bool) -> None:
        self.table, self.load_log, self.collected = table, load_log, collected
        self.versions.append(table.via[0].package.version)
        self.last_loads.append(load_log.recent[-1].number)

    def continues_in(self, load_log: LoadLog, collected: bool) -> bool:
        is_continued = self.load_log.recent[-1] in load_log.recent
        has_same_updates = load_log.updates == self.load_log.updates
        return is_continued and has_same_updates and collected <= self.collected

    def discover(self, realm: RealmStore) -> Iterator[DiscoveredLoad]:
        load_log, scanner = self.load_log, Scanner(realm, self.table)
        if self.collected and (load_log.older or load_log.updates):
            return  # gc deleted the load log's files together with the rows.
        found = loads(load_log, scanner.files)
        ranges = [load.span for load in found]
        rows = [row_range.rows for row_range in ranges]
        if load_log.updates:
            rows = count_owned(ranges, scanner.files(load_log.updates))
        for rank, (load, row_range) in enumerate(zip(found, ranges, strict=True)):
            since = self.versions[bisect_left(self.last_loads, load.number)]
            place = Place(self.versions[-1], self.table.id, row_range, rows[rank])
            yield DiscoveredLoad(load, since, place)


def discover_loads(
    realm: RealmStore, tables: Iterable[tuple[str, Table]]
) -> Iterator[tuple[str, DiscoveredLoad]]:
    """Yield each entity's loads in order, given its table in each version.

    A thousand versions that each appended once need only one read of the load log.
    """
    runs: dict[str, _AppendRun] = {}
    for entity, table in tables:
        collected = bool(why_collected(realm, table))
        load_log = load_log_of(table, realm.hub.version(table.via[0].package).created.date())
        if (run := runs.get(entity)) and run.continues_in(load_log, collected):
            run.add(table, load_log, collected)
            continue
        if run:
            yield from ((entity, found) for found in run.discover(realm))
        runs[entity] = _AppendRun(table, load_log, collected)
    for entity, run in runs.items():
        yield from ((entity, found) for found in run.discover(realm))
