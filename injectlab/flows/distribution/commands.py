"""The commands that distribute, and their results."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from injectlab.engine import Engine, workers_of
from injectlab.errors import NotFoundError, RefusedError
from injectlab.flows.distribution.processes import process_of
from injectlab.flows.distribution.runner import DistributionRun, TargetProject
from injectlab.flows.scheduling.history import describe_failure
from injectlab.results import Outcome, listing
from injectlab.sharing.projects import open_project
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.realm.workspace_registry import WorkspaceRegistry
from injectlab.store.records.workspaces import Registration
from injectlab.wording import count, quoted


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Distribution(Outcome):
    """What a run did. It is `ok` if no workspace failed.

    Attributes:
        workspaces: Each one's `status` (loaded, unchanged or failed), `rows` and `error`.
        loads: For each dataset, its `mode`, the rows `loaded` and `deleted`, and the `rows` now.
        unassigned: How many `rows` of each `table` had a `client_id` that is null or unknown.
    """

    workspaces: pl.DataFrame
    loads: pl.DataFrame
    unassigned: pl.DataFrame


def distribute(
    project: OpenProject, /, full: bool = False, *, engine: Engine | None = None
) -> Distribution:
    """Load the workspace from its output stage: all datasets in one commit, or none.

    With no project open, or given a product, this loads all of a product's workspaces.

    Args:
        full: Load every dataset afresh, even where an incremental load would do.
        engine: A Dask client or a scheduler's address, whose workers then write the files.

    Returns:
        A `Distribution` with the rows loaded for each dataset.

    Raises:
        RefusedError: The workspace has no output stage or model, someone else operates it, or the
            load could send rows to the wrong client.
        NotFoundError: The stage lacks a table or column that the model needs.
        InputError: The stage's values do not fit the model's types or keys.
    """
    process = process_of(project.state())
    registry = WorkspaceRegistry(project.realm, process.product)
    if (entry := registry.get(project.ref.id)) is None or entry.workspace != project.ref:
        raise RefusedError(
            f'Workspace "{project.name}" was set up by {process.operator}, and is not among those '
            "that you serve. To serve it, use %set_output_stage."
        )
    with workers_of(engine, project.realm.root) as workers:
        run = DistributionRun(registry, workers, full=full)
        run.serve(lambda _: project, only=project.ref.id)
    (target,) = run.workspaces.values()
    if target.error:
        raise target.error
    workspaces, loads, unassigned = _listings(run)
    verb = "Loaded" if target.is_changed else "Nothing is new for"
    size = f"{count(loads.height, 'dataset')}, {count(workspaces['rows'].item(), 'row')}"
    return Distribution(
        f'{verb} workspace "{project.name}": {size}.',
        [*_notes(run), *target.updates],
        loads.drop("workspace"),
        loads["dataset"].to_list(),
        workspaces=workspaces,
        loads=loads,
        unassigned=unassigned,
    )


def distribute_all(
    realm: RealmStore, /, product: str = "default", engine: Engine | None = None, full: bool = False
) -> Distribution:
    """Load all of a product's workspaces, reading each stage table once.

    A workspace that fails stays as it was, and does not stop the others.

    Args:
        product: The workspaces whose output stage you set with this product.
        engine: A Dask client or a scheduler's address, whose workers then write the files.
        full: Load every dataset afresh, even where an incremental load would do.

    Returns:
        A `Distribution` with each workspace's status. `ok` is false if any of them failed.

    Raises:
        NotFoundError: You have no workspace in the product.
    """

    def opener(entry: Registration) -> OpenProject:
        return open_project(realm, f"{entry.workspace.owner}/{entry.workspace.name}")[0]

    with workers_of(engine, realm.root) as workers:
        run = DistributionRun(WorkspaceRegistry(realm, product), workers, full=full)
        if not run.registered:
            raise NotFoundError(
                f'You have no workspace in product "{product}" of {realm}. Use %set_output_stage '
                "in each."
            )
        run.serve(opener)
    workspaces, loads, unassigned = _listings(run)
    tally = workspaces["status"].value_counts().sort("status", descending=True).rows()
    failed = workspaces.filter(status="failed")
    updated = [t.project.name for t in run.workspaces.values() if t.updates and not t.error]
    updates = [f"Derived tables changed in {quoted(updated)}."] if updated else []
    return Distribution(
        f'Distributed product "{product}" to {count(workspaces.height, "workspace")}: '
        + ", ".join(f"{number:,} {status}" for status, number in tally)
        + (f" ({quoted(failed['workspace'])})." if failed.height else "."),
        [*list(dict.fromkeys(failed["error"]))[:5], *_notes(run), *updates],
        workspaces,
        ok=failed.is_empty(),
        workspaces=workspaces,
        loads=loads,
        unassigned=unassigned,
    )


def _listings(run: DistributionRun) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    workspaces: list[tuple[object, ...]] = []
    loads = []
    for entry, target in run.workspaces.items():
        name, client_id = entry.workspace.seen_by(run.registry.realm.user), entry.process.client_id
        if target.error:
            workspaces.append((name, client_id, "failed", None, describe_failure(target.error)))
        else:
            own = [(name, *load) for load in _loads(target)]
            status = "loaded" if target.is_changed else "unchanged"
            workspaces.append((name, client_id, status, sum(load[-1] for load in own), None))
            loads += own
    unassigned = [
        (table, client_id, rows)
        for (_, table), split in run.splits.items()
        for client_id, rows in sorted(split.unassigned.items(), key=str)
    ]

    def columns(texts: str, numbers: str) -> dict[str, type[pl.DataType]]:
        return dict.fromkeys(texts.split(), pl.String) | dict.fromkeys(numbers.split(), pl.Int64)

    return (
        listing(workspaces, columns("workspace client_id status", "rows") | columns("error", "")),
        listing(loads, columns("workspace dataset mode origin", "loaded deleted rows")),
        listing(unassigned, columns("table client_id", "rows")),
    )


def _loads(workspace: TargetProject) -> Iterator[tuple[str, str, str, int, int, int]]:
    for target in [workspace, *workspace.injects.values()]:
        for load, built in zip(target.loads, target.built, strict=True):
            mode = "incremental" if load.is_incremental else "full"
            origin = "local" if target is workspace else "injected"
            rows = sum(file.rows for file in built.files)
            yield load.feed.dataset.name, mode, origin, built.loaded, built.deleted, rows


def _notes(run: DistributionRun) -> list[str]:
    notes = [
        f'{count(total, "row")} of "{table}" went to no one: {nulls:,} with a null client id, '
        f"{total - nulls:,} with an unknown one."
        for (_, table), split in run.splits.items()
        for total, nulls in [(split.unassigned.total(), split.unassigned[None])]
        if total
    ]
    keyless = (
        load.feed.dataset.name
        for workspace in run.workspaces.values()
        for target in [workspace, *workspace.injects.values()]
        for load in target.loads
        if load.feed.match.timestamp and not load.feed.dataset.key
    )
    return notes + [
        f'Dataset "{name}" has no key to update rows by, so each load is full.'
        for name in dict.fromkeys(keyless)
    ]
