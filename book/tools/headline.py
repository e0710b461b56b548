"""Draw the figure of the README and the welcome page from the stored results."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import autorec_lite as al
from autorec_lite import plots
from autorec_lite.studies.tables import paired, summarise

FIGURE = Path(__file__).parents[1] / "static" / "headline.png"
RATING = {
    "i-rbm": "RBM",
    "biased-mf": "matrix factorisation",
    "autorec-paper": "AutoRec, as published",
    "autorec-dropout": "AutoRec, our default",
    "best-rating": "our best",
}
RANKING = {
    "cvae-paper": "clustering VAE, β = 0.2",
    "mult-vae": "the same, no clusters",
    "ease": "EASE, a linear model",
    "no clusters": "our linear VAE",
    "best-ranking": "our best",
}


def main() -> None:
    studies = ("rating-baselines", "ranking-baselines", "beyond")
    rows = pd.concat(map(al.load_results, studies)).query("dataset == '1m'")
    published = al.load_published("rating-baselines").query("dataset == '1m'").set_index("arm")
    plots.use_book_style()
    figure, (left, right) = plt.subplots(1, 2, figsize=(8.6, 2.7))
    errors = summarise(rows, "rmse").loc[list(RATING)].rename(RATING)
    plots.intervals(left, errors, published["value"].rename(RATING))
    left.legend(loc="upper left", fontsize="small", handletextpad=0.2)
    left.set(title="Predicting ratings", xlabel="RMSE (lower is better)")
    # The splits' luck is shared, and would hide the differences.
    gaps = paired(rows, "ndcg@100", against="cvae-paper").loc[list(RANKING)].rename(RANKING)
    plots.intervals(right, gaps)
    right.set(title="Ranking for new users", xlabel="NDCG@100 over the clustering VAE")
    figure.savefig(FIGURE, dpi=130, metadata={"Software": None})


if __name__ == "__main__":
    main()
