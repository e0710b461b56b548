"""How one fit is split, trained and measured."""

import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock
from time import process_time
from typing import Any

import numpy as np
import torch
from scipy.special import entr
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from autorec_lite.data.datasets import load_dataset
from autorec_lite.data.future import split_by_time
from autorec_lite.data.ids import UNKNOWN
from autorec_lite.data.notices import Notice
from autorec_lite.data.ratings import Ratings
from autorec_lite.data.splits import HeldOutUsers, split_items, split_ratings, split_users
from autorec_lite.evaluation import DEFAULT_RANKING_METRICS, RATING_METRICS, evaluate, per_user
from autorec_lite.metrics import mae, rmse
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.ranking.vae import ClusterVAE
from autorec_lite.studies.plan import Fit, Row, as_json, build

BLOG_SEED = 12
PERIOD = 0.1  # of the events so far
TIME_METRICS = ("precision@10", "coverage@10", "novelty@10", "ndcg@100")
RECALL_CUTOFFS = (1, 2, 5, 10, 20, 35, 50, 75, 100, 150, 200)
HISTORY_BANDS = {"short": (0, 25), "medium": (25, 75), "long": (75, np.inf)}
CLUSTER_IN_USE = 0.01  # the share of users that a cluster needs to count as used
# The threads of a Dask worker share PyTorch's number of threads, so its fits must take turns.
ONE_FIT_PER_PROCESS = Lock()


def run_fit(fit: Fit, ratings: Ratings) -> Row:
    """Train and measure one fit, on one thread, so that parallel fits do not change each other."""
    model = build(fit.recipe or build(fit.model, json.loads(fit.settings)), {"progress": False})
    if getattr(model, "device", None) == "auto":  # or every worker would crowd onto one GPU
        model.set_params(device="cpu")
    if fit.share < 1:
        ratings = ratings.select(np.random.default_rng(fit.split).random(len(ratings)) < fit.share)
    protocol: dict[str, Callable[..., Row]] = {
        "ratings": _held_out_ratings,
        "blog": _held_out_items,
        "users": _held_out_users,
        "given": _given_test_file,
        "time": _the_future,
        "items": _known_rare_and_new,
    }
    with ONE_FIT_PER_PROCESS, _one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", Notice)  # the runner gives the data's, once
        return protocol[fit.protocol](model, ratings, fit)


def blog_split(ratings: Ratings, seed: int = BLOG_SEED) -> tuple[Ratings, Ratings]:
    """The blog post's split: a fifth of the item ids, with all their ratings, is the test set."""
    every_id = np.arange(1, ratings.item_ids.max() + 1)
    in_test = ratings.item_ids.isin(train_test_split(every_id, test_size=0.2, random_state=seed)[1])
    return ratings.select_items(~in_test), ratings.select_items(in_test)


def _held_out_ratings(model: Any, ratings: Ratings, fit: Fit) -> Row:
    if fit.stage == "tune":
        split = split_ratings(ratings, fit.split)
        row = _timed_fit(model.set_params(refit=False), split.train, split.validation)
        return row | _as_validation(_errors(model, split.validation))
    split = split_ratings(ratings, fit.split, validation=0)
    return _timed_fit(model, split.train) | _errors(model, split.test)


def _errors(model: Any, test: Ratings) -> Row:
    scores = evaluate(model, test)
    return {metric: scores[metric] for metric in RATING_METRICS}


def _held_out_items(model: Any, ratings: Ratings, fit: Fit) -> Row:
    train, test = blog_split(ratings, BLOG_SEED + fit.split)
    row, copied = _timed_fit(model, train), model.reconstruct(test)
    return row | {"rmse": rmse(test.values, copied), "mae": mae(test.values, copied)}


def _held_out_users(model: Any, ratings: Ratings, fit: Fit) -> Row:
    split = split_users(ratings.to_clicks(), fit.split)
    row = _timed_fit(model, split.train, split.validation)
    row |= _as_validation(per_user(model, split.validation).mean().to_dict())
    if fit.stage == "tune":
        return row
    row |= _ranking_scores(model, split.test) | _latent_space(model)
    return row | {"density": split.train.density}


def _given_test_file(model: Any, clicks: Ratings, fit: Fit) -> Row:
    """The model chooses its own settings. One that stops early never learns from those users."""
    split = split_users(clicks, fit.split, test=0, validation=0.05)
    stops_early = getattr(model, "patience", None)
    row = _timed_fit(model, *((split.train, split.validation) if stops_early else (clicks,)))
    test: Any = load_dataset(fit.dataset, part="test")
    test = HeldOutUsers(history=clicks, targets=test) if stops_early else test
    return row | evaluate(model, test, ["uncapped_recall@20", "ndcg@20"])


def _the_future(model: Any, ratings: Ratings, fit: Fit) -> Row:
    """Split n leaves out the last n periods, and tests on the period before them."""
    ranks = isinstance(model, RankingModel)
    data = ratings.to_clicks(min_per_user=1) if ranks else ratings
    for _ in range(fit.split):
        data = split_by_time(data, PERIOD, validation=0).train
    split = split_by_time(data, PERIOD, validation=0)
    row = _timed_fit(model, split.train)
    scores = evaluate(model, split.test, TIME_METRICS if ranks else None)
    return row | scores | {"new_users": len(split.new_users), "new_items": len(split.new_items)}


def _known_rare_and_new(hybrid: Any, ratings: Ratings, fit: Fit) -> Row:
    """Hold out items and users. The hybrid's member shows what the clicks alone can do."""
    items = split_items(ratings.to_clicks(), fit.split)
    split = split_users(items.train, fit.split)
    row, history = _timed_fit(hybrid, split.train, split.validation), split.test.history
    rare = split.test.targets.select_items(
        split.train.item_counts <= np.median(split.train.item_counts)
    )
    new = items.test.targets.select_users(items.test.targets.user_ids.isin(history.user_ids))
    known = replace(split.test, among=split.train.item_ids)
    tests = {"known": known, "rare": HeldOutUsers(history, rare, among=rare.item_ids)}
    row |= {f"{name}_alone": evaluate(hybrid.member_, tests[name])["ndcg@100"] for name in tests}
    tests["new"] = HeldOutUsers(history, new, among=new.item_ids)
    row |= {name: evaluate(hybrid, test)["ndcg@100"] for name, test in tests.items()}
    return row | {"ndcg@100": row["known"]}


def _ranking_scores(model: Any, test: HeldOutUsers) -> Row:
    metrics = [*DEFAULT_RANKING_METRICS, *(f"recall@{k}" for k in RECALL_CUTOFFS)]
    users = per_user(model, test, metrics)
    lengths = test.history.user_counts[test.history.user_ids.isin(users.index)]
    row = users.mean().to_dict() | {"ndcg@100_se": users["ndcg@100"].sem(), "users": len(users)}
    for band, (low, high) in HISTORY_BANDS.items():
        row[f"ndcg@100_{band}"] = users["ndcg@100"][(low <= lengths) & (lengths < high)].mean()
    offered = np.setdiff1d(model.hits(test, 20).items, [UNKNOWN])
    return row | {"coverage@20": len(offered) / model.train_.n_items}


def _latent_space(model: Any) -> Row:
    if not isinstance(model, ClusterVAE):
        return {}
    row = model.history_.query("kept").iloc[0][["reconstruction", "kl_z", "kl_y"]].to_dict()
    if model.n_clusters:
        probabilities = model.cluster_probabilities(model.train_).to_numpy()
        in_use = model.cluster_sizes_ >= CLUSTER_IN_USE * model.train_.n_users
        row["clusters_in_use"] = int(in_use.sum())
        row["assignment_entropy"] = float(entr(probabilities).sum(axis=1).mean())
    return row


def _timed_fit(model: Any, *data: Any) -> Row:
    start = process_time()
    model.fit(*data)
    row: Row = {"seconds": process_time() - start}
    if model.chosen_.keys() - {"epochs"}:
        row["chosen"] = as_json(model.chosen_)
    if hasattr(model, "_new_network"):
        trained = [weights for weights in model.network_.parameters() if weights.requires_grad]
        row["parameters"] = sum(weights.numel() for weights in trained)
        row["kept_epoch"] = int(model.history_.query("kept")["epoch"].iloc[0])
    return row


def _as_validation(scores: Row) -> Row:
    return {f"validation_{metric}": score for metric, score in scores.items()}


@contextmanager
def _one_thread() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(before)
