"""Placing a graph in columns, so that data flows from left to right and few edges cross."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean

from injectlab.sharing.lineage.graph import Edge, Graph

# Heights are in rows. A node takes one, and an edge that passes through a column takes a lane.
LANE = 0.3
BETWEEN_ISLANDS = 0.3
SWEEPS = 4

Point = tuple[int, float]
"""A column, and the vertical position of a node's centre."""


@dataclass
class GraphLayout:
    """`routes` go from left to right, even that of an edge which closes a cycle."""

    places: dict[str, Point] = field(default_factory=dict)
    routes: dict[Edge, list[Point]] = field(default_factory=dict)
    columns: int = 0
    rows: float = 0


def lay_out(graph: Graph) -> GraphLayout:
    """Islands go one below another. No two nodes overlap, and no edge passes behind a node."""
    layout = GraphLayout()
    for island in graph.islands():
        _add_island(layout, graph.only(island))
    return layout


def _add_island(layout: GraphLayout, graph: Graph) -> None:
    column: dict[Hashable, int] = dict(_columns(graph).items())
    paths: dict[Edge, list[Hashable]] = {}
    for edge in graph.edges:
        left, right = sorted([edge.source, edge.target], key=column.__getitem__)
        lanes = {(edge, number): number for number in range(column[left] + 1, column[right])}
        column.update(lanes.items())
        paths[edge] = [left, *lanes, right]

    size = {slot: 1 if slot in graph.nodes else LANE for slot in column}
    height = _heights(column, size, paths.values())
    shift = layout.rows + BETWEEN_ISLANDS * bool(layout.rows)
    shift -= min(height[slot] - size[slot] / 2 for slot in column)
    point = {slot: (column[slot], height[slot] + shift) for slot in column}
    layout.places |= {node: point[node] for node in graph.nodes}
    layout.routes |= {edge: [point[slot] for slot in path] for edge, path in paths.items()}
    layout.columns = max(layout.columns, max(column.values()) + 1)
    layout.rows = max(point[slot][1] + size[slot] / 2 for slot in column)


def _columns(graph: Graph) -> dict[str, int]:
    """Each node goes to the right of its sources. Cycles are cut where fewest edges enter."""
    column: dict[str, int] = {}
    waiting = {node: len(sources) for node, sources in graph.sources.items()}
    while waiting:
        node = min(waiting, key=waiting.__getitem__)
        del waiting[node]
        placed = [
            other for other in (*graph.sources[node], *graph.targets[node]) if other in column
        ]
        column[node] = max((column[other] + 1 for other in placed), default=0)
        for target in graph.targets[node]:
            if target in waiting:
                waiting[target] -= 1
    for node in reversed(column):  # Move nodes to the right, next to their targets.
        later = [column[other] for other in graph.targets[node]]
        if later and len(graph.sources[node]) <= len(later) and min(later) > column[node]:
            looping = [column[s] for s in graph.sources[node] if column[s] > column[node]]
            column[node] = min(later + looping) - 1
    return column


def _heights(
    column: Mapping[Hashable, int],
    size: Mapping[Hashable, float],
    paths: Iterable[Sequence[Hashable]],
) -> dict[Hashable, float]:
    """Sweep to and fro, moving each slot towards its neighbours in the column just done."""
    before, after, slots = defaultdict(list), defaultdict(list), defaultdict(list)
    for path in paths:
        for left, right in pairwise(path):
            after[left].append(right)
            before[right].append(left)
    for slot, number in column.items():
        slots[number].append(slot)
    height = dict.fromkeys(column, 0.0)
    for sweep in range(2 * SWEEPS + 1):
        neighbours = after if sweep % 2 else before
        for number in sorted(slots, reverse=bool(sweep % 2)):
            ideal = {s: fmean([height[n] for n in neighbours[s] or [s]]) for s in slots[number]}
            height |= _spread(ideal, size)
    return height


def _spread(
    ideal: Mapping[Hashable, float], size: Mapping[Hashable, float]
) -> dict[Hashable, float]:
    """Find the heights closest to the preferred ones at which no slots overlap."""
    order = sorted(ideal, key=ideal.__getitem__)
    packed = list(accumulate(((size[a] + size[b]) / 2 for a, b in pairwise(order)), initial=0.0))
    # Slots that touch form a block, which moves by the mean of its members' preferred offsets.
    blocks: list[tuple[float, int]] = []
    for slot, offset in zip(order, packed, strict=True):
        total, members = ideal[slot] - offset, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / members:
            above = blocks.pop()
            total, members = total + above[0], members + above[1]
        blocks.append((total, members))
    moves = [total / members for total, members in blocks for _ in range(members)]
    return {slot: at + move for slot, at, move in zip(order, packed, moves, strict=True)}
