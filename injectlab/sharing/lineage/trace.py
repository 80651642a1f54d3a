"""Reading the lineage from the hub and from the projects that the caller can open."""

from contextlib import suppress

from injectlab.errors import AccessError, InjectlabError, StorageError, UnreachableError
from injectlab.sharing.inject.dependencies import dependencies, has_same_content
from injectlab.sharing.lineage.graph import Edge, Graph, Node
from injectlab.sharing.packages.catalog import visible_packages
from injectlab.sharing.packages.consumers import consumer_pins
from injectlab.sharing.packages.lookup import pinned_package
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.status import Inspector
from injectlab.sharing.projects import all_projects, output_names
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.containers import display_name
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import ProjectRef
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.packages import Input, Kept, Output, PackageState
from injectlab.store.records.tables import PackageRef, Table
from injectlab.wording import quoted


def trace(realm: RealmStore) -> Graph:
    """All that the caller may see, by the ids of projects and packages. Nothing is changed."""
    tracer = _Tracer(realm)
    with suppress(UnreachableError):  # Each pinned package then shows as unknown, and says why.
        for package in visible_packages(realm):
            tracer.add_package(package)
    for project in all_projects(realm):
        with suppress(StorageError):  # Its pins and packages still put it in the graph.
            tracer.add_project(project)
    return Graph(tracer.nodes, list(tracer.edges.values()))


class _Tracer:
    def __init__(self, realm: RealmStore) -> None:
        self.realm = realm
        self.inspector = Inspector(realm)
        self.nodes: dict[str, Node] = {}
        self.edges: dict[tuple[str, str], Edge] = {}
        self._states: dict[str, PackageState] = {}
        self._tables: dict[str, set[str]] = {}

    def add_package(self, package: Package) -> None:
        state = package.state
        status = self.inspector.offered(package.ref, state)
        detail = f"version {package.version}"
        self.nodes[state.id] = Node(
            "package", package.name, status.code, status.reason, detail, foreign=not state.exists
        )
        self._states[state.id] = state
        self._tables[state.id] = {table.id for table in package.record.tables}
        self._link(Edge(self._mention(state.source, state.source_deleted), state.id))
        with suppress(AccessError, StorageError):
            for pin in consumer_pins(self.realm, state):
                if pin.through is None and pin.purpose != "packaged":
                    self._consume(pin.package, self._mention(pin.consumer))

    def add_project(self, project: OpenProject) -> None:
        state, id_ = project.state(), project.ref.id
        if state.header.container and not output_names(state):
            return  # A switch that was only tried, or a container that was deleted.
        found = list(dependencies(self.realm, state))
        reason = "; ".join(f"{d.name}: {d.reason}" for d in found if d.changed) or None
        name = display_name(project.ref, self.realm.user)
        detail = "container" if state.header.container else ""
        self.nodes[id_] = Node(
            "project", name, reason and "changed", reason, detail, state.header.container
        )
        for ref in (held.ref for held in state.all(Input) + state.all(Kept)):
            if ref.id not in self.nodes:
                self._add_unlisted(ref)
            self._consume(ref, id_)
        for book in (d for d in found if d.kind == "workbook"):
            key = f"workbook {book.source}"
            if book.changed or key not in self.nodes:
                self.nodes[key] = Node(
                    "workbook", book.name, book.reason and "changed", book.reason
                )
            self._link(Edge(key, id_, stale=book.changed))
        self._add_derived_tables(id_, state)

    def _add_derived_tables(self, project: str, state: State) -> None:
        """Each follows the derived tables that it reads, and its project if it reads others."""
        keys = {name: f"table {project} {name}" for name in state.names(Derivation)}
        for derivation in state.all(Derivation):
            table, key = state.require(Table, derivation.name), keys[derivation.name]
            self.nodes[key] = Node(
                "table",
                table.name,
                "stale" if table.stale else None,
                f"it reads {quoted(derivation.reads) or 'no table'}",
                "derived table",
                project=self.nodes[project].name,
            )
            for source in [keys.get(name, project) for name in derivation.reads] or [project]:
                self._link(Edge(source, key, stale=table.stale))
            for output in state.all(Output):
                if table.id in self._tables.get(output.state.id, ()):
                    self._link(Edge(key, output.state.id))

    def _add_unlisted(self, ref: PackageRef) -> None:
        """A package that is pinned, but was deleted, is no longer shared or came as a file."""
        try:
            self.add_package(pinned_package(self.realm, ref))
        except InjectlabError as error:
            self.nodes[ref.id] = Node("package", ref.name, "unknown", str(error), foreign=True)

    def _mention(self, project: ProjectRef, is_deleted: bool = False) -> str:
        name = display_name(project, self.realm.user)
        place = "" if project.realm == self.realm.id else "in another realm"
        detail = "deleted project" if is_deleted else place
        self.nodes.setdefault(project.id, Node("project", name, detail=detail, foreign=True))
        return project.id

    def _consume(self, ref: PackageRef, consumer: str) -> None:
        state = self._states.get(ref.id)
        if state is None or state.latest == ref.version:
            self._link(Edge(ref.id, consumer))
            return
        stale = (
            state.latest is None
            or ref.version in state.yanked
            or not has_same_content(self.realm, ref, state.ref(state.latest))
        )
        self._link(Edge(ref.id, consumer, f"@{ref.version}", stale))

    def _link(self, edge: Edge) -> None:
        self.edges.setdefault((edge.source, edge.target), edge)
