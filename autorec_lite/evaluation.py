"""Score fitted models on held-out data, alone or side by side."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from autorec_lite.data.ids import UNKNOWN, find_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.ratings import Ratings, require_ratings
from autorec_lite.data.scale import scale_of
from autorec_lite.data.splits import MIN_CLICKS_FOR_TARGETS, HeldOutUsers
from autorec_lite.metrics import mae, ndcg_at, recall_at, rmse, uncapped_recall_at
from autorec_lite.models.ranking.base import RankingModel, require_unseen
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.settings import one_of

RATING_METRICS = {"rmse": rmse, "mae": mae}
RANKING_METRICS = {"recall": recall_at, "uncapped_recall": uncapped_recall_at, "ndcg": ndcg_at}
DEFAULT_RANKING_METRICS = ("recall@20", "recall@50", "ndcg@100")
USUALLY_COLD = 0.01  # any random split of ratings leaves a few pairs cold

AnyModel = RatingModel | RankingModel
HeldOut = Ratings | HeldOutUsers
Scored = tuple[dict[str, float], pd.Series]  # with a number per rating or user, for pairing


def evaluate(
    model: AnyModel, test: HeldOut, metrics: Sequence[str] | None = None
) -> dict[str, float]:
    """Score a fitted model on data that it has not learned from.

    A rating model gets "rmse" and "mae". A ranking model gets "recall@20", "recall@50" and
    "ndcg@100", or `metrics` at any k, each with its standard error as "<metric>_se". Recall is
    capped: its denominator is min(k, targets).

    Both get counts: the "users" and "targets" that were scored, and how many targets were "cold"
    to the model, which then predicts from its biases or misses them. "users_left_out" of a
    ranking had no target in the catalogue.
    """
    return _score({"The model": model}, test, metrics)["The model"][0]


def per_user(
    model: RankingModel, test: HeldOutUsers, metrics: Sequence[str] = DEFAULT_RANKING_METRICS
) -> pd.DataFrame:
    """Return each held-out user's ranking metrics, one row per user who could be scored."""
    users = _user_by_user(model, test, metrics)
    _tell_if_chosen_on("The model", model, test.targets)
    return users


def compare(
    models: Mapping[str, AnyModel],
    test: HeldOut,
    metrics: Sequence[str] | None = None,
    against: str | None = None,
) -> pd.DataFrame:
    """Return one row of metrics per fitted model, and how far each is from the model `against`.

    The difference is in RMSE, or in the last ranking metric, and `against` is the first model by
    default. Its 95% interval is paired: all models are scored on the same ratings, or on the
    same users and targets, even if they know different items.
    """
    if not isinstance(models, Mapping) or not models:
        raise ValueError('compare needs fitted models by name, such as {"ease": model}.')
    against = next(iter(models)) if against is None else against
    one_of(models).require("against", against)
    scored = _score(models, test, metrics)
    table = pd.DataFrame.from_dict({name: scored[name][0] for name in models}, orient="index")
    reference = scored[against][1]
    paired = np.array([mean_interval(parts - reference) for _, parts in scored.values()])
    table[f"{reference.name} vs {against}"] = paired[:, 0]
    table["95% low"], table["95% high"] = paired[:, 0] - paired[:, 1], paired.sum(axis=1)
    if isinstance(test, HeldOutUsers):
        table = table.drop(columns="users_left_out")
        table = table.rename_axis(columns="(recall is capped)")
    return table


def mean_interval(values: ArrayLike) -> tuple[float, float]:
    """Return the mean and the half-width of its 95% interval, by Student's t."""
    sample = np.asarray(values, dtype=float)
    if len(sample) < 2:
        return float(sample.mean()), np.nan
    return float(sample.mean()), float(stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample))


def _score(
    models: Mapping[str, Any], test: Any, metrics: Sequence[str] | None
) -> dict[str, Scored]:
    metrics = [metrics] if isinstance(metrics, str) else metrics
    if any(isinstance(model, RankingModel) for model in models.values()):
        scored = _score_rankers(models, test, metrics or DEFAULT_RANKING_METRICS)
        pairs = test.targets
    else:
        pairs = _without_strays(test, next(iter(models.values())))
        scored = {name: _score_rater(model, pairs, metrics) for name, model in models.items()}
        if (cold := max(scores["cold"] for scores, _ in scored.values())) > USUALLY_COLD * len(
            pairs
        ):
            notice(f"{cold:,} of {len(pairs):,} targets are cold: their user or item is new.")
    for name, model in models.items():
        _tell_if_chosen_on(name, model, pairs)
    return scored


def _score_rankers(
    models: Mapping[str, Any], test: HeldOutUsers, metrics: Sequence[str]
) -> dict[str, Scored]:
    tables = {name: _user_by_user(model, test, metrics) for name, model in models.items()}
    everyone = test.targets.user_ids
    targets = test.targets.select_users(
        np.any([everyone.isin(t.index) for t in tables.values()], 0)
    )
    n_held_out = len(everyone) + (find_ids(everyone, test.history.user_ids) == UNKNOWN).sum()
    if left_out := int(n_held_out) - targets.n_users:
        notice(
            f"{targets.n_users:,} of {n_held_out:,} held-out users were scored. The others have "
            f"too few clicks in the catalogue for a target, which takes {MIN_CLICKS_FOR_TARGETS}."
        )
    scored = {}
    for name, table in tables.items():
        users = table.reindex(targets.user_ids, fill_value=0)
        cold = int((models[name].train_.locate(targets)[1] == UNKNOWN).sum())
        if cold:
            notice(f"{name} cannot rank {cold:,} of {len(targets):,} targets, which are misses.")
        counts = {
            "users": len(users),
            "users_left_out": left_out,
            "targets": len(targets),
            "cold": cold,
        }
        scores = users.mean().to_dict() | users.sem().add_suffix("_se").to_dict()
        scored[name] = scores | counts, users[metrics[-1]]
    return scored


def _user_by_user(model: RankingModel, test: HeldOutUsers, metrics: Sequence[str]) -> pd.DataFrame:
    if not isinstance(model, RankingModel):
        raise TypeError("A rating model is scored on held-out ratings. See split_ratings.")
    model._require_fitted()
    require_unseen(model.train_, test)
    wanted = {metric: _parse_ranking_metric(metric) for metric in metrics}
    hits = model.hits(test, max(k for _, k in wanted.values()))
    columns = {
        metric: RANKING_METRICS[kind](k, hits.at_rank, hits.n_targets)
        for metric, (kind, k) in wanted.items()
    }
    return pd.DataFrame(columns, index=hits.users)


def _score_rater(model: RatingModel, test: Ratings, metrics: Sequence[str] | None) -> Scored:
    model._require_fitted()
    if shared := model.train_.count_shared(test):
        raise ValueError(
            f"The model learned from {shared:,} of these ratings, so a score on them would flatter "
            "it. fit learns from its validation ratings too, unless the model has refit=False."
        )
    for metric in metrics or ():
        one_of(RATING_METRICS).require("metric", metric)
    pairs = model.train_.locate(test)
    predicted = model._to_ratings(model._predict_any(*pairs))
    scores = {
        name: RATING_METRICS[name](test.values, predicted) for name in metrics or RATING_METRICS
    }
    scores["users"], scores["targets"] = int(np.sum(test.user_counts > 0)), len(test)
    scores["cold"] = int(np.sum(~model._is_warm(*pairs)))
    # The delta method: to first order, RMSE is the mean of these.
    error = rmse(test.values, predicted)
    parts = ((predicted - test.values) ** 2 + error**2) / (2 * error or 1)
    return scores, pd.Series(parts, name="rmse")


def _without_strays(test: Ratings, model: RatingModel) -> Ratings:
    """One rating of 99 would outweigh thousands of real errors."""
    if isinstance(test, HeldOutUsers):
        raise TypeError("A rating model is scored on held-out ratings. See split_ratings.")
    require_ratings("test", test)
    model._require_fitted()
    is_rating = scale_of(np.concatenate([model.train_.values, test.values])).holds(test.values)
    if is_rating.all() or not is_rating.any():
        return test
    strays = test.values[~is_rating]
    notice(
        f"{len(strays):,} held-out rating(s) outside the scale, as {strays[0]:g}, are not scored."
    )
    return test.select(is_rating)


def _tell_if_chosen_on(name: str, model: AnyModel, pairs: Ratings) -> None:
    if len(model.chosen_on_) and (shared := np.isin(pairs.pair_hashes(), model.chosen_on_).sum()):
        notice(f"{name} was chosen on these users ({shared:,} targets), so the score flatters it.")


def _parse_ranking_metric(metric: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"(recall|uncapped_recall|ndcg)@([1-9]\d*)", metric)):
        raise ValueError(f"A ranking metric looks like recall@20 or ndcg@100, not {metric!r}.")
    return match[1], int(match[2])
