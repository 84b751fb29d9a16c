"""The flags, the run and the files that `hsg evaluate` and `hsg compare` share."""

import functools
import inspect
import os
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hsgcore.cli import SOME_IMAGES_UNUSED
from hsgcore.cli.console import JsonFlag, notice, progress_display
from hsgcore.cli.scheduler import SchedulerFlag, connected
from hsgcore.errors import InputError, RecipeError

if TYPE_CHECKING:
    from hsgcore.evaluation import Comparison, Experiment

SourceArgument = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A folder per identity, a list or an array file.")
]
_MOST_DUPLICATES_NAMED = 10


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning)


@dataclass
class LabFlags:
    probes: Annotated[str | None, _option("SOURCE", "Without it, SOURCE is split.")] = None
    per_person: Annotated[int | None, _option("K", "Enroll K images of each person.")] = None
    fraction: Annotated[
        float | None, _option("SHARE", "Enroll this share of each person's images; 0.5 if unset.")
    ] = None
    folds: Annotated[int | None, _option("K", "Cross-validate in K folds.")] = None
    repeats: Annotated[int | None, _option("N", "Repeat with N seeds.")] = None
    withhold: Annotated[
        str | None, _option("PEOPLE", "Leave people out as strangers, such as 10 or 25%.")
    ] = None
    sizes: Annotated[
        str | None, _option("PEOPLE,...", "Also try smaller galleries, such as 10,20 or 25%,50%.")
    ] = None
    false_accept_rate: Annotated[
        float | None, _option("RATE", "The share of strangers that may be named; 0.01 if unset.")
    ] = None
    as_json: JsonFlag = False
    details: Annotated[
        bool, typer.Option("--details", help="Add each identity's results and, to JSON, curves.")
    ] = False
    csv: Annotated[Path | None, _option("FILE.csv", "Save the results.")] = None
    identity_csv: Annotated[Path | None, _option("FILE.csv", "Save each identity's.")] = None
    report: Annotated[Path | None, _option("FILE.html", "Save one self-contained page.")] = None
    faces: Annotated[bool, typer.Option(help="Whether the report and plots show faces.")] = True
    plots: Annotated[Path | None, _option("FOLDER", "Save the plots as PNG, SVG and PDF.")] = None
    scheduler: SchedulerFlag = None

    def protocol_changes(self) -> dict[str, Any]:
        keys = ("per_person", "fraction", "folds", "repeats", "withhold")
        changes = {key: getattr(self, key) for key in keys if getattr(self, key) is not None}
        if self.sizes is not None:
            changes["sizes"] = self.sizes.replace(",", " ").split()
        return changes


def with_lab_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Put the fields of `LabFlags` in the place of a command's parameter `lab`."""
    added = inspect.signature(LabFlags).parameters
    parameters = []
    for own in inspect.signature(command).parameters.values():
        spliced = [each.replace(kind=own.kind) for each in added.values()]
        parameters += spliced if own.name == "lab" else [own]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        lab = LabFlags(**{name: arguments.pop(name) for name in added})
        command(**arguments, lab=lab)

    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return wrapper


def command_line() -> str:
    from hsgcore.sources import printable

    return printable(shlex.join(["hsg", *sys.argv[1:]]))


def run(
    experiment: "Experiment",
    source: str,
    lab: LabFlags,
    cached: bool,
    show: Callable[["Comparison"], None],
) -> None:
    """Run the experiment, `show` the results, save what was asked for, and set the exit status."""
    from hsgcore.evaluation import Cache, run_experiment

    _check_destinations(lab, [source, lab.probes])
    experiment = replace(experiment, protocol=experiment.protocol.changed(lab.protocol_changes()))
    if lab.false_accept_rate is not None:
        experiment = replace(experiment, false_accept_rate=lab.false_accept_rate)
    cache = Cache() if cached else None
    with connected(lab.scheduler) as client, progress_display() as progress:
        comparison = run_experiment(
            experiment, source, lab.probes, cache=cache, progress=progress, client=client
        )
    if cache and cache.problem:
        notice(f"The cache was not used: {cache.problem}. `hsg cache --clear` removes it.")
    _tell_what_was_left_out(comparison)
    try:
        show(comparison)
    finally:  # A closed pipe, as after `| head`, must not cost the files.
        _save(comparison, lab)
    if comparison.failures:
        raise typer.Exit(SOME_IMAGES_UNUSED)


def _check_destinations(lab: LabFlags, inputs: list[str | None]) -> None:
    """Now, rather than after the work. A slip must not write over a list or an image."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path, endings in (
        (lab.csv, (".csv",)),
        (lab.identity_csv, (".csv",)),
        (lab.report, (".html", ".htm")),
    ):
        if path is None:
            continue
        if os.path.realpath(path) in taken:
            raise RecipeError(f"{path} is already an input or an output of this command")
        if path.suffix.lower() not in endings:
            raise RecipeError(f"{path}: this file's name must end in {endings[0]}")
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"cannot write {path}: give a file's name in a folder that exists")
        taken.add(os.path.realpath(path))
    if lab.plots and lab.plots.exists() and not lab.plots.is_dir():
        raise InputError(f"--plots needs a folder, and {lab.plots} is a file")


def _tell_what_was_left_out(comparison: "Comparison") -> None:
    from hsgcore.evaluation.wording import counted

    if comparison.resumed:
        notice(f"Took {counted(comparison.resumed, 'finished trial')} from the cache.")
    if skipped := comparison.data.skipped:
        notice(f"Skipped {counted(skipped, 'stray file')}.")
    for path, reason in comparison.failures:
        notice(f"Not used: {path}: {reason}")
    if duplicates := comparison.duplicates:
        notice(f"Left out {counted(len(duplicates), 'probe')} that the gallery also holds:")
        for probe, twin in duplicates[:_MOST_DUPLICATES_NAMED]:
            notice(f"  {probe} is the same image as {twin}")
        if len(duplicates) > _MOST_DUPLICATES_NAMED:
            notice("  --json lists them all.")


def _save(comparison: "Comparison", lab: LabFlags) -> None:
    from hsgcore.evaluation.export import identities_csv, results_csv

    for path, as_text in ((lab.csv, results_csv), (lab.identity_csv, identities_csv)):
        if path:
            path.write_text(as_text(comparison), encoding="utf-8", newline="")
    if lab.report:
        from hsgcore.report.page import save_report

        save_report(comparison, lab.report, faces=lab.faces, command=command_line())
    if lab.plots:
        from hsgcore.report.plots import save_plots

        save_plots(comparison, lab.plots, faces=lab.faces)
    for path in filter(None, (lab.csv, lab.identity_csv, lab.report, lab.plots)):
        notice(f"Saved {path}")
