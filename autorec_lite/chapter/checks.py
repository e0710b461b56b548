"""How a chapter checks its own text and a reader's code, and keeps its answers folded."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import Markdown, display


def is_quick() -> bool:
    return os.environ.get("AUTOREC_QUICK") == "1"


def is_strict() -> bool:
    """Whether a failed check stops the run, as it does for the book's authors."""
    return os.environ.get("AUTOREC_STRICT") == "1"


@contextmanager
def claim(text: str, real_data: bool = False) -> Iterator[None]:
    """Surround the assertions behind a sentence. Quick mode cannot test one about `real_data`."""
    try:
        yield
    except Exception as error:  # after a change of settings, even a lookup may fail
        if real_data and is_quick() and isinstance(error, AssertionError):
            return
        message = f"The text says that {text}. That is not so in this run."
        if is_strict():
            raise AssertionError(message) from error
        print(message, "If you changed a setting, that may be why.")


def confirm(result: Any, expected: Any) -> Markdown:
    """Tell a reader whether their code gave the expected numbers. `...` is code yet to write."""
    if any(part is ... for part in (result if isinstance(result, list) else [result])):
        return Markdown("Put your code in the place of `...`, and run this cell again.")
    if _matches(result, expected):
        return Markdown("**Correct.**")
    if is_strict():
        raise AssertionError(f"The solution gave {result}, and not {expected}.")
    return Markdown(f"**Not yet.** Your code gave `{result}`, and it should give `{expected}`.")


def answer(sentence: str, table: pd.DataFrame | None = None) -> None:
    """Show a solution's result behind a fold, since running a cell reveals any plain output."""
    html, text = f"<p>{escape(sentence)}</p>", sentence
    if table is not None:
        html, text = html + table.to_html(), f"{text}\n{table}"
    folded = f'<details class="answer"><summary>Show the answer</summary>{html}</details>'
    display({"text/html": folded, "text/plain": text}, raw=True)


def _matches(result: Any, expected: Any) -> bool:
    try:
        numbers = np.asarray(result.tolist() if hasattr(result, "tolist") else result, float)
    except (TypeError, ValueError):
        return False
    return numbers.shape == np.shape(expected) and np.allclose(numbers, expected, rtol=0.002)
