"""What a reader's own model gets beyond the contract, and the errors that it may meet."""

import inspect
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_matrix
from sklearn.base import clone
from torch import nn

import autorec_lite as al
from autorec_lite.models.base import Model
from autorec_lite.models.settings import meanings
from own_models import AlsoClicked, ItemMeans, TwoLayer, WithOwnLoss

BUILT_IN = [
    c for c in map(al.__getattr__, al.__all__) if inspect.isclass(c) and issubclass(c, Model)
]


@pytest.fixture
def clicks(user_split):
    return user_split.train


@pytest.mark.parametrize("model_class", BUILT_IN)
def test_a_model_is_one_base_deep_and_explains_every_setting(model_class):
    assert model_class.__bases__ in [(Model,), (al.RankingModel,), (al.RatingModel,)]
    assert list(meanings(model_class)) != []
    for name in model_class.__dataclass_fields__.keys() - {"_saves"}:
        assert len(meanings(model_class).get(name, "")) > 10, name
        assert f"    {name}: " in model_class.__doc__


@pytest.mark.parametrize("rater", [False, True])
def test_the_default_losses_by_hand(from_rows, rater):
    class Constant(nn.Module):
        def __init__(self, n_inputs):
            super().__init__()
            self.outputs = nn.Parameter(
                torch.tensor([1.0, 2, 5]).log() if not rater else torch.full((3,), 2.0)
            )

        def forward(self, x):
            return self.outputs.expand_as(x)

    ratings = from_rows([(1, "a", 1), (1, "b", 5), (2, "c", 4)])
    if rater:
        model, expected = (
            al.NeuralRater(Constant, by="user", epochs=1, batch_size=2).fit(ratings),
            (1 + 9 + 4) / 3,
        )
    else:
        model = al.NeuralRanker(Constant, epochs=1).fit(ratings.to_clicks(1, 1))
        expected = -np.log(1 / 8 * 2 / 8 * 5 / 8) / 2
    assert model.history_["loss"].item() == pytest.approx(expected)


def test_a_modules_own_loss_is_used_and_recorded_and_training_stops_early(user_split):
    model = al.NeuralRanker(WithOwnLoss, module__hidden=7, learning_rate=0.1, patience=2)
    history = model.fit(user_split.train, user_split.validation).history_
    assert model.network_.layers[1].out_features == 7
    assert history["clicks"][0] == pytest.approx(user_split.train.user_counts.mean(), rel=0.01)
    assert (
        model.chosen_["epochs"] == history["validation_ndcg@100"].idxmax() + 1 == len(history) - 2
    )


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda self, x: self.layers(x)[:, :5], r"Wrong.forward must return .*, not \(2, 5\)"),
        (lambda self, x: (self.layers(x), x), "not a tuple"),
    ],
)
def test_a_wrong_output_is_named_before_training(clicks, ratings, forward, message):
    wrong = type("Wrong", (WithOwnLoss,), {"forward": forward})
    for model, data in ((al.NeuralRanker(wrong), clicks), (al.NeuralRater(wrong), ratings)):
        with pytest.raises(ValueError, match=message):
            model.fit(data)


def test_other_mistakes_are_named(clicks):
    class Short(AlsoClicked):
        def _score(self, history):
            return np.ones(history.shape[1])

    with pytest.raises(ValueError, match=r"Short\._score must return the shape"):
        Short().fit(clicks).recommend(history=[])
    with pytest.raises(ValueError, match="unexpected keyword argument 'hiden'"):
        al.NeuralRanker(TwoLayer, module__hiden=3).fit(clicks)
    with pytest.raises(ValueError, match="no setting 'hidden'"):
        al.NeuralRanker(TwoLayer, hidden=3)
    with pytest.raises(ValueError, match="not an instance"):
        al.NeuralRanker(TwoLayer(5)).fit(clicks)


def test_no_way_of_writing_a_setting_is_ignored():
    class Mild(al.EASE):
        penalty = 7

    class Forwarding(AlsoClicked):
        def __init__(self, power=2, **others):
            super().__init__(**others)
            self.power = power

    assert clone(Mild()).penalty == 7
    assert clone(ItemMeans(5).set_params(seed=3, cold="midpoint")).get_params() == (
        ItemMeans().get_params() | {"damping": 5, "seed": 3, "cold": "midpoint"}
    )
    expected = {"discount": 0.1, "power": 3, "progress": True, "seed": 4}
    assert clone(Forwarding(3, discount=0.1, seed=4)).get_params() == expected
    assert "TwoLayer" in al.NeuralRanker(TwoLayer, module__hidden=3)._repr_html_()


def test_a_file_needs_its_classes_and_says_when_they_have_changed(clicks, tmp_path):
    path = tmp_path / "mine.safetensors"
    al.NeuralRanker(TwoLayer, epochs=1).fit(clicks).save(path)
    with pytest.raises(ValueError, match=r"classes=\[TwoLayer\]"):
        al.load_model(path)

    def wider(self, n_inputs):
        TwoLayer.__init__(self, n_inputs, 9)

    with pytest.raises(ValueError, match="does not fit today's"):
        al.load_model(path, classes=[type("TwoLayer", (TwoLayer,), {"__init__": wider})])
    AlsoClicked().fit(clicks).save(path)
    renamed = type("AlsoClicked", (AlsoClicked,), {"_score": lambda self, h: h @ self.pairs_})
    with pytest.raises(ValueError, match=r"does not fit today's AlsoClicked: .* 'pairs_'"):
        al.load_model(path, classes=[renamed])


def test_a_file_that_would_give_other_scores_is_not_written(clicks, tmp_path):
    class Unregistered(TwoLayer):
        def __init__(self, n_inputs):
            super().__init__(n_inputs)
            self.shift = torch.zeros(n_inputs)

        def forward(self, x):
            self.shift += self.training * x.mean(dim=0)
            return super().forward(x) + self.shift

    with pytest.raises(ValueError, match="registered buffer"):
        al.NeuralRanker(Unregistered, epochs=1).fit(clicks).save(tmp_path / "mine")
    assert not list(tmp_path.iterdir())


def test_a_subclass_written_without_our_habits_works_and_harms_nothing(clicks, tmp_path):
    class Casual(al.RankingModel):
        power = 1

        def _fit(self, clicks, validation):
            clicks.matrix.data *= 2
            self.together = csr_matrix(clicks.matrix.T @ clicks.matrix).power(self.power)

        def _score(self, history):
            return csr_matrix(history) * self.together

    model = Casual()
    model.power = 2
    model.fit(clicks).save(tmp_path / "mine")
    assert model.together.max() == (4 * clicks.item_counts.max()) ** 2
    assert (clicks.values == 1).all()
    assert al.load_model(tmp_path / "mine", Casual).recommend_many().equals(model.recommend_many())


def test_a_network_that_samples_when_it_scores_gets_a_notice(clicks, notices):
    noisy = type("Noisy", (TwoLayer,), {"forward": lambda s, x: s.layers(x + torch.randn_like(x))})
    al.NeuralRanker(noisy, epochs=1).fit(clicks)
    assert "Noisy.forward is random" in notices()[0]


def test_a_class_may_not_pass_for_a_built_in(clicks, tmp_path):
    class EASE(AlsoClicked):
        pass

    with pytest.raises(ValueError, match="EASE is the name of a built-in"):
        EASE().fit(clicks).save(tmp_path / "mine")
    al.EASE().fit(clicks).save(tmp_path / "ours")
    with pytest.raises(ValueError, match="Rename your class"):
        al.load_model(tmp_path / "ours", classes=[EASE])


def test_fits_in_threads_give_their_seeded_results_and_start_no_thread(ratings):
    def fit(seed):
        return al.AutoRec(hidden=8, epochs=15, seed=seed).fit(ratings).codes_

    before = threading.enumerate()
    alone = [fit(seed) for seed in range(4)]
    assert threading.enumerate() == before
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(fit, range(4))), alone)


def test_any_kind_of_data_that_is_learned_is_saved(clicks, tmp_path):
    learned = {
        "tensor": torch.tensor(2.5),
        "counts": Counter("aab"),
        "names": np.array(["a", "b"]),
        "by_number": {1: {2, 3}, (4, 5): np.float32(0.5)},
        "table": pd.DataFrame({0: [1.5, 2], "text": ["=1", None]}, index=["x", "y"]),
    }
    model = AlsoClicked().fit(clicks)
    model.extra_ = learned
    model.save(tmp_path / "mine")
    assert repr(al.load_model(tmp_path / "mine", classes=[AlsoClicked]).extra_) == repr(
        learned | {"by_number": {1: {2, 3}, (4, 5): 0.5}}
    )
    model.extra_ = print
    with pytest.raises(TypeError, match="Cannot save extra_"):
        model.save(tmp_path / "mine")
