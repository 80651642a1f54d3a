"""The commands that apply a workbook."""

from typing import Any, Unpack

from injectlab.arguments import FilePath, Names, TableName, TableNames, listed
from injectlab.errors import InputError
from injectlab.readers.options import ReadOptions, checked, data_type, refuse_unused
from injectlab.results import Outcome
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.tables import Table
from injectlab.store.records.workbooks import Method, WholeWorkbookUse
from injectlab.tables.columns import require_columns
from injectlab.tables.workbooks.apply import WorkbookSession
from injectlab.wording import count, quoted


def decode(
    project: OpenProject,
    /,
    table: TableName,
    column: str,
    workbook: FilePath,
    sheet: str | None = None,
    name: str | None = None,
) -> Outcome:
    """Add a column of labels, from a sheet with the columns code and label.

    Rows that come later are labelled too. The workbook becomes a dependency: %deps tells when it
    has changed, and %refresh applies it again.

    Args:
        table: A local or injected table.
        column: The column that holds the codes.
        workbook: An xlsx, xls or ods file.
        sheet: By default, the sheet named after the column, or the only one.
        name: The new column. By default, the column's name with "_label".

    Returns:
        A summary, with a note on values that got no label.

    Raises:
        NotFoundError: There is no such table, column, workbook or sheet.
        InputError: The sheet has no labels, or a code is repeated.
        RefusedError: A column that no workbook made has the new name.
    """
    return _label(project, "decode", table, column, workbook, sheet, name)


def band(
    project: OpenProject,
    /,
    table: TableName,
    column: str,
    workbook: FilePath,
    sheet: str | None = None,
    name: str | None = None,
) -> Outcome:
    """Add a column of labels, from a sheet of ranges with the columns from, to and label.

    A band includes both its ends, except one at which the next band starts. An empty end is no
    limit. The workbook becomes a dependency.

    Args:
        table: A local or injected table.
        column: A column of numbers, dates or times.
        workbook: An xlsx, xls or ods file.
        sheet: By default, the sheet named after the column, or the only one.
        name: The new column. By default, the column's name with "_band".

    Returns:
        A summary, with a note on values that got no label.

    Raises:
        NotFoundError: There is no such table, column, workbook or sheet.
        InputError: The sheet has no labels, or bands overlap.
        RefusedError: A column that no workbook made has the new name.
    """
    return _label(project, "band", table, column, workbook, sheet, name)


def bulk_decode(
    project: OpenProject, /, workbook: FilePath, tables: TableNames | None = None
) -> Outcome:
    """Decode every column that a workbook has codes for, all or none.

    A sheet is named `column` or `table.column`, or has columns headed table and column.

    Args:
        workbook: An xlsx, xls or ods file.
        tables: The tables to label. By default, all.

    Returns:
        A summary of the new columns, with notes on unused sheets and unlabelled values.

    Raises:
        NotFoundError: There is no such table or workbook.
        InputError: No sheet matches a column, two sheets match one, or a code is repeated.
        RefusedError: A column that no workbook made has the new name.
    """
    return _label_all(project, "decode", workbook, tables)


def bulk_band(
    project: OpenProject, /, workbook: FilePath, tables: TableNames | None = None
) -> Outcome:
    """Band every column that a workbook has ranges for, all or none.

    A sheet is named `column` or `table.column`, or has columns headed table and column.

    Args:
        workbook: An xlsx, xls or ods file.
        tables: The tables to label. By default, all.

    Returns:
        A summary of the new columns, with notes on unused sheets and unlabelled values.

    Raises:
        NotFoundError: There is no such table or workbook.
        InputError: No sheet matches a column, two sheets match one, or bands overlap.
        RefusedError: A column that no workbook made has the new name.
    """
    return _label_all(project, "band", workbook, tables)


def load_workbook(
    project: OpenProject,
    /,
    workbook: FilePath,
    sheets: Names | None = None,
    *,
    prefix: str = "",
    **options: Unpack[ReadOptions],
) -> Outcome:
    """Make a table of each sheet, named after it. The workbook becomes a dependency.

    Args:
        workbook: An xlsx, xls or ods file.
        sheets: The sheets to load. By default, all but the empty, the hidden and notes.
        prefix: Put before the name of each table.

    Returns:
        A summary, with a note for each table and for the sheets that were left out.

    Raises:
        NotFoundError: There is no such workbook or sheet.
        InputError: The workbook cannot be read, or has no sheet with data.
        RefusedError: An injected table has the name of a sheet.
    """
    refuse_unused(options := checked(options), "excel")
    kept: dict[str, Any] = dict(options)
    chosen = (*listed(sheets), *listed(kept.pop("sheet", None)))
    if "schema" in options:
        kept["schema"] = {name: str(data_type(t)) for name, t in options["schema"].items()}

    def edit(draft: Draft) -> Outcome:
        book = WorkbookSession(draft, workbook)
        for sheet in chosen:
            book.load(sheet, prefix + sheet.strip(), kept)
        whole_use = None if chosen else WholeWorkbookUse("load", None, prefix, kept)
        if whole_use:
            book.apply_all(whole_use)
        if not book.tables:
            raise InputError(f'"{book.path.name}" has no sheet that holds anything.')
        require_columns(options.get("schema", ()), sorted(book.columns), "any sheet, for schema")
        said = f'Read {count(len(book.tables), "table")} from "{book.record(whole_use).name}".'
        return Outcome(said, book.notes, tables=book.tables)

    return project.change(edit)


def _label(
    project: OpenProject,
    method: Method,
    table: str,
    column: str,
    workbook: FilePath,
    sheet: str | None,
    name: str | None,
) -> Outcome:
    def edit(draft: Draft) -> Outcome:
        book = WorkbookSession(draft, workbook)
        used = book.label(method, table, column, name, sheet)
        source = f'the sheet "{used}" of "{book.record().name}"'
        return Outcome(f'Made "{book.labels[0][1]}" in "{table}" from {source}.', book.notes)

    return project.change(edit)


def _label_all(
    project: OpenProject, method: Method, workbook: FilePath, tables: Names | None
) -> Outcome:
    whole_use = WholeWorkbookUse(method, None if tables is None else listed(tables))

    def edit(draft: Draft) -> Outcome:
        for table in whole_use.tables or ():
            draft.require(Table, table)
        book = WorkbookSession(draft, workbook)
        book.apply_all(whole_use)
        if not book.labels:
            raise InputError(
                f'"{book.path.name}" has no {"codes" if method == "decode" else "bands"} for any '
                f"column here. {' '.join([*book.notes, 'Name'])} each sheet after its column; "
                "%starter_workbook writes an example."
            )
        columns = quoted(map(".".join, book.labels))
        return Outcome(f'Made {columns} from "{book.record(whole_use).name}".', book.notes)

    return project.change(edit)
