import numpy as np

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
