"""A step's `for_each`: the groups, their keys in the result, and a file for each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.serializers import Output
from injectlab.progress import progress
from injectlab.tables.columns import col

Outputs = Mapping[str, Output | None]


def groups(
    table: pl.DataFrame, keys: Sequence[str]
) -> Iterator[tuple[dict[str, object], pl.DataFrame]]:
    """Each group's key and rows, in the order in which the groups first appear."""
    by = [col(key).alias(str(number)) for number, key in enumerate(keys)]
    with progress("Groups", unit="rows", total=table.height) as advance:
        for values, rows in table.group_by(by, maintain_order=True):
            yield dict(zip(keys, values, strict=True)), rows
            advance(rows.height)


def with_keys(result: pl.LazyFrame, rows: pl.DataFrame, keys: Sequence[str]) -> pl.LazyFrame:
    """Prepend the group's key columns that the component left out of its result."""
    kept = result.collect_schema()
    lost = [pl.lit(rows.get_column(key)[:1]).first() for key in keys if key not in kept]
    return result.select(*lost, pl.all()) if lost else result


def require_placeholders(outputs: Outputs, keys: Sequence[str]) -> None:
    """Require a `{key}` placeholder in each output path, so that each group has its own file."""
    wanted = [f"{{{key}}}" for key in keys]
    for output in filter(None, outputs.values()):
        if not isinstance(output, Path) or not all(mark in str(output) for mark in wanted):
            raise InputError(
                "Each group is written to a file of its own. Give a path with a place for the "
                f'key, such as "out/{"_".join(wanted)}.csv".'
            )


def for_group(outputs: Outputs, key: Mapping[str, object]) -> Outputs:
    """Fill in each `{column}`. Whatever the value, it stays within one part of the path."""
    marks = "|".join(re.escape(f"{{{name}}}") for name in key)
    return {
        name: output
        and Path(re.sub(marks, lambda mark: _escape_for_path(key[mark[0][1:-1]]), str(output)))
        for name, output in outputs.items()
    }


def _escape_for_path(value: object) -> str:
    if value is None or value == "":
        return "(null)" if value is None else "(empty)"
    return re.sub(r"^\.|[^\w .-]", lambda odd: "%" + odd[0].encode().hex("%").upper(), str(value))
