"""Fit the models of the page "Try it" on MovieLens latest-small, and write their weights for it."""

import json
import textwrap
from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

import autorec_lite as al

DATA = Path(__file__).parents[1] / "static" / "try-data.js"
N_FILMS = 1000
SETTINGS: dict[str, dict] = {  # each is kept small, so that the file is under 1 MB
    "linear-vae": {"hidden": 32},
    "slim": {"l1": 4.0},
    "item-knn": {"neighbours": 25},
}
TERMS = (
    "Titles and model weights from MovieLens latest-small, collected by GroupLens: F. Maxwell "
    "Harper and Joseph A. Konstan (2015), The MovieLens Datasets: History and Context, ACM "
    "Transactions on Interactive Intelligent Systems 5(4), https://doi.org/10.1145/2827872. "
    "This file is under that set's terms, which are in its README at "
    "https://grouplens.org/datasets/movielens/latest/. In short: it is for research; cite the "
    "set; imply no endorsement by GroupLens or the University of Minnesota; pass it on only under "
    "the same terms; and make no commercial use of it without GroupLens's permission. It comes "
    "with no warranty."
)


def fit(ratings: al.Ratings) -> dict[str, Any]:
    clicks = ratings.to_clicks()
    ranks = np.argsort(-clicks.item_counts, kind="stable").argsort()
    clicks = clicks.select_items(ranks < N_FILMS)
    return {name: al.make_model(name, **given).fit(clicks) for name, given in SETTINGS.items()}


def script(models: dict[str, Any]) -> str:
    """Return a script and not JSON, which a page that is opened from disk may not fetch."""
    clicks = next(iter(models.values())).train_
    data = {
        "titles": clicks.catalogue["title"].tolist(),
        "clicks": clicks.item_counts.tolist(),
        "models": {name: _as_layers(model) for name, model in models.items()},
    }
    terms = textwrap.fill(f"{TERMS} Made by `make demo`.", 97, break_on_hyphens=False)
    return f"{textwrap.indent(terms, '// ')}\nconst DEMO = {json.dumps(data)};\n"


def _as_layers(model: Any) -> dict[str, Any]:
    if not isinstance(model, al.LinearVAE):
        return {"isNetwork": False, "layers": [_layer(model.weights_)]}
    weights = {name: tensor.numpy() for name, tensor in model.network_.state_dict().items()}
    way_in = _layer(weights["encoder.weight"], weights["encoder.bias"])
    way_out = _layer(weights["decoder.weight"].T, weights["decoder.bias"])
    return {"isNetwork": True, "layers": [way_in, way_out]}


def _layer(matrix: Any, bias: np.ndarray | None = None) -> dict[str, Any]:
    """Return `x @ matrix + bias`, with the matrix by rows."""
    layer = {"bias": _packed(np.zeros(matrix.shape[1]) if bias is None else bias, "<f4")}
    if not issparse(matrix):
        return layer | {"values": _packed(matrix, "<f4")}
    places = {"starts": _packed(matrix.indptr, "<u4"), "columns": _packed(matrix.indices, "<u2")}
    return layer | places | {"values": _packed(matrix.data, "<f4")}


def _packed(numbers: np.ndarray, kind: str) -> str:
    return b64encode(numbers.astype(kind).tobytes()).decode()


if __name__ == "__main__":
    DATA.write_text(script(fit(al.load_movielens("latest-small"))), encoding="utf-8")
