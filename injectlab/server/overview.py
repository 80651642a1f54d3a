"""What the sidebar lists. Projects are only read, never opened, so no follower moves."""

from collections.abc import Iterator

from injectlab.errors import InjectlabError
from injectlab.notices import listening, notify
from injectlab.sharing.catalog import packages
from injectlab.sharing.dependencies import dependencies
from injectlab.sharing.projects import all_projects, output_names, role
from injectlab.store.realm_store import RealmStore
from injectlab.store.records.attachments import Report
from injectlab.store.records.packages import FileStamp, Input, Output
from injectlab.store.records.tables import Table
from injectlab.store.records.workbooks import Workbook
from injectlab.store.state import State
from injectlab.store.transactions import OpenProject


def overview(realm: RealmStore) -> tuple[dict[str, object], list[FileStamp]]:
    """The realm's packages and projects, and the files outside it that they depend on.

    What cannot be read is named in `problems`, and holds up nothing else.
    """
    problems: list[str] = []
    files: list[FileStamp] = []
    projects, containers = [], []
    with listening(problems.append):
        for project in all_projects(realm):
            try:
                state = project.state()
                if state.header.container:
                    containers += output_names(state)
                else:
                    projects.append(_project(project, state))
                    files += _outside_files(state)
            except InjectlabError as error:
                notify(f'Project "{project.name}" is left out. {error}')
        listed = _packages(realm)
    found = {"packages": listed, "projects": projects, "containers": containers, "runs": []}
    return {"realm": realm.root, "user": realm.user, **found, "problems": problems}, files


def _packages(realm: RealmStore) -> object:
    try:
        return packages(realm)
    except InjectlabError as error:  # Projects still show while the hub is down.
        notify(str(error))
        return None


def _project(project: OpenProject, state: State) -> dict[str, object]:
    return {
        "name": project.name,
        "role": role(state),
        "locked": state.header.locked,
        "tables": [
            {"name": table.name, "rows": table.rows, "package": table.package}
            for table in state.all(Table)
        ],
        "reports": state.names(Report),
        "dependencies": list(dependencies(project.realm, state)),
        "outputs": [
            {
                "name": output.state.name,
                "tables": output.tables,
                "reports": output.reports,
                "audience": output.state.audience,
                "mapped": output.state.memory_map,
            }
            for output in state.all(Output)
            if output.state.exists
        ],
    }


def _outside_files(state: State) -> Iterator[FileStamp]:
    yield from (workbook.file for workbook in state.all(Workbook))
    yield from (held.file for held in state.all(Input) if held.file)
