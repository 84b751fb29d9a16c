"""The run and the files that `hsg evaluate` and `hsg compare` share. Commands import this late."""

import functools
import os
import shlex
import sys
from collections.abc import Callable
from typing import Any

import typer

from hsgcore._util.files import refuse_unwritable, written_whole
from hsgcore._util.text import counted, escaped
from hsgcore.cli import SOME_IMAGES_UNUSED
from hsgcore.cli.console import notice, progress_display
from hsgcore.cli.lab_flags import LabFlags
from hsgcore.cli.models import choose_aloud
from hsgcore.cli.scheduler import connected
from hsgcore.errors import InputError, RecipeError, argument
from hsgcore.evaluation import Cache, Comparison, Experiment
from hsgcore.evaluation.choosing import RecipeChooser
from hsgcore.evaluation.compared import Compared
from hsgcore.evaluation.data import Data
from hsgcore.evaluation.export import identities_csv, results_csv
from hsgcore.evaluation.measuring import measure
from hsgcore.evaluation.pairs.data import PairData
from hsgcore.evaluation.pairs.runner import measure_pairs
from hsgcore.recipe import Recipe
from hsgcore.search.acceptance import DEFAULT_FALSE_ACCEPT_RATE
from hsgcore.sources import printable

_MOST_COPIES_NAMED = 10
_ENDINGS = {
    "csv": (".csv",),
    "identity_csv": (".csv",),
    "scores": (".csv",),
    "latex": (".tex",),
    "report": (".html", ".htm"),
}


def command_line() -> str:
    return printable(shlex.join(["hsg", *sys.argv[1:]]))


def run(
    experiment: Experiment,
    recipes: Callable[[RecipeChooser], dict[str, Recipe]],
    source: str,
    lab: LabFlags,
    cached: bool,
    show: Callable[[Compared[Any]], None],
) -> None:
    """Run the experiment with these recipes, `show` the results, and save what was asked for."""
    _check_destinations(lab, [source, lab.probes, lab.pairs])
    experiment = _with_flags(experiment, lab)
    for recipe in recipes(RecipeChooser(None)).values():
        recipe.pinned()  # A misspelt plugin is named before a large source is listed.
    folds = experiment.protocol.folds
    data = Data(source, lab.probes) if lab.pairs is None else PairData(source, lab.pairs, folds)
    say_once = functools.cache(notice)
    chooser = RecipeChooser(data.source, choose=functools.partial(choose_aloud, say=say_once))
    experiment = experiment.changed({"recipes": recipes(chooser)})
    cache = Cache() if cached else None
    comparison: Compared[Any]
    with connected(lab.scheduler) as client, progress_display() as progress:
        options = {"cache": cache, "progress": progress, "client": client}
        if isinstance(data, PairData):
            comparison = measure_pairs(experiment, data, **options)
        else:
            comparison = measure(experiment, data, **options)
    if cache and cache.problem:
        notice(f"The cache was not used: {cache.problem}. `hsg cache --clear` removes it.")
    _tell_what_was_left_out(comparison)
    try:
        show(comparison)
    finally:  # A closed pipe, as after `| head`, must not cost the files.
        _save(comparison, lab)
    if comparison.failures:
        raise typer.Exit(SOME_IMAGES_UNUSED)


def _with_flags(experiment: Experiment, lab: LabFlags) -> Experiment:
    changes = lab.given("false_accept_rate", "by")
    if lab.pairs is not None:
        for name in lab.given("probes", "identity_csv"):
            raise RecipeError(f"{argument(name)} is for a gallery, so it cannot go with pairs")
    elif lab.scores and experiment.false_accept_rate is None:
        # With a rate set, even a closed-set grid has scores for every split.
        changes.setdefault("false_accept_rate", DEFAULT_FALSE_ACCEPT_RATE)
    protocol = experiment.protocol.changed(lab.protocol_changes())
    return experiment.changed(changes | {"protocol": protocol})


def _check_destinations(lab: LabFlags, inputs: list[str | None]) -> None:
    """Now, rather than after the work. A slip must not write over a list or an image."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for name, path in lab.given(*_ENDINGS).items():
        if os.path.realpath(path) in taken:
            raise RecipeError(f"{path} is already an input or an output of this command")
        if path.suffix.lower() not in _ENDINGS[name]:
            raise RecipeError(f"{path}: this file's name must end in {_ENDINGS[name][0]}")
        refuse_unwritable(path)
        taken.add(os.path.realpath(path))
    if lab.plots and lab.plots.exists() and not lab.plots.is_dir():
        raise InputError(f"--plots needs a folder, and {lab.plots} is a file")


def _tell_what_was_left_out(comparison: Compared[Any]) -> None:
    if skipped := comparison.data.skipped:
        notice(f"Skipped {counted(skipped, 'stray file')}.")
    for path, reason in comparison.failures:
        notice(escaped(f"Not used: {path}: {reason}"))
    if not isinstance(comparison, Comparison):
        return
    if comparison.resumed:
        notice(f"Took {counted(comparison.resumed, 'finished trial')} from the cache.")
    if copies := comparison.duplicates:
        notice(f"Left out {counted(len(copies), 'probe')} that the gallery also holds:")
        _name_copies(copies, "is the same image as")
    if copies := comparison.near_duplicates:
        notice(f"Counted {counted(len(copies), 'probe')} that may flatter the results:")
        _name_copies(copies, "looks like a resized or recompressed copy of")


def _name_copies(copies: list[tuple[str, str]], relation: str) -> None:
    for probe, enrolled in copies[:_MOST_COPIES_NAMED]:
        notice(escaped(f"  {probe} {relation} {enrolled}"))
    if len(copies) > _MOST_COPIES_NAMED:
        notice("  --json lists them all.")


def _save(comparison: Compared[Any], lab: LabFlags) -> None:
    texts: dict[str, Callable[[Any], str]] = {
        "csv": results_csv,
        "identity_csv": identities_csv,
        "latex": Compared.to_latex,
    }
    for name, path in lab.given(*texts).items():
        with written_whole(path) as partial:
            partial.write_text(texts[name](comparison), encoding="utf-8", newline="")
    if lab.scores:
        comparison.save_scores(lab.scores)
    if lab.report:
        from hsgcore.report.page import save_report

        save_report(comparison, lab.report, faces=lab.faces, command=command_line())
    if lab.plots:
        from hsgcore.report.plots import save_plots

        save_plots(comparison, lab.plots, faces=lab.faces)
    for path in lab.given(*_ENDINGS, "plots").values():
        notice(f"Saved {path}")
