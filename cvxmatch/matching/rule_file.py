"""Rules as JSON. This is a stored format: see "The file" in docs/groups.md before changing it."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Flags, Floats, spans
from ..core.errors import InputError
from ..core.files import replacing
from ..tables import stored
from ..tables.fitted import FittedTerm, IsMissing, PerUnit
from ..tables.kernel import KernelFeatures
from ..tables.levels import Level
from ..tables.missing import Gaps
from ..tables.term import Term
from .distances import DISTANCES, Link
from .normalisation import Normalisation
from .rule import WeightRule

FORMAT, VERSION = "cvxmatch-rule", 1
_Document = dict[str, Any]


def write(
    path: Path,
    groups: Mapping[Level, WeightRule],
    by: Sequence[Hashable],
    kinds: Mapping[Hashable, str | None],
    base_weights: Hashable,
) -> None:
    """See `Rule.save`."""
    first, encoders = next(iter(groups.values())), _Encoders()
    if any(rule.link is None for rule in groups.values()):
        raise InputError(
            "This rule cannot be saved, since it needs CVXPY expressions: a distance that is a "
            "function, or declarations on single rows."
        )
    assert first.link is not None
    distance, limits = first.link.distance, first.normalisation
    if type(distance) not in map(type, DISTANCES.values()):
        raise InputError(
            f"This rule cannot be saved, since the distance {distance.name!r} is code."
        )
    ends = zip(limits.row_bounds, limits.common_bounds, strict=True)
    document = {
        "distance": distance.name,
        "bounds": [column or (bound if math.isfinite(bound) else None) for column, bound in ends],
        "base_weights": stored.written(base_weights),
        "by": stored.written(tuple(by)),
        "same_within": stored.written(tuple(first.same_within)),
        "columns": stored.written(tuple(kinds.items())),
        "groups": [_written_group(key, rule, encoders) for key, rule in groups.items()],
        "encoders": encoders.documents,
    }
    head = {"format": FORMAT, "version": VERSION, "checksum": _checksum(document)}
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in (head | document).items())
    try:
        with replacing(path) as draft:
            draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def read(path: Path) -> tuple[dict[Level, WeightRule], Any, dict[Hashable, str | None], Any]:
    """The arguments of a `Rule`."""
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a rule, or is damaged: it is not JSON ({error})."
        ) from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise InputError(f"{path} is not a rule that cvxmatch saved.")
    version, checksum = document.pop("version", None), document.pop("checksum", None)
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{path} is a rule of version {version}, which is newer than the {VERSION} that this "
            "release reads. Upgrade cvxmatch."
        )
    try:
        if version != VERSION or checksum != _checksum(document):
            raise ValueError("it has changed since it was saved")
        encoders = list(map(stored.read_encoder, document["encoders"]))
        groups = {
            stored.read(group["key"]): _read_group(group, document, encoders)
            for group in document["groups"]
        }
        by, columns, base = (stored.read(document[k]) for k in ("by", "columns", "base_weights"))
        return groups, by, dict(columns), base
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"The rule in {path} is damaged: {error}.") from None


class _Encoders:
    """Each is written once, however many groups use it."""

    def __init__(self) -> None:
        self.documents: list[_Document] = []
        self._places: dict[Term, int] = {}

    def place(self, term: FittedTerm) -> int:
        if term.encoder not in self._places:
            self._places[term.encoder] = len(self.documents)
            self.documents.append(stored.written_encoder(term.encoder, term.name))
        return self._places[term.encoder]


def _checksum(document: _Document) -> str:
    """It does not depend on spaces, the order of keys, or whether 1.0 is written as 1."""
    plain = json.loads(json.dumps(document), parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def _written_group(key: Level, rule: WeightRule, encoders: _Encoders) -> _Document:
    places = spans((len(term.levels) for term in rule.terms), start=1)
    return {
        "key": stored.written(key),
        "mean": rule.normalisation.mean,
        "stretch": rule.normalisation.stretch,
        "largest": rule.largest,
        "intercept": float(rule.multipliers[0]),
        "terms": [
            _written_term(term, rule.multipliers[span], rule.unseen[span], rule.terms, encoders)
            for term, span in zip(rule.terms, places, strict=True)
        ],
    }


def _written_term(
    term: FittedTerm,
    multipliers: Floats,
    unseen: Flags,
    terms: Sequence[FittedTerm],
    encoders: _Encoders,
) -> _Document:
    entry: _Document = {"name": term.name}
    if isinstance(term.encoder, IsMissing):
        entry["missing_from"] = terms.index(term.encoder.of)
    else:
        entry["encoder"] = encoders.place(term)
    if isinstance(term.encoder, KernelFeatures):  # One for each landmark needs no matrix.
        multipliers = term.encoder.landmarks.mixing @ multipliers
    entry["levels"] = stored.written(tuple(term.levels))
    entry["multipliers"] = [
        None if gap else m for m, gap in zip(multipliers.tolist(), unseen, strict=True)
    ]
    if term.is_mean:
        entry["centre"], entry["scale"] = np.array([term.centre, term.scale]).tolist()
    if term.gaps.ignored:
        entry["ignored"] = term.gaps.train
    if term.per_unit:
        entry["origin"], entry["factor"] = term.per_unit.origin.tolist(), term.per_unit.factor
    return entry


def _read_group(group: _Document, document: _Document, encoders: Sequence[Term]) -> WeightRule:
    terms: list[FittedTerm] = []
    for entry in group["terms"]:
        terms.append(_read_term(entry, encoders, terms))
    listed = (one for entry in group["terms"] for one in entry["multipliers"])
    multipliers = np.array([group["intercept"], *listed], dtype=float)
    ends, stretch = document["bounds"], group["stretch"]
    lower, upper = (
        free if end is None or isinstance(end, str) else end
        for end, free in zip(ends, (-math.inf, math.inf), strict=True)
    )
    low, high = (end if isinstance(end, str) else None for end in ends)
    distance = DISTANCES[document["distance"]].between(lower / stretch, upper / stretch)
    return WeightRule(
        terms=terms,
        multipliers=np.nan_to_num(multipliers),
        link=Link.within(distance, lower / stretch, upper / stretch),
        normalisation=Normalisation(math.nan, group["mean"], stretch, (lower, upper), (low, high)),
        unseen=np.isnan(multipliers),
        same_within=stored.read(document["same_within"]),
        largest=group["largest"],
    )


def _read_term(
    entry: _Document, encoders: Sequence[Term], earlier: Sequence[FittedTerm]
) -> FittedTerm:
    is_own = "encoder" in entry
    encoder = encoders[entry["encoder"]] if is_own else IsMissing(earlier[entry["missing_from"]])
    if len(entry["levels"]) != len(entry["multipliers"]):
        raise ValueError(f"{entry['name']!r} needs a multiplier for each level")
    return FittedTerm(
        entry["name"],
        encoder,
        encoder,
        list(stored.read(entry["levels"])),
        is_mean="centre" in entry,
        centre=np.array(entry.get("centre", 0.0)),
        scale=np.array(entry.get("scale", 1.0)),
        gaps=Gaps(entry.get("ignored", 0.0), ignored="ignored" in entry),
        per_unit=PerUnit(np.array(entry["origin"]), entry["factor"]) if "origin" in entry else None,
    )
