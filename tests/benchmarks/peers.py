"""Other libraries' models. They run in an environment of their own, which PEERS names."""

import logging
import os
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix

from timing import timed

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def ask_peer(name, train, asked=None, **settings):
    """Return the peer's predictions for what is `asked`, and the seconds that its fit took."""
    # A pinned OpenBLAS kernel would hold a peer back, and so might threads that soon sleep.
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("OPENBLAS", "GOMP"))
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "exchange"
        path.write_bytes(pickle.dumps((name, csr_matrix(train), asked, settings)))
        python = Path(os.environ["PEERS"]) / "bin" / "python"
        subprocess.run(
            [python, "-Wignore", __file__, path],
            env=environment,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        return pickle.loads(path.read_bytes())


def surprise_svd(train, pairs, **settings):
    import pandas as pd
    from surprise import SVD, Dataset, Reader

    cells = train.tocoo()
    frame = pd.DataFrame({"user": cells.row, "item": cells.col, "rating": cells.data})
    data = Dataset.load_from_df(
        frame.sample(frac=1, random_state=0), Reader()
    ).build_full_trainset()
    model, seconds = timed(lambda: SVD(random_state=0, **settings).fit(data), 1)
    return np.array([model.predict(*pair).est for pair in zip(*pairs, strict=True)]), seconds


def cornac(train, _, epochs=4):
    from cornac.data import Dataset
    from cornac.models import VAECF

    cells = train.tocoo()
    data = Dataset.from_uir(list(zip(cells.row, cells.col, cells.data, strict=True)))
    model = VAECF(k=200, autoencoder_structure=[600], n_epochs=1, batch_size=500, beta=0.4).fit(
        data
    )
    model.n_epochs = epochs  # the first fit built the network, and paid for the imports
    return None, timed(lambda: model.fit(data), 1)[1] / epochs


def irspack_model(train, history, kind, repeats, scale=1, **settings):
    import irspack

    recommender = getattr(irspack, f"{kind}Recommender")
    model, seconds = timed(lambda: recommender(scale * train, **settings).learn(), repeats)
    return np.asarray(model.get_score_cold_user(scale * csr_matrix(history))), seconds


def irspack_tuned(train, asked, kinds, seconds_each):
    """Tune each kind by irspack's own search, and refit the one that is best on validation."""
    import irspack

    logging.disable()
    inner, inputs, targets, history = map(csr_matrix, asked)
    evaluator = irspack.EvaluatorWithColdUser(inputs, targets, cutoff=100, n_threads=THREADS)

    def search(kind):
        recommender = getattr(irspack, f"{kind}Recommender")
        best, trials = recommender.tune(
            inner, evaluator, timeout=seconds_each, tuning_random_seed=0
        )
        return trials["ndcg@100"].max(), kind, len(trials), partial(recommender, **best)

    found, seconds = timed(lambda: list(map(search, kinds)))
    _, kind, _, build = max(found)
    scores = np.asarray(build(train).learn().get_score_cold_user(history))
    return (scores, kind, {each[1]: each[2] for each in found}), seconds


def lightfm_tuned(train, asked, grid, epochs):
    """WARP on the items' features alone. Settings and epochs are chosen on a fifth of the items."""
    from lightfm import LightFM
    from sklearn.metrics import ndcg_score

    known, new = map(csr_matrix, asked)
    held_out = np.random.default_rng(0).random(train.shape[1]) < 0.2
    truth = train[:, held_out].toarray()
    users = np.flatnonzero(truth.any(axis=1))[:1000]

    def scores(model, features):
        biases, vectors = model.get_item_representations(features)
        return model.get_user_representations()[1] @ vectors.T + biases

    def run(settings, clicks, features, lengths):
        model = LightFM(loss="warp", random_state=0, **settings)
        for done, length in pairwise([0, *lengths]):
            yield (
                length,
                model.fit_partial(
                    clicks, item_features=features, epochs=length - done, num_threads=THREADS
                ),
            )

    def search():
        for settings in grid:
            for length, model in run(settings, train[:, ~held_out], known[~held_out], epochs):
                score = ndcg_score(
                    truth[users], scores(model, known[held_out])[users], k=100, ignore_ties=True
                )
                yield score, length, settings

    (_, length, settings), seconds = timed(lambda: max(search(), key=lambda trial: trial[0]))
    return scores(next(run(settings, train, known, [length]))[1], new), seconds


def implicit_als(train, history, repeats, **settings):
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    def fit():
        model = AlternatingLeastSquares(**settings, num_threads=THREADS, random_state=0)
        model.fit(train, show_progress=False)
        return model

    with threadpool_limits(1, "blas"):  # as its documentation advises
        model, seconds = timed(fit, repeats)
        users = model.recalculate_user(np.arange(history.shape[0]), csr_matrix(history))
    return users @ model.item_factors.T, seconds


def implicit_cosine(train, history, repeats, **settings):
    from implicit.nearest_neighbours import CosineRecommender

    model = CosineRecommender(**settings, num_threads=THREADS)
    seconds = timed(lambda: model.fit(train, show_progress=False), repeats)[1]
    return (csr_matrix(history) @ model.similarity).toarray(), seconds


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    peer, *data, options = pickle.loads(exchange.read_bytes())
    exchange.write_bytes(pickle.dumps(globals()[peer](*data, **options)))
