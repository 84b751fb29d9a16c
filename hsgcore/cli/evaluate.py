"""`hsg evaluate`."""

from typing import Annotated, Any

import typer

from hsgcore.cli.console import print_json
from hsgcore.cli.lab_flags import LabFlags, SourceArgument, with_lab_flags
from hsgcore.cli.recipe_flags import with_recipe_flags


@with_recipe_flags
@with_lab_flags
def evaluate(
    source: SourceArgument,
    *,
    lab: LabFlags,
    cache: Annotated[bool, typer.Option(help="Keep features and results for later runs.")] = False,
    flags: dict[str, Any],
) -> None:
    """Measure how well a recipe identifies labelled faces.

    Without --probes or --pairs, a random half of each person's images is enrolled, and the rest
    are identified.
    """
    from hsgcore.cli.lab import command_line, run
    from hsgcore.cli.tables import print_evaluation
    from hsgcore.evaluation import Experiment
    from hsgcore.evaluation.compared import Compared
    from hsgcore.evaluation.export import result_data, run_data

    def show(comparison: Compared[Any]) -> None:
        if lab.as_json:
            result = result_data(comparison, comparison.evaluations[0], lab.details)
            print_json(result | run_data(comparison) | {"command": command_line()})
        else:
            print_evaluation(comparison, lab.details, command_line())

    run(Experiment(recipes={}), lambda chooser: chooser.lone(flags), source, lab, cache, show)
