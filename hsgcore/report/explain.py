"""A drawing of one probe's way through the levels, and of why it was named or refused."""

import os
import textwrap
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.lines import Line2D
from matplotlib.patches import ConnectionPatch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from hsgcore._util.text import counted
from hsgcore.contracts import Pixels
from hsgcore.errors import InputError
from hsgcore.report.style import COLOURS, FAINT, MUTED, format_of, label, rendered, styled
from hsgcore.search.acceptance import is_accepted
from hsgcore.search.results import Result, Step

_DROPPED, _KEPT, _WINNER = "#b4bcc8", COLOURS[0], COLOURS[1]
_MOST_BARS = 12
_MOST_STRIPES = 60
# More dropped images than this add nothing that the eye can see.
_MOST_DOTS = 40_000


class Decision(NamedTuple):
    """What a gallery made of a search."""

    face: Pixels | None
    scores: Sequence[float]
    """The candidates' scores from 0 to 1, the best first."""
    false_accept_rate: float
    shown: Callable[[float], str] = "{:.4f}".format
    """Writes a score as the table beside the drawing does."""


def draw_path(
    result: Result,
    identities: Sequence[Any],
    destination: str | os.PathLike[str],
    title: str,
    decision: Decision | None = None,
) -> None:
    """Save the groups, the survivors and the final scores of a traced search as PNG, SVG or PDF.

    `identities[i]` is the identity of the gallery's image `i`. With a `decision`, the face and its
    scores against the threshold take the place of the search's final scores.
    """
    kind = format_of(destination)
    with styled():
        figure = path_figure(result, identities, title, decision)
        Path(destination).write_bytes(rendered(figure, kind))


def path_figure(
    result: Result, identities: Sequence[Any], title: str, decision: Decision | None = None
) -> Figure:
    """A row for each level, beside the ranking."""
    if not result.path:
        raise InputError("this result has no path: search with trace=True")
    rows = len(result.path)
    figure = Figure(figsize=(12, max(5.6 if decision else 4.2, 1.2 + 2.0 * rows)))
    figure.suptitle(label(title, 110), x=0.008, ha="left", fontsize=13, fontweight="bold")
    grid = figure.add_gridspec(rows, 2, width_ratios=(2.2 if decision else 3, 1))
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
    if decision is None:
        _draw_ranking(figure.add_subplot(grid[:, 1]), result, result.path[-1].level)
    else:
        _draw_decision(figure, grid[:, 1], result.identities, decision)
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
        fate = f" in {counted(groups, 'group')}; {kept.sum():,} go on"
        axes.set_ylabel("deviations above\nthe group's mean")
    else:
        up, kept = np.concatenate(step.scores), np.ones(len(images), bool)
        fate = " in the last group"
        axes.set_ylabel("score")
    count = counted(len(images), "image")
    axes.set_title(f"Level {step.level}: {count}{fate}", fontsize=10)

    area, of_winner = float(np.clip(6000 / len(images), 1.5, 30)), is_winner[images]
    for chosen, colour, size in (
        (~kept & ~of_winner, _DROPPED, area),
        (kept & ~of_winner, _KEPT, area * 1.4),
        (~kept & of_winner, "#f0b48a", max(area * 1.4, 10)),
        (kept & of_winner, _WINNER, max(area * 1.6, 16)),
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


def _draw_decision(
    figure: Figure, place: SubplotSpec, identities: Sequence[Any], decision: Decision
) -> None:
    """The face, the scores against the threshold, and the verdict in words."""
    grid = place.subgridspec(3, 1, height_ratios=(3, 4, 2))
    face_axes, words_axes = figure.add_subplot(grid[0]), figure.add_subplot(grid[2])
    if decision.face is not None:
        face_axes.imshow(decision.face, cmap="gray", vmin=0, vmax=255)
    words = textwrap.fill(_verdict(identities[0], decision), 36)
    words_axes.text(0, 1, words, va="top", in_layout=False)
    face_axes.set_axis_off()
    words_axes.set_axis_off()
    _draw_scores(figure.add_subplot(grid[1]), identities, decision)


def _draw_scores(axes: Axes, identities: Sequence[Any], decision: Decision) -> None:
    """Each further nine takes the same width, or all that matters would crowd next to 1."""
    scores, threshold = decision.scores[:_MOST_BARS], 1 - decision.false_accept_rate
    most_nines = max(4, int(np.ceil(-np.log10(decision.false_accept_rate))) + 1)

    def nines(score: float) -> float:
        return float(-np.log10(max(1 - score, 10.0**-most_nines)))

    for place, score in enumerate(scores):
        colour, end = _KEPT if place else _WINNER, nines(score)
        axes.plot([0, end], [place, place], color=colour, marker="o", markevery=[1])
        axes.annotate(
            decision.shown(score), (end, place), (7, 0), textcoords="offset points", va="center"
        )
    axes.axvline(nines(threshold), color=MUTED, linestyle="--", linewidth=1.2)
    ticks = range(0, most_nines, 1 + most_nines // 5)
    axes.set_xticks(ticks, [f"{1 - 10.0**-tick:.{tick}f}" for tick in ticks])
    axes.set_yticks(range(len(scores)), [label(name, 24) for name in identities[: len(scores)]])
    axes.set(xlim=(-0.1, 1.35 * most_nines), ylim=(max(len(scores), 5) - 0.5, -0.5))
    axes.set_title(f"A name needs {threshold:.10g}", fontsize=10)
    axes.grid(False)


def _verdict(nearest: Any, decision: Decision) -> str:
    score, name = decision.scores[0], label(nearest, 30)
    allowed = f"{100 * decision.false_accept_rate:.3g}%"
    if is_accepted(score, decision.false_accept_rate):
        return f"Named {name}: no more than {allowed} of strangers would match anyone as well."
    return (
        f"Refused. The nearest is {name}, but about {100 * (1 - score):.3g}% of strangers would "
        f"match someone as well, and {allowed} are allowed."
    )
