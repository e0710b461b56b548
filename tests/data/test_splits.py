import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import autorec_lite as al
from autorec_lite.data import splits

seeds = st.integers(0, 2**31)


def pairs(ratings):
    return set(zip(*ratings.to_frame()[["user", "item"]].to_numpy().T, strict=True))


@given(seeds)
def test_ratings_are_partitioned_81_9_10(ratings, seed):
    split = al.split_ratings(ratings, seed)
    assert [len(part) for part in vars(split).values()] == [4050, 450, 500]
    assert (
        split.train.merge(split.validation).merge(split.test).to_frame().equals(ratings.to_frame())
    )
    assert pairs(al.split_ratings(ratings, seed, validation=0).test) == pairs(split.test)


def test_a_split_depends_on_the_seed_and_not_on_row_order(ratings, split):
    shuffled = al.Ratings.from_frame(ratings.to_frame().sample(frac=1, random_state=0))
    assert pairs(al.split_ratings(shuffled, 0).test) == pairs(split.test)
    assert pairs(al.split_ratings(shuffled, 1).test) != pairs(split.test)


@given(seeds)
def test_users_are_partitioned_and_give_a_fifth_as_targets(ratings, seed):
    clicks = ratings.to_clicks()
    split = al.split_users(clicks, seed)
    groups = [split.train, split.validation.history, split.test.history]
    assert sorted(np.concatenate([group.user_ids for group in groups])) == list(clicks.user_ids)
    assert split.train.item_counts.min() > 0
    history, targets = split.test.history, split.test.targets
    totals = history.user_counts + targets.user_counts
    assert targets.user_counts.tolist() == (totals // 5).tolist()
    expected = {(u, i) for u, i in pairs(clicks) if u in history.user_ids and i in history.item_ids}
    assert pairs(history) | pairs(targets) == expected
    assert not pairs(history) & pairs(targets)


def test_the_split_is_liangs_recipe_worked_with_pandas(ratings, monkeypatch):
    monkeypatch.setattr(splits, "MAX_HELD_OUT_USERS", 10)
    frame = ratings.to_clicks().to_frame()
    users = np.sort(frame["user"].unique())
    users = users[np.random.RandomState(98765).permutation(len(users))]
    catalogue = frame[frame["user"].isin(users[:-20])]["item"]
    test = frame[frame["user"].isin(users[-10:]) & frame["item"].isin(catalogue)]
    random = np.random.RandomState(98765)
    targets = pd.concat(
        own.iloc[random.choice(len(own), int(0.2 * len(own)), replace=False)]
        for _, own in test.groupby("user")
        if len(own) >= 5
    )
    ours = al.split_users(ratings.to_clicks(), seed=98765).test.targets
    assert pairs(ours) == pairs(al.Ratings.from_frame(targets))


def test_impossible_splits_are_refused(ratings, from_rows):
    with pytest.raises(ValueError, match="share"):
        al.split_ratings(ratings, test=10)
    with pytest.raises(ValueError, match="none to train"):
        al.split_ratings(from_rows([(1, 1, 3)]))
    with pytest.raises(ValueError, match="to_clicks"):
        al.split_users(ratings)
    with pytest.raises(ValueError, match="to_clicks"):
        al.HeldOutUsers(ratings.to_clicks(), ratings)
    for split in (al.split_ratings, al.split_users):
        with pytest.raises(
            TypeError, match=r"must be Ratings, not DataFrame\. See Ratings\.from_frame"
        ):
            split(ratings.to_frame())


@pytest.mark.parametrize("n", [2, 7])
def test_folds_test_every_rating_or_user_once(ratings, n):
    splits = al.folds(ratings, n)
    assert {len(split.train.merge(split.test)) for split in splits} == {len(ratings)}
    tested = pd.concat(split.test.to_frame() for split in splits)
    assert len(tested.drop_duplicates()) == len(tested) == len(ratings)
    clicks = ratings.to_clicks()
    splits = al.folds(clicks, n)
    assert sorted(u for split in splits for u in split.test.targets.user_ids) == [*clicks.user_ids]
    assert not any(split.train.user_ids.isin(split.test.targets.user_ids).any() for split in splits)
    with pytest.raises(ValueError, match="from 2 to"):
        al.folds(ratings, 1)
