"""Rules that keep the package easy to find one's way in."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter

import grimp

from tests.support.needs import ROOT


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for path in (ROOT / "injectlab").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(str(path.relative_to(ROOT)))
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_no_modules_import_each_other_in_a_cycle():
    """Imports inside functions and those for type checkers count too."""
    graph = grimp.build_graph("injectlab", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "injectlab.realm" in TopologicalSorter(imports).static_order()  # Or raises CycleError.
