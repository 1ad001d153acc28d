"""Levels and fitted encoders as JSON. This is a stored format: see "The file" in docs/groups.md."""

from __future__ import annotations

import datetime as dt
import math
from typing import Any

import numpy as np

from ..core.errors import InputError
from .binning import Cuts
from .coordinates import Coordinates
from .derived import Axis, Component
from .groups import Group, GroupMean
from .kernel import KernelFeatures
from .landmarks import KERNELS, KernelFunction, Landmarks
from .levels import Level, canonical
from .moments import Products
from .term import Term
from .terms import JointCells, Levels, ManyColumns, Mean, ScaledMean

_ANYWHERE = (-math.inf, math.inf)


def written(level: Level) -> Any:
    """A level, a column's name or a tuple of those, as JSON can hold it."""
    if isinstance(level, tuple):
        return list(map(written, level))
    if isinstance(level := canonical(level), float) and math.isinf(level):
        return {"number": str(level)}
    if isinstance(level, str | int | float | None):
        return level

    import pandas as pd

    if isinstance(level, pd.Timestamp | dt.time):
        return {"time" if isinstance(level, dt.time) else "date": level.isoformat()}
    if isinstance(level, pd.Timedelta):
        return {"duration": level.value}
    if isinstance(level, pd.Interval):
        return {"interval": [written(level.left), written(level.right), level.closed]}
    if isinstance(level, pd.Period):
        return {"period": [str(level), level.freqstr]}
    raise InputError(
        f"A rule cannot hold {level!r:.60}, a {type(level).__name__}. Make its column text."
    )


def read(entry: Any) -> Level:
    """The inverse of `written`."""
    if not isinstance(entry, dict):
        return tuple(map(read, entry)) if isinstance(entry, list) else entry

    import pandas as pd

    readers: dict[str, Any] = {
        "number": float,
        "date": pd.Timestamp,
        "time": dt.time.fromisoformat,
        "duration": pd.Timedelta,
        "interval": lambda parts: pd.Interval(*parts),
        "period": lambda parts: pd.Period(*parts),
    }
    [(kind, value)] = entry.items()
    return canonical(readers[kind](read(value)))


def written_encoder(encoder: Any, name: str) -> dict[str, Any]:
    """What a built-in term needs to code a row. Any other is refused, under its name."""
    kind = type(encoder)
    if kind is Mean and isinstance(encoder.column, ManyColumns):
        return {"kind": "means", "columns": written(encoder.column)}
    if kind in (Levels, Mean):
        return {"kind": kind.__name__.lower(), "column": written(encoder.column)}
    if kind is ScaledMean:
        return {"kind": "total", "column": written(encoder.column), "total": encoder.total}
    if kind is Cuts:
        column, edges = written(encoder.column), list(encoder.edges)
        return {"kind": "bins", "column": column, "holds": encoder.kind, "edges": edges}
    if kind is Component:
        return {
            "kind": "component",
            "columns": written(encoder.axis.columns),
            "centre": encoder.axis.centre.tolist(),
            "loadings": encoder.axis.loadings.tolist(),
            "edges": list(encoder.edges),
        }
    if isinstance(encoder, JointCells):
        return {"kind": "cells", "parts": [written_encoder(part, name) for part in encoder.parts]}
    if kind is Products:
        columns, origin = written(encoder.columns), list(encoder.origin)
        return {"kind": "moments", "columns": columns, "degree": encoder.degree, "origin": origin}
    if kind is GroupMean:
        return {
            "kind": "mean within",
            "value": written_encoder(encoder.value, name),
            "origin": encoder.origin,
            "where": written(encoder.group.wanted),
        }
    if kind is KernelFeatures and not callable(encoder.kernel.form):
        return _written_kernel(encoder)
    raise InputError(
        f"This rule cannot be saved, since {name!r} is a function, an array or a term of your own. "
        "Make its values a column, and match that."
    )


def read_encoder(entry: dict[str, Any]) -> Term:
    """The inverse of `written_encoder`."""
    column, columns = read(entry.get("column")), read(entry.get("columns"))
    match entry["kind"]:
        case "levels":
            return Levels(column)
        case "mean":
            return Mean(column)
        case "means":
            return Mean(ManyColumns(columns))
        case "total":
            return ScaledMean(column, entry["total"])
        case "bins":
            return Cuts(column, entry["holds"], tuple(entry["edges"]), _ANYWHERE, False)
        case "component":
            axis = Axis(columns, np.array(entry["centre"]), np.array(entry["loadings"]))
            return Component("component", "numbers", tuple(entry["edges"]), _ANYWHERE, False, axis)
        case "cells":
            return JointCells(tuple(map(read_encoder, entry["parts"])))
        case "moments":
            return Products(columns, entry["degree"], tuple(entry["origin"]))
        case "mean within":
            value, group = read_encoder(entry["value"]), Group(read(entry["where"]))
            return GroupMean(value, entry["origin"], group)
        case "kernel" if entry["kernel"] in KERNELS:
            return _read_kernel(entry)
    raise ValueError(f"there is no encoder of the kind {entry['kind']!r}")


def _written_kernel(encoder: KernelFeatures) -> dict[str, Any]:
    coordinates = encoder.coordinates
    return {
        "kind": "kernel",
        "kernel": encoder.kernel.form,
        "bandwidth": float(encoder.kernel.bandwidth),
        "columns": written(tuple(coordinates.numbers)),
        "centre": coordinates.centre.tolist(),
        "scale": coordinates.scale.tolist(),
        "flagged": list(coordinates.flagged),
        "labels": written(tuple((name, tuple(own)) for name, own in coordinates.labels.items())),
        "landmarks": encoder.landmarks.points.tolist(),
    }


def _read_kernel(entry: dict[str, Any]) -> KernelFeatures:
    """Its features are the kernel's plain values at the landmarks."""
    centre, scale, points = (
        np.array(entry[key], float) for key in ("centre", "scale", "landmarks")
    )
    labels = dict(read(entry["labels"]))
    coordinates = Coordinates(read(entry["columns"]), centre, scale, entry["flagged"], labels)
    kernel = KernelFunction(entry["kernel"], entry["bandwidth"])
    return KernelFeatures(coordinates, kernel, Landmarks(kernel, points, np.eye(len(points))))
