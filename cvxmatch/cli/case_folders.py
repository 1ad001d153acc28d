"""Test instances as folders of plain files, for solvers in other languages.

This is a stored format: see "The files" in docs/verifying.md before changing it.
"""

import json
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.files import replacing
from ..testing import KINDS, DensityInstance, DualInstance, Instance, MatchingInstance

VERSION = 1
INDEX, ANSWER = "cases.json", "answer.csv"
_FORMAT = "cvxmatch-cases"
_CLASSES: dict[str, type[Instance]] = {"dual": DualInstance, "density": DensityInstance}
_WORDS = ("kind", "loss")
_SCALARS = ("n", "noise", "prior", "bandwidth", "strength", "epsilon")


def write_cases(folder: Path, kind: str, seed: int, cases: list[Instance]) -> None:
    """Make a new folder with an index, and a folder of arrays for each instance."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is there already. Name a new or an empty folder.")
    index = {"format": _FORMAT, "version": VERSION, "kind": kind, "seed": seed}
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder) as draft:
            for case in cases:
                (draft / case.name).mkdir(parents=True)
                arrays = case.data() | {name: getattr(case, name) for name in case.derived}
                for name, value in arrays.items():
                    if value is not None:
                        (draft / case.name / f"{name}.csv").write_text(_text(value), newline="\n")
            names = [case.name for case in cases]
            (draft / INDEX).write_text(json.dumps(index | {"cases": names}, indent=2) + "\n")
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}.") from error


def read_cases(folder: Path) -> Iterator[tuple[Instance, Path]]:
    """Each instance, with the path of its answer."""
    try:
        index = json.loads((folder / INDEX).read_bytes())
        if index["format"] != _FORMAT or index["version"] != VERSION:
            raise InputError(
                f"{folder / INDEX} is version {index['version']} of {index['format']}. This "
                f"release reads version {VERSION} of {_FORMAT}: upgrade cvxmatch."
            )
        if index["kind"] not in KINDS or not index["cases"]:
            raise InputError(f"{folder / INDEX} lists no cases of a known kind.")
        made = _CLASSES.get(index["kind"], MatchingInstance)
        for name in index["cases"]:
            paths = {f.name: folder / name / f"{f.name}.csv" for f in fields(made)}
            data = {key: _value(key, path) for key, path in paths.items() if path.exists()}
            try:
                yield made(**data, name=name), folder / name / ANSWER
            except InputError as error:
                raise InputError(f"{folder / name} is not a whole case. {error}") from error
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} is not as `cvxmatch cases` wrote it ({type(error).__name__}: {error})."
        ) from error


def read_answer(path: Path) -> Any:
    """A solver's numbers, one on each line, or its word "infeasible"."""
    words = path.read_text(encoding="utf-8-sig").split()
    if [word.lower() for word in words] == ["infeasible"]:
        return "infeasible"
    return list(map(float, words))


def _text(value: Any) -> str:
    """A matrix as a line for each row; a vector as a line for each number; a scalar as one line."""
    rows = value if isinstance(value, list) else np.reshape(value, (*np.shape(value), 1, 1)[:2])
    return "".join(",".join(map(str, row.tolist())) + "\n" for row in rows)


def _value(name: str, path: Path) -> Any:
    lines = path.read_text(encoding="utf-8-sig").split()
    if name in _WORDS or name in _SCALARS:
        [line] = lines
        return line if name in _WORDS else float(line)
    return [list(map(float, line.split(","))) for line in lines]
