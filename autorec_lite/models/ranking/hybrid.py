"""An autoencoder that also reads the item sheet, so that it can rank items with no clicks."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from autorec_lite.data.ids import find_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.data.sheets import checked_sheet, updated
from autorec_lite.data.splits import HeldOutUsers
from autorec_lite.metrics import ndcg_at
from autorec_lite.models.members import adopted, fit_member, settled
from autorec_lite.models.ranking.base import WORTHWHILE_GAIN, RankingModel
from autorec_lite.models.ranking.features import COMMON, Regression, features_of, learn_recipe
from autorec_lite.models.settings import AMOUNT, POSITIVE, Rule
from autorec_lite.models.top_n import top_unseen
from autorec_lite.models.tuning import climb, steps_around, values_at
from autorec_lite.training import Validation

OPEN = {
    "penalty": steps_around(3.0, 3),
    "echo": [0.0, 0.05, 0.2, 0.8, 3.0],
    "prior_clicks": [0.0, 1.0, 3.0, 10.0, 30.0, 100.0],
}
UNTUNED = {"penalty": 3.0, "echo": 0.2, "prior_clicks": 0.0}
SAVES = {"member": "member_", "recipe": "recipe_"}


class Hybrid(RankingModel, saves=SAVES):
    """Regresses a model's scores on the items' tags, text and numbers, one user at a time.

    An item with no clicks gets the regression's score, and one with few gets some of each.
    """

    model: Annotated[
        RankingModel | str,
        Rule("a ranking model, or its preset", lambda m: isinstance(_built(m), RankingModel)),
        "learns from the clicks, and tunes itself. EASE is a linear autoencoder.",
    ] = "ease"
    penalty: Annotated[
        float | None, POSITIVE, "the regression's lambda. None: chosen on held-out items."
    ] = None
    echo: Annotated[
        float | None,
        AMOUNT,
        "added to the scores of the user's own items before the regression. None: chosen with it.",
    ] = None
    prior_clicks: Annotated[
        float | None,
        AMOUNT,
        "an item with this many clicks gets half of each score. None: chosen on validation.",
    ] = None

    @property
    def _times(self) -> Any:
        return _built(self.model)._times

    def add_items(self, catalogue: pd.DataFrame) -> Self:
        """Make these items recommendable at once. One that is known already gets its new row."""
        self._require_fitted()
        rows = checked_sheet(catalogue)
        if not rows.columns.isin(self.recipe_).any():
            raise ValueError(f"The catalogue has none of the columns {list(self.recipe_)[:12]}.")
        train = replace(self.train_, sheet=updated(self.train_.sheet, rows)).with_all_items()
        places = find_ids(train.item_ids, rows.index)
        features = features_of(train.catalogue.iloc[places], self.recipe_)
        if again := int(np.sum(places < self.train_.n_items)):
            notice(f"{again:,} of these {len(rows):,} items were known, and have their new rows.")
        if blank := int(np.sum(np.diff(features.indptr) == 1)):
            notice(f"{blank:,} item(s) have no word or number that the model knows.")
        self.train_ = train
        if self.disliked_ is not None:
            self.disliked_.resize(train.matrix.shape)
        self._forget_cached()
        return self

    def _prepare(self, clicks: Ratings) -> Ratings:
        self.recipe_ = {} if clicks.sheet is None else learn_recipe(clicks.sheet)
        if not self.recipe_:
            raise ValueError(
                "Hybrid needs an item sheet (titles=, --titles or catalogue=) with a column of "
                "numbers that differ, or of words that items share."
            )
        super()._prepare(clicks.with_all_items())
        return replace(clicks, disliked=None)  # the member needs no items that have no clicks

    def _fit(self, clicks: Ratings, validation: Validation | None) -> None:
        self.member_ = adopted(self, _built(self.model), clicks)
        fit_member(self.member_, clicks, validation)
        if validation:
            self.chosen_ |= {"model": settled(self.member_)} | self._try_new_items(validation.data)
        if validation and self.prior_clicks is None:
            errors, known = [np.inf], self._scorer(replace(validation.data, among=clicks.item_ids))
            for self.chosen_["prior_clicks"] in OPEN["prior_clicks"]:
                errors.append(known.error())
                if errors[-1] > errors[-2] - WORTHWHILE_GAIN / 2:
                    break
            self.chosen_["prior_clicks"] = OPEN["prior_clicks"][int(np.argmin(errors)) - 1]

    def _score(self, history: csr_array) -> Floats:
        width = history.shape[1]  # in a blend, which knows only the items that have clicks
        history = csr_array(
            (history.data, history.indices, history.indptr), (history.shape[0], self.train_.n_items)
        )
        counts, own = self.train_.item_counts, self._member_scores(history)
        read = self._regression(own, history * np.float32(self._choice("echo")))
        prior = self._choice("prior_clicks")
        share = np.where(counts > 0, prior / np.maximum(prior + counts, 1), 1).astype(np.float32)
        all_new = (history @ (counts > 0) == 0) & (np.diff(history.indptr) > 0)
        return (own + np.maximum(share, all_new[:, None]) * (read - own))[:, :width]

    def _member_scores(self, history: csr_array) -> Floats:
        scores = self.member_._raw_scores(history[:, : self.member_.train_.n_items])
        return np.pad(scores.astype(np.float32), [(0, 0), (0, history.shape[1] - scores.shape[1])])

    @cached_property
    def _features(self) -> csr_array:
        return features_of(self.train_.catalogue, self.recipe_)

    @cached_property
    def _regression(self) -> Regression:
        return Regression(self._features, self.train_.item_counts > 0, self._choice("penalty"))

    def _try_new_items(self, validation: HeldOutUsers) -> dict[str, float]:
        """Take a fifth of the items for new, and see how well their clicks are found."""
        is_clicked, users = self.train_.item_counts > 0, validation.targets.user_ids
        is_new = is_clicked & (np.random.default_rng(self.seed).random(len(is_clicked)) < 0.2)
        clicks: Any = sum(
            self._in_catalogue(part, users) for part in (validation.history, validation.targets)
        )
        clicks = clicks[np.flatnonzero(clicks @ is_new)]
        if not clicks.shape[0]:
            return {}
        history, targets = csr_array(clicks * ~is_new), clicks[:, is_new].toarray() > 0
        history.eliminate_zeros()
        own, known = self._member_scores(history), is_clicked & ~is_new
        regression = lru_cache(3)(lambda penalty: Regression(self._features, known, penalty))
        values = {
            n: OPEN[n] if getattr(self, n) is None else [getattr(self, n)]
            for n in ("penalty", "echo")
        }

        def error(place: tuple) -> float:
            penalty, echo = values_at(values, place).values()
            scores = regression(penalty)(own, history * echo)[:, is_new]
            lists, _ = top_unseen(scores.__getitem__, csr_array(targets.shape), 100)
            return -ndcg_at(100, np.take_along_axis(targets, lists, 1), targets.sum(axis=1)).mean()

        return values_at(values, climb(values, error, WORTHWHILE_GAIN) or ())

    def _choice(self, name: str) -> float:
        given = getattr(self, name)
        return self.chosen_.get(name, UNTUNED[name]) if given is None else given

    def _likeness(self, item: int, as_history: csr_array) -> Floats:
        if self.train_.item_counts[item]:
            return super()._likeness(item, as_history)
        directions = normalize(self._features[:, :-1])
        return directions @ directions[[item]].toarray()[0]

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {name: [None] for name in OPEN}  # one fit, which tries them all

    def _floats_needed(self, train: Ratings) -> float:
        return _built(self.model)._floats_needed(train) + 4 * COMMON**2


def _built(model: Any) -> Any:
    from autorec_lite.models.presets import make_model  # which lists this class too

    return make_model(model) if isinstance(model, str) else model
