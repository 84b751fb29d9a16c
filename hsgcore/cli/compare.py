"""`hsg compare`, and the list of the experiments that it can run by name."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hsgcore.cli.console import print_json, print_table
from hsgcore.cli.lab_flags import LabFlags, SourceArgument, with_lab_flags
from hsgcore.cli.recipe_flags import with_recipe_flags
from hsgcore.errors import RecipeError, suggestion


@with_recipe_flags
@with_lab_flags
def compare(
    source: SourceArgument,
    *,
    preset: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A preset to compare. Give it once for each."),
    ] = None,
    recipe: Annotated[
        list[Path] | None, typer.Option(metavar="FILE.toml", help="A recipe file to compare.")
    ] = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="Vary a setting: keep=2,3 or eigenface.drop=0,3."),
    ] = None,
    experiment: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="Run an experiment: a name from `hsg experiments`, a TOML file, or earlier JSON.",
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The recipe to test the others against; the first if unset."
        ),
    ] = None,
    rank: Annotated[
        int | None, typer.Option(metavar="N", help="Test the identification rate at this rank.")
    ] = None,
    lab: LabFlags,
    cache: Annotated[bool, typer.Option(help="Keep features and results for later runs.")] = True,
    flags: dict[str, Any],
) -> None:
    """Run several recipes on the same splits, with intervals and paired tests.

    Flags such as --keep change every recipe. With none named, eigenface, whitened, paper and
    default are compared, and for whole photos also photo. A lone --grid varies the recipe that
    `hsg evaluate` would choose.
    """
    from hsgcore.cli.lab import command_line, run
    from hsgcore.cli.tables import print_comparison
    from hsgcore.evaluation import Experiment
    from hsgcore.evaluation.choosing import RecipeChooser
    from hsgcore.evaluation.compared import Compared
    from hsgcore.evaluation.export import comparison_data
    from hsgcore.evaluation.grid import flattened, parse_axes
    from hsgcore.recipe import Recipe

    planned = Experiment.load(experiment) if experiment else Experiment(recipes={})
    changes: dict[str, Any] = {
        "grid": planned.grid | flattened(parse_axes(grid or [])),
        "baseline": baseline or planned.baseline,
        "rank": planned.rank if rank is None else rank,
    }
    if "seed" in flags:
        changes["protocol"] = planned.protocol.changed({"seed": flags["seed"]})
    planned = planned.changed(changes)
    if clash := sorted(set(planned.grid) & set(flags)):
        raise RecipeError(f"{clash[0]} is both set and varied; to change its values, use --grid")
    named: list[tuple[str, dict[str, Any]]] = [
        *((name, {"recipe": each}) for name, each in planned.recipes.items()),
        *_in_the_order_given(preset or [], recipe or []),
    ]

    def recipes(chooser: RecipeChooser) -> dict[str, Recipe]:
        if not named:
            return chooser.usual(flags, bool(planned.grid))
        return chooser.named((name, flags | arguments) for name, arguments in named)

    def show(comparison: Compared[Any]) -> None:
        if lab.as_json:
            print_json(comparison_data(comparison, lab.details) | {"command": command_line()})
        else:
            print_comparison(comparison, lab.details, command_line())

    run(planned, recipes, source, lab, cache, show)


def _in_the_order_given(presets: list[str], files: list[Path]) -> list[tuple[str, dict[str, Any]]]:
    """Each recipe's name and arguments. Only `sys.argv` tells how the two flags interleave."""
    stems = [*presets, *(path.stem for path in files)]
    waiting: dict[str, list[tuple[str, dict[str, Any]]]] = {
        "preset": [(name, {"preset": name}) for name in presets],
        "recipe": [
            (path.stem if stems.count(path.stem) == 1 else str(path), {"recipe": path})
            for path in files
        ],
    }
    ordered = []
    for word in sys.argv:
        if (flag := re.match(r"--(preset|recipe)(=|$)", word)) and waiting[flag[1]]:
            ordered.append(waiting[flag[1]].pop(0))
    return [*ordered, *waiting["preset"], *waiting["recipe"]]


def experiments(
    name: Annotated[str | None, typer.Argument(help="Print this experiment's file.")] = None,
) -> None:
    """List the experiments that `hsg compare --experiment NAME` runs."""
    from hsgcore.evaluation.experiment import shipped_experiments
    from hsgcore.recipe import read_toml

    shipped = shipped_experiments()
    if name is None:
        print_table(["Name", "Title"], [[n, read_toml(p)["title"]] for n, p in shipped.items()])
    elif name in shipped:
        print(shipped[name].read_text(encoding="utf-8"), end="")
    else:
        raise RecipeError(f"unknown experiment {name!r}. {suggestion(name, shipped)}")
