"""A graph as text, and as HTML that needs no script.

Each node is a radio button. All that lies downstream of node 3 has the class `from-3`, so a
style sheet can light it up. That works wherever HTML does, and from the keyboard.
"""

from collections import defaultdict
from html import escape
from importlib.resources import files
from itertools import accumulate, chain, islice, pairwise
from math import ceil
from unicodedata import east_asian_width

from injectlab.sharing.lineage.graph import Edge, Graph, Node
from injectlab.sharing.lineage.layout import GraphLayout, Point, lay_out
from injectlab.wording import count, quoted

MAX_NODES = 300

# In pixels. Names are set in a fixed-width font, so that their width is known without a browser.
_NAME_CHARACTER, _DETAIL_CHARACTER, _PADDING = 7.4, 6.2, 28
_NODE_HEIGHT, _ROW, _GAP = 42, 56, 44

_Bounds = tuple[int, int]
"""The left and the right end of a column's boxes."""


def as_text(graph: Graph) -> str:
    """Each node, and under it those that it leads to."""
    nodes = graph.nodes
    return "\n".join(
        _describe_node(nodes[node])
        + "".join(f"\n  → {nodes[t].kind} {nodes[t].name}" for t in targets)
        for node, targets in graph.targets.items()
    )


def as_html(whole: Graph) -> str:
    """The first `MAX_NODES` nodes of the largest islands. Captions count the whole graph."""
    graph = whole.only(islice(chain.from_iterable(whole.islands()), MAX_NODES))
    layout = lay_out(graph)
    rules, captions = [], []
    lit: dict[str, str] = defaultdict(str)
    for number, node in enumerate(graph.nodes):
        below = whole.downstream(node)
        for other in below:
            lit[other] += f" from-{number}"
        chosen = f'.injectlab-lineage:has([value="{number}"]:checked)'
        rules.append(
            f"{chosen} :is(.from-{number}, .about-{number}) {{ --lit: 1; --shown: block }}"
        )
        captions.append(f'<p class="about-{number}">{_caption(whole, below)}</p>')

    bounds = _column_bounds(graph, layout)
    edges = "".join(_edge(edge, layout, bounds, lit[edge.source]) for edge in graph.edges)
    nodes = "".join(
        _node(graph.nodes[node], number, layout.places[node], bounds, lit[node])
        for number, node in enumerate(graph.nodes)
    )
    hint = "Click a box to see what lies downstream."
    if hidden := len(whole.nodes) - len(graph.nodes):
        hint += f" {hidden:,} more are left out: look at one project or package at a time."
    width, height = bounds[-1][1] if bounds else 0, round(layout.rows * _ROW)
    style = files(__package__).joinpath("lineage.css").read_text() + "\n".join(rules)
    # The last two classes stop JupyterLab from typesetting text between dollar signs.
    return (
        f'<form class="injectlab-lineage tex2jax_ignore mathjax_ignore"><style>{style}</style>'
        f'<div class="viewport"><div class="canvas" role="radiogroup" aria-label="Lineage" '
        f'style="width:{width}px;height:{height}px">'
        f'<svg width="{width}" height="{height}" aria-hidden="true">{edges}</svg>{nodes}</div>'
        f'</div><div class="caption" aria-live="polite"><p class="hint">{hint}</p>'
        f'{"".join(captions)}<button type="reset">Show all</button></div></form>'
    )


def _column_bounds(graph: Graph, layout: GraphLayout) -> list[_Bounds]:
    """Each column is as wide as its longest text, so that no name is cut."""
    widths = [0] * layout.columns
    for id_, (column, _) in layout.places.items():
        node = graph.nodes[id_]
        cells = sum(2 if east_asian_width(character) in "WF" else 1 for character in node.name)
        text = max(cells * _NAME_CHARACTER, len(_detail(node)) * _DETAIL_CHARACTER)
        widths[column] = max(widths[column], ceil(text) + _PADDING)
    lefts = accumulate((width + _GAP for width in widths), initial=0)
    return [(left, left + width) for left, width in zip(lefts, widths, strict=False)]


def _detail(node: Node) -> str:
    return " · ".join(filter(None, [node.detail or node.kind, node.status]))


def _node(node: Node, number: int, place: Point, bounds: list[_Bounds], lit: str) -> str:
    (left, right), top = bounds[place[0]], round(place[1] * _ROW - _NODE_HEIGHT / 2)
    name = escape(node.name)
    return (
        f'<label class="node {node.kind} {node.status or ""}{lit}"{_subject(node)} '
        f'title="{escape(_describe_node(node))}" '
        f'style="left:{left}px;top:{top}px;width:{right - left}px;height:{_NODE_HEIGHT}px">'
        f'<input type="radio" name="node" value="{number}" aria-label="{node.kind} {name}">'
        f"<b>{name}</b> <small>{escape(_detail(node))}</small></label> "
    )


def _subject(node: Node) -> str:
    """The attributes by which the sidebar finds what a context menu is for."""
    if node.foreign:
        return ""
    named = f'data-{node.kind}="{escape(node.name)}"'
    if node.kind == "table":
        return f' data-injectlab="local-table" data-project="{escape(node.project)}" {named}'
    return f' data-injectlab="{node.kind}" {named}'


def _edge(edge: Edge, layout: GraphLayout, bounds: list[_Bounds], lit: str) -> str:
    route = [(bounds[column][0], round(height * _ROW)) for column, height in layout.routes[edge]]
    start, end = (route[1][0] - _GAP, route[0][1]), route[-1]
    bend = _GAP // 2
    line = f"M{start[0]} {start[1]}" + "".join(
        f"H{x - 2 * bend}C{x - bend} {y0} {x - bend} {y} {x - 6} {y}"
        for (_, y0), (x, y) in pairwise(route)
    )
    is_forward = layout.places[edge.source] < layout.places[edge.target]
    head = f"M{end[0]} {end[1]}l-7 -4v8z" if is_forward else f"M{start[0]} {start[1]}l7 -4v8z"
    beside = end[1] + (15 if end[1] > route[-2][1] else -7)  # The side that the line leaves free.
    label = f'<text x="{end[0] - 14}" y="{beside}">{escape(edge.label)}</text>'
    return (
        f'<g class="edge{" stale" * edge.stale}{lit}"><path d="{line}"/>'
        f'<path class="head" d="{head}"/>{label if edge.label else ""}</g>'
    )


def _caption(graph: Graph, ids: list[str]) -> str:
    node, *below = (graph.nodes[node] for node in ids)
    groups = [
        f"{count(len(names), kind)} ({quoted(names, most=20)})"
        for kind in ("table", "package", "project")
        if (names := [other.name for other in below if other.kind == kind])
    ]
    downstream = " and ".join(groups) or "nothing"
    return f"<b>{escape(_describe_node(node))}</b><br>Downstream: {escape(downstream)}."


def _describe_node(node: Node) -> str:
    state = ": ".join(filter(None, [node.status, node.reason]))
    return f"{node.kind} {node.name}" + (f" ({state})" if state else "")
