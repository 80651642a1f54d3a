"""Committing built files as a workspace's tables. Workers never do this."""

from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.flows.distribution.build import BuildResult
from injectlab.flows.distribution.plan import PlannedLoad, table_fingerprint
from injectlab.sharing.inject.preconditions import check_injectable
from injectlab.sharing.packages.attachments import tables_from
from injectlab.sharing.packages.package import Package
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import new_id
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.packages import Input
from injectlab.store.records.tables import Table
from injectlab.store.records.workspaces import Delivery
from injectlab.tables.derived.recompute import with_additions
from injectlab.tables.load.put import replace_rows


def put_built(draft: Draft, load: PlannedLoad, built: BuildResult) -> None:
    """Put the files in the draft, unless another writer has made them out of date."""
    feed, name = load.feed, load.feed.dataset.name
    old = draft.get(Table, name)
    if old and load.table and load.is_incremental and built.files == load.table.base.files:
        table = load.table
    else:
        table = replace_rows(draft, old and _as_local(old), name, built.files, feed.dataset.key)
    delivery = Delivery(
        name, bool(feed.client_id), feed.terms, table_fingerprint(table), built.watermark
    )
    now = table_fingerprint(old), draft.get(Delivery, name)
    if now not in ((table_fingerprint(load.table), load.last), (delivery.result, delivery)):
        raise RefusedError(
            f'Table "{name}" was changed by someone else during the distribution. Run it again.'
        )
    if table_fingerprint(old) != delivery.result or not load.is_incremental:
        _put(draft, old, table)
    draft.put(draft.require(Table, name).with_origins(feed.match.table.origins))
    draft.put(delivery)


def put_shared(draft: Draft, package: Package) -> None:
    """Inject a package's one table. If it replaces a table, keep that one's added columns."""
    (incoming,) = package.incoming()
    old = draft.get(Table, incoming.name)
    if old is None or old.package != package.ref:
        check_injectable(draft, package, [incoming], by_number=True)
        table = (
            replace(incoming, id=old.id, about=old.about) if old else replace(incoming, id=new_id())
        )
        _put(draft, old, with_additions(draft, table, old.additions if old else ()))
        draft.put(Input(package.name, package.ref))
    draft.put(Delivery(incoming.name))


def _put(draft: Draft, old: Table | None, new: Table) -> None:
    draft.remove(Derivation, new.name)  # A full reload replaces any table of the dataset's name.
    draft.put(replace(new, stale=False))
    if old and old.package and not tables_from(draft, old.package.name):
        draft.remove(Input, old.package.name)


def _as_local(table: Table) -> Table:
    """Prepare a table to be replaced. An injected table's files must never be reused."""
    if not table.package:
        return table
    parts = (replace(table.base, content=""), *table.additions)
    return replace(table, parts=parts, via=(), aliases={})
