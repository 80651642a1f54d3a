"""Which stage table feeds a dataset, and which of its columns feeds each of the dataset's."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from injectlab.errors import InputError
from injectlab.flows.distribution.model import plain_name
from injectlab.store.records.tables import PackageRef
from injectlab.store.records.workspaces import Dataset
from injectlab.wording import quoted

CLIENT_ID, TIMESTAMP, DELETED = "x__client_id", "x__timestamp", "x__deleted"

_ROLE = re.compile(r"(?i)^(?:cp|a|f|d|r|l)__")


@dataclass(frozen=True)
class StageTable:
    """A table or view of a stage, with each column's type in the stage's own words.

    Attributes:
        origins: Other people's packages that its rows came from.
        withdrawn: The yanked versions of a package. Rows from those must not stay in a workspace.
        stale: The derived tables that it is or reads, and that are behind their inputs.
    """

    name: str
    columns: Mapping[str, str]
    is_view: bool = False
    primary_key: tuple[str, ...] = ()
    origins: tuple[PackageRef, ...] = ()
    withdrawn: tuple[int, ...] = ()
    stale: tuple[str, ...] = ()


@dataclass(frozen=True)
class DatasetMatch:
    """A dataset's source.

    Attributes:
        columns: The stage's name for each column of the dataset that it has.
        missing: The dataset's other columns.
        client_id: The stage's spelling of that column, if it has it. Likewise the next two.
    """

    table: StageTable
    columns: Mapping[str, str]
    missing: tuple[str, ...]
    client_id: str | None
    timestamp: str | None
    deleted: str | None

    @property
    def read(self) -> tuple[str, ...]:
        """The stage's columns that a load needs once the rows are sorted out by client."""
        return tuple(filter(None, [*self.columns.values(), self.timestamp, self.deleted]))


def find_match(dataset: Dataset, prefix: str, tables: Iterable[StageTable]) -> DatasetMatch | None:
    """None if no table has the dataset's name. A name that could mean two things is refused."""
    named = {
        table.name: table
        for table in tables
        if table.name[: len(prefix)].casefold() == prefix.casefold()
        and plain_name(table.name[len(prefix) :]).casefold() == dataset.name.casefold()
    }
    if (name := _only(list(named), f'dataset "{dataset.name}"', "the stage")) is None:
        return None
    table = named[name]
    found = {column: _column(dataset, column, table) for column in dataset.names}
    columns = {column: source for column, source in found.items() if source is not None}
    missing = tuple(column for column in found if column not in columns)
    controls = (_control(control, table) for control in (CLIENT_ID, TIMESTAMP, DELETED))
    return DatasetMatch(table, columns, missing, *controls)


def _column(dataset: Dataset, column: str, table: StageTable) -> str | None:
    others = set(dataset.names) - {column}
    target = dataset.references.get(column)
    free = [name for name in table.columns if name not in others]
    candidates = [name for name in free if column in (name, _ROLE.sub("", name))]
    candidates = candidates or [
        name
        for name in free
        if column.casefold() in (name.casefold(), _ROLE.sub("", name).casefold())
    ]
    if not candidates and list(dataset.references.values()).count(target or "") == 1:
        candidates = [name for name in free if name.casefold() == f"r__{target}".casefold()]
    return _only(candidates, f'column "{column}" of "{dataset.name}"', f'"{table.name}"')


def _control(control: str, table: StageTable) -> str | None:
    def letters(name: str) -> str:
        return re.sub(r"[\W_]", "", _ROLE.sub("", name)).casefold()

    name = _only([n for n in table.columns if letters(n) == letters(control)], control, table.name)
    if name and _ROLE.sub("", name).casefold() != control:
        # Passing over a misspelt client column would send every row to every workspace.
        raise InputError(
            f'Column "{name}" of "{table.name}" looks like {control}, but is not spelt so. '
            "Rename it in the stage."
        )
    return name


def _only(candidates: list[str], fed: str, where: str) -> str | None:
    if len(candidates) > 1:
        raise InputError(
            f"Each of {quoted(candidates)} in {where} could feed {fed}. Rename all but one."
        )
    return next(iter(candidates), None)
