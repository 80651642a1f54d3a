"""The loads that a run of package versions holds."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from msgspec import Struct

from injectlab.flows.products.offers import why_freed
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.loads import Load, LoadLog, RowRange
from injectlab.store.records.products import Place
from injectlab.store.records.tables import Table
from injectlab.tables.load.load_log import load_log_of, loads
from injectlab.tables.row_ranges import owned_rows
from injectlab.tables.scan import Scanner


class DiscoveredLoad(Struct, frozen=True):
    """A load, the first version that held it, and a place where it is just as it was then."""

    load: Load
    since: int
    place: Place


class _AppendRun:
    """Versions of a table that differ only by appends, so that the last holds all their loads."""

    def __init__(self, table: Table, ledger: LoadLog, freed: bool) -> None:
        self.versions: list[int] = []
        self.last_loads: list[int] = []
        self.add(table, ledger, freed)

    def add(self, table: Table, ledger: LoadLog, freed: bool) -> None:
        self.table, self.ledger, self.freed = table, ledger, freed
        self.versions.append(table.via[0].package.version)
        self.last_loads.append(ledger.recent[-1].number)

    def goes_on_in(self, ledger: LoadLog, freed: bool) -> bool:
        is_continued = self.ledger.recent[-1] in ledger.recent
        return is_continued and ledger.updates == self.ledger.updates and freed <= self.freed

    def sightings(self, realm: RealmStore) -> Iterator[DiscoveredLoad]:
        ledger, scanner = self.ledger, Scanner(realm, self.table)
        if self.freed and (ledger.older or ledger.updates):  # Its ledger went with its rows.
            return
        found = loads(ledger, scanner.files)
        spans = [RowRange(load.number, load.start, load.rows, load.day) for load in found]
        rows = {rank: span.rows for rank, span in enumerate(spans)}
        if ledger.updates:
            owned = owned_rows(spans, scanner.files(ledger.updates))
            rows = dict(owned.group_by("rank").len().collect().rows())
        for rank, (load, span) in enumerate(zip(found, spans, strict=True)):
            since = self.versions[bisect_left(self.last_loads, load.number)]
            place = Place(self.versions[-1], self.table.id, span, rows.get(rank, 0))
            yield DiscoveredLoad(load, since, place)


def discover_loads(
    realm: RealmStore, tables: Iterable[tuple[str, Table]]
) -> Iterator[tuple[str, DiscoveredLoad]]:
    """Each entity's loads, in order, from its table in each version.

    A thousand versions that each appended once cost one reading of the ledger.
    """
    stretches: dict[str, _AppendRun] = {}
    for entity, table in tables:
        freed = bool(why_freed(realm, table))
        ledger = load_log_of(table, realm.hub.version(table.via[0].package).created.date())
        if (stretch := stretches.get(entity)) and stretch.goes_on_in(ledger, freed):
            stretch.add(table, ledger, freed)
            continue
        if stretch:
            yield from ((entity, sighting) for sighting in stretch.sightings(realm))
        stretches[entity] = _AppendRun(table, ledger, freed)
    for entity, stretch in stretches.items():
        yield from ((entity, sighting) for sighting in stretch.sightings(realm))
