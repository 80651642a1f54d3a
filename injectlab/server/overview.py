"""What the sidebar lists. Projects are only read, never opened, so no pin is moved."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

import polars as pl

from injectlab.errors import InjectlabError
from injectlab.flows.scheduling.history import all_runs
from injectlab.flows.scheduling.problems import find_problems
from injectlab.notices import listening, notify
from injectlab.sharing.access.audiences import Audience, default_audience
from injectlab.sharing.inject.dependencies import dependencies
from injectlab.sharing.packages.catalog import packages
from injectlab.sharing.packages.outputs import chosen_tables
from injectlab.sharing.projects import output_names, role
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.attachments import Report
from injectlab.store.records.packages import AttachedFile, FileStamp, Input, Output
from injectlab.store.records.tables import Table
from injectlab.store.records.workbooks import Workbook
from injectlab.tables.listing import table_kind

T = TypeVar("T")


def overview(
    realm: RealmStore, projects: Iterable[OpenProject]
) -> tuple[dict[str, object], list[FileStamp]]:
    """The realm's packages and projects, and the files outside it that they depend on.

    Anything that cannot be read is named in `problems`, and the rest is still listed.
    """
    problems: list[str] = []
    files: list[FileStamp] = []
    described, containers = [], []
    with listening(problems.append):
        for project in projects:
            try:
                state = project.state()
                if state.header.container:
                    containers += _containers(state)
                else:
                    described.append(_project(project, state))
                    files += _outside_files(state)
            except InjectlabError as error:
                notify(f'Project "{project.name}" is left out. {error}')
        listed, runs = try_listing(packages, realm), try_listing(all_runs, realm)
    found = {"packages": listed, "projects": described, "containers": containers, "runs": runs}
    distinct = list(dict.fromkeys(problems))
    about = {"realm": realm.root, "user": realm.user, "mapped": realm.record.memory_map}
    return {**about, **found, "audience": _default_audience(realm), "problems": distinct}, files


def try_listing(listing: Callable[[T], pl.DataFrame], of: T) -> pl.DataFrame | None:
    """The listing, or else None and a notice of what is wrong."""
    try:
        return listing(of)
    except InjectlabError as error:
        notify(str(error))
        return None


def _default_audience(realm: RealmStore) -> Audience:
    with suppress(InjectlabError):  # The listing of packages says what is wrong.
        return default_audience(realm)
    return realm.record.share_with


def _project(project: OpenProject, state: State) -> dict[str, object]:
    return {
        "name": project.name,
        "role": role(state),
        "locked": state.header.locked,
        "tables": [
            {"name": t.name, "origin": table_kind(t, state), "rows": t.rows, "package": t.package}
            for t in state.all(Table)
        ],
        "reports": state.names(Report),
        "files": state.names(AttachedFile),
        "dependencies": list(dependencies(project.realm, state)),
        "problems": find_problems(project),
        "outputs": [
            {
                "name": output.state.name,
                "tables": _next_tables(project, state, output),
                "reports": output.reports,
                "files": output.files,
                "audience": output.state.audience,
                "mapped": output.state.memory_map,
            }
            for output in state.all(Output)
            if output.state.exists
        ],
    }


def _next_tables(project: OpenProject, state: State, output: Output) -> list[str] | None:
    """The next version's tables. None means all; empty if the last version cannot be read."""
    with suppress(InjectlabError):  # The listing of packages says what is wrong.
        return None if output.everything else chosen_tables(project.realm, state, output)
    return []


def _containers(state: State) -> list[dict[str, str]]:
    targets = [str(held.ref) for held in state.all(Input)]
    return [{"name": name, "target": target} for name in output_names(state) for target in targets]


def _outside_files(state: State) -> Iterator[FileStamp]:
    yield from (workbook.file for workbook in state.all(Workbook))
    yield from (held.file for held in state.all(Input) if held.file)
