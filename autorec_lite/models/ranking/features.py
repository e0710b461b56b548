"""An item sheet as numbers: TF-IDF of its words and tags, beside its own numbers."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

MOST_WORDS = 6000  # in all: a model inverts a table of their pairs
WORDS, TAGS = r"\w\w+", r"[^|\s](?:[^|]*[^|\s])?"
Recipe = dict[str, dict[str, Any]]  # for each column that is of use, plain data that can be saved


def learn_recipe(sheet: pd.DataFrame) -> Recipe:
    """A column with `|` in a tenth of its cells holds tags. A word must occur in two items."""
    numbers = sheet.select_dtypes("number").replace([np.inf, -np.inf], np.nan)
    numbers = numbers.loc[:, numbers.std() > 0]
    # Together they weigh as much as one column of text, however long an embedding is.
    spreads = numbers.std() * len(numbers.columns) ** 0.5
    recipe: Recipe = {n: {"mean": numbers[n].mean(), "spread": spreads[n]} for n in numbers}
    counted = {}
    for name, cells in sheet.select_dtypes(exclude="number").items():
        pattern = (
            TAGS
            if cells.dropna().str.contains("|", regex=False).sum() > cells.count() / 10
            else WORDS
        )
        counter = _counter(pattern, min_df=2, max_features=MOST_WORDS)
        try:
            counted[str(name)] = pattern, counter.fit_transform(cells.fillna("")), counter
        except ValueError:  # no word occurs twice
            continue
    uses = pd.Series(
        {(n, at): used for n in counted for at, used in enumerate(counted[n][1].sum(axis=0).A1)}
    )
    for name, kept in uses.nlargest(MOST_WORDS).groupby(level=0) if counted else ():
        (pattern, counts, counter), at = counted[str(name)], np.sort(kept.index.get_level_values(1))
        words = counter.get_feature_names_out()[at].tolist()
        idf = TfidfTransformer().fit(counts[:, at]).idf_
        recipe[str(name)] = {"pattern": pattern, "words": words, "idf": idf}
    return recipe


def features_of(sheet: pd.DataFrame, recipe: Recipe) -> csr_array:
    """A row for each item. Whatever is missing is zero."""
    blocks = []
    for name, how in recipe.items():
        if "words" in how:
            counter = _counter(how["pattern"], vocabulary=how["words"])
            counts = counter.transform(sheet[name].astype("string").fillna(""))
            blocks.append(normalize(csr_array(counts) * how["idf"]))
        elif sheet[name].dtype.kind != "f":
            raise ValueError(f"The column {name!r} held numbers when the model was fitted.")
        else:
            scaled = (sheet[[name]].to_numpy() - how["mean"]) / how["spread"]
            blocks.append(csr_array(np.nan_to_num(scaled, posinf=0, neginf=0)))
    return csr_array(hstack(blocks), dtype=np.float32)


def _counter(pattern: str, **options: Any) -> CountVectorizer:
    return CountVectorizer(token_pattern=pattern, strip_accents="unicode", binary=True, **options)
