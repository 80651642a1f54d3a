"""`link_table`: a table of Parquet, Delta or Iceberg data that stays where it is."""

import re
from functools import partial
from urllib.parse import unquote

from msgspec.structs import replace

from injectlab.arguments import FilePath, Names, TableName, listed
from injectlab.errors import InputError, RefusedError
from injectlab.readers.lakes.snapshot import take_snapshot
from injectlab.results import Outcome
from injectlab.store.files import external, linked
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm import approvals
from injectlab.store.records.base import ID, fingerprint, new_id
from injectlab.store.records.links import LinkedData, Links
from injectlab.store.records.loads import LoadLog
from injectlab.store.records.tables import Part, Table
from injectlab.tables import keys
from injectlab.tables.columns import identify
from injectlab.tables.derived.recompute import with_additions
from injectlab.tables.links.watch import links_of
from injectlab.tables.load.put import added_column_notes, replaceable
from injectlab.tables.scan import Scanner
from injectlab.wording import count, dimensions

_OWN_FILE = re.compile(rf"/data/{ID}\.parquet\Z")


def link_table(
    project: OpenProject,
    /,
    name: TableName,
    path: FilePath,
    key: Names | None = None,
    *,
    version: int | None = None,
) -> Outcome:
    """Make a table of Parquet, Delta or Iceberg data, which is read where it lies.

    Nothing is copied, and the files are never written to. The table is the data as it is now:
    %deps says when that has moved on, and %refresh takes the new state. If a linked file changes
    or goes, the table refuses to be read until then.

    Args:
        name: The table. The rows of one that exists are replaced.
        path: A Parquet file or folder, a Delta or Iceberg table's folder, or an Iceberg metadata
            file, on a disk or at an s3:// URL.
        key: Columns that tell rows apart. They are read to check that, now and at each refresh.
        version: A Delta version or an Iceberg snapshot id to stay on. By default, the latest.

    Returns:
        A summary, with the numbers of rows, columns and files.

    Raises:
        NotFoundError: There is no such data, or it lacks a column of the key.
        InputError: The data cannot be read, or has a null or duplicate key.
        RefusedError: The table is injected, or the data cannot be read in place, such as a Delta
            table with deletion vectors.
        UnreachableError: The files cannot be reached.

    Examples:
        >>> retail = realm.project("retail")
        >>> pl.DataFrame({"id": [1, 2], "city": ["Oslo", "Lima"]}).write_parquet("stores.parquet")
        >>> print(retail.link_table("stores", "stores.parquet"))
        Linked table "stores": 2 rows, 2 columns in 1 file.
    """
    if local := re.fullmatch(r"file://(?:localhost)?(/.*)", str(path)):
        path = unquote(local[1])
    if not str(path) or ("://" in str(path) and not external.is_remote(str(path))):
        raise InputError("Only a path or an s3:// URL can be linked. Use %load_table for others.")
    link = take_snapshot(external.absolute(path), version)

    def edit(draft: Draft) -> Outcome:
        old = replaceable(draft, name)
        new = put_link(draft, name, link, key)
        size = dimensions(new.rows, len(new.columns))
        is_same = old and old.content == new.content
        did = f'Table "{name}" is unchanged' if is_same else f'Linked table "{name}"'
        summary = f"{did}: {size} in {count(len(link.files), 'file')}."
        return Outcome(summary, added_column_notes(new), tables=[name])

    return project.change(edit)


def put_link(draft: Draft, name: str, link: LinkedData, key: Names | None = None) -> Table:
    """Make linked data the rows of a local table, and bring its own columns up to date."""
    if own := next((file.path for file in link.files if _OWN_FILE.search(file.path)), None):
        raise RefusedError(
            f'"{own}" is a data file of a project, which %gc may remove. Use %inject to read '
            "another project's table."
        )
    old = replaceable(draft, name)
    approvals.approve_location(draft.project, "linked table", link.location)
    base = _base_part(link, old)
    chosen = listed(key) if key is not None else old.key if old else ()
    if old is None:
        table = Table(name, new_id(), (base,), chosen)
    else:
        version = old.version + (base.content != old.base.content)
        table = replace(old.without_batches(), parts=(base,), key=chosen, version=version)
        table = replace(table, ledger=LoadLog(), reading=None)
    if chosen and not (old and (old.key, old.base.content) == (chosen, base.content)):
        rows = Scanner.of(draft.project, table).part(base)
        step = "Nothing was changed. Link it with another key (an empty one for none)."
        check = partial(keys.check_key, rows, chosen, f'"{link.location}"', step)
        draft.once((base.content, chosen), check)
    table = with_additions(draft, table, old.additions if old else ())
    draft.put(table)
    links = links_of(draft) or Links()
    draft.put(replace(links, forgotten=tuple(i for i in links.forgotten if i != table.id)))
    return table


def _base_part(link: LinkedData, old: Table | None) -> Part:
    """The part that reads linked data. Columns that were renamed here keep their new names."""
    schema, partitions = linked.schema_of(link), linked.partitions_of(link)
    if not schema:
        raise InputError(f'"{link.location}" cannot be linked: the data has no columns.')
    renames = {column.in_files: column.name for column in (old.base.columns if old else ())}
    stored = {renames.get(name, name): name for name in schema}
    if taken := [name for name in schema if stored[renames.get(name, name)] != name]:
        raise RefusedError(
            f'"{link.location}" has a column "{renames.get(taken[0], taken[0])}", and you gave '
            "that name to another. Nothing was changed. Use %rename_column first."
        )
    types = {name: schema[in_files] for name, in_files in stored.items()}
    columns = tuple(
        c if stored[c.name] == c.name else replace(c, stored=stored[c.name])
        for c in identify(types, old.columns if old else ())
    )
    content = fingerprint(link.files, str(schema), partitions.rows())
    return Part(columns, (), content, link=link)
