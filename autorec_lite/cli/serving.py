"""The commands that ask a saved model. Wherever an item's id goes, so does its title."""

import re
from pathlib import Path
from typing import Any

import click

import autorec_lite as al
from autorec_lite.cli.shared import FILE, options, out_option, split_names


def _items(context: click.Context, option: click.Parameter, text: str | None) -> list[str] | None:
    if text and re.fullmatch(r"@.+\.(txt|csv)", text):
        lines = Path(text[1:]).read_text("utf-8-sig").splitlines()
        names = (re.sub(r'^"(.*)"$', r"\1", line.strip()).replace('""', '"') for line in lines)
        return list(filter(None, names))
    return None if text is None else split_names(text)


def _list_option(name: str, text: str, required: bool = False) -> Any:
    return click.option(name, metavar="ITEM,ITEM", callback=_items, required=required, help=text)


LIKES = "What a newcomer likes, or for a rating model ITEM=RATING,ITEM=RATING."
saved_model = click.argument("path", type=FILE)
skipping = click.option("--skip-unknown", is_flag=True, help="Pass over unknown items.")
table_out = out_option("Write a .csv or .parquet file instead of printing.")
listing = options(
    click.option("-n", type=click.IntRange(1), default=10, show_default=True, help="How many."),
    _list_option("--among", "List only these. @FILE.txt reads one from each line."),
    _list_option("--exclude", "Never list these."),
    skipping,
    table_out,
)


@click.command()
@saved_model
@_list_option("--history", LIKES)
@click.option("--user", help="The id of a user in the training file.")
@click.option("--all-users", is_flag=True, help="Every user that the model learned from.")
@listing
def recommend(
    path: Path, history: Any, user: str | None, all_users: bool, out: Path | None, **limits: Any
) -> None:
    """List the best unseen items by the model saved at PATH."""
    if (history is not None) + (user is not None) + all_users != 1:
        raise ValueError("Give one of --history, --user and --all-users.")
    model = al.load_model(path)
    if all_users:
        _emit(model.recommend_many(**limits), out)
    else:
        _emit(model.recommend(_history(model, history), user=user, **limits), out)


@click.command()
@saved_model
@click.option("--user", help="A user's id.")
@_list_option("--history", "A newcomer's ratings, as ITEM=RATING,ITEM=RATING.")
@_list_option("--item", "One item, or several.", required=True)
@skipping
@table_out
def predict(
    path: Path, user: Any, history: Any, item: list[str], skip_unknown: bool, out: Path | None
) -> None:
    """Predict a user's ratings with the model saved at PATH."""
    if (user is None) == (history is None):
        raise ValueError("Give one of --user and --history.")
    model = al.load_model(path)
    if not isinstance(model, al.RatingModel):
        raise ValueError("This model ranks items and predicts no ratings. Use recommend.")
    users, history = None if user is None else [user] * len(item), _history(model, history)
    _emit(model.predict_table(users, item, history=history, skip_unknown=skip_unknown), out)


@click.command()
@saved_model
@click.argument("item")
@listing
def similar(path: Path, item: str, out: Path | None, **limits: Any) -> None:
    """List the items most like ITEM."""
    _emit(al.load_model(path).similar(item, **limits), out)


@click.command()
@saved_model
@click.argument("item")
@_list_option("--history", LIKES, required=True)
@skipping
@table_out
def explain(path: Path, item: str, history: Any, skip_unknown: bool, out: Path | None) -> None:
    """Show how much each item of a history adds to the score of ITEM."""
    model = al.load_model(path)
    _emit(model.explain(_history(model, history), item, skip_unknown=skip_unknown), out)


@click.command()
@saved_model
@table_out
def vectors(path: Path, out: Path | None) -> None:
    """Give each item's vector."""
    _emit(al.load_model(path).item_vectors().add_prefix("v").reset_index(), out)


@click.command()
@saved_model
@click.argument("text")
def find(path: Path, text: str) -> None:
    """Look up item ids by part of a title."""
    _emit(al.load_model(path).find_items(text), None)


@click.command("add-items")
@saved_model
@click.argument("sheet", type=FILE)
@click.option("--encoding", default="utf-8", show_default=True)
def add_items(path: Path, sheet: Path, encoding: str) -> None:
    """Add the items in SHEET to the hybrid saved at PATH."""
    from autorec_lite.data.reading.reader import read_sheet

    rows, model = read_sheet(sheet, encoding), al.load_model(path)
    if not isinstance(model, al.Hybrid):
        raise ValueError("Only a model that was trained with --model hybrid can add items.")
    model.add_items(rows).save(path)
    click.echo(f"{path} now ranks {model.train_.n_items:,} items.")


def _history(model: Any, entries: list[str] | None) -> Any:
    if entries is None or isinstance(model, al.RankingModel):
        return entries
    if not all("=" in entry for entry in entries):
        raise ValueError(
            "A rating model's history is ITEM=RATING,ITEM=RATING. For likes, use ease."
        )
    return {item.strip(): rating for item, _, rating in (e.rpartition("=") for e in entries)}


def _emit(table: Any, out: Path | None) -> None:
    from autorec_lite.data.export import as_text, write_table

    if out:
        write_table(table, out)
    click.echo(f"Wrote {len(table):,} rows to {out}." if out else as_text(table))
