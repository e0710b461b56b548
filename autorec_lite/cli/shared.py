"""The options and the output that several commands have."""

import csv
from collections.abc import Callable
from pathlib import Path

import click

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def options(*decorators: Callable) -> Callable:
    def decorate(command: Callable) -> Callable:
        for option in reversed(decorators):
            command = option(command)
        return command

    return decorate


def out_option(text: str, required: bool = False) -> Callable:
    kind = click.Path(path_type=Path)
    return click.option("--out", type=kind, callback=_writable, required=required, help=text)


def split_names(text: str) -> list[str]:
    """Split at commas. An id that holds one is quoted, as in a CSV file."""
    fields = next(csv.reader([text.replace("\n", ",")], skipinitialspace=True))
    return [field.strip() for field in fields if field.strip()]


def tell(message: str) -> None:
    click.echo(" ".join(message.split()), err=True)


def _writable(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    from autorec_lite.data.files import require_writable

    if path:
        require_writable(path)  # now, and not after an hour of training
    return path
