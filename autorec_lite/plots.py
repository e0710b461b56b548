"""The book's figure style, and the kinds of figure that several chapters draw."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.patches import Patch, Rectangle

from autorec_lite.data.ratings import Ratings

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, ORANGE, GREEN = COLOURS[:3]
GREY = "#666666"


def use_book_style() -> None:
    """Apply the style. Its white background keeps figures legible on a dark page."""
    plt.rcParams.update(
        {
            "figure.figsize": (7.5, 3.4),
            "figure.dpi": 110,
            "figure.facecolor": "white",
            "figure.constrained_layout.use": True,
            "axes.prop_cycle": cycler(color=COLOURS, marker=list("os^Dv<>")),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.titlesize": "medium",
            "grid.color": "#e8e8e8",
            "legend.frameon": False,
            "lines.markersize": 4,
        }
    )


def draw_parts(parts: dict[str, Ratings], numbers: bool = True) -> Axes:
    """Draw small sets of ratings as one matrix, with each set's cells in its own colour."""
    frames = [part.to_frame() for part in parts.values()]
    users, items = (pd.Index(np.unique(pd.concat(frames)[side])) for side in ("user", "item"))
    _, axes = plt.subplots()
    legend = []
    for name, frame, colour in zip(parts, frames, COLOURS, strict=False):
        for user, item, rating in frame.itertuples(index=False):
            x, y = items.get_loc(item), users.get_loc(user)
            axes.add_patch(Rectangle((x - 0.45, y - 0.45), 0.9, 0.9, color=colour))
            text = f"{rating:g}" if numbers else ""
            axes.text(x, y, text, color="white", ha="center", va="center", weight="bold")
        legend.append(Patch(color=colour, label=f"{name} ({len(frame)})"))
    axes.set_xticks(range(len(items)), items)
    axes.set_yticks(range(len(users)), users)
    axes.set(xlim=(-0.6, len(items) - 0.4), ylim=(len(users) - 0.4, -0.6), aspect="equal")
    axes.set(xlabel="item", ylabel="user")
    axes.grid(False)
    axes.legend(handles=legend, loc="upper left", bbox_to_anchor=(1, 1))
    return axes


def curve(axes: Axes, summary: pd.DataFrame, label: str | None = None) -> None:
    """Draw a summary's `mean` against its index, in a band of plus and minus its `error`."""
    x, mean, error = summary.index.to_numpy(float), summary["mean"], summary["error"]
    (line,) = axes.plot(x, mean, label=label)
    axes.fill_between(x, mean - error, mean + error, color=line.get_color(), alpha=0.18, lw=0)


def intervals(axes: Axes, summary: pd.DataFrame, published: pd.Series | None = None) -> None:
    """Draw one line per row of a summary, with the published figure where there is one."""
    y = np.arange(len(summary))
    axes.errorbar(summary["mean"], y, xerr=summary["error"], fmt="o", label="ours, 95% interval")
    if published is not None:
        axes.plot(published.reindex(summary.index), y, "x", c=ORANGE, ms=7, label="published")
        axes.legend()
    axes.set_yticks(y, summary.index)
    axes.invert_yaxis()


def diagram(boxes: dict[str, tuple[float, float]], arrows: Sequence[tuple[str, str, str]]) -> Axes:
    """Draw labelled boxes at these places, joined by (from, to, label) arrows."""
    _, axes = plt.subplots()
    outline = {"boxstyle": "round,pad=0.45", "fc": "#e6f1f8", "ec": BLUE}
    drawn = {
        text: axes.text(x, y, text, ha="center", va="center", bbox=outline, size=9)
        for text, (x, y) in boxes.items()
    }
    for start, end, label in arrows:
        ends = {"patchA": drawn[start].get_bbox_patch(), "patchB": drawn[end].get_bbox_patch()}
        axes.annotate("", boxes[end], boxes[start], arrowprops={"arrowstyle": "->", **ends})
        x, y = np.mean([boxes[start], boxes[end]], axis=0)
        align = "center" if boxes[start][1] == boxes[end][1] else "left"
        axes.annotate(f" {label} ", (x, y), (0, 4), textcoords="offset points", ha=align, size=8)
    axes.update_datalim(list(boxes.values()))
    axes.margins(0.13)
    axes.autoscale_view()
    axes.set_axis_off()
    return axes
