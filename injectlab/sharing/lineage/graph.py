"""What was made from what."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal


@dataclass(frozen=True)
class Node:
    """A project, a package, a workbook or a derived table.

    Attributes:
        status: A package's status, `changed` for a project or a workbook that needs a look, or
            `stale` for a table.
        detail: A few words, such as the version.
        foreign: Whether it is known only by name, so that the caller cannot open it.
        project: The name of the project that holds a table.
    """

    kind: Literal["project", "package", "workbook", "table"]
    name: str
    status: str | None = None
    reason: str | None = None
    detail: str = ""
    foreign: bool = False
    project: str = ""


@dataclass(frozen=True)
class Edge:
    """Data flows from `source` to `target`. A `stale` consumer lacks the latest content."""

    source: str
    target: str
    label: str = ""
    stale: bool = False


@dataclass(frozen=True)
class Graph:
    """Nodes by id, and the edges between them. There may be cycles."""

    nodes: Mapping[str, Node]
    edges: Sequence[Edge]

    @cached_property
    def targets(self) -> dict[str, list[str]]:
        return self._neighbours((edge.source, edge.target) for edge in self.edges)

    @cached_property
    def sources(self) -> dict[str, list[str]]:
        return self._neighbours((edge.target, edge.source) for edge in self.edges)

    def downstream(self, node: str) -> list[str]:
        """The node and all that it leads to, nearest first."""
        return _breadth_first(node, self.targets)

    def around(self, node: str) -> "Graph":
        """The node, with what lies upstream and downstream of it."""
        return self.only([*_breadth_first(node, self.sources), *self.downstream(node)])

    def islands(self) -> list[list[str]]:
        """The sets of nodes that are connected in any direction, largest first."""
        found, seen = [], set[str]()
        for node in self.nodes:
            if node not in seen:
                found.append(_breadth_first(node, self.sources, self.targets))
                seen.update(found[-1])
        return sorted(found, key=len, reverse=True)

    def only(self, ids: Iterable[str]) -> "Graph":
        nodes = {node: self.nodes[node] for node in ids}
        return Graph(nodes, [e for e in self.edges if e.source in nodes and e.target in nodes])

    def _neighbours(self, pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
        neighbours: dict[str, list[str]] = {node: [] for node in self.nodes}
        for node, other in pairs:
            neighbours[node].append(other)
        return neighbours


def _breadth_first(start: str, *directions: Mapping[str, Sequence[str]]) -> list[str]:
    found, seen = [start], {start}
    for node in found:
        for neighbours in directions:
            for other in neighbours[node]:
                if other not in seen:
                    seen.add(other)
                    found.append(other)
    return found
