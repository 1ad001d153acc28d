"""The `cvxmatch` command.

The commands import NumPy, pandas, DuckDB and CVXPY only when they run, so that help comes at once.
"""

import io
import sys

import typer

from .commands import cases, dual, gain, verify
from .commands.demo import demo
from .commands.match import EXAMPLES, match
from .console import expected_failures

app = typer.Typer(
    help="Proven-optimal sample weights for when training data does not look like test data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(epilog=EXAMPLES, no_args_is_help=True)(expected_failures()(match))
app.command(epilog=dual.EXAMPLES, no_args_is_help=True)(expected_failures()(dual.dual))
app.command(epilog=gain.EXAMPLES, no_args_is_help=True)(expected_failures()(gain.gain))
app.command(epilog=verify.EXAMPLES, no_args_is_help=True)(expected_failures()(verify.verify))
app.command(epilog=cases.EXAMPLES, no_args_is_help=True)(expected_failures()(cases.cases))
app.command()(expected_failures()(demo))


def main() -> None:
    """Run the command that the arguments name."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal cannot encode is no reason to fail.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="cvxmatch")
