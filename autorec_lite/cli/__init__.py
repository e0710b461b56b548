"""The `autorec-lite` command: a thin layer over the Python interface.

Whatever needs pandas or PyTorch is imported on first use, so that `--help` answers at once.
"""

import atexit
import gc
import os
import sys
import warnings

import click

from autorec_lite.cli import learning, serving
from autorec_lite.cli.shared import tell

BAD_INPUT, INTERRUPTED = 2, 130
# PyTorch's threads spin this often before they sleep. The usual count is ruinous on a busy machine.
SPINS = "1000"


@click.group(
    invoke_without_command=True,
    commands=[
        command
        for module in (learning, serving)
        for command in vars(module).values()
        if isinstance(command, click.Command)
    ],
)
@click.version_option(package_name="autorec-lite")
@click.pass_context
def commands(context: click.Context) -> None:
    """Train recommenders on a ratings file, score them, and ask them for items."""
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def main() -> None:
    """Run a command. Bad input gives one line and exit status 2."""
    # Imports make a million lasting objects. Searching them for garbage takes a third of the time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("GOMP_SPINCOUNT", SPINS)
    warnings.showwarning = lambda message, *_, **__: tell(f"Note: {message}")
    try:
        commands.main(prog_name="autorec-lite", standalone_mode=False)
    except click.Abort:
        sys.exit(INTERRUPTED)
    except (click.ClickException, ValueError, OSError, MemoryError, FloatingPointError) as error:
        cause = error.format_message() if isinstance(error, click.ClickException) else error
        tell(f"Error: {str(cause) or type(error).__name__}")
        sys.exit(BAD_INPUT)
