"""The `cvxmatch` command.

The commands import NumPy, pandas, DuckDB and CVXPY only when they run, so that help comes at once.
"""

import io
import sys

import typer

from .commands import cases, demo, density, dual, gain, match, verify
from .running import Command, runner

app = typer.Typer(
    help="Proven-optimal sample weights for when training data does not look like test data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _module in match, verify, cases, dual, density, gain, demo:
    _examples = getattr(_module, "EXAMPLES", None)
    _command = getattr(_module, _module.__name__.rpartition(".")[2])
    app.command(cls=Command, epilog=_examples, no_args_is_help=bool(_examples))(runner(_command))


def main() -> None:
    """Run the command that the arguments name."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal cannot encode is no reason to fail.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="cvxmatch")
