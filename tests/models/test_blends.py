import numpy as np
import pandas as pd
import pytest

import autorec_lite as al
from autorec_lite.models.ranking.shortlist import Shortlist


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
        for ease in (al.EASE(penalty=50), Stretched(penalty=50))
    )
    pd.testing.assert_series_equal(
        plain.recommend_many(n=3)["item"], stretched.recommend_many(n=3)["item"]
    )
    deviations = plain.members_[1]._score(user_split.train.matrix[:1]).std() / plain.scales_[1]
    assert deviations == pytest.approx(1)


def test_weights_are_chosen_on_validation_with_one_fit_of_each_member(user_split, monkeypatch):
    class Backwards(al.EASE):
        def _score(self, history):
            return -super()._score(history)

    fitted, fit = [], al.EASE._fit
    monkeypatch.setattr(al.EASE, "_fit", lambda *given: fitted.append(fit(*given)))
    blend = al.RankingBlend(models=[Backwards(penalty=5), al.EASE(penalty=50)])
    blend.fit(user_split.train, user_split.validation)
    assert len(fitted) == 2
    assert blend.weights_[1] > 0.7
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
        al.RankingBlend(weight=0.5).fit(user_split.train)


def test_best_ranking_leaves_out_what_will_not_fit(user_split, monkeypatch, notices):
    for hungry in (al.EASE, al.LinearVAE):
        monkeypatch.setattr(hungry, "_floats_needed", lambda self, train: 1e15)
    model = al.RankingBlend(progress=False).fit(user_split.train)
    assert {type(member) for member in model.members_} <= {al.WMF, al.SLIM, al.ItemKNN}
    assert {len(member.train_) for member in model.members_} == {len(user_split.train)}
    assert "EASE (too large), LinearVAE (too large)" in notices()[0]


def test_the_shortlist_scores_weights_as_whole_lists_do(user_split):
    blend = al.RankingBlend(models=[al.EASE(penalty=9), al.Popularity()], weight=0.5)
    shortlist = Shortlist(blend.fit(user_split.train), user_split.validation)
    for weight in (0.3, 0.9):
        whole = al.evaluate(blend.set_params(weight=weight), user_split.validation)["ndcg@100"]
        assert shortlist.ndcg(blend.weights_ / blend.scales_) == pytest.approx(whole, abs=1e-4)
