"""An item sheet as numbers, and a ridge regression on them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import CountVectorizer

from autorec_lite.data.ratings import Floats, Mask
from autorec_lite.models.ranking.ease import ridge_inverse

WORDS, TAGS = r"\w\w+", r"[^|\s](?:[^|]*[^|\s])?"
COMMON = 3000  # features that are solved for together
Recipe = dict[str, dict[str, Any]]  # for each column that is of use, plain data that can be saved


def learn_recipe(sheet: pd.DataFrame) -> Recipe:
    """A column with `|` in a tenth of its cells holds tags. A word must occur in two items.

    Each column of text gets a mean square of one, and so do all the numbers together.
    """
    numbers = sheet.select_dtypes("number").replace([np.inf, -np.inf], np.nan)
    numbers = numbers.loc[:, numbers.std() > 0]
    spreads = numbers.std() * len(numbers.columns) ** 0.5
    recipe: Recipe = {n: {"mean": numbers[n].mean(), "spread": spreads[n]} for n in numbers}
    for name, cells in sheet.select_dtypes(exclude="number").items():
        has_tags = cells.str.contains("|", regex=False).sum() > cells.count() / 10
        counter = _counter(pattern := TAGS if has_tags else WORDS, min_df=2)
        try:
            counts = _damped(counter.fit_transform(cells.fillna("")))
        except ValueError:  # no word occurs twice
            continue
        words, spread = counter.get_feature_names_out(), np.sqrt((counts**2).sum() / cells.count())
        recipe[str(name)] = {"pattern": pattern, "words": words.tolist(), "spread": spread}
    return recipe


def features_of(sheet: pd.DataFrame, recipe: Recipe) -> csr_array:
    """A row for each item, which ends in a constant. Whatever is missing is zero."""
    blocks = []
    for name, how in recipe.items():
        if "words" in how:
            counter = _counter(how["pattern"], vocabulary=how["words"])
            block = _damped(counter.transform(sheet[name].astype("string").fillna("")))
        elif sheet[name].dtype.kind == "f":
            centred = sheet[[name]].to_numpy() - how["mean"]
            block = csr_array(np.nan_to_num(centred, posinf=0, neginf=0))
        else:
            raise ValueError(f"The column {name!r} held numbers when the model was fitted.")
        blocks.append(block / how["spread"])
    return csr_array(hstack([*blocks, np.ones((len(sheet), 1))]), dtype=np.float32)


class Regression:
    """Predicts a number for every item from those of the `known` items, for many users at once.

    Rare words seldom meet, so each is fitted alone, to what the common features leave.
    """

    def __init__(self, F: csr_array, known: Mask, penalty: float) -> None:
        self.known = known.astype(np.float32)
        order = np.argsort(-(self.known @ (F != 0)), kind="stable")
        self.common, self.rare = F[:, order[:COMMON]], F[:, order[COMMON:]]
        penalties = np.full(self.common.shape[1], penalty, np.float32)
        self.inverse = ridge_inverse(self.common, self.known, penalties).numpy()
        self.rare_inverse = 1 / (self.known @ self.rare**2 + np.float32(penalty))

    def __call__(self, targets: Floats, extra: csr_array) -> Floats:
        """F (F'F + lambda I)⁻¹ F' t, where t is `targets` at the known items, plus `extra`."""
        t = targets * self.known + extra
        fitted = (self.common @ (t @ self.common @ self.inverse).T).T
        if not self.rare.shape[1]:
            return fitted
        return (
            fitted + (self.rare @ ((t - fitted * self.known) @ self.rare * self.rare_inverse).T).T
        )


def _damped(counts: Any) -> csr_array:
    """A long text counts for more than a short one, but not in proportion."""
    counts = csr_array(counts)
    return csr_array(counts * np.maximum(np.diff(counts.indptr), 1)[:, None] ** -0.25)


def _counter(pattern: str, **options: Any) -> CountVectorizer:
    return CountVectorizer(token_pattern=pattern, strip_accents="unicode", binary=True, **options)
