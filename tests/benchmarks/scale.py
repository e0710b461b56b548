"""Synthetic ratings in the shapes of MovieLens 20M and 10M. Each job has a process of its own."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow
from pyarrow import csv

import autorec_lite as al
from ours import make, plain
from timing import duration, timed

SHAPES = {"20M": (138_493, 20_700, 20_000_000), "10M": (69_878, 10_677, 10_000_000)}
AT_BOTH_SIZES = ("cvae-paper", "wmf")
OTHER_RANKERS = ("popularity", "item-knn", "slim", "ease", "dae", "sdae", "cdae", "mult-vae")


def write(path, shape, share):
    n_users, n_items, n_ratings = SHAPES[shape]
    frame = al.synthetic_ratings(int(share * n_users), n_items, int(share * n_ratings)).to_frame()
    frame["timestamp"] = 10**9 + frame.index
    frame = frame.set_axis(["userId", "movieId", "rating", "timestamp"], axis=1)
    csv.write_csv(pyarrow.table(frame), path, csv.WriteOptions(quoting_style="none"))


def read(path):
    return timed(partial(al.read_ratings, path))[1]


def split_for(model, path):
    ratings = al.read_ratings(path)
    ranks = isinstance(model, al.RankingModel)
    return al.split_users(ratings.to_clicks()) if ranks else al.split_ratings(ratings)


def fit(name, path):
    """Read, split, fit and evaluate. Return the seconds of the fit, or of its one epoch."""
    model = plain(
        name, epochs=1, negatives=None, **{"pretrain_epochs": 1} if name == "sdae" else {}
    )
    split = split_for(model, path)
    seconds = timed(partial(model.fit, split.train))[1]
    al.evaluate(model, split.test)
    return model.history_["seconds"].item() if len(model.history_) else seconds


def with_peak_memory(job, *arguments):
    result = job(*arguments)
    # Linux's record for this program alone: getrusage would count the parent's peak too.
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line
    )
    return result, int(peak.split()[1]) * 1024 / 1e9


def alone(job, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(with_peak_memory, job, *arguments).result()


def fit_wide(name, n_items):
    if n_items:
        ratings = al.synthetic_ratings(n_items // 2, round(1.07 * n_items), round(7.5 * n_items))
        clicks = ratings.without_times("").to_clicks(min_rating=1, min_per_user=1)
    else:
        clicks = al.load_dataset("gowalla")
    plain("slim" if name == "best-ranking" else name).fit(clicks.select_users(np.arange(50)))
    return timed(partial(plain(name).fit, clicks))[1]


def wide_data(_):
    sizes = {"20,000 items": 20_000, "200,000 items": 200_000, "Gowalla": None}
    for name in ("item-knn", "slim", "wmf", "best-ranking"):
        row = {"Model": f"`{name}`"}
        for label, n_items in sizes.items():
            if name != "best-ranking" or n_items:  # on Gowalla it is a row of chapter 15's study
                seconds, peak = alone(fit_wide, name, n_items)
                row[label] = f"{duration(seconds)}, {peak:.1f} GB"
        yield row


def large_data(_):
    jobs = {"20M": [None, *AT_BOTH_SIZES, *OTHER_RANKERS], "10M": ["autorec-dropout"]}
    for shape, names in jobs.items():
        with tempfile.TemporaryDirectory() as folder:
            paths = {
                "A tenth of the users": Path(folder) / "tenth.csv",
                "All": Path(folder) / "all.csv",
            }
            for path, share in zip(paths.values(), (0.1, 1), strict=True):
                alone(write, path, shape, share)
            for name in names:
                neural = name and "epochs" in make(name).get_params()
                row = {
                    "Shape": shape,
                    "Job": f"`{name}`" + ", one epoch" * neural if name else "reading",
                }
                for size, path in paths.items():
                    if size == "All" or name not in OTHER_RANKERS:
                        seconds, peak = alone(partial(fit, name) if name else read, path)
                        shows_peak = name not in OTHER_RANKERS or name == "ease"  # the hungriest
                        row[size] = duration(seconds) + f", {peak:.1f} GB" * shows_peak
                yield row
