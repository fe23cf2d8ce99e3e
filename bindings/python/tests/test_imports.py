"""The package's modules form layers, so each can be understood without those above it."""

import ast
import graphlib
from pathlib import Path

import pytest
import tensorbuf


def imported_at_run_time(node):
    """Each relative import's level and parts, in functions too."""
    if isinstance(node, ast.ImportFrom) and node.level:
        for alias in node.names:
            yield node.level, (*filter(None, (node.module or "").split(".")), alias.name)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_at_run_time(child)


def check_no_cycle(package):
    graph = {}
    for path in package.rglob("*.py"):
        graph[path] = set()
        for level, parts in imported_at_run_time(ast.parse(path.read_text())):
            named = path.parents[level - 1].joinpath(*parts)
            files = named.with_suffix(".py"), named.parent.with_suffix(".py")
            graph[path].update(file for file in files if file.exists())
    graphlib.TopologicalSorter(graph).prepare()


def test_no_module_imports_itself_through_others():
    check_no_cycle(Path(tensorbuf.__file__).parent)


def test_a_cycle_is_found_even_inside_a_function(tmp_path):
    (tmp_path / "first.py").write_text("from . import second")
    (tmp_path / "second.py").write_text("def late():\n    from .first import name")
    with pytest.raises(graphlib.CycleError):
        check_no_cycle(tmp_path)
