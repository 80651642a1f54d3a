"""Keeping a table's fingerprints in step with those of its published versions.

The fingerprint of appended, upserted or derived values is made from the steps that led to them,
so that no old data has to be read. Other steps can lead to the same values, and injectlab 0.1
described its steps in another way. In both cases the files decide.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from injectlab.errors import InjectlabError
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import fingerprint
from injectlab.store.records.loads import LoadLog
from injectlab.store.records.packages import Output, Version
from injectlab.store.records.tables import Part, Table
from injectlab.tables.derived.recompute import alignment
from injectlab.tables.load.compare import has_same_rows
from injectlab.tables.load.load_log import are_same_loads
from injectlab.tables.scan import Scanner, removal


def match_changed_tables(draft: Draft) -> None:
    """Apply `match_versions` to each table whose parts the draft has changed."""
    for _, new in draft.changed(Table):
        if new:
            match_changed_table(draft, new.name)


def match_changed_table(draft: Draft, name: str) -> Table:
    """The same for one table, which is returned."""
    old, new = draft.base.get(Table, name), draft.require(Table, name)
    if old is None or old.parts != new.parts:
        draft.put(new := match_versions(draft, new))
    return new


def match_versions(draft: Draft, table: Table) -> Table:
    """Give the parts and the loads published fingerprints if, and only if, they are the same."""
    if table.is_withheld or any(part.is_withheld for part in table.parts):
        return table
    published = list(_published(draft, table))
    table = _match_parts(draft, table, [part for was in published for part in was.parts])
    for was in published:
        with suppress(InjectlabError):  # A yanked version's files may have been collected.
            if _is_loaded_again(draft, was.ledger, table.ledger):
                return replace(table, ledger=was.ledger)
    return table


def _is_loaded_again(draft: Draft, was: LoadLog, now: LoadLog) -> bool:
    """Whether the same loads have other fingerprints, as their rows were cut into other files."""
    marks = [(log.dates, [load.content for load in log.recent]) for log in (was, now)]
    return was.content == now.content and marks[0] != marks[1] and are_same_loads(draft, was, now)


def _match_parts(draft: Draft, table: Table, published: Sequence[Part]) -> Table:
    parts = tuple(
        replace(part, content=_content(draft, table, part, published)) for part in table.parts
    )
    if parts == table.parts:
        return table
    new, log = replace(table, parts=parts), table.ledger
    if log.content == table.base.content:
        log = replace(log, content=new.base.content)
    aligned = (
        replace(part, aligned=alignment(new, part))
        if part in new.additions and part.aligned == alignment(table, part)
        else part
        for part in parts
    )
    return replace(new, parts=tuple(aligned), ledger=log)


def _published(draft: Draft, table: Table) -> Iterator[Table]:
    """The table in each package's latest version, and in any later one that was yanked."""
    for state in (output.state for output in draft.all(Output) if table.id in output.published):
        for ref in map(state.ref, range(state.latest or state.last, state.last + 1)):
            with suppress(InjectlabError):  # Tables can be changed while the hub is down.
                version = draft.get(Version, str(ref)) or draft.realm.hub.version(ref)
                yield from (was for was in version.tables if was.id == table.id)


def _content(draft: Draft, table: Table, part: Part, published: Sequence[Part]) -> str:
    hashes = _hashes(part)
    if part.injected or part.link or not published or removal(draft.realm, table):
        return part.content
    scanner = Scanner.of(draft.project, table)
    alike = (was for was in published if _rule(was) == _rule(part) and not was.injected)
    same = [w.content for w in alike if _hashes(w) == hashes or has_same_rows(scanner, w, part)]
    if same:
        return part.content if part.content in same else same[0]
    # injectlab 0.1 left out the key of an upsert. Compaction would have changed the files' sizes.
    rivals = [_sizes(was) for was in published if was.content == part.content]
    is_taken = part.recipe is None and _sizes(part) in rivals
    return fingerprint(part.content, hashes) if is_taken else part.content


def _hashes(part: Part) -> list[str]:
    return [file.hash for file in part.all_files]


def _sizes(part: Part) -> list[int]:
    return [file.rows for file in part.files]


def _rule(part: Part) -> object:
    return getattr(part.recipe, "sql", None), getattr(part.recipe, "labels", None)
