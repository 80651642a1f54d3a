from itertools import combinations, pairwise

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from injectlab.sharing.lineage import draw
from injectlab.sharing.lineage.graph import Edge, Graph, Node
from injectlab.sharing.lineage.layout import LANE, lay_out
from injectlab.sharing.lineage.trace import trace

pairs = st.sets(st.tuples(st.integers(0, 11), st.integers(0, 11)).filter(lambda p: p[0] != p[1]))


def graph_of(links):
    nodes = {str(n): Node("project", str(n)) for link in sorted(links) for n in link}
    return Graph(nodes, [Edge(str(source), str(target)) for source, target in sorted(links)])


def links_of(graph):
    return {(graph.nodes[e.source].name, graph.nodes[e.target].name, e.label) for e in graph.edges}


@given(pairs)
def test_nothing_overlaps_in_any_graph(links):
    graph = graph_of(links)
    layout = lay_out(graph)
    boxes = [(*place, 1) for place in layout.places.values()]
    boxes += [(*point, LANE) for route in layout.routes.values() for point in route[1:-1]]
    for (column, y, size), (other_column, other_y, other_size) in combinations(boxes, 2):
        assert column != other_column or abs(y - other_y) > (size + other_size) / 2 - 1e-6
    assert all(0 <= column < layout.columns and 0 < y < layout.rows for column, y, _ in boxes)
    for edge, route in layout.routes.items():
        assert {route[0], route[-1]} == {layout.places[edge.source], layout.places[edge.target]}
        assert all(right[0] == left[0] + 1 for left, right in pairwise(route))


@given(pairs)
def test_without_cycles_data_flows_to_the_right(links):
    graph = graph_of({tuple(sorted(link)) for link in links})
    places = lay_out(graph).places
    assert all(places[edge.source][0] < places[edge.target][0] for edge in graph.edges)


def test_the_graph_follows_compound_packages_and_marks_stale_pins(realm, retail, team, sales):
    team.create_package("mix")
    realm.project("board", create=True).inject("mix")
    retail.load_table("sales", sales.head(1))
    retail.create_package("core")
    graph = trace(realm._store)
    assert links_of(graph) == {
        ("retail", "core", ""),
        ("core", "team", "@1"),
        ("team", "mix", ""),
        ("mix", "board", ""),
    }
    assert {node.name: node.status for node in graph.nodes.values()}["team"] == "changed"


def test_a_pin_is_not_stale_while_the_latest_version_has_its_content(realm, retail, team, sales):
    def marks():
        return [(edge.label, edge.stale) for edge in trace(realm._store).edges if edge.label]

    retail.load_table("sales", sales.head(1))
    retail.create_package("core")
    assert marks() == [("@1", True)]
    retail.load_table("sales", sales)
    assert retail.create_package("core").version == 3
    assert marks() == [("@1", False)]
    realm.yank("core@1", "Sent too early")
    assert marks() == [("@1", True)]


def test_a_project_sees_its_own_line_and_a_deleted_package_that_it_pins(realm, retail, team):
    realm.project("sibling", create=True).inject("core")
    realm.delete_package("core", force=True)
    text = team.deps(graph=True)._repr_mimebundle_()["text/plain"]
    assert "project retail\n  → package core" in text
    assert "package core (invalid: package deleted)\n  → project team" in text
    assert "sibling" not in text


def test_the_graph_agrees_with_the_listings(realm, retail, sales):
    realm.switch("tried", "core", dry_run=True)
    realm.yank("core@1", "Wrong prices")
    gone = realm.project("gone", create=True)
    gone.load_table("sales", sales)
    gone.create_package("lost")
    realm.delete_project("gone")
    nodes = {node.name: node for node in trace(realm._store).nodes.values()}
    assert nodes.keys() == {"retail", "core", "gone", "lost"}
    for name, status in realm.packages().select("name", "status").rows():
        assert nodes[name].status == status
    assert nodes["gone"].detail == "deleted project"


def test_a_workbook_that_is_missing_is_marked(realm, retail, tmp_path):
    pl.DataFrame({"n": [1]}).write_excel(book := tmp_path / "plan.xlsx", "plan")
    retail.load_workbook(book)
    book.unlink()
    graph = trace(realm._store)
    (node,) = (node for node in graph.nodes.values() if node.kind == "workbook")
    assert (node.status, "missing" in node.reason) == ("changed", True)
    assert (node.name, "retail", "") in links_of(graph)


def test_two_projects_may_inject_each_other(realm, retail, team):
    team.load_table("plan", pl.DataFrame({"n": [1]}))
    team.create_package("plans", tables="plan")
    retail.inject("plans")
    html = draw.as_html(trace(realm._store))
    assert html.count('class="edge') == 4


def test_names_and_reasons_stay_text():
    node = Node("workbook", '<img src="x">', "changed", "</style><script>")
    html = draw.as_html(Graph({"a": node}, []))
    assert "<img" not in html
    assert "<script" not in html


def test_a_large_graph_says_what_it_leaves_out():
    html = draw.as_html(graph_of({(0, n) for n in range(1, draw.MAX_NODES + 7)}))
    assert html.count('type="radio"') == draw.MAX_NODES
    assert "7 more are left out" in html
    assert f"{draw.MAX_NODES + 6} projects" in html
