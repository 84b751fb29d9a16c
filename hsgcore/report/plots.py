"""The plots of a comparison."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from hsgcore._util.files import written_whole
from hsgcore.evaluation import Comparison, Estimate, Evaluation
from hsgcore.evaluation.compared import Compared, Measured
from hsgcore.evaluation.curves import Curve
from hsgcore.report.faces import eigenfaces
from hsgcore.report.style import COLOURS, FORMATS, MUTED, label, rendered, styled

_PERCENT = FuncFormatter(lambda value, _: f"{100 * value:.6g}%")
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.6g}")
_MOST_ROWS = 40
_MOST_SWEEPS = 4
_CMC_RANKS = 20


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure


def save_plots(
    comparison: Compared[Any], folder: str | os.PathLike[str], faces: bool = True
) -> list[Path]:
    """Save every plot as PNG, SVG and PDF. Without `faces` there are no eigenfaces."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    saved = []
    with styled():
        for plot in plots(comparison, faces):
            for kind in FORMATS:
                saved.append(Path(folder, f"{plot.name}.{kind}"))
                with written_whole(saved[-1]) as partial:
                    partial.write_bytes(rendered(plot.figure, kind))
    return saved


def featured(comparison: Compared[Any]) -> list[Any]:
    """As many as there are colours: the baseline, then each named recipe at its best setting."""
    every = comparison.evaluations
    if len(every) <= len(COLOURS):
        return every
    best_first = sorted(
        every, key=lambda e: (e.name != comparison.baseline, -comparison.hits(e).mean())
    )
    leaders = {each.contender.family: each.name for each in reversed(best_first)}
    names = [e.name for e in best_first if len(leaders) == 1 or e.name in leaders.values()]
    return [each for each in every if each.name in names[: len(COLOURS)]]


def plots(comparison: Compared[Any], faces: bool = True) -> Iterator[Plot]:
    """Those that the results allow. Draw and save them inside `styled()`."""
    shown = featured(comparison)
    if len(comparison.evaluations) > 1:
        yield Plot("rates", "Bars are 95% intervals, from resampling people.", _rates(comparison))
    if isinstance(comparison, Comparison):
        yield from _gallery_plots(comparison, shown, faces)
    else:
        yield from _sweeps(comparison)
        figure = _tradeoff(shown, lambda e: e.verification, "ROC", "matching pairs accepted")
        yield Plot("roc", "The pairs of all the folds, under one moving threshold.", figure)


def _gallery_plots(comparison: Comparison, shown: list[Evaluation], faces: bool) -> Iterator[Plot]:
    if any(each.smaller for each in shown):
        caption = "People join the gallery in a random order. Bands are 95% intervals."
        yield Plot("gallery-size", caption, _sizes(shown, comparison.experiment.rank))
    yield from _sweeps(comparison)
    yield Plot("cmc", "How often the right person is within the top k.", _cmc(shown))
    if any(each.verification for each in shown):
        caption = "Each probe claims in turn to be each enrolled person."
        figure = _tradeoff(shown, lambda e: e.verification, "Verification", "true claims accepted")
        yield Plot("roc", caption, figure)
    if any(each.open_set for each in shown):
        caption = "Known probes accepted under the right name, against strangers accepted."
        figure = _tradeoff(shown, lambda e: e.open_set, "Open set", "detected and identified")
        yield Plot("open-set", caption, figure)
    if faces and (found := eigenfaces(shown[0])):
        caption = "The gallery's mean and leading components, with their shares of the variance."
        yield Plot("eigenfaces", caption, _eigenfaces(*found))


def _sweeps(comparison: Compared[Any]) -> Iterator[Plot]:
    varied = [key for key, values in comparison.experiment.grid.items() if len(values) > 1]
    caption = "Bars are 95% intervals. A level line is a recipe that this setting does not change."
    for number, key in enumerate(varied[:_MOST_SWEEPS], 1):
        yield Plot(f"sweep-{number}", caption, _sweep(comparison, key))


def _axes(title: str, across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6.4, 4.3))
    axes = figure.add_subplot(title=title, xlabel=across, ylabel=up)
    axes.yaxis.set_major_formatter(_PERCENT)
    return figure, axes


def _finished(figure: Figure, axes: Axes, lines: list[tuple[str, Any]]) -> Figure:
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, -0.01), min(high, 1 + 0.03 * (1 - low)))
    names = [label(name, 38) for name, _ in lines]
    columns = min(len(names), 4, 80 // (max(map(len, names)) + 6)) or 1
    figure.legend([line for _, line in lines], names, loc="outside lower left", ncols=columns)
    return figure


def _style(index: int, evaluation: Measured) -> dict[str, Any]:
    """Flat recipes are dashed."""
    flat = evaluation.contender.recipe.flat
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": (0, (4, 1.6)) if flat else "-"}


def _reaches(estimates: list[Estimate]) -> tuple[Any, Any]:
    value, low, high = np.array(estimates).T
    return value, [value - low, high - value]


def _log_axis(axes: Axes, formatter: FuncFormatter) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator())
    axes.xaxis.set_major_formatter(formatter)
    axes.xaxis.set_minor_formatter(NullFormatter())


def colours(comparison: Compared[Any]) -> dict[str, str]:
    """Each recipe's colour: its own if it is featured, or else that of its best setting."""
    shown = list(zip(featured(comparison), COLOURS, strict=False))
    by_name = {each.name: colour for each, colour in shown}
    shared = {each.contender.family: colour for each, colour in shown}
    shared = shared if len(shared) == len(by_name) else {}
    return {
        each.name: by_name.get(each.name) or shared.get(each.contender.family, "#98a2b3")
        for each in comparison.evaluations
    }


def _rates(comparison: Compared[Any]) -> Figure:
    rows, colour = comparison.evaluations, colours(comparison)
    if len(rows) > _MOST_ROWS:
        rows = sorted(rows, key=lambda each: -comparison.hits(each).mean())[:_MOST_ROWS]
    figure = Figure(figsize=(6.4, max(4.3, 0.9 + 0.21 * len(rows))))
    axes = figure.add_subplot(title=comparison.tested_name)
    for place, each in enumerate(rows):
        value, reach = _reaches([comparison.tested(each)])
        axes.errorbar(value, [place], xerr=reach, fmt="o", markersize=6, color=colour[each.name])
    baseline = comparison.hits(comparison[comparison.baseline]).mean()
    axes.axvline(baseline, color=MUTED, linewidth=0.9, linestyle=":", zorder=1)
    axes.set_yticks(range(len(rows)), [label(each.name, 38) for each in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(_PERCENT)
    return figure


def _sizes(shown: list[Evaluation], rank: int) -> Figure:
    figure, axes = _axes("Accuracy against gallery size", "images enrolled", f"rank {rank}")
    lines = []
    for index, whole in enumerate(shown):
        series, style = [*whole.smaller, whole], _style(index, whole)
        images = [each.gallery for each in series]
        value, low, high = np.array([each.rank(rank) for each in series]).T
        axes.fill_between(images, low, high, color=style["color"], alpha=0.11, linewidth=0)
        lines.append((whole.name, axes.plot(images, value, marker="o", **style)[0]))
    _log_axis(axes, _PLAIN)
    axes.set_xticks(images[:: -(-len(images) // 8)])
    axes.minorticks_off()
    return _finished(figure, axes, lines)


def _sweep(comparison: Compared[Any], key: str) -> Figure:
    tested = comparison.tested_name
    figure, axes = _axes(f"{tested} by {label(key)}", label(key), tested.lower())
    series: dict[str, list[Measured]] = {}
    for each in comparison.evaluations:
        others = {name: value for name, value in each.contender.point.items() if name != key}
        series.setdefault(each.contender._replace(point=others).name, []).append(each)
    points = (each.contender.point for each in comparison.evaluations)
    values = list(dict.fromkeys(point[key] for point in points if key in point))
    best = sorted(series, key=lambda name: -max(comparison.hits(e).mean() for e in series[name]))
    drawn = [name for name in series if name in best[: len(COLOURS)]]
    lines: list[tuple[str, Any]] = []
    for index, name in enumerate(drawn):
        variants, style = series[name], _style(index, series[name][0])
        value, reach = _reaches([comparison.tested(each) for each in variants])
        if key not in variants[0].contender.point:
            lines.append((name, axes.axhline(value[0], **style)))
            continue
        nudge = 0.035 * (index - (len(drawn) - 1) / 2)
        across = [values.index(each.contender.point[key]) + nudge for each in variants]
        axes.errorbar(across, value, reach, fmt="none", color=style["color"], alpha=0.4, lw=1.2)
        lines.append((name, axes.plot(across, value, marker="o", **style)[0]))
    step = -(-len(values) // 12)
    axes.set_xticks(range(0, len(values), step), [label(value, 20) for value in values[::step]])
    if sum(map(len, values[::step])) > 60:
        axes.tick_params("x", labelrotation=25)
    return _finished(figure, axes, lines)


def _cmc(shown: list[Evaluation]) -> Figure:
    figure, axes = _axes("Cumulative match", "rank k", "probes identified")
    lines = []
    for index, each in enumerate(shown):
        rates, style = each.cmc[:_CMC_RANKS], _style(index, each)
        (line,) = axes.plot(range(1, len(rates) + 1), rates, marker="o", markevery=[0], **style)
        lines.append((each.name, line))
    axes.set_xticks([rank for rank in (1, 5, 10, 15, 20) if rank <= len(shown[0].cmc)])
    return _finished(figure, axes, lines)


def _tradeoff(
    shown: list[Any], curve_of: Callable[[Any], Curve | None], title: str, up: str
) -> Figure:
    figure, axes = _axes(title, "false accepts", up)
    lines = []
    for index, each in enumerate(shown):
        if curve := curve_of(each):
            false, true = curve.outline(200)
            # Further left, a handful of claims decide the curve.
            steady = false >= min(10 / curve.false_claims, 0.01)
            (line,) = axes.plot(false[steady], true[steady], **_style(index, each))
            lines.append((each.name, line))
    _log_axis(axes, _PERCENT)
    return _finished(figure, axes, lines)


def _eigenfaces(mean: Any, components: Any, shares: Any) -> Figure:
    figure = Figure(figsize=(6.4, 4.3))
    figure.suptitle("Eigenfaces", x=0.01, ha="left", fontsize=11, fontweight="bold")
    pictures = [("mean", mean), *((f"{s:.1%}", c) for s, c in zip(shares, components, strict=True))]
    for place, (title, picture) in enumerate(pictures, 1):
        axes = figure.add_subplot(3, 5, place)
        axes.imshow(picture, cmap="gray", interpolation="bilinear")
        axes.set_title(title, loc="center", fontsize=8.5, fontweight="normal", color=MUTED, pad=2)
        axes.set_axis_off()
    return figure
