"""Imports point one way, and the heavy libraries stay where they belong."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "cvxmatch"
LAYERS = [
    "core",
    "tables display datasets",
    "files",
    "matching dual density",
    "inference learning testing",
    "cli",
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names.split()}


def imports(path):
    """Every module that a file names, wherever in it and however spelt."""
    package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_every_package_has_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == HEIGHT.keys()


@pytest.mark.parametrize("package", HEIGHT)
def test_a_package_imports_only_from_below(package):
    for path in (PACKAGE / package).rglob("*.py"):
        for top, other, *_ in (f"{name}.".split(".") for name in imports(path)):
            if top == "cvxmatch" and other != package:
                # The public names stand above everything but the commands.
                assert HEIGHT.get(other, HEIGHT["cli"] - 0.5) < HEIGHT[package], f"{path}: {other}"


def file_graph():
    """For each module, the modules of the package that it imports, for types or at any time."""
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
    }
    return {
        module: {
            found
            for name in imports(path)
            for found in (name, name.rpartition(".")[0], f"{name.rpartition('.')[0]}.__init__")
            if found in paths and (found == name or name not in paths)
        }
        for module, path in paths.items()
    }


def test_no_files_form_a_cycle():
    graph = file_graph()
    assert "cvxmatch.core.convex.form" in graph["cvxmatch.core.methods"], "It imports a type."
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("problem", ["matching", "dual", "density"])
def test_a_certificate_imports_no_solver(problem):
    graph, reached = file_graph(), set()
    waiting = [f"cvxmatch.{problem}.certificate"]
    while waiting:
        reached.add(module := waiting.pop())
        waiting += graph[module] - reached
    assert [module for module in reached if f"{problem}.solvers" in module] == []


@pytest.mark.parametrize(
    ("library", "homes"),
    [
        ("narwhals", {"tables"}),
        ("duckdb", {"files"}),
        ("pyarrow", {"files"}),
        ("typer", {"cli"}),
        ("matplotlib", {"display"}),
        ("ecos", set()),
    ],
)
def test_a_library_has_its_home(library, homes):
    users = {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        if any(name.split(".")[0] == library for name in imports(path))
    }
    assert users == homes
