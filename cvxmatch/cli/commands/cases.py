"""`cvxmatch cases`: write test problems for a solver in any language."""

from pathlib import Path
from typing import Annotated

import typer

from ..console import say
from ..options import option

EXAMPLES = (
    "cvxmatch cases cases/ --kind entropy && my-solver cases/ && cvxmatch verify --cases cases/"
)


def cases(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
    kind: Annotated[str, option("NAME", "hard, soft, bounded, entropy, dual or density.")] = "hard",
    seed: Annotated[int, option("N", "Another seed draws other problems.")] = 0,
    infeasible: Annotated[bool, typer.Option(help="Include problems that have no answer.")] = True,
) -> None:
    """Write test problems as plain files, for `cvxmatch verify --cases` to judge the answers."""
    from ...testing import instances
    from ..case_folders import ANSWER, write_cases

    made = instances(kind, seed, infeasible)
    write_cases(folder, kind, seed, made)
    say(f"Wrote {len(made)} problems to {folder}. Put an {ANSWER} in each of their folders: one")
    say('number on each line, or the word "infeasible".')
