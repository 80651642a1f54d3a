"""A workspace's logical model: its datasets and the references between them."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from injectlab.arguments import Names, listed
from injectlab.errors import InputError, RefusedError, not_found
from injectlab.readers.options import data_type
from injectlab.results import Outcome, listing
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.attachments import Join, Report
from injectlab.store.records.workspaces import Dataset, Delivery
from injectlab.tables.columns import require_columns
from injectlab.tables.query.joins import drop_own
from injectlab.wording import count, quoted


def define_dataset(
    project: OpenProject,
    /,
    name: str,
    columns: Mapping[str, Any],
    key: Names | None = None,
    references: Mapping[str, str] | None = None,
) -> Outcome:
    """Add a dataset to the workspace's logical model, or define it anew.

    The next distribution loads it in full, into the table of the same name.

    Args:
        name: The dataset, as opportunity or dataset.opportunity.
        columns: Each column's Polars type or its name, such as id=Int64.
        key: Columns that tell rows apart. Incremental loads need them.
        references: For each column that refers to a dataset's key, that dataset. Several columns
            refer to a compound key in its order.

    Returns:
        An outcome that says whether the dataset is new, redefined or unchanged.

    Raises:
        InputError: A type is not valid, or a reference does not match the other dataset's key.
        NotFoundError: The key or a reference names a column or dataset that does not exist.
    """
    name = plain_name(name)
    if not (isinstance(columns, Mapping) and columns and all(isinstance(c, str) for c in columns)):
        raise InputError(f'Dataset "{name}" needs columns with types, such as {{"id": pl.Int64}}.')
    dataset = Dataset(
        name,
        tuple((column, _type_name(column, given)) for column, given in columns.items()),
        listed(key),
        {column: plain_name(target) for column, target in (references or {}).items()},
    )
    require_columns([*dataset.key, *dataset.references], dataset.names, f'dataset "{name}"')

    def edit(draft: Draft) -> Outcome:
        old = draft.get(Dataset, name)
        size = count(len(columns), "column")
        if old == dataset:
            return Outcome(f'Dataset "{name}" is unchanged: {size}.')
        if old:
            _drop_joins(draft, old)
        draft.put(dataset)
        joins_of(draft, dataset)
        if old:
            return Outcome(f'Redefined dataset "{name}": {size}. Its next load will be full.')
        return Outcome(f'Defined dataset "{name}": {size}.')

    return project.change(edit)


def drop_dataset(project: OpenProject, /, name: str) -> Outcome:
    """Remove a dataset that `add_dataset` saved or `define_dataset` defined.

    A defined dataset leaves the logical model. Its table stays, and is no longer loaded. If both
    kinds have the name, this removes the defined one; `drop_report` removes the saved one.

    Args:
        name: The dataset.

    Returns:
        An `Outcome` that says which dataset was removed.

    Raises:
        NotFoundError: The project has no such dataset.
        RefusedError: Another dataset or a report is built on it, or it came with a package.
    """
    given, name = name, plain_name(name)

    def edit(draft: Draft) -> Outcome:
        if (defined := draft.get(Dataset, name)) is None:
            saved = [report.name for report in draft.all(Report) if report.dataset]
            if given not in saved:
                known = [*saved, *draft.names(Dataset)]
                raise not_found("dataset", given, known, where=draft.where)
            drop_own(draft, Report, given)
            return Outcome(f'Dropped dataset "{given}".')
        _drop_joins(draft, defined)
        draft.remove(Dataset, name)
        draft.remove(Delivery, name)
        if users := [d.name for d in draft.all(Dataset) if name in d.references.values()]:
            raise RefusedError(f'{quoted(users)} refers to "{name}". Redefine or drop that first.')
        return Outcome(f'Dropped dataset "{name}" from the model.')

    return project.change(edit)


def model(project: OpenProject, /) -> pl.DataFrame:
    """List the columns of the datasets in the workspace's logical model.

    Returns:
        One row per column, with its type, whether it is in the key, and what it refers to.
    """
    rows = [
        (dataset.name, column, dtype, column in dataset.key, dataset.references.get(column))
        for dataset in project.state().all(Dataset)
        for column, dtype in dataset.columns
    ]
    texts = dict.fromkeys(["dataset", "column", "type"], pl.String)
    return listing(rows, {**texts, "key": pl.Boolean, "references": pl.String})


def plain_name(name: str) -> str:
    """`opportunity`, for that and for `dataset.opportunity`."""
    return re.sub(r"(?i)^dataset\.", "", str(name))


def schema_of(dataset: Dataset) -> dict[str, pl.DataType]:
    return {name: data_type(dtype) for name, dtype in dataset.columns}


def joins_of(state: State, dataset: Dataset) -> list[Join]:
    """The joins that stand for its references to other datasets. One that misfits is refused."""
    joins = []
    for name in dict.fromkeys(dataset.references.values()):
        target = state.require(Dataset, name)
        columns = [column for column, other in dataset.references.items() if other == name]
        wanted = [dict(target.columns)[column] for column in target.key]
        width = len(wanted) or 1
        for start in range(0, len(columns), width):
            left = tuple(columns[start : start + width])
            if (given := [dict(dataset.columns)[column] for column in left]) != wanted:
                has = f"has the key {quoted(target.key)} ({', '.join(wanted)})"
                raise InputError(
                    f'{quoted(left)} of "{dataset.name}" ({", ".join(given)}) cannot refer to '
                    f'"{name}", which {has if wanted else "has no key"}. Make the two agree with '
                    "%define_dataset."
                )
            if name != dataset.name:
                tables = {"left": dataset.name, "right": name}
                on = {"left": left, "right": target.key}
                label = _join_name(dataset, left[0])
                joins.append(Join(label, "many_to_one", tables=tables, columns=on))
    return joins


def _join_name(dataset: Dataset, column: str) -> str:
    return re.sub(r"\W+", "_", f"{dataset.name}_{column}_{dataset.references[column]}")[:200]


def _drop_joins(draft: Draft, dataset: Dataset) -> None:
    for column in dataset.references:
        draft.remove(Join, _join_name(dataset, column))


def _type_name(column: str, given: object) -> str:
    try:
        dtype = data_type(given)
        if not isinstance(dtype, type) and dtype != pl.Object and data_type(str(dtype)) == dtype:
            return str(dtype)
    except InputError:
        pass
    raise InputError(
        f'Column "{column}" cannot have the type {given!r:.80}. Use a whole Polars type or its '
        "name, such as String, Int64, Decimal(10,2), Date or Datetime('us','UTC')."
    )
