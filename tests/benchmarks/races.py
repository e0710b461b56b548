"""Whole fits against other libraries, on the first split, all scored by our metrics."""

from functools import partial

import numpy as np
import torch
from scipy.sparse import csr_array

import autorec_lite as al
from autorec_lite.metrics import ndcg_at, rmse
from autorec_lite.models.ranking.ease import ridge_inverse
from autorec_lite.models.top_n import top_unseen
from dense import lbfgs_until
from ours import make, plain
from peers import THREADS, ask_peer
from timing import duration, timed, times

FORMULA_RMSE = 0.834
PATIENCE_FOR_DENSE = 30  # times our time
# The best of five settings on the split's validation ratings.
SURPRISE_TUNED = {
    "n_factors": 200,
    "n_epochs": 60,
    "lr_all": 0.005,
    "reg_all": 0.05,
    "init_std_dev": 0.01,
}


def row(ours, our_score, our_seconds, rival, score, seconds, stopped=False):
    return {
        "Ours": ours,
        "Score": f"{our_score:.4f}",
        "Time": duration(our_seconds),
        "Rival": rival,
        "Its score": f"{score:.4f}",
        "Its time": duration(seconds),
        "Speed-up": f"over {PATIENCE_FOR_DENSE}×" if stopped else times(seconds / our_seconds),
    }


def rating_races(ratings):
    split = al.split_ratings(ratings, validation=0)

    def reach(target, name, epoch_counts, **settings):
        """The shortest of these runs that does as well as `target`, or else the longest."""
        for epochs in epoch_counts:
            model = make(name, epochs=epochs, **settings).fit(split.train)
            if (score := al.evaluate(model, split.test)["rmse"]) <= target:
                break
        return f"`{name}`, {epochs} epochs", score, timed(partial(model.fit, split.train), 3)[1]

    ours = reach(FORMULA_RMSE, "autorec-dropout", range(4, 31))
    score, seconds = lbfgs_until(split, FORMULA_RMSE, PATIENCE_FOR_DENSE * ours[2])
    stopped = score > FORMULA_RMSE
    yield row(*ours, "dense formula" + ", stopped" * stopped, score, seconds, stopped)

    pairs = split.test.user_indices, split.test.item_indices
    for label, settings in (("tuned", SURPRISE_TUNED), ("defaults", {})):
        predicted, seconds = ask_peer("surprise_svd", split.train.matrix, pairs, **settings)
        rival = f"Surprise SVD, {label}", rmse(split.test.values, predicted), seconds
        yield row(*reach(rival[1], "autorec-dropout", range(2, 31)), *rival)
        yield row(*reach(rival[1], "biased-mf", (25, 50, 100, 150, 200, 400)), *rival)


def ndcg_of(scores, test, train=None):
    """With no `train`, the scores are of held-out items alone."""
    seen = test.history.matrix if train else low_ratings(test)
    items, _ = top_unseen(scores.__getitem__, seen, 100, train and train.item_counts)
    hits = np.take_along_axis(test.targets.matrix.toarray(), items, axis=1) > 0
    scored = test.targets.user_counts > 0
    return ndcg_at(100, hits[scored], test.targets.user_counts[scored]).mean()


def low_ratings(test):
    """Those of the held-out items, which a list leaves out."""
    users, items = test.targets.locate(test.history.disliked or test.history)
    known = (users >= 0) & (items >= 0)
    return csr_array(
        (np.ones(known.sum()), (users[known], items[known])), test.targets.matrix.shape
    )


def ranking_races(_):
    for dataset in ("1m", "lastfm", "citeulike", "gowalla"):
        split = al.split_users(al.load_dataset(dataset).to_clicks())
        yield from (
            {"Data": dataset} | race for race in ranking_races_on(split, dataset != "gowalla")
        )


def ranking_races_on(split, is_small):
    history = split.test.history.matrix
    ease, slim, wmf, knn = map(plain, ("ease", "slim", "wmf", "item-knn"))
    cosine = {"top_k": knn.neighbours, "shrinkage": knn.shrinkage, "normalize": True}
    slim_settings = {
        "alpha": (slim.l1 + slim.l2) / split.train.n_users,
        "l1_ratio": slim.l1 / (slim.l1 + slim.l2),
    }
    ials = {
        "n_components": wmf.rank,
        "reg": wmf.penalty,
        "alpha0": 1,
        "nu": 0,
        "loss_type": "ORIGINAL",
        "train_epochs": wmf.sweeps,
    }
    als = {
        "factors": wmf.rank,
        "regularization": wmf.penalty,
        "alpha": wmf.confidence,
        "iterations": wmf.sweeps,
    }
    for name, library, peer, settings in (
        ("ease", "irspack", "irspack_model", {"kind": "DenseSLIM", "reg": ease.penalty}),
        (
            "slim",
            "irspack",
            "irspack_model",
            {"kind": "SLIM", "n_threads": THREADS, **slim_settings},
        ),
        (
            "wmf",
            "irspack",
            "irspack_model",
            {"kind": "IALS", "scale": wmf.confidence - 1, "n_threads": THREADS, **ials},
        ),
        ("wmf", "implicit", "implicit_als", als),
        (
            "item-knn",
            "irspack",
            "irspack_model",
            {"kind": "CosineKNN", "n_threads": THREADS, **cosine},
        ),
        (
            "item-knn",
            "implicit",
            "implicit_cosine",
            {"K": knn.neighbours + 1},
        ),  # with the item itself
    ):
        if name == "ease" and not is_small:
            continue
        repeats = 3 if name in ("wmf", "item-knn") or split.train.n_items < 5000 else 1
        plain(name).fit(split.train.select_users(np.arange(50)))  # Numba loads its loops once
        model, our_seconds = timed(partial(plain(name).fit, split.train), repeats)
        scores, seconds = ask_peer(peer, split.train.matrix, history, repeats=repeats, **settings)
        our_score = al.evaluate(model, split.test)["ndcg@100"]
        yield row(
            f"`{name}`",
            our_score,
            our_seconds,
            library,
            ndcg_of(scores, split.test, split.train),
            seconds,
        )


def _invert_in_place(P):
    torch.cholesky_inverse(torch.linalg.cholesky(P, out=P), out=P)


def inverse_limit(ratings):
    """An inverse of n rows takes n³ operations, half as many as a product of that size."""
    for name, data in {"1m": ratings, "citeulike": al.load_dataset("citeulike")}.items():
        clicks = al.split_users(data.to_clicks()).train
        X = clicks.matrix if clicks.n_items <= clicks.n_users else clicks.by_item
        n = X.shape[1]
        P = ridge_inverse(X, np.ones(X.shape[0]), np.full(n, 500, np.float32))
        inverse = timed(partial(_invert_in_place, P.T), 3)[1]
        yield {
            "Data": name,
            "Rows": f"{n:,}",
            "`ease`": duration(timed(partial(plain("ease").fit, clicks), 3)[1]),
            "LAPACK's inverse alone": duration(inverse),
            "At the speed of a product": duration(timed(partial(torch.mm, P, P), 3)[1] / 2),
        }
