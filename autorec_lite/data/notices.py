"""Saying what was guessed, dropped or replaced."""

import inspect
import warnings


class Notice(UserWarning):
    """Something was guessed, dropped or replaced. The `warnings` module shows or hides these."""


def notice(text: str) -> None:
    """Warn, and point at the line that called the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("autorec_lite."):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, Notice, stacklevel=level)
