"""What `fit(train)` alone gives, against searches by hand and by other libraries."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import normalize

import autorec_lite as al
from autorec_lite.metrics import rmse
from autorec_lite.models.ranking.features import TAGS, WORDS
from ours import make
from peers import ask_peer
from races import ndcg_of
from timing import duration, timed

EASE_GRID = {"penalty": [25, 80, 250, 800], "penalty_per_click": [0, 0.8, 3], "balance": [0, 0.5]}
IRSPACK = {"kinds": ["IALS", "RP3beta", "SLIM", "EDLAE"], "seconds_each": 20}
LIGHTFM = {"no_components": [32, 96], "item_alpha": [0, 1e-5], "learning_rate": [0.05]}
NEWCOMERS, THEIR_RATINGS = 500, 15


def ndcg(model, test):
    return al.evaluate(model, test)["ndcg@100"]


def on_its_own(name, split):
    model, seconds = timed(partial(make(name).fit, split.train))
    return f"{ndcg(model, split.test):.4f} in {duration(seconds)}"


def self_tuning(_):
    for dataset in ("1m", "lastfm", "citeulike"):
        split = al.split_users(al.load_dataset(dataset).to_clicks(), validation=0)
        inner = al.split_users(split.train, test=0)
        parts = inner.train, inner.validation.history, inner.validation.targets
        asked = [make("popularity").fit(split.train)._in_catalogue(part) for part in parts]
        (scores, kind, trials), seconds = ask_peer(
            "irspack_tuned", split.train.matrix, [*asked, split.test.history.matrix], **IRSPACK
        )
        yield {
            "Data": dataset,
            "`ease`": on_its_own("ease", split),
            "EASE by grid": f"{ndcg(ease_by_grid(inner).fit(split.train), split.test):.4f}",
            "`best-ranking`": on_its_own("best-ranking", split),
            "irspack": f"{ndcg_of(scores, split.test, split.train):.4f} in {duration(seconds)}",
            "Its best": kind,
            "Its trials": ", ".join(map(str, trials.values())),
        }


def ease_by_grid(split):
    def trials():
        for settings in ParameterGrid(EASE_GRID):
            model = al.EASE(**settings).fit(split.train)
            for discount in (0, 0.1, 0.2, 0.3):
                model.set_params(discount=discount)
                yield ndcg(model, split.validation), model.get_params()

    return al.EASE(**max(trials(), key=lambda trial: trial[0])[1])


def new_items(_):
    for dataset in ("1m", "citeulike"):
        split = al.split_items(al.load_dataset(dataset).to_clicks())
        sheet, X = split.train.sheet.fillna(""), split.train.matrix
        at = [sheet.index.get_indexer(ids) for ids in (split.train.item_ids, split.test.among)]
        by_column = normalize(
            hstack([tfidf(sheet[name], name != "title") for name in sheet]).tocsr()
        )
        as_one_text = tfidf(sheet.agg(" ".join, axis=1), False)
        row = {"Data": dataset, "`hybrid`": on_its_own("hybrid", split)}
        for label, F in {
            "Cosine, by column": by_column,
            "Cosine, as one text": as_one_text,
        }.items():
            row[label] = f"{ndcg_of((X @ F[at[0]] @ F[at[1]].T).toarray(), split.test):.4f}"
        grid = list(ParameterGrid(LIGHTFM))
        scores, seconds = ask_peer(
            "lightfm_tuned", X, [by_column[i] for i in at], grid=grid, epochs=[2, 5]
        )
        yield row | {"LightFM, tuned": f"{ndcg_of(scores, split.test):.4f} in {duration(seconds)}"}


def tfidf(texts, are_tags):
    return TfidfVectorizer(token_pattern=TAGS if are_tags else WORDS, min_df=2).fit_transform(texts)


def newcomers(ratings):
    frame = ratings.to_frame().sample(frac=1, random_state=0)
    is_new = frame["user"].isin(pd.Series(ratings.user_ids).sample(NEWCOMERS, random_state=0))
    is_given = frame.groupby("user").cumcount() < THEIR_RATINGS
    test, given = (
        frame[is_new & ~is_given].sort_values("user"),
        frame[is_new & is_given].groupby("user"),
    )
    biases = make("biases").fit(al.Ratings.from_frame(frame[~is_new | is_given]))
    predicted = {"`biases`, refitted with them": biases.predict(test["user"], test["item"])}
    blend = make("best-rating", weight=0.3).fit(al.Ratings.from_frame(frame[~is_new]))
    for name, model in {"autorec-dropout": blend.members_[0], "best-rating": blend}.items():
        stars = [
            model.predict(
                history=given.get_group(user).set_index("item")["rating"],
                items=rest["item"],
                skip_unknown=True,
            )
            for user, rest in test.groupby("user")
        ]
        predicted[f"`{name}`, with no refit"] = np.concatenate(stars)
    for name, stars in predicted.items():
        yield {"Model": name, "RMSE": f"{rmse(test['rating'], stars):.4f}"}
