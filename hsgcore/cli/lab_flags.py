"""The flags that `hsg evaluate` and `hsg compare` share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from hsgcore.cli.console import JsonFlag
from hsgcore.cli.scheduler import SchedulerFlag

SourceArgument = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE",
        help="A folder with a sub-folder for each person, a list or an array file.",
    ),
]


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning)


@dataclass
class LabFlags:
    probes: Annotated[
        str | None, _option("SOURCE", "The images to identify. Without it, SOURCE is split.")
    ] = None
    pairs: Annotated[
        str | None,
        _option("FILE", "Verify pairs of images, from LFW's format or rows of path,path,1 or 0."),
    ] = None
    per_person: Annotated[int | None, _option("K", "Enroll K images of each person.")] = None
    fraction: Annotated[
        float | None, _option("SHARE", "Enroll this share of each person's images; 0.5 if unset.")
    ] = None
    folds: Annotated[int | None, _option("K", "Cross-validate in K folds.")] = None
    repeats: Annotated[int | None, _option("N", "Repeat the run with N seeds.")] = None
    withhold: Annotated[
        str | None, _option("PEOPLE", "Leave people out as strangers, such as 10 or 25%.")
    ] = None
    sizes: Annotated[
        str | None, _option("PEOPLE,...", "Also try smaller galleries, such as 10,20 or 25%,50%.")
    ] = None
    false_accept_rate: Annotated[
        float | None, _option("RATE", "The share of strangers that may be named; 0.01 if unset.")
    ] = None
    by: Annotated[
        str | None, _option("COLUMN", "Break the results down by a column of the probes' list.")
    ] = None
    as_json: JsonFlag = False
    details: Annotated[
        bool, typer.Option("--details", help="Show each person's results, and in JSON the curves.")
    ] = False
    csv: Annotated[
        Path | None, _option("FILE.csv", "Write a CSV file with a row for each recipe.")
    ] = None
    identity_csv: Annotated[
        Path | None, _option("FILE.csv", "Write a CSV file with a row for each person.")
    ] = None
    scores: Annotated[
        Path | None,
        _option("FILE.csv", "Write a CSV file with a row for each probe and ranked person."),
    ] = None
    latex: Annotated[Path | None, _option("FILE.tex", "Write the results as a LaTeX table.")] = None
    report: Annotated[
        Path | None, _option("FILE.html", "Write a web page with tables, curves and mistakes.")
    ] = None
    faces: Annotated[bool, typer.Option(help="Whether the report and plots show faces.")] = True
    plots: Annotated[Path | None, _option("FOLDER", "Write the plots as PNG, SVG and PDF.")] = None
    scheduler: SchedulerFlag = None

    def given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def protocol_changes(self) -> dict[str, Any]:
        changes = self.given("per_person", "fraction", "folds", "repeats", "withhold")
        if self.sizes is not None:
            changes["sizes"] = self.sizes.replace(",", " ").split()
        return changes


def with_lab_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Put the fields of `LabFlags` in the place of a command's parameter `lab`."""
    added = inspect.signature(LabFlags).parameters
    parameters = []
    for parameter in inspect.signature(command).parameters.values():
        spliced = [each.replace(kind=parameter.kind) for each in added.values()]
        parameters += spliced if parameter.name == "lab" else [parameter]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        lab = LabFlags(**{name: arguments.pop(name) for name in added})
        command(**arguments, lab=lab)

    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return wrapper
