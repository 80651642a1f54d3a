"""Descriptions, labels, units, formats and tags. They flow to consumers with no new version."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from injectlab.arguments import Names, TableName, listed
from injectlab.display import FORMAT
from injectlab.errors import AccessError, InputError, StorageError, not_found
from injectlab.results import Outcome
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import Input
from injectlab.store.records.tables import Description, Table
from injectlab.tables.columns import require_columns
from injectlab.tables.scan import lineage

MAX_CHARACTERS = 10_000

_FIELDS = ("description", "label", "unit", "format", "tags")


def describe_table(
    project: OpenProject,
    /,
    table: TableName,
    description: str | None = None,
    columns: Mapping[str, str | Mapping[str, Any]] | None = None,
    *,
    label: str | None = None,
    tags: Names | None = None,
) -> Outcome:
    """Describe a table and its columns. Consumers see it at once, with no new version.

    Arguments that you omit keep their values, and an empty text clears one. On an injected table,
    your text is shown in place of the source's.

    Args:
        table: A local or injected table.
        description: What the table holds.
        columns: For each column a description, or a mapping with any of description, label,
            unit, format (such as ",.2f" or "%d.%m.%Y") and tags.
        label: A readable name.
        tags: Words to find it by.

    Returns:
        A one-line confirmation.

    Raises:
        NotFoundError: There is no such table, column or field.
        InputError: A value is not text or is too long, or a format is not valid.

    Examples:
        >>> retail = realm.project("retail")
        >>> print(retail.describe_table("sales", "One row per sale.", {"price": {"unit": "EUR"}}))
        Described "sales".
        >>> retail.columns("sales")["unit"].to_list()
        [None, 'EUR', None]
    """
    own = _parse({"description": description, "label": label, "tags": tags}, f'table "{table}"')
    given = {name: _parse(text, f'column "{name}"') for name, text in (columns or {}).items()}

    def edit(draft: Draft) -> Outcome:
        old = draft.require(Table, table)
        require_columns(given, old.names, f'table "{table}"')
        by_id = {column.id: given[column.name] for column in old.columns if column.name in given}
        draft.put(replace(old, about=overlay(old.about, replace(own, columns=by_id))))
        return Outcome(f'Described "{table}".')

    return project.change(edit)


def with_descriptions(table: Table, texts: Mapping[str, str]) -> Table:
    """The table with a source file's descriptions of its columns, where it has none of its own."""
    found = {c.id: Description(texts[c.in_files]) for c in table.columns if c.in_files in texts}
    return replace(table, about=overlay(Description(columns=found), table.about))


def about(realm: RealmStore, table: Table, state: State | None = None) -> Description:
    """The table's current description. Each project in its lineage overrides its source's."""
    held = state.get(Input, table.package.name) if state and table.package else None
    result = table.about
    if held is None or held.metadata:
        for link, package in lineage(realm, table):
            if package is None or link.table_id not in package.about:
                break  # Metadata that one package leaves out stops there.
            result = overlay(package.about[link.table_id], result)
    return result


def listed_about(realm: RealmStore, table: Table, state: State | None = None) -> Description:
    """Like `about`, but a closed or damaged package does not make the whole listing fail."""
    try:
        return about(realm, table, state)
    except (AccessError, StorageError):
        return table.about


def overlay(under: Description, over: Description) -> Description:
    """Return `under`, with each field that `over` sets replaced."""
    columns = {
        column: overlay(under.columns.get(column, Description()), text)
        for column, text in over.columns.items()
    }
    changes = {field: value for field, value in asdict(over).items() if value is not None}
    return replace(under, **changes | {"columns": under.columns | columns})


def _parse(given: str | Mapping[str, Any], what: str) -> Description:
    fields: dict[str, Any] = dict(given) if isinstance(given, Mapping) else {"description": given}
    for field in fields:
        if field not in _FIELDS:
            hint = f"There are {', '.join(_FIELDS)}."
            raise not_found(
                "field", field, _FIELDS, where=f"the metadata of {what}", next_step=hint
            )
    if fields.get("tags") is not None:
        fields["tags"] = tuple(filter(None, listed(fields["tags"])))
    try:
        parsed = msgspec.convert(fields, Description)
    except msgspec.ValidationError as error:
        raise InputError(f"The metadata of {what} must be text: {error}.") from None
    if len(msgspec.json.encode(parsed).decode()) > MAX_CHARACTERS:
        raise InputError(f"The metadata of {what} is over {MAX_CHARACTERS:,} characters. Cut it.")
    if parsed.format and not FORMAT.fullmatch(parsed.format):
        raise InputError(
            f'{parsed.format!r} is not a format for {what}. Use one such as ",.2f", ".1%" or '
            '"%d.%m.%Y".'
        )
    return parsed
