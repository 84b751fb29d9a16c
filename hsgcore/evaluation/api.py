"""The functions that run an evaluation."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from hsgcore._util.threads import Progress, no_progress
from hsgcore.evaluation.cache import Cache
from hsgcore.evaluation.choosing import Arguments, RecipeChooser
from hsgcore.evaluation.comparison import Comparison
from hsgcore.evaluation.data import Data, SourceLike
from hsgcore.evaluation.experiment import Experiment
from hsgcore.evaluation.measuring import measure
from hsgcore.evaluation.pairs.data import PairData
from hsgcore.evaluation.pairs.results import PairComparison, PairEvaluation
from hsgcore.evaluation.pairs.runner import measure_pairs
from hsgcore.evaluation.protocols import Protocol
from hsgcore.evaluation.summary import Evaluation
from hsgcore.recipe import Recipe, RecipeLike
from hsgcore.registry import Registry

Recipes = Iterable[str] | Mapping[str, RecipeLike] | None
"""Presets, or recipes by name. With None, a few presets, or the one that a grid varies."""


def evaluate(
    source: SourceLike,
    probes: SourceLike | None = None,
    *,
    protocol: Protocol | None = None,
    false_accept_rate: float | None = None,
    registry: Registry | None = None,
    cache: Cache | None = None,
    progress: Progress = no_progress,
    client: Any = None,
    **recipe: Any,
) -> Evaluation:
    """Measure one recipe, given by the keywords that `Engine` takes.

    A source is a path, or `hsgcore.sources.array_source(images, identities)`. As in scikit-learn,
    `evaluate(X, y)` takes arrays and their identities.
    """
    data = Data(source, probes)
    recipes = RecipeChooser(data.source, registry).lone(recipe)
    experiment = Experiment(
        recipes=recipes, protocol=protocol or Protocol(), false_accept_rate=false_accept_rate
    )
    return measure(
        experiment, data, registry=registry, cache=cache, progress=progress, client=client
    ).evaluations[0]


def compare(
    source: SourceLike,
    recipes: Recipes = None,
    probes: SourceLike | None = None,
    *,
    grid: Mapping[str, Any] | None = None,
    protocol: Protocol | None = None,
    baseline: str | None = None,
    false_accept_rate: float | None = None,
    by: str | None = None,
    registry: Registry | None = None,
    **options: Any,
) -> Comparison:
    """Run presets, or recipes by name, on the same splits. `options` are `run_experiment`'s."""
    data = Data(source, probes)
    experiment = Experiment(
        recipes=_chosen(recipes, RecipeChooser(data.source, registry), bool(grid)),
        grid=dict(grid or {}),
        protocol=protocol or Protocol(),
        baseline=baseline,
        false_accept_rate=false_accept_rate,
        by=by,
    )
    return measure(experiment, data, registry=registry, **options)


def run_experiment(
    experiment: Experiment,
    source: SourceLike,
    probes: SourceLike | None = None,
    *,
    registry: Registry | None = None,
    **options: Any,
) -> Comparison:
    """The options are `cache`, `progress`, `map_jobs` and `client`.

    With a `cache`, features and finished trials are kept, and a second call resumes.
    `map_jobs(function, trials)` takes the place of `map` for the trials, which pickle.
    With a Dask `client`, its workers extract the features and run the trials.
    """
    data = Data(source, probes)
    recipes = _chosen(experiment.recipes, RecipeChooser(data.source, registry), has_grid=False)
    return measure(experiment.changed({"recipes": recipes}), data, registry=registry, **options)


def evaluate_pairs(
    source: SourceLike,
    pairs: str | os.PathLike[str],
    *,
    folds: int | None = None,
    registry: Registry | None = None,
    cache: Cache | None = None,
    progress: Progress = no_progress,
    client: Any = None,
    **recipe: Any,
) -> PairEvaluation:
    """Measure one recipe on a file of pairs. `folds` is for a file that names none."""
    protocol = Protocol(folds=folds)
    data = PairData(source, pairs, protocol.folds)
    recipes = RecipeChooser(data.source, registry).lone(recipe)
    experiment = Experiment(recipes=recipes, protocol=protocol)
    return measure_pairs(
        experiment, data, registry=registry, cache=cache, progress=progress, client=client
    ).evaluations[0]


def compare_pairs(
    source: SourceLike,
    pairs: str | os.PathLike[str],
    recipes: Recipes = None,
    *,
    grid: Mapping[str, Any] | None = None,
    folds: int | None = None,
    baseline: str | None = None,
    registry: Registry | None = None,
    **options: Any,
) -> PairComparison:
    """`compare` for a file of pairs. The options are `cache`, `progress` and `client`."""
    protocol = Protocol(folds=folds)
    data = PairData(source, pairs, protocol.folds)
    chosen = _chosen(recipes, RecipeChooser(data.source, registry), bool(grid))
    experiment = Experiment(
        recipes=chosen, grid=dict(grid or {}), protocol=protocol, baseline=baseline
    )
    return measure_pairs(experiment, data, registry=registry, **options)


def _chosen(recipes: Recipes, chooser: RecipeChooser, has_grid: bool) -> dict[str, Recipe]:
    if recipes is None:
        return chooser.usual({}, has_grid)
    if not isinstance(recipes, Mapping):
        presets = [recipes] if isinstance(recipes, str) else recipes
        recipes = {preset: {"preset": preset} for preset in presets}
    return chooser.named((name, _arguments(recipe)) for name, recipe in recipes.items())


def _arguments(recipe: RecipeLike) -> Arguments:
    return recipe if isinstance(recipe, Mapping) else {"recipe": recipe}
