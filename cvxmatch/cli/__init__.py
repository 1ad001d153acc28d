"""The `cvxmatch` command.

The commands import NumPy, pandas, DuckDB and CVXPY only when they run, so that help comes at once.
"""

import atexit
import gc
import io
import signal
import sys
from typing import Annotated, Any

import typer

from .commands import apply, cases, demo, density, dual, gain, match, verify
from .running import Command, runner

_HELP = ["-h", "--help"]

app = typer.Typer(
    help="Proven-optimal sample weights for when training data does not look like test data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": _HELP},
)
for _module in match, apply, verify, cases, dual, density, gain, demo:
    _examples = getattr(_module, "EXAMPLES", None)
    _command = getattr(_module, _module.__name__.rpartition(".")[2])
    app.command(cls=Command, epilog=_examples, no_args_is_help=bool(_examples))(runner(_command))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"cvxmatch {version('cvxmatch')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """The options that come before a command."""


def main() -> None:
    """Run the command that the arguments name."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal cannot encode is no reason to fail.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Python would otherwise search the libraries' objects for cycles as they load, and on leaving.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A job that is told to stop removes its drafts, as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not _helped(sys.argv[1:]):
        app(prog_name="cvxmatch")


def _helped(words: list[str]) -> bool:
    """Answer a plain call for help. Parsing it would load Pydantic, and double the wait."""
    if len(words) not in (1, 2) or words[-1] not in _HELP:
        return False
    group: Any = typer.main.get_command(app)
    context = typer.Context(group, info_name="cvxmatch", help_option_names=_HELP)
    for name in words[:-1]:
        if name not in group.commands:
            return False
        context = typer.Context(group.commands[name], context, name)
    typer.echo(context.get_help())
    return True
