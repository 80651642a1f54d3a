"""A table for other tools: as a file of its own, or as the files that it is stored in."""

from pathlib import Path
from threading import Event

import polars as pl
import polars.selectors as cs

from injectlab.arguments import FilePath, TableName
from injectlab.errors import RefusedError
from injectlab.notices import notify
from injectlab.progress import interruptible, watched
from injectlab.readers.files import local_path
from injectlab.results import Outcome
from injectlab.store.files import linked
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.tables import Table
from injectlab.tables.awaited import check_erasures_followed
from injectlab.tables.columns import require_columns
from injectlab.tables.export.cells import formula_proof
from injectlab.tables.export.writers import SINKS, format_of, whole_file
from injectlab.tables.last_use import note_use
from injectlab.tables.links.trust import local_paths
from injectlab.tables.query import commands
from injectlab.tables.scan import Scanner, note_read
from injectlab.wording import count, quoted, size


def export_table(
    project: OpenProject,
    /,
    table: TableName,
    path: FilePath,
    format: str | None = None,
    *,
    escape_formulas: bool = True,
) -> Outcome:
    """Write a table to a CSV, TSV, Parquet, xlsx, JSON or JSON Lines file, whole or not at all.

    Text that starts with = never becomes a formula. In CSV and TSV it gets a leading apostrophe.

    Args:
        table: A table or dataset.
        path: The file. One that exists is replaced.
        format: By default, the one that the file's suffix names.
        escape_formulas: False writes CSV and TSV text exactly, for programs to read.

    Returns:
        A summary with the file's path and size, and a note if any text was escaped.

    Raises:
        NotFoundError: There is no such table or dataset.
        InputError: The format is unknown, the path is a folder, or the table is too large for xlsx.
        RefusedError: A table of the project is linked to that file.
        StorageError: The file cannot be written.

    Examples:
        >>> retail = realm.project("retail")
        >>> print(retail.export_table("sales", "sales.csv"))
        Wrote "sales" to "...sales.csv" (...).
        >>> pl.read_csv("sales.csv").shape
        (3, 3)
    """
    frame, target = commands.table(project, table), local_path(path)
    kind = format_of(target, format)
    _refuse_linked_target(project, target)
    options = {"escape_formulas": escape_formulas} if kind in ("csv", "tsv") else {}

    def write(stopped: Event) -> None:
        with SINKS[kind](watched(frame, stopped), file, **options) as sink:
            sink.collect()

    with whole_file(target) as file:
        interruptible(write)
    notes = _escape_notes(frame) if any(options.values()) else []
    return Outcome(f'Wrote "{table}" to "{target}" ({size(target.stat().st_size)}).', notes)


def files(project: OpenProject, /, table: TableName, column: str | None = None) -> list[str]:
    """List a table's Parquet files in row order, for DuckDB, R or Spark to read in place.

    The files never change. Once the table no longer uses them, %gc may remove them. Derived
    columns are in files of their own, with the same rows in the same order.

    Args:
        table: A local or injected table.
        column: List the files that hold this column. By default, those of the loaded columns.

    Returns:
        The files' paths or URLs.

    Raises:
        NotFoundError: There is no such table or column.
        RefusedError: The table is a selection of rows from other files, or the files hold wrong
            values from injectlab 0.1.
        StorageError: A file is missing or damaged.
    """
    state = project.state()
    found = state.require(Table, table)
    note_read(project, state, found)
    if found.via:
        check_erasures_followed(project.realm, found)
    note_use(project, found)
    require_columns([] if column is None else [column], found.names, f'table "{table}"')
    part = next(part for part in found.parts if column is None or column in part.names)
    if part.excerpts:
        raise RefusedError(
            f'Table "{table}" is a selection of the rows of other files. Use %export_table.'
        )
    if column is None and (others := found.names[len(part.names) :]):
        notify(f'These files lack {quoted(others)}. Ask for them as files("{table}", column).')
    if renamed := [f'"{c.name}" is "{c.stored}"' for c in part.columns if c.stored is not None]:
        notify(f"In these files, {', '.join(renamed)}.")
    scanner = Scanner.of(project, found)
    if part.stale:
        scanner.require_fresh()
    if part.recipe and (wrong := scanner.wrong_columns().intersection(part.names)):
        raise RefusedError(
            f"injectlab 0.1 stored wrong values in the files of column {quoted(wrong)}. Use "
            "%export_table, or ask the owner to publish again and then %refresh."
        )
    if part.link:
        if keys := linked.partitions_of(part.link).columns:
            notify(f"The partition column {quoted(keys)} may not be in these files.")
        scanner.check_links()
        return [file.path for file in part.link.files]
    if part.evolution:
        notify(
            "Older files lack columns or have narrower types. The first file has no rows, just the "
            "present schema. Have your engine merge schemas (DuckDB: union_by_name=True), or let "
            "the table's owner use %compact."
        )
    return scanner.locator.paths_for_tools(part.all_files, scanner.homes, what=scanner.what)


def _refuse_linked_target(project: OpenProject, target: Path) -> None:
    path = str(target.resolve())
    for table in project.state().all(Table) if target.exists() else ():
        if any(path in local_paths(link) for link in table.links):
            raise RefusedError(
                f'"{target}" is a file of the linked table "{table.name}", so it is not replaced. '
                "Choose another path."
            )


def _escape_notes(frame: pl.LazyFrame) -> list[str]:
    text = frame.select(cs.string(), cs.categorical(), cs.enum()).cast(pl.String)
    lengths = pl.sum_horizontal(0, pl.all().str.len_bytes().cast(pl.Int64).sum())
    exact, escaped = pl.collect_all(form.select(lengths) for form in (text, formula_proof(text)))
    if not (added := escaped.item() - exact.item()):
        return []
    return [f"Put ' before {count(added, 'text')} that a spreadsheet would run (escape_formulas)."]
