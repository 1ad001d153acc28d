"""Imports point one way, and the heavy libraries stay where they belong."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "cvxmatch"
LAYERS = ["core", "tables display datasets", "matching dual density", "learning testing", "cli"]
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


@pytest.mark.parametrize(
    ("library", "homes"),
    [("narwhals", {"tables"}), ("duckdb", {"cli"}), ("matplotlib", {"display"}), ("ecos", set())],
)
def test_a_library_has_its_home(library, homes):
    users = {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        if any(name.split(".")[0] == library for name in imports(path))
    }
    assert users == homes
