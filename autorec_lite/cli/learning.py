"""The commands that fit models."""

import ast
import sys
from pathlib import Path
from typing import Any

import click

import autorec_lite as al
from autorec_lite.cli.shared import FILE, options, out_option, split_names, tell

MODEL_HELP = "A preset: autorec-dropout, biased-mf, cvae-paper, ease and more. See `models`."


def _column(context: click.Context, option: click.Parameter, text: str | None) -> str | int | None:
    return False if text == "none" else int(text) if text and text.isdecimal() else text


learning = options(
    click.argument("file"),
    click.option("--seed", type=click.IntRange(0), default=0, show_default=True),
    click.option("--titles", type=FILE, help="The item sheet: ids, titles and any other columns."),
    click.option("--min-rating", type=float, help="The least rating that counts as a click."),
    *(
        click.option(f"--{role}-column", role, callback=_column, help="Name, position, or none.")
        for role in ("user", "item", "rating", "timestamp")
    ),
    click.option("--clicks", is_flag=True, help="Read every row as a click."),
    click.option("--skip-bad-rows", is_flag=True, help="Leave out rows that cannot be read."),
    click.option("--encoding", default="utf-8", show_default=True),
    click.option("--decimal", type=click.Choice([".", ","]), help="If 1,234 could be either."),
    click.option("--day-first/--month-first", default=None, help="If 01/02/2024 could be either."),
)


@click.command()
def models() -> None:
    """List the presets."""
    for name in al.PRESETS:
        task = (
            "ranks items"
            if isinstance(al.make_model(name), al.RankingModel)
            else "predicts ratings"
        )
        click.echo(f"{name:<18}{task}")


@click.command()
@click.option("--model", "name", default="best-ranking", show_default=True, help=MODEL_HELP)
@out_option("Where to save the model. It holds the training ratings too.", required=True)
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="Change a setting.")
@learning
def train(
    file: str,
    name: str,
    out: Path,
    settings: list[str],
    seed: int,
    min_rating: Any,
    **reading: Any,
) -> None:
    """Fit a model on all of FILE, or of a named data set, and save it."""
    data = _read(file, **reading)  # first, so that a bad file is refused before PyTorch loads
    from autorec_lite.models.saving import require_free_for_model

    require_free_for_model(out)
    model = _model(name, seed, dict(map(_setting, settings)))
    if isinstance(model, al.RankingModel):
        data = data.to_clicks(min_rating, min_per_user=1)
    else:
        _require_stars(data, min_rating)
    model.fit(data).save(out)
    click.echo(f"Trained {name} on {data} and saved it to {out}.")


@click.command()
@click.option("--model", "names", multiple=True, help=f"{MODEL_HELP} Repeat it.")
@click.option(
    "--split",
    "how",
    type=click.Choice(["time", "random"]),
    help="By default, by time if FILE has times.",
)
@click.option("--test", "test_file", type=FILE, help="Learn from all of FILE, and score on this.")
@click.option("--metric", "metrics", multiple=True, help="Such as precision@10. Repeat it.")
@click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", help="For each model that has it."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@learning
def evaluate(
    file: str,
    names: list[str],
    how: str | None,
    test_file: Path | None,
    metrics: list[str],
    settings: list[str],
    as_json: bool,
    seed: int,
    min_rating: Any,
    **reading: Any,
) -> None:
    """Fit models on part of FILE, and score them on a held-out tenth against the first.

    With no model named, that is the baseline: popularity, and trending after a split by time.
    """
    from autorec_lite.data.export import as_text

    if how and test_file:
        raise ValueError("Give --split or --test, not both.")
    data = _read(file, **reading)
    reading["titles"] = None
    test = _read(str(test_file), **reading) if test_file else None
    from autorec_lite.evaluation import RATING_METRICS, parse_list_metric

    names, metrics = (
        [part for text in texts for part in split_names(text)] for texts in (names, metrics)
    )
    for metric in set(metrics) - set(RATING_METRICS):
        parse_list_metric(metric)  # now, and not after the fits
    chosen = {name: _model(name, seed, {}) for name in names}
    ranks = {isinstance(model, al.RankingModel) for model in chosen.values()}
    if len(ranks := ranks or {not set(metrics) & set(RATING_METRICS)}) != 1:
        raise ValueError("Give rating models or ranking models: they have different metrics.")
    if not (as_clicks := ranks.pop()):
        _require_stars(data, min_rating)
    elif errors := set(metrics) & set(RATING_METRICS):
        raise ValueError(f"A ranking model predicts no ratings, so it has no {errors.pop()}.")
    train, held_out = _split(data, test, how, as_clicks, min_rating, seed)
    baselines = (
        ["popularity", "trending"][: 1 + (train.times is not None)] if as_clicks else ["biases"]
    )
    chosen = chosen or {name: _model(name, seed, {}) for name in baselines}
    for name, value in map(_setting, settings):
        having = [model for model in chosen.values() if name in model.get_params()]
        for model in having or chosen.values():  # which will say what they have
            model.set_params(**{name: value})
    table = al.compare(
        {name: model.fit(train) for name, model in chosen.items()}, held_out, metrics
    )
    click.echo(table.to_json(orient="index", indent=2) if as_json else as_text(table, index=True))


@click.command()
@click.argument("studies", nargs=-1)
@click.option("--dataset", help="Such as 100k or 10m. By default, the book's.")
@click.option("--out", type=click.Path(path_type=Path), default="results", show_default=True)
@click.option("--jobs", default=-1, help="How many fits run at once. By default, one per core.")
def reproduce(studies: list[str], dataset: str | None, out: Path, jobs: int) -> None:
    """Rerun the named STUDIES, or all of them. A run that was stopped resumes."""
    from autorec_lite.studies.reproduce import STUDIES
    from autorec_lite.studies.reproduce import reproduce as run

    failures = 0
    for path, failed in run(studies or list(STUDIES), out, dataset, jobs):
        click.echo(f"Wrote {path}" + (f", in which {failed} fit(s) failed." if failed else "."))
        failures += failed
    sys.exit(1 if failures else 0)


def _model(name: str, seed: int, settings: dict[str, Any]) -> Any:
    from autorec_lite.training import reuse_freed_memory

    reuse_freed_memory()
    return al.make_model(name, **{"seed": seed, "progress": sys.stderr.isatty()} | settings)


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    if name == "checkpoint":  # a folder may be called 2024
        return name, value
    try:
        return name, ast.literal_eval(
            value.title() if value in ("true", "false", "none") else value
        )
    except (ValueError, SyntaxError):
        return name, value


def _read(file: str, clicks: bool, rating: Any, **options: Any) -> "al.Ratings":
    """A file wins over a data set of the same name."""
    from autorec_lite.data.datasets import SOURCES

    if Path(file).exists() and not Path(file).is_dir():
        return al.read_ratings(file, rating=False if clicks else rating, **options)
    if file not in SOURCES:
        raise ValueError(f"The file {file} does not exist, nor is it one of {', '.join(SOURCES)}.")
    given = [rating, *(value for name, value in options.items() if name != "encoding")]
    if clicks or any(value is not None and value is not False for value in given):
        raise ValueError(f"{file} is a data set, and takes none of the options for reading a file.")
    return al.load_dataset(file)


def _split(
    data: "al.Ratings", test: Any, how: str | None, as_clicks: bool, min_rating: Any, seed: int
) -> tuple["al.Ratings", Any]:
    """Return what to learn from and what to score on, and say how they were chosen."""
    import numpy as np

    from autorec_lite.data.ratings import require_ratings
    from autorec_lite.data.scale import scale_of

    if test is not None:
        is_new = ~np.isin(test.pair_hashes(), data.pair_hashes())
        tell(f"Scored on the test file, less {np.sum(~is_new):,} pair(s) that both files have.")
        test = test.select(is_new)
        require_ratings("The rest of the test file", test)
        if not as_clicks:
            return data, test
        least = scale_of(data.values).top_quarter if min_rating is None else min_rating
        return data.to_clicks(min_rating, min_per_user=1), test.to_clicks(least, min_per_user=1)
    has_times = data.times is not None and data.times.min() < data.times.max()
    split: Any
    if how == "time" or (how is None and has_times):
        data = data.to_clicks(min_rating, min_per_user=1) if as_clicks else data
        split = al.split_by_time(data, validation=0)
        tell(f"Split by time, at {split.cut}. For the papers' protocol, give --split random.")
    else:
        hold_out = al.split_users if as_clicks else al.split_ratings
        split = hold_out(data.to_clicks(min_rating) if as_clicks else data, seed, validation=0)
        why = "" if how else ", for lack of times that differ"
        tell(f"Split at random{why}. That flatters a model, which gets to learn from the future.")
    return split.train, split.test


def _require_stars(data: "al.Ratings", min_rating: float | None) -> None:
    if min_rating is not None:
        raise ValueError("--min-rating makes clicks, so it is for ranking models such as ease.")
    if data.values.min() == data.values.max():
        raise ValueError("These are clicks, with no ratings to predict. Try --model ease.")
