"""A drawing of one probe's way through the levels."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import ConnectionPatch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from hsgcore.errors import InputError
from hsgcore.report.style import COLOURS, FAINT, MUTED, format_of, label, rendered, styled
from hsgcore.search.results import Result, Step

_DROPPED, _KEPT, _WINNER = "#b4bcc8", COLOURS[0], COLOURS[1]
_MOST_BARS = 12
_MOST_STRIPES = 60
# More dropped images than this add nothing that the eye can see.
_MOST_DOTS = 40_000


def draw_path(
    result: Result, identities: Sequence[Any], destination: str | os.PathLike[str], title: str
) -> None:
    """Save the groups, the survivors and the final scores of a traced search as PNG, SVG or PDF.

    `identities[i]` is the identity of the gallery's image `i`.
    """
    kind = format_of(destination)
    with styled():
        Path(destination).write_bytes(rendered(path_figure(result, identities, title), kind))


def path_figure(result: Result, identities: Sequence[Any], title: str) -> Figure:
    """A row for each level, beside the ranking."""
    if not result.path:
        raise InputError("this result has no path: search with trace=True")
    rows = len(result.path)
    figure = Figure(figsize=(12, max(4.2, 1.2 + 2.0 * rows)))
    figure.suptitle(label(title, 110), x=0.008, ha="left", fontsize=13, fontweight="bold")
    grid = figure.add_gridspec(rows, 2, width_ratios=(3, 1))
    winner = result.identities[0]
    is_winner = np.array([name == winner for name in identities])
    trail = []
    for row, step in enumerate(result.path):
        axes = figure.add_subplot(grid[row, 0])
        trail.append((axes, _draw_level(axes, step, is_winner, result.images[0])))
    for (upper, start), (lower, end) in pairwise(trail):
        line = ConnectionPatch(start, end, upper.transData, lower.transData, color=_WINNER)
        line.set(linestyle=":", linewidth=1.1, alpha=0.7, in_layout=False)
        figure.add_artist(line)
    _draw_ranking(figure.add_subplot(grid[:, 1]), result, result.path[-1].level)
    keys = {
        "dropped": _dot(_DROPPED),
        "went on, or in the last group": _dot(_KEPT),
        f"images of {label(winner, 30)}": _dot(_WINNER),
        "the best match": _dot("none", markeredgecolor=_WINNER, markersize=11),
    }
    figure.legend(keys.values(), keys.keys(), loc="outside lower left", ncols=len(keys))
    return figure


def _dot(colour: str, markersize: int = 6, **style: Any) -> Line2D:
    return Line2D([], [], linestyle="", marker="o", color=colour, markersize=markersize, **style)


def _draw_level(axes: Axes, step: Step, is_winner: NDArray[np.bool_], best: int) -> Any:
    """Draw each group as a column of dots, and return where the best match lies."""
    groups, images = len(step.groups), np.concatenate(step.groups)
    across = np.concatenate(
        [
            1 + group + 0.8 * ((np.arange(len(members)) + 0.5) / len(members) - 0.5)
            for group, members in enumerate(step.groups)
        ]
    )
    if step.kept:
        up = np.concatenate([(s - s.mean()) / (s.std() or 1) for s in step.scores])
        kept = np.isin(images, np.concatenate(step.kept))
        fate = f" in {groups:,} group{'s' * (groups > 1)}; {kept.sum():,} go on"
        axes.set_ylabel("deviations above\nthe group's mean")
    else:
        up, kept = np.concatenate(step.scores), np.ones(len(images), bool)
        fate = " in the last group"
        axes.set_ylabel("score")
    count = f"{len(images):,} image{'s' * (len(images) > 1)}"
    axes.set_title(f"Level {step.level}: {count}{fate}", fontsize=10)

    area, own = float(np.clip(6000 / len(images), 1.5, 30)), is_winner[images]
    for chosen, colour, size in (
        (~kept & ~own, _DROPPED, area),
        (kept & ~own, _KEPT, area * 1.4),
        (~kept & own, "#f0b48a", max(area * 1.4, 10)),
        (kept & own, _WINNER, max(area * 1.6, 16)),
    ):
        shown = np.flatnonzero(chosen)[:: 1 + int(chosen.sum()) // _MOST_DOTS]
        axes.scatter(
            across[shown], up[shown], size, colour, linewidths=0, rasterized=len(shown) > 2000
        )
    at = int(np.argmax(images == best))
    axes.scatter(across[at], up[at], 130, facecolors="none", edgecolors=_WINNER, linewidths=1.3)

    if groups <= _MOST_STRIPES:
        for group in range(2, groups + 1, 2):
            axes.axvspan(group - 0.5, group + 0.5, color=FAINT, alpha=0.45, linewidth=0, zorder=0)
    axes.set_xlim(0.5, groups + 0.5)
    axes.margins(y=0.12)
    axes.grid(False)
    if groups > 1:
        axes.xaxis.set_major_locator(MaxNLocator(12, integer=True))
        axes.set_xlabel("group", loc="right", labelpad=0)
    else:
        axes.set_xticks([])
    return float(across[at]), float(up[at])


def _draw_ranking(axes: Axes, result: Result, last_level: int) -> None:
    names = result.identities[:_MOST_BARS]
    scores = result.scores[: len(names)]
    low, high = min(scores), max(scores)
    span = (high - low) or abs(high) or 1
    floor = low - 0.12 * span
    for place, (score, reached) in enumerate(zip(scores, result.reached, strict=False)):
        if reached == last_level:
            colour = _KEPT if place else _WINNER
            axes.plot([floor, score], [place, place], color=colour, marker="o", markevery=[1])
            note, at = f"{score:.3g}", score
        else:
            note, at = f"dropped at level {reached}", floor
        axes.annotate(
            note, (at, place), (7, 0), textcoords="offset points", va="center", color=MUTED
        )
    axes.set_yticks(range(len(names)), [label(name, 24) for name in names])
    axes.set(xlim=(floor, high + 0.4 * span), ylim=(max(len(names), 5) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.set_title("Final scores", fontsize=10)
    axes.grid(False)
