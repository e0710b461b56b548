"""Score fitted models on held-out data, alone or side by side."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from autorec_lite.data.ratings import Floats, Ratings, require_ratings
from autorec_lite.data.splits import HeldOutUsers
from autorec_lite.metrics import mae, ndcg_at, recall_at, rmse
from autorec_lite.models.checks import require_choice
from autorec_lite.models.ranking.base import RankingModel, require_unseen
from autorec_lite.models.rating.base import RatingModel

RATING_METRICS = {"rmse": rmse, "mae": mae}
RANKING_METRICS = {"recall": recall_at, "ndcg": ndcg_at}
DEFAULT_RANKING_METRICS = ("recall@20", "recall@50", "ndcg@100")

AnyModel = RatingModel | RankingModel
HeldOut = Ratings | HeldOutUsers


def evaluate(
    model: AnyModel, test: HeldOut, metrics: Sequence[str] | None = None
) -> dict[str, float]:
    """Score a fitted model on data that it has not learned from.

    A rating model gets "rmse" and "mae". A ranking model gets "recall@20", "recall@50" and
    "ndcg@100", or `metrics` at any k, each with its standard error as "<metric>_se". "users"
    were scored; "users_left_out" had no target among the training items. Recall is capped: its
    denominator is min(k, targets).
    """
    return _score(model, test, metrics)[0]


def per_user(
    model: RankingModel, test: HeldOutUsers, metrics: Sequence[str] = DEFAULT_RANKING_METRICS
) -> pd.DataFrame:
    """Return each held-out user's ranking metrics, one row per user who could be scored."""
    model._require_fitted()
    require_unseen(model.train_, test)
    wanted = {metric: _parse_ranking_metric(metric) for metric in metrics}
    hits = model.hits(test, max(k for _, k in wanted.values()))
    columns = {
        metric: RANKING_METRICS[kind](k, hits.at_rank, hits.n_targets)
        for metric, (kind, k) in wanted.items()
    }
    return pd.DataFrame(columns, index=hits.users)


def compare(
    models: Mapping[str, AnyModel],
    test: HeldOut,
    metrics: Sequence[str] | None = None,
    against: str | None = None,
) -> pd.DataFrame:
    """Return one row of metrics per fitted model, and how far each is from the model `against`.

    The difference is in RMSE, or in the last ranking metric, and `against` is the first model by
    default. Its 95% interval is paired: both models are scored on the same ratings or users.
    """
    if not isinstance(models, Mapping) or not models:
        raise ValueError('compare needs fitted models by name, such as {"ease": model}.')
    against = next(iter(models)) if against is None else against
    require_choice(models, against=against)
    scored = {name: _score(model, test, metrics) for name, model in models.items()}
    table = pd.DataFrame.from_dict({name: scored[name][0] for name in models}, orient="index")
    reference = scored[against][1]
    if not all(parts.index.equals(reference.index) for _, parts in scored.values()):
        raise ValueError("These models know different items, so their scores cannot be paired.")
    paired = np.array([mean_interval(parts - reference) for _, parts in scored.values()])
    table[f"{reference.name} vs {against}"] = paired[:, 0]
    table["95% low"], table["95% high"] = paired[:, 0] - paired[:, 1], paired.sum(axis=1)
    if isinstance(test, HeldOutUsers):
        table = table.drop(columns=["users", "users_left_out"])
        table = table.rename_axis(columns="(recall is capped)")
    return table


def mean_interval(values: ArrayLike) -> tuple[float, float]:
    """Return the mean and the half-width of its 95% interval, by Student's t."""
    sample = np.asarray(values, dtype=float)
    if len(sample) < 2:
        return float(sample.mean()), np.nan
    return float(sample.mean()), float(stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample))


def _score(
    model: AnyModel, test: HeldOut, metrics: Sequence[str] | None
) -> tuple[dict[str, float], pd.Series]:
    """Return the metrics, and a number per rating or user whose mean is the main metric."""
    metrics = [metrics] if isinstance(metrics, str) else metrics
    if isinstance(model, RankingModel):
        return _score_ranking(model, test, metrics or DEFAULT_RANKING_METRICS)  # type: ignore[arg-type]
    if not isinstance(test, Ratings):
        raise TypeError("A rating model is scored on held-out ratings. See split_ratings.")
    predicted = _predict_unseen(model, test)
    for metric in metrics or ():
        require_choice(RATING_METRICS, metric=metric)
    scores = {
        name: RATING_METRICS[name](test.values, predicted) for name in metrics or RATING_METRICS
    }
    # The delta method: to first order, RMSE is the mean of these.
    error = rmse(test.values, predicted)
    parts = ((predicted - test.values) ** 2 + error**2) / (2 * error or 1)
    return scores, pd.Series(parts, name="rmse")


def _score_ranking(
    model: RankingModel, test: HeldOutUsers, metrics: Sequence[str]
) -> tuple[dict[str, float], pd.Series]:
    users = per_user(model, test, metrics)
    scores = {metric: float(users[metric].mean()) for metric in metrics}
    scores |= {f"{metric}_se": float(users[metric].std() / len(users) ** 0.5) for metric in metrics}
    scores |= {"users": len(users), "users_left_out": test.targets.n_users - len(users)}
    return scores, users[metrics[-1]]


def _predict_unseen(model: RatingModel, test: Ratings) -> Floats:
    model._require_fitted()
    require_ratings("test", test)
    if shared := model.train_.count_shared(test):
        raise ValueError(
            f"The model learned from {shared:,} of these ratings, so a score on them would flatter "
            "it. fit learns from its validation ratings too, unless the model has refit=False."
        )
    return model.predict(test.user_ids[test.user_indices], test.item_ids[test.item_indices])


def _parse_ranking_metric(metric: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"(recall|ndcg)@([1-9]\d*)", metric)):
        raise ValueError(f"A ranking metric looks like recall@20 or ndcg@100, not {metric!r}.")
    return match[1], int(match[2])
