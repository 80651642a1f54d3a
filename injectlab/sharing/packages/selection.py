"""Which reports go into a new version, and what its author is told is left out."""

from collections.abc import Sequence

from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.sharing.packages.attachments import choose_reports, partition_by_satisfied
from injectlab.store.log.transactions import Draft
from injectlab.store.records.attachments import Attachment, Report
from injectlab.store.records.packages import AttachedFile, Output
from injectlab.store.records.tables import Table
from injectlab.wording import quoted


def refuse_reports_alone(draft: Draft, output: Output) -> None:
    """Refuse reports without `tables`: the author may not expect whole tables to be published."""
    for name in output.reports or ():
        draft.require(Report, name)
    if names := draft.names(Table):
        raise RefusedError(
            f'Package "{output.state.name}" would give out every row and column of '
            f"{quoted(names, most=50)}, not only what its reports show. Nothing was published. "
            "Name the tables that may go out whole with tables=. To share only a report's "
            "result, store it with %derive_table and publish that."
        )


def left_out_tables(draft: Draft, output: Output, chosen: Sequence[str]) -> list[str]:
    """A line that names the project's other tables, if it has any."""
    if not (others := sorted(set(draft.names(Table)).difference(chosen))):
        return []
    return [
        f'Left out of package "{output.state.name}": {quoted(others, most=50)}. To add a table, '
        'list it with the others in tables=, or choose "*" for all.'
    ]


def left_out_files(draft: Draft, output: Output) -> list[str]:
    if output.files is None or not (others := set(draft.names(AttachedFile)) - set(output.files)):
        return []
    return [f"Files left out: {quoted(sorted(others))}. To add some, name them with files=."]


def chosen_attachments(
    draft: Draft, output: Output, tables: Sequence[Table]
) -> tuple[list[Attachment], list[str]]:
    """Choose the attachments to publish, with a note for each report that had to be left out."""
    for name in output.reports or ():
        draft.require(Report, name)
    whole, lacking = partition_by_satisfied(
        choose_reports(draft.attachments(), output.reports), tables
    )
    notes = []
    for (kind, name), cause in lacking.items():
        fault = f'Report "{name}" needs {cause}, which the package lacks'
        if kind == Report.kind and name in (output.reports or ()):
            raise RefusedError(
                f"{fault}. Nothing was published. Add that, or leave the report out. To share "
                "only its result, store that with %derive_table."
            )
        if kind == Report.kind:
            notes.append(f"{fault}, so it is left out.")
    whole.sort(key=lambda item: (item.kind, item.name))
    return [replace(item, package=None) for item in whole], notes
