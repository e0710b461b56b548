"""An autoencoder that also reads the item sheet, so that it can rank items with no clicks."""

from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from sklearn.preprocessing import normalize

from autorec_lite.data.ids import UNKNOWN, find_ids
from autorec_lite.data.notices import notice
from autorec_lite.data.ratings import Floats, Ratings
from autorec_lite.data.sheets import checked_sheet, updated
from autorec_lite.data.splits import HeldOutUsers
from autorec_lite.metrics import ndcg_at
from autorec_lite.models.members import adopted, fit_member, settled
from autorec_lite.models.ranking.base import WORTHWHILE_GAIN, RankingModel
from autorec_lite.models.ranking.ease import ridge_inverse
from autorec_lite.models.ranking.features import MOST_WORDS, features_of, learn_recipe
from autorec_lite.models.settings import AMOUNT, POSITIVE, Rule
from autorec_lite.models.top_n import top_unseen
from autorec_lite.models.tuning import climb, steps_around, values_at
from autorec_lite.training import Validation

OPEN = {
    "penalty": steps_around(3.0, 3),
    "echo": [0.0, 0.1, 0.3, 1.0, 3.0],
    "prior_clicks": [0.0, 1.0, 3.0, 10.0, 30.0, 100.0],
}
UNTUNED = {"penalty": 3.0, "echo": 0.3, "prior_clicks": 0.0}
SAVES = {"member": "member_", "recipe": "recipe_", "features": "features_", "inverse": "inverse_"}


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
    features_: csr_array

    def add_items(self, catalogue: pd.DataFrame) -> Self:
        """Make these items recommendable at once. One that is known already gets its new row."""
        self._require_fitted()
        rows = checked_sheet(catalogue)
        if not rows.columns.isin(self.recipe_).any():
            raise ValueError(f"The catalogue has none of the columns {list(self.recipe_)[:12]}.")
        train = replace(self.train_, sheet=updated(self.train_.sheet, rows)).with_all_items()
        features, known = self._features(train), self.member_.train_.n_items
        if again := int(np.sum(find_ids(self.train_.item_ids, rows.index) != UNKNOWN)):
            notice(f"{again:,} of these {len(rows):,} items were known, and have their new rows.")
        _tell_if_blank(features[find_ids(train.item_ids, rows.index)])
        has_changed = (features[:known] != self.features_[:known]).nnz
        self.train_, self.features_ = train, features
        if self.disliked_ is not None:
            self.disliked_.resize(train.matrix.shape)
        if has_changed:
            self.inverse_ = self._inverse(train.item_counts > 0, self._choice("penalty"))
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
        self.features_ = self._features(self.train_)
        if validation:
            self.chosen_ |= {"model": settled(self.member_)} | self._try_new_items(validation.data)
        self.inverse_ = self._inverse(self.train_.item_counts > 0, self._choice("penalty"))
        if validation and self.prior_clicks is None:
            errors = [np.inf]
            for self.chosen_["prior_clicks"] in OPEN["prior_clicks"]:
                errors.append(validation.error())
                if errors[-1] > errors[-2] - WORTHWHILE_GAIN / 2:
                    break
            self.chosen_["prior_clicks"] = OPEN["prior_clicks"][int(np.argmin(errors)) - 1]

    def _score(self, history: csr_array) -> Floats:
        width = history.shape[1]  # in a blend, which knows only the items that have clicks
        history = csr_array(
            (history.data, history.indices, history.indptr), (history.shape[0], self.train_.n_items)
        )
        counts, own = self.train_.item_counts, self._member_scores(history)
        read = self._read(own, history, counts > 0, self.inverse_, self._choice("echo"))
        prior = self._choice("prior_clicks")
        share = np.where(counts > 0, prior / np.maximum(prior + counts, 1), 1).astype(np.float32)
        all_new = (history @ (counts > 0) == 0) & (np.diff(history.indptr) > 0)
        return (own + np.maximum(share, all_new[:, None]) * (read - own))[:, :width]

    def _member_scores(self, history: csr_array) -> Floats:
        scores = self.member_._raw_scores(history[:, : self.member_.train_.n_items])
        return np.pad(scores.astype(np.float32), [(0, 0), (0, history.shape[1] - scores.shape[1])])

    def _read(
        self, own: Floats, history: csr_array, known: Any, inverse: Floats, echo: float
    ) -> Floats:
        """F (F'F + lambda I)⁻¹ F' t, where t is a user's scores and echoed clicks."""
        F = self.features_
        profiles = (own * known) @ F + echo * (history @ F).toarray()
        return (F @ (profiles @ inverse).T).T

    def _inverse(self, known: Any, penalty: float) -> Floats:
        penalties = np.full(self.features_.shape[1], penalty, np.float32)
        return ridge_inverse(self.features_, known.astype(np.float32), penalties).numpy()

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
        inverse = lru_cache(3)(lambda penalty: self._inverse(known, penalty))
        values = {
            n: OPEN[n] if getattr(self, n) is None else [getattr(self, n)]
            for n in ("penalty", "echo")
        }

        def error(place: tuple) -> float:
            penalty, echo = values_at(values, place).values()
            scores = self._read(own, history, known, inverse(penalty), echo)[:, is_new]
            lists, _ = top_unseen(scores.__getitem__, csr_array(targets.shape), 100)
            return -ndcg_at(100, np.take_along_axis(targets, lists, 1), targets.sum(axis=1)).mean()

        return values_at(values, climb(values, error, WORTHWHILE_GAIN) or ())

    def _features(self, train: Ratings) -> csr_array:
        constant = np.ones((train.n_items, 1), np.float32)
        return csr_array(hstack([features_of(train.catalogue, self.recipe_), constant]))

    def _choice(self, name: str) -> float:
        given = getattr(self, name)
        return self.chosen_.get(name, UNTUNED[name]) if given is None else given

    def _likeness(self, item: int, as_history: csr_array) -> Floats:
        if self.train_.item_counts[item]:
            return super()._likeness(item, as_history)
        directions = normalize(self.features_[:, :-1])
        return directions @ directions[[item]].toarray()[0]

    def _open_settings(self, train: Ratings) -> dict[str, list]:
        return {name: [None] for name in OPEN}  # one fit, which tries them all

    def _floats_needed(self, train: Ratings) -> float:
        return _built(self.model)._floats_needed(train) + 4 * MOST_WORDS**2


def _built(model: Any) -> Any:
    from autorec_lite.models.presets import make_model  # which lists this class too

    return make_model(model) if isinstance(model, str) else model


def _tell_if_blank(features: csr_array) -> None:
    if blank := int(np.sum(np.diff(features.indptr) == 1)):
        notice(f"{blank:,} item(s) have no word or number that the model knows.")
