import numpy as np
import pytest
from scipy import stats

import autorec_lite as al


def test_the_rating_blend_is_the_weighted_mean_of_models_fitted_alone(split):
    frame = split.test.to_frame()
    blend, autorec, bayesian = (
        model.set_params(progress=False, seed=3)
        .fit(split.train)
        .predict(frame["user"], frame["item"])
        for model in (al.RatingBlend(weight=0.25), al.AutoRec(), al.BayesianMF())
    )
    unclipped = np.all([(part > 1) & (part < 5) for part in (autorec, bayesian)], axis=0)
    assert unclipped.mean() > 0.9
    np.testing.assert_allclose(blend[unclipped], (autorec / 4 + 3 * bayesian / 4)[unclipped])


def test_the_ranking_blend_is_the_weighted_mean_of_its_members(user_split):
    model = al.RankingBlend(weight=0.25, progress=False).fit(user_split.train)
    history = model.train_.item_ids[:3]
    blend, vae, slim = (
        m.recommend(history, n=1000).set_index("item")["score"].sort_index()
        for m in (model, *model.members_)
    )
    assert vae.between(0, 1).all()
    np.testing.assert_allclose(blend, vae / 4 + 3 * slim / 4, atol=1e-6)


class Stretched(al.EASE):
    def _score(self, history):
        return 1000 * super()._score(history) - 50


def test_scores_are_brought_to_one_scale(user_split):
    plain, stretched = (
        al.RankingBlend(models=[ease, al.Popularity()], weight=0.7).fit(user_split.train)
        for ease in (al.EASE(), Stretched())
    )
    history = user_split.train.matrix[:5]
    parts = [stats.zscore(member._score(history), axis=1) for member in plain.members_]
    for blend in (plain, stretched):
        np.testing.assert_allclose(
            blend._score(history), 0.7 * parts[0] + 0.3 * parts[1], atol=1e-3
        )


def test_weights_are_chosen_on_validation_with_one_fit_of_each_member(user_split, monkeypatch):
    class Backwards(al.EASE):
        def _score(self, history):
            return -super()._score(history)

    fitted, fit = [], al.EASE._fit
    monkeypatch.setattr(al.EASE, "_fit", lambda *given: fitted.append(fit(*given)))
    blend = al.RankingBlend(models=[Backwards(penalty=5), al.EASE()])
    blend.fit(user_split.train, user_split.validation)
    assert len(fitted) == 2
    assert blend.weights_[1] > 0.8
    assert (blend.weight, list(blend.chosen_["weight"])) == (None, blend.weights_.tolist())


def test_a_rating_blend_chooses_unasked_and_then_learns_from_everything(split):
    blend = al.RatingBlend(models=[al.MeanBaseline(), al.RatingKNN()]).fit(split.train)
    assert blend.weights_[1] > 0.8
    assert [len(member.train_) for member in blend.members_] == [len(split.train)] * 2


@pytest.mark.parametrize(
    "settings",
    [
        {"models": [al.EASE(), al.AutoRec()]},
        {"models": []},
        {"weight": 1.5},
        {"weight": [1, 2, 3]},
    ],
)
def test_bad_members_and_weights_are_named(user_split, settings):
    with pytest.raises(ValueError, match=f"^{next(iter(settings))} must"):
        al.RankingBlend(**settings).fit(user_split.train)


def test_a_member_that_will_not_fit_is_refused_before_any_is_trained(user_split, monkeypatch):
    monkeypatch.setattr(al.SLIM, "_floats_needed", lambda self, train: 1e15)
    monkeypatch.delattr(al.LinearVAE, "_loss")
    with pytest.raises(MemoryError, match="SLIM needs"):
        al.RankingBlend().fit(user_split.train)
