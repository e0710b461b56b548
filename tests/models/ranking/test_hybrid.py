"""The item sheet, and the model that reads it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

import autorec_lite as al
from autorec_lite.models.ranking import features

GIVEN = {"model": al.EASE(penalty=50), "penalty": 2.0, "echo": 0.5, "prior_clicks": 0}


@pytest.fixture(scope="module")
def split():
    return al.split_items(al.synthetic_ratings().to_clicks())


def with_sheet(clicks, sheet):
    return al.Ratings.from_frame(clicks.to_frame(), sheet)


def test_held_out_items_stay_in_the_sheet_and_nowhere_else(split):
    assert not split.train.item_ids.isin(split.test.among).any()
    assert split.test.among.isin(split.train.sheet.index).all()
    assert al.evaluate(al.Popularity().fit(split.train), split.test)["ndcg@100"] == 0


def test_a_new_items_score_is_a_ridge_regression_of_the_known_scores(split):
    model = al.Hybrid(**GIVEN).fit(split.train)
    history, F, n = split.train.matrix[:1], model._features.toarray(), split.train.n_items
    own = model.member_._score(history)[0]
    ridge = Ridge(2.0, fit_intercept=False).fit(F[:n], own + 0.5 * history.toarray()[0])
    np.testing.assert_allclose(model._score_users([0])[0], [*own, *ridge.predict(F[n:])], atol=1e-4)


def test_rare_words_that_never_meet_are_fitted_to_what_the_common_ones_leave(monkeypatch):
    monkeypatch.setattr(features, "COMMON", 1)
    F = csr_array(np.float32([[1, 1, 0], [1, 0, 1], [1, 0, 0], [1, 1, 0]]))
    regression = features.Regression(F, np.array([True, True, True, False]), penalty=1)
    predicted = regression(np.float32([[4, 0, 0, 99]]), csr_array((1, 4)))
    np.testing.assert_allclose(predicted, [[1 + 3 / 2, 1 - 1 / 2, 1, 1 + 3 / 2]], rtol=1e-6)


@pytest.mark.parametrize("kind", ["text", "tags", "numbers", "embedding"])
def test_any_kind_of_column_finds_new_items_of_a_users_genre(split, kind):
    genres = split.train.sheet["genres"]
    flags = genres.str.get_dummies().astype(float)
    sheet = {
        "text": ("A fine " + genres + " film").to_frame("plot"),
        "tags": genres.map(lambda genre: [genre, "a film"]).to_frame("tags"),
        "numbers": flags.set_axis(range(3), axis=1),
        "embedding": pd.DataFrame({"vector": list(flags.to_numpy())}, flags.index),
    }[kind]
    lists = (
        al.Hybrid().fit(with_sheet(split.train, sheet)).recommend_many(n=1, among=split.test.among)
    )
    own = np.array(["Action", "Comedy", "Drama"])[lists["user"] % 3]
    assert np.mean(genres[lists["item"]] == own) > 0.85


def test_added_items_score_as_if_they_had_been_in_the_sheet_and_are_saved(split, tmp_path, notices):
    sheet = split.train.sheet[["genres"]]
    model = al.Hybrid(**GIVEN).fit(split.train.select(np.ones(len(split.train), bool)))
    twin = model.train_.sheet.loc[split.test.among[:1]]
    new = pd.concat([twin.set_axis(["SKU-1"]), pd.DataFrame({"title": [""]}, ["blank"])])
    model.add_items(new).add_items(new)
    assert [text[:12] for text in notices()] == [
        "Some new ite",
        "1 item(s) ha",
        "2 of these 2",
        "1 item(s) ha",
    ]
    model.save(tmp_path / "model")
    loaded = al.load_model(tmp_path / "model")
    scores = loaded.recommend(
        split.train.item_ids[:9], among=["SKU-1", twin.index[0], "blank"]
    ).set_index("item")["score"]
    assert scores["SKU-1"] == pytest.approx(scores[str(twin.index[0])])
    genre = twin["genres"].item()
    for table in (loaded.similar("SKU-1", n=3), loaded.recommend(["SKU-1"], n=3)):
        assert table["title"].str.contains(genre).all()
    with pytest.raises(ValueError, match="none of the columns"):
        model.add_items(sheet.add_prefix("other "))


@pytest.mark.parametrize("sheet", [None, pd.DataFrame({"price": 1, "note": ["", None, "one"]})])
def test_a_sheet_with_no_usable_column_is_refused(split, sheet):
    with pytest.raises(ValueError, match="needs an item sheet"):
        al.Hybrid().fit(with_sheet(split.train, sheet))


def test_it_can_wrap_any_model_and_be_blended(split):
    members = [al.Hybrid(model=al.LinearVAE(epochs=2), progress=False), al.Popularity()]
    blend = al.RankingBlend(models=members).fit(replace(split.train))
    assert len(blend.recommend(user=1)) == len(blend.recommend([])) == 10


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_sheet_file_keeps_its_columns_and_its_unclicked_items(read, tmp_path, kind):
    sheet = pd.DataFrame(
        {"sku": [1, 2], "name": ["Tea", "Cup"], "price": [2.5, None], "about": ["green", "=1"]}
    )
    getattr(sheet, f"to_{kind}")(tmp_path / f"sheet.{kind}")
    ratings = read("user,item\n1,1\n", titles=tmp_path / f"sheet.{kind}")
    assert ratings.catalogue.to_numpy().tolist() == [["Tea", 2.5, "green"]]
    assert ratings.to_clicks(min_per_user=1).sheet.loc[2].dropna().tolist() == ["Cup", "=1"]


def test_odd_columns_of_a_sheet_are_read_or_left_out_with_a_notice(read, tmp_path, notices):
    (tmp_path / "a.csv").write_text(
        'id,title,price,code,index_terms,tag,tag\n1,Tea,"1,200",007,x,y,z\n'
    )
    sheet = read("user,item,rating\n1,1,5\n", titles=tmp_path / "a.csv").sheet
    assert sheet.loc[1].tolist() == ["Tea", 1200, "007", "x", "y", "z"]
    odd = {
        "title": "Tea",
        "genres": [["a", "b"]],
        "picture": b"\xff",
        "nested": [[[1.0], [2.0, 3.0]]],
    }
    pd.DataFrame({"id": 1} | odd).to_parquet(tmp_path / "b.parquet")
    sheet = read("user,item,rating\n1,1,5\n", titles=tmp_path / "b.parquet").sheet
    assert sheet.loc[1].tolist() == ["Tea", "a|b"]
    assert len(notices()) == 2


def test_new_rows_may_have_their_ids_in_a_column_and_blank_cells(split):
    sheet = split.train.sheet.assign(price=range(len(split.train.sheet)), size="L")
    model = al.Hybrid(**GIVEN).fit(with_sheet(split.train, sheet))
    model.add_items(pd.DataFrame({"item": [901, 902], "title": "New", "price": None, "size": 42}))
    assert model.train_.sheet.iloc[:-2].equals(with_sheet(split.train, sheet).sheet)
    assert model.train_.sheet.loc[902].dropna().tolist() == ["New", "42"]


def test_its_member_may_need_times():
    clicks = al.synthetic_ratings().to_clicks()
    assert "half_life" in al.Hybrid(model="trending").fit(clicks).chosen_["model"].get_params()


@pytest.mark.parametrize("prices", ["1,250.5;3", "1.250,5;3", "1 250,5 €;3 €", "$1250.5;$3"])
def test_a_sheets_numbers_are_read_in_any_usual_spelling(read, tmp_path, prices):
    text = "id;title;price\n1;Tea;{}\n2;Cup;{}\n3;Pot;n/a\n".format(*prices.split(";"))
    (tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
    sheet = read("user,item\n1,1\n", titles=tmp_path / "sheet.csv").sheet
    assert sheet["price"].dropna().tolist() == [1250.5, 3]
