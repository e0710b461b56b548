"""Score fitted models on held-out data, alone or side by side."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from autorec_lite import metrics as measure
from autorec_lite.data.ids import UNKNOWN, find_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.ratings import Ratings, require_ratings
from autorec_lite.data.scale import scale_of
from autorec_lite.data.splits import MIN_CLICKS_FOR_TARGETS, HeldOutUsers, require_clicks
from autorec_lite.models.ranking.base import RankingModel, require_unseen
from autorec_lite.models.rating.base import RatingModel
from autorec_lite.models.settings import one_of

RATING_METRICS = {"rmse": measure.rmse, "mae": measure.mae}
OF_HITS = ("recall", "uncapped_recall", "ndcg", "precision", "hit_rate", "map", "mrr")
OF_LISTS = ("coverage", "novelty")
DEFAULT_RANKING_METRICS = ("recall@20", "recall@50", "ndcg@100")
USUALLY_COLD = 0.01  # any random split of ratings leaves a few pairs cold

AnyModel = RatingModel | RankingModel
HeldOut = Ratings | HeldOutUsers
Scored = tuple[dict[str, float], Any]  # with a number per rating or user, for pairing


def evaluate(
    model: AnyModel, test: HeldOut, metrics: Sequence[str] | None = None
) -> dict[str, float]:
    """Score a fitted model on data that it has not learned from.

    A rating model gets "rmse" and "mae". A ranking model gets "recall@20", "recall@50" and
    "ndcg@100", each with its standard error as "<metric>_se". `metrics` may name others, such
    as "precision@10", for either kind of model.

    Both get counts: the "users" and "targets" that were scored, and how many targets were "cold"
    to the model, which then predicts from its biases or misses them. "users_left_out" of a
    ranking had no target in the catalogue.
    """
    return _score({"The model": model}, test, metrics)["The model"][0]


def per_user(
    model: AnyModel, test: HeldOut, metrics: Sequence[str] = DEFAULT_RANKING_METRICS
) -> pd.DataFrame:
    """Return each held-out user's ranking metrics, one row per user who could be scored."""
    test = _for_lists(test, [model])
    users, overall = _user_by_user(model, test, [metrics] if isinstance(metrics, str) else metrics)
    if overall:
        raise ValueError("Coverage belongs to all the lists together. See evaluate.")
    _tell_if_chosen_on("The model", model, getattr(test, "targets", test))
    return users


def compare(
    models: Mapping[str, AnyModel],
    test: HeldOut,
    metrics: Sequence[str] | None = None,
    against: str | None = None,
) -> pd.DataFrame:
    """Return one row of metrics per fitted model, and how far each is from the model `against`.

    The difference is in RMSE, or in the last metric of a list, and `against` is the first model by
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
    if reference is not None:
        paired = np.array([mean_interval(parts - reference) for _, parts in scored.values()])
        table[f"{reference.name} vs {against}"] = paired[:, 0]
        table["95% low"], table["95% high"] = paired[:, 0] - paired[:, 1], paired.sum(axis=1)
    if table.columns.str.startswith("recall@").any():
        table = table.rename_axis(columns="(recall is capped)")
    return table.drop(columns="users_left_out", errors="ignore")


def mean_interval(values: ArrayLike) -> tuple[float, float]:
    """Return the mean and the half-width of its 95% interval, by Student's t."""
    sample = np.asarray(values, dtype=float)
    if len(sample) < 2:
        return float(sample.mean()), np.nan
    return float(sample.mean()), float(stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample))


def _score(
    models: Mapping[str, Any], test: Any, metrics: Sequence[str] | None
) -> dict[str, Scored]:
    metrics = [metrics] if isinstance(metrics, str) else list(metrics or ())
    for model in models.values():
        model._require_fitted()
    if isinstance(test, HeldOutUsers) or any(isinstance(m, RankingModel) for m in models.values()):
        of_errors, of_lists = [], metrics or list(DEFAULT_RANKING_METRICS)
    else:
        of_errors = [name for name in metrics or RATING_METRICS if name in RATING_METRICS]
        of_lists = [name for name in metrics if name not in of_errors]
    scored: dict[str, Scored] = {name: ({}, None) for name in models}
    if of_lists:
        scored = _score_lists(models, _for_lists(test, models.values()), of_lists)
    if of_errors:
        pairs = _without_strays(test, next(iter(models.values())))
        for name, model in models.items():
            errors, parts = _score_rater(model, pairs, of_errors)
            errors |= {"ratings": len(pairs)} if of_lists else {}  # the other counts are the lists'
            scored[name] = errors | scored[name][0], scored[name][1] if of_lists else parts
        cold = max(scores["cold"] for scores, _ in scored.values())
        if not of_lists and cold > USUALLY_COLD * len(pairs):
            notice(f"{cold:,} of {len(pairs):,} targets are cold: their user or item is new.")
    for name, model in models.items():
        _tell_if_chosen_on(name, model, getattr(test, "targets", test))
    return scored


def _for_lists(test: Any, models: Iterable[Any]) -> Any:
    """Held-out users as they are, or else the clicks of users whom every model learned from."""
    models = list(models)
    raters = [model for model in models if isinstance(model, RatingModel)]
    if isinstance(test, HeldOutUsers) and not raters:
        return test
    clicks: Any = getattr(test, "targets", test)
    require_ratings("test", clicks)
    if raters and not isinstance(test, HeldOutUsers):
        least = scale_of(raters[0].train_.values).top_quarter
        clicks = _without_strays(clicks, raters[0])
        clicks = clicks.select(clicks.values >= least)
        notice(
            f"A list's target is a rating of {least:g} or more: {len(clicks):,} of {len(test):,}."
        )
        clicks = clicks.with_values(np.ones(len(clicks)))
    require_clicks(clicks)
    clicks = clicks.select_users(clicks.user_counts > 0)
    is_known = np.all([find_ids(m.train_.user_ids, clicks.user_ids) != UNKNOWN for m in models], 0)
    if not len(clicks):
        raise ValueError("No test rating is high enough to be a list's target.")
    if not is_known.any():
        raise (TypeError if isinstance(test, HeldOutUsers) else ValueError)(
            "None of these users is a training user. A rating model is scored on held-out ratings, "
            "and a ranking model on held-out users. See split_ratings and split_users."
        )
    if not is_known.all():
        notice(f"{np.sum(~is_known):,} of {len(is_known):,} test users are new, and are left out.")
    return clicks.select_users(is_known)


def _score_lists(models: Mapping[str, Any], test: Any, metrics: Sequence[str]) -> dict[str, Scored]:
    results = {name: _user_by_user(model, test, metrics) for name, model in models.items()}
    wanted = getattr(test, "targets", test)
    everyone, with_history = wanted.user_ids, getattr(test, "history", test).user_ids
    targets = wanted.select_users(np.any([everyone.isin(t.index) for t, _ in results.values()], 0))
    n_held_out = len(everyone) + (find_ids(everyone, with_history) == UNKNOWN).sum()
    if left_out := int(n_held_out) - targets.n_users:
        why = "have too few clicks in the catalogue for a target"
        if (
            wanted.times is None
            and wanted.user_ids is with_history
            and wanted is not test
            and test.among is None
        ):
            why += f", which takes {MIN_CLICKS_FOR_TARGETS}"  # in split_users
        notice(
            f"{targets.n_users:,} of {n_held_out:,} held-out users were scored. The others {why}."
        )
    scored = {}
    for name, (table, overall) in results.items():
        users = table.reindex(targets.user_ids, fill_value=0)
        cold = int((models[name].train_.locate(targets)[1] == UNKNOWN).sum())
        scores = users.mean().to_dict() | overall
        scores = {metric: scores[metric] for metric in metrics}
        scores |= users.sem().add_suffix("_se").to_dict()
        scores |= {"users": len(users), "users_left_out": left_out, "targets": len(targets)}
        scored[name] = scores | {"cold": cold}, users.iloc[:, -1] if users.size else None
    colds = pd.Series({name: scores["cold"] for name, (scores, _) in scored.items()})
    for cold, names in colds[colds > 0].groupby(colds):
        who = " and ".join(map(str, names.index)) if len(names) < 3 else f"{len(names)} models"
        notice(f"{who} cannot rank {cold:,} of {len(targets):,} targets, which are misses.")
    return scored


def _user_by_user(
    model: AnyModel, test: HeldOut, metrics: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Return the metrics that each user has, and those of all the lists together."""
    require_unseen(
        model.train_, test if isinstance(test, HeldOutUsers) else HeldOutUsers(test, test)
    )
    wanted = {metric: parse_list_metric(metric) for metric in metrics}
    hits = model.hits(test, max(k for _, k in wanted.values()))
    shares = np.maximum(model.train_.item_counts, 1) / model.train_.n_users
    columns = {
        metric: getattr(measure, f"{kind}_at")(
            k, *((hits.at_rank, hits.n_targets) if kind in OF_HITS else (hits.items, shares))
        )
        for metric, (kind, k) in wanted.items()
    }
    overall = {metric: columns.pop(metric) for metric in wanted if np.isscalar(columns[metric])}
    return pd.DataFrame(columns, index=hits.users), overall


def _score_rater(model: RatingModel, test: Ratings, metrics: Sequence[str]) -> Scored:
    if shared := model.train_.count_shared(test):
        raise ValueError(
            f"The model learned from {shared:,} of these ratings, so a score on them would flatter "
            "it. fit learns from its validation ratings too, unless the model has refit=False."
        )
    pairs = model.train_.locate(test)
    predicted = model._to_ratings(model._predict_any(*pairs))
    scores = {name: RATING_METRICS[name](test.values, predicted) for name in metrics}
    scores["users"], scores["targets"] = int(np.sum(test.user_counts > 0)), len(test)
    scores["cold"] = int(np.sum(~model._is_warm(*pairs)))
    # The delta method: to first order, RMSE is the mean of these.
    error = measure.rmse(test.values, predicted)
    parts = ((predicted - test.values) ** 2 + error**2) / (2 * error or 1)
    return scores, pd.Series(parts, name="rmse")


def _without_strays(test: Ratings, model: RatingModel) -> Ratings:
    """One rating of 99 would outweigh thousands of real errors."""
    require_ratings("test", test)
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


def parse_list_metric(metric: str) -> tuple[str, int]:
    kinds = OF_HITS + OF_LISTS
    if not (match := re.fullmatch(rf"({'|'.join(kinds)})@([1-9]\d*)", str(metric))):
        raise ValueError(
            f"A list's metric looks like recall@20 or ndcg@100, not {metric!r}. The kinds are "
            f"{', '.join(kinds)}. A rating model also has rmse and mae."
        )
    return match[1], int(match[2])
