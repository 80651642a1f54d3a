"""One run: plan every workspace, read each stage table once, build in parallel, and commit."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from injectlab.engine import Workers
from injectlab.errors import InjectlabError, RefusedError
from injectlab.failures import explained
from injectlab.flows.distribution import client_columns, shared_tables
from injectlab.flows.distribution.build import BuildResult, Job, build
from injectlab.flows.distribution.commit import put_built, put_shared
from injectlab.flows.distribution.model import joins_of
from injectlab.flows.distribution.plan import Feed, PlannedLoad, feeds_of, plan_load, selection_for
from injectlab.flows.distribution.split import Split, StageSelection
from injectlab.flows.distribution.stages import OpenStage, open_stage
from injectlab.progress import progress
from injectlab.readers.streams import Spool
from injectlab.sharing.inject.source_changes import obey_sources
from injectlab.sharing.packages.package import Package
from injectlab.store.log.leases import leases
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.workspace_registry import WorkspaceRegistry
from injectlab.store.records.tables import Table
from injectlab.store.records.workspaces import PROCESS, Dataset, Process, Registration, Stage

MAX_MEMORY_BYTES = 2**30

THREADS = 4

_Source = tuple[Stage, str]


@dataclass(eq=False)
class TargetProject:
    """A project that the run loads: a workspace, or one that holds a table for all of them.

    Attributes:
        loads: What it gets in files of its own; `built` has the result of each.
        injects: The targets that hold its other datasets, by dataset.
        package: What a holder has published.
        is_changed: Whether any of its tables has changed.
        updates: A note on each derived table that the load changed.
    """

    project: OpenProject = field(init=False)
    loads: list[PlannedLoad] = field(default_factory=list)
    built: list[BuildResult] = field(default_factory=list)
    injects: dict[str, "TargetProject"] = field(default_factory=dict)
    package: Package | None = None
    is_changed: bool = False
    updates: Sequence[str] = ()
    error: Exception | None = None

    @contextmanager
    def failing_alone(self) -> Iterator[None]:
        """Even an error that nobody foresaw must not keep the other clients from their rows."""
        try:
            yield
        except Exception as error:
            self.error = error


class DistributionRun:
    """A distribution to some or all of a registry's workspaces. A failure stays with its target."""

    def __init__(self, registry: WorkspaceRegistry, workers: Workers, *, full: bool) -> None:
        self.registry, self.workers, self.full = registry, workers, full
        self.workspaces: dict[Registration, TargetProject] = {}
        self.splits: dict[_Source, Split] = {}
        self.registered = registry.all()
        self._holders: dict[str, TargetProject] = {}
        self._datasets: dict[TargetProject, list[Dataset]] = {}
        self._selections: dict[_Source, StageSelection] = {}
        self._client_columns: dict[_Source, str | None] = {}
        self._stages: dict[Stage, OpenStage | Exception] = {}

    def serve(self, opener: Callable[[Registration], OpenProject], only: str | None = None) -> None:
        """Load every workspace, or `only` the one with that id."""
        with self.registry.scratch() as folder:
            with ExitStack() as connections:
                for entry in self.registered:
                    if only in (None, entry.workspace.id):
                        target = self.workspaces[entry] = TargetProject()
                        with target.failing_alone():
                            target.project = opener(entry)
                            self._plan(target, entry.process, connections)
                are_all = len(self._datasets) == len(self.registered)
                self._split(Spool(_memory_budget() if self.workers.in_process else 0, folder))
            holders = {h: partial(self._publish, h, are_all) for h in self._holders.values()}
            self._load(holders, "shared tables")
            commits = {t: partial(self._commit, t, e.process) for e, t in self.workspaces.items()}
            self._load(commits, "workspaces")
        if are_all:
            shared_tables.delete_unused_holders(
                self.registry.realm, self.registry.product, self._holders
            )

    def _plan(self, target: TargetProject, process: Process, connections: ExitStack) -> None:
        project = target.project
        obey_sources(project)
        state = project.state()
        _check_process(state, process)
        stage = self._stage(process.stage, connections)
        feeds = feeds_of(state, process, stage.tables, full=self.full)
        for feed in feeds:
            if not (feed.client_id or client_columns.is_declared_common(feed)):
                self._check_shareable(stage, feed)
        for feed in feeds:
            if feed.client_id:
                target.loads.append(plan_load(project, state, feed, full=self.full))
            else:
                target.injects[feed.dataset.name] = self._holder(feed)
        self._datasets[target] = [feed.dataset for feed in feeds]

    def _check_shareable(self, stage: OpenStage, feed: Feed) -> None:
        """Each table is looked at once, however many workspaces want it."""
        place, table = feed.process.stage, feed.match.table
        if (source := (place, table.name)) not in self._client_columns:
            self._client_columns[source] = client_columns.find_client_column(
                stage, table, self._client_ids(place)
            )
        if cause := self._client_columns[source]:
            raise client_columns.refusal(table, cause)

    def _client_ids(self, stage: Stage) -> set[str]:
        """The stage's clients. Those of a package count whichever version they are on."""
        processes, stage = (e.process for e in self.registered), replace(stage, version=None)
        own = (p.client_id for p in processes if replace(p.stage, version=None) == stage)
        return set(filter(None, own))

    def _stage(self, stage: Stage, connections: ExitStack) -> OpenStage:
        """Open a stage once. If that fails, each workspace gets the same error."""
        if stage not in self._stages:
            try:
                opened = connections.enter_context(open_stage(self.registry.realm, stage))
                self._stages[stage] = opened
            except Exception as error:
                self._stages[stage] = error
        if isinstance(found := self._stages[stage], Exception):
            raise found
        return found

    def _holder(self, feed: Feed) -> TargetProject:
        name = shared_tables.holder_name(self.registry.realm, feed)
        if name not in self._holders:
            holder = TargetProject()
            holder.project = project = shared_tables.open_holder(self.registry.realm, name)
            holder.loads.append(plan_load(project, project.state(), feed, full=self.full))
            self._holders[name] = holder
        return self._holders[name]

    def _split(self, spool: Spool) -> None:
        readers: dict[_Source, list[tuple[TargetProject, PlannedLoad]]] = defaultdict(list)
        for target in [*self._holders.values(), *self._datasets]:
            for load in target.loads:
                readers[_source(load)].append((target, load))
        for source, pairs in readers.items():
            known = self._client_ids(source[0])
            selection = self._selections[source] = selection_for([load for _, load in pairs], known)
            stage = self._stages[source[0]]
            assert isinstance(stage, OpenStage)
            try:
                self.splits[source] = stage.split(selection, spool, self.workers)
            except Exception as error:
                for target, _ in pairs:
                    target.error = error

    def _load(self, commits: Mapping[TargetProject, Callable[[Draft], None]], unit: str) -> None:
        """Build on the workers, and commit each target as soon as its files are there."""
        for target in commits:
            errors = (each.error for each in [target, *target.injects.values()])
            target.error = next(filter(None, errors), None)
        targets = [target for target in commits if not target.error]
        jobs = [[self._job(target, load) for load in target.loads] for target in targets]
        results = self.workers.map(_try_build, jobs, threads=THREADS)
        lost = None
        bar = progress("Loading", unit=unit, total=len(targets))
        with leases() as lease, closing(results), bar as advance:
            for target in targets:  # Keeps gc from deleting files that await their commit.
                lease(target.project.store.folder.root)
            for target in targets:
                try:
                    result = lost or next(results)
                except InjectlabError as error:  # The cluster has given up, for all that remain.
                    result = lost = error
                if isinstance(result, Exception):
                    target.error = result
                    continue
                with target.failing_alone():
                    target.built = result
                    target.project.change(commits[target])
                advance(1)

    def _job(self, target: TargetProject, load: PlannedLoad) -> Job:
        feed, selection = load.feed, self._selections[_source(load)]
        return Job(
            target.project.data,
            feed.dataset,
            feed.match,
            {column: selection.label(column) for column in feed.match.read},
            self.splits[_source(load)].pieces[feed.client_id],
            feed.process.time_zone,
            load.table.base.files if load.table and load.is_incremental else (),
            load.watermark,
        )

    def _publish(self, holder: TargetProject, are_all: bool, draft: Draft) -> None:
        _adopt(draft, holder)
        put_built(draft, holder.loads[0], holder.built[0])
        users = (target.project for target in self._datasets if holder in target.injects.values())
        holder.package = shared_tables.publish_holder(draft, users, are_all=are_all)

    def _commit(self, target: TargetProject, process: Process, draft: Draft) -> None:
        _adopt(draft, target)
        _check_process(draft, process)
        if draft.all(Dataset) != self._datasets[target]:
            raise RefusedError("The model was changed during the distribution. Run it again.")
        for load, built in zip(target.loads, target.built, strict=True):
            put_built(draft, load, built)
        for holder in target.injects.values():
            assert holder.package
            put_shared(draft, holder.package)
        for dataset in self._datasets[target]:
            for join in joins_of(draft, dataset):
                draft.put(join)
        target.updates = draft.project.link.finish_edit(draft)
        target.is_changed = any(draft.changed(Table))


def _try_build(jobs: Sequence[Job]) -> list[BuildResult] | Exception:
    try:
        with explained("The rows cannot be loaded", "Check the stage's types against the model's."):
            return build(jobs)
    except Exception as error:
        return error


def _adopt(draft: Draft, target: TargetProject) -> None:
    """Hand the new files to the draft, which deletes those that it does not commit."""
    for load, built in zip(target.loads, target.built, strict=True):
        old = load.table.files if load.table else ()
        draft.adopt(tuple(file for file in built.files if file not in old))


def _check_process(state: State, registered: Process) -> None:
    if state.get(Process, PROCESS) != registered:
        raise RefusedError(
            f"The output stage of {state.where} is no longer as you set it. Set it again with "
            "%set_output_stage, or stop serving it with %release_workspace."
        )


def _source(load: PlannedLoad) -> _Source:
    return load.feed.process.stage, load.feed.match.table.name


def _memory_budget() -> int:
    """How many bytes of rows a run keeps in memory before it spills them."""
    limit = os.environ.get("MEM_LIMIT")  # JupyterHub sets it.
    return min(MAX_MEMORY_BYTES, int(limit) // 4) if limit else MAX_MEMORY_BYTES
