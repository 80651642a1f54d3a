"""From what a user calls a stage to its record, and from the record to an address."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Protocol, runtime_checkable
from urllib.parse import unquote

from injectlab.arguments import Role
from injectlab.errors import InputError, NotFoundError, RefusedError
from injectlab.readers.databases.connect import connect, is_database_uri, without_password
from injectlab.readers.databases.sqlite import sqlite_path
from injectlab.sharing.packages.lookup import find_package
from injectlab.sharing.packages.package import Package
from injectlab.sharing.projects import open_project
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.workspaces import Stage


@runtime_checkable
class ProjectObject(Protocol):
    """Stands for `injectlab.Project`, which is in a higher layer."""

    _open: OpenProject


StageArgument = Annotated[str | os.PathLike[str] | ProjectObject | Package, Role.VALUE, Role.PATH]

_SCHEMA_IN_URI = re.compile(r"(?<=[?&])(?:schema|currentSchema)=([^&]*)&?")
_VERSION = re.compile(r"[^/]+@([0-9]+|latest)")
_SQLITE_NAME = re.compile(r"(?i)^sqlite3?(\+\w+)?://|\.(db|db3|sqlite3?)$")

# A URI that was given with its password works for as long as this process lives.
_with_password: dict[str, str] = {}


def locate(
    workspace: OpenProject, given: StageArgument, schema: str | None
) -> tuple[Stage, list[str]]:
    """The stage that is meant, and what its user should know. A project goes before a file."""
    if isinstance(given, str) and given.lower().startswith("postgres") and is_database_uri(given):
        return _in_postgres(given, schema)
    if schema is not None:
        raise InputError("Only a stage in PostgreSQL has a schema. Leave it out.")
    if isinstance(given, ProjectObject):
        return _in_project(workspace, given._open), []
    if isinstance(given, Package) or (isinstance(given, str) and _VERSION.fullmatch(given)):
        return _in_package(workspace.realm, str(given))
    if not isinstance(given, str | os.PathLike) or (
        "://" in str(given) and not is_database_uri(str(given))
    ):
        raise InputError(
            f"{without_password(str(given))!r:.80} cannot be an output stage. Give a project, a "
            "package version, a SQLite file or a PostgreSQL URI."
        )
    if isinstance(given, str):
        try:
            return _in_project(workspace, open_project(workspace.realm, given)[0]), []
        except (NotFoundError, InputError):
            if not (_SQLITE_NAME.search(given) or Path(given).expanduser().is_file()):
                raise
    return _in_sqlite(workspace.realm, os.fspath(given))


def address(realm: RealmStore, stage: Stage) -> str:
    """What to connect to, for a stage in a database."""
    if stage.form == "sqlite":
        return str(Path(realm.root, stage.location))
    return _with_password.get(stage.location, stage.location)


def staged_version(realm: RealmStore, stage: Stage) -> Package:
    """The version that a stage in a package stands for now. One that is unsound is refused."""
    package = find_package(realm, str(stage).removesuffix("@latest"))
    status, owner = package.inspect(), package.state.source.owner
    if stage.location != f"{owner}/{package.name}":
        cause = f"the name is now {owner}'s"
    else:
        cause = (
            status.yanked or (status.reason if status.code in ("invalid", "unknown") else "") or ""
        )
    if cause:
        raise RefusedError(
            f"Package {package.ref} cannot be the output stage: {cause}. Choose a version with "
            "%set_output_stage."
        )
    return package


def _in_package(realm: RealmStore, given: str) -> tuple[Stage, list[str]]:
    ref = given.removesuffix("@latest")
    package = find_package(realm, ref)
    location = f"{package.state.source.owner}/{package.name}"
    stage = Stage("package", location, version=package.version if ref == given else None)
    staged_version(realm, stage)
    kept = (
        f"A stage pins nothing. To keep {ref} through clean-ups, use %keep {ref} in your project."
    )
    return stage, [kept] if stage.version else []


def _in_project(workspace: OpenProject, project: OpenProject) -> Stage:
    if project.ref.realm != workspace.ref.realm or project.ref == workspace.ref:
        raise InputError(
            f"The {project} cannot be the stage of the {workspace}. Name another project of the "
            "workspace's realm."
        )
    return Stage("project", f"{project.ref.owner}/{project.ref.name}")


def _in_sqlite(realm: RealmStore, given: str) -> tuple[Stage, list[str]]:
    path = Path(re.sub(r"(?i)^sqlite3?(\+\w+)?:///?", "", given)).expanduser().absolute()
    notes = [f"There is no file {path} yet. %sql_diff gives the statements that make its tables."]
    with suppress(NotFoundError), connect(path := sqlite_path(given).absolute()):
        notes = []
    return Stage("sqlite", os.path.normpath(path).removeprefix(realm.root + os.sep)), notes


def _in_postgres(uri: str, schema: str | None) -> tuple[Stage, list[str]]:
    if found := _SCHEMA_IN_URI.search(uri):
        uri, schema = _SCHEMA_IN_URI.sub("", uri).rstrip("?&"), schema or unquote(found[1])
    with connect(uri) as database:
        own = database.read("SELECT current_schema()::text").frame.collect().item()
    stage = Stage("postgres", database.location, schema or own or "public")
    if uri == stage.location:
        return stage, []
    _with_password[stage.location] = uri
    return stage, ["The password is not stored. Other processes need PGPASSWORD or ~/.pgpass."]
