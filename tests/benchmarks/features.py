"""Everything else that a user waits for, through Python and through the command line."""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import autorec_lite as al
from autorec_lite.data.datasets import find_dataset
from ours import make
from timing import duration, timed

NAMES = "biases rating-knn biased-mf i-rbm autorec-dropout best-rating"
NAMES += " item-knn wmf slim ease cvae-paper hybrid best-ranking"


def each_model(ratings):
    by_rating, by_user = (
        al.split_ratings(ratings, validation=0),
        al.split_users(ratings.to_clicks(), validation=0),
    )
    for name in NAMES.split():
        model = make(
            name, **{"i-rbm": {"epochs": 40}, "best-rating": {"weight": 0.3}}.get(name, {})
        )
        split = by_user if isinstance(model, al.RankingModel) else by_rating
        ids = split.train.item_ids
        *history, item = ids[np.argsort(-split.train.item_counts)[:16]]
        history = history if split is by_user else dict(zip(history, [5, 4, 2] * 5, strict=True))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.safetensors"
            steps = {
                "`fit(train)`": (partial(model.fit, split.train), 1),
                "One list": (partial(model.recommend, user=split.train.user_ids[0]), 20),
                "Newcomer, filtered": (partial(model.recommend, history, among=ids[::2]), 20),
                "`similar`": (partial(model.similar, item), 20),
                "`explain`": (partial(model.explain, history, item), 20),
                "All lists": (model.recommend_many, 1),
                "Save": (partial(model.save, path), 2),
                "Load": (partial(al.load_model, path), 2),
            }
            yield {"Model": f"`{name}`"} | {
                label: duration(timed(*step)[1]) for label, step in steps.items()
            }


def data_and_commands(ratings):
    def command(*words):
        line = [sys.executable, "-m", "autorec_lite.cli", *words]
        return partial(subprocess.run, line, check=True, capture_output=True)

    with tempfile.TemporaryDirectory() as folder:
        file, model = ratings_file(folder), Path(folder) / "model.safetensors"
        steps = {
            '`load_movielens("1m")`': partial(al.load_movielens, "1m"),
            "`read_ratings` of its ratings.dat": partial(al.read_ratings, file),
            "`split_ratings`": partial(al.split_ratings, ratings),
            "`to_clicks` and `split_users`": lambda: al.split_users(ratings.to_clicks()),
            "`autorec-lite --help`": command("--help"),
            "`autorec-lite train --model ease --set penalty=500`": command(
                "train", file, "--model=ease", "--set=penalty=500", "--out", model
            ),
            "`autorec-lite train`, which fits `best-ranking` by time": command(
                "train", file, "--out", model
            ),
            "`autorec-lite recommend --history`": command("recommend", model, "--history=1,260"),
        }
        for label, step in steps.items():
            yield {"Step": label, "Time": duration(timed(step, 1 if "best" in label else 3)[1])}


def ratings_file(folder):
    if (found := find_dataset("1m")).is_file():
        shutil.unpack_archive(found, folder)
        found = Path(folder) / "ml-1m"
    return found / "ratings.dat"
