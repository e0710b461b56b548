"""An epoch of our autoencoders against dense PyTorch and Cornac, and beside a busy process."""

import subprocess
import sys
from functools import partial
from unittest import mock

import autorec_lite as al
from autorec_lite.sparse import ON_AVX2
from autorec_lite.training import hardware
from dense import DenseAutoRec, DenseClusterVAE, adam_epochs, as_dense
from ours import epoch_seconds, make
from peers import ask_peer
from timing import duration, in_turns, times

VAE_EPOCHS = 30


def against_dense(ratings):
    def row(label, rival, ours, theirs):
        return {
            "One epoch": label,
            "Ours": duration(ours),
            "Rival": rival,
            "Its time": duration(theirs),
            "Speed-up": times(theirs / ours),
        }

    train = al.split_ratings(ratings, validation=0).train
    R, formula = (
        as_dense(train).T.contiguous(),
        {"baseline": False, "input_dropout": 0.0, "penalty": 400.0},
    )
    for label, size in (("all films at once", train.n_items), ("batches of 512", 512)):
        model = make("autorec-dropout", **formula, batch_size=size, epochs=8)
        seconds = in_turns(
            partial(epoch_seconds, model, train),
            partial(adam_epochs, DenseAutoRec(train.n_users), R, size, 3),
        )
        yield row(f"AutoRec, {label}", "dense PyTorch", *seconds)

    clicks = al.split_users(ratings.to_clicks()).train
    X, model = as_dense(clicks), make("cvae-paper", epochs=8)

    def in_float32():
        with mock.patch.object(hardware, "has_bfloat16", return_value=False):
            return epoch_seconds(model, clicks)

    ours, ours_32, dense, cornac = in_turns(
        partial(epoch_seconds, model, clicks),
        in_float32,
        partial(adam_epochs, DenseClusterVAE(X), X, 500, 3),
        lambda: ask_peer("cornac", clicks.matrix)[1],
    )
    for label, seconds in (("Clustering VAE", ours), ("Clustering VAE, no bfloat16", ours_32)):
        yield row(label, "dense PyTorch", seconds, dense)
        yield row(label, "Cornac's VAECF", seconds, cornac)


def on_avx2(ratings):
    if not ON_AVX2:
        sys.exit("on_avx2 needs a processor with AVX2 and no AVX-512.")
    return (row for row in against_dense(ratings) if "bfloat16" not in row["One epoch"])


def same_accuracy(ratings):
    split = al.split_users(ratings.to_clicks())
    X = as_dense(split.train)
    network, model = DenseClusterVAE(X), make("cvae-paper", epochs=VAE_EPOCHS).fit(split.train)
    adam_epochs(network, X, 500, VAE_EPOCHS)
    yield {
        f"After {VAE_EPOCHS} epochs": "validation NDCG@100",
        "Ours": f"{al.evaluate(model, split.validation)['ndcg@100']:.3f}",
        "Dense float32": f"{network.ndcg(split.validation):.3f}",
    }


def beside_a_busy_core(ratings):
    def while_busy(measure):
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
            try:
                return measure()
            finally:
                rival.kill()

    for name, data in (("autorec-dropout", ratings), ("cvae-paper", ratings.to_clicks())):
        measure = partial(epoch_seconds, make(name, epochs=10), data)
        idle, busy = in_turns(measure, partial(while_busy, measure))
        yield {
            "One epoch": f"`{name}`",
            "Idle": duration(idle),
            "One core taken": duration(busy),
            "Slower by": times(busy / idle),
        }
