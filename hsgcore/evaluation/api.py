"""The functions that run an evaluation."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hsgcore._util.threads import Progress, no_progress
from hsgcore.engine import Engine
from hsgcore.evaluation.cache import Cache
from hsgcore.evaluation.comparison import Comparison
from hsgcore.evaluation.data import Data, SourceLike
from hsgcore.evaluation.experiment import Contender, Experiment, named_recipes
from hsgcore.evaluation.outcome import Outcome
from hsgcore.evaluation.protocols import Protocol, Split
from hsgcore.evaluation.runner import MapJobs, Runner
from hsgcore.evaluation.summary import Evaluation
from hsgcore.recipe import DEFAULT_PRESET, Recipe, RecipeLike
from hsgcore.search.acceptance import DEFAULT_FALSE_ACCEPT_RATE


def evaluate(
    source: SourceLike,
    probes: SourceLike | None = None,
    *,
    protocol: Protocol | None = None,
    false_accept_rate: float | None = None,
    cache: Cache | None = None,
    progress: Progress = no_progress,
    client: Any = None,
    **recipe: Any,
) -> Evaluation:
    """Measure one recipe, given by the keywords that `Engine` takes.

    A source is a path, or `hsgcore.sources.array_source(images, identities)`.
    """
    named = {recipe.get("preset") or DEFAULT_PRESET: Recipe.build(**recipe)}
    comparison = compare(
        source,
        named,
        probes,
        protocol=protocol,
        false_accept_rate=false_accept_rate,
        cache=cache,
        progress=progress,
        client=client,
    )
    return comparison.evaluations[0]


def compare(
    source: SourceLike,
    recipes: Iterable[str] | Mapping[str, RecipeLike],
    probes: SourceLike | None = None,
    *,
    grid: Mapping[str, Any] | None = None,
    protocol: Protocol | None = None,
    false_accept_rate: float | None = None,
    baseline: str | None = None,
    **options: Any,
) -> Comparison:
    """Run presets, or recipes by name, on the same splits. `options` are `run_experiment`'s."""
    if not isinstance(recipes, Mapping):
        presets = [recipes] if isinstance(recipes, str) else recipes
        recipes = {preset: {"preset": preset} for preset in presets}
    named = named_recipes(recipes.items())
    experiment = Experiment(
        named,
        dict(grid or {}),
        protocol or Protocol(),
        baseline,
        false_accept_rate=false_accept_rate,
    )
    return run_experiment(experiment, source, probes, **options)


def run_experiment(
    experiment: Experiment,
    source: SourceLike,
    probes: SourceLike | None = None,
    *,
    cache: Cache | None = None,
    progress: Progress = no_progress,
    map_jobs: MapJobs | None = None,
    client: Any = None,
) -> Comparison:
    """With a `cache`, features and finished trials are kept, and a second call resumes.

    `map_jobs(function, trials)` takes the place of `map` for the trials, which pickle.
    With a Dask `client`, its workers extract the features and run the trials.
    """
    contenders = experiment.contenders()
    baseline = experiment.baseline_among(contenders)
    if experiment.protocol.seed is None:
        protocol = replace(experiment.protocol, seed=contenders[0].recipe.seed)
        experiment = replace(experiment, protocol=protocol)
    for contender in contenders:  # A misspelt plugin is named before a large source is listed.
        Engine(recipe=contender.recipe)
    data = Data(source, probes)
    splits = experiment.protocol.splits(data)
    recipes = [contender.recipe for contender in contenders]
    has_strangers = any(
        not np.isin(data.labels[s.probes], data.labels[s.gallery]).all() for s in splits
    )
    # Fitting the acceptor costs several enrollments, which a closed-set grid is mostly spared.
    every_split = has_strangers or not experiment.grid or experiment.false_accept_rate is not None
    runner = Runner(data, recipes, splits, cache, progress, map_jobs, client, every_split)
    rate = experiment.false_accept_rate or DEFAULT_FALSE_ACCEPT_RATE
    evaluations = [
        _summarised(contender, data, splits, outcomes, rate)
        for contender, outcomes in zip(contenders, runner.run(), strict=True)
    ]
    return Comparison(experiment, data, evaluations, baseline, runner.resumed)


def _summarised(
    contender: Contender, data: Data, splits: list[Split], outcomes: list[Outcome], rate: float
) -> Evaluation:
    by_size: dict[int, list[Outcome]] = {}
    for split, outcome in zip(splits, outcomes, strict=True):
        by_size.setdefault(split.people or 0, []).append(outcome)
    whole, *sizes = (by_size[size] for size in sorted(by_size))
    measurable = [each for each in sizes if any(outcome.known.any() for outcome in each)]
    return Evaluation(
        contender, data, whole, rate, [Evaluation(contender, data, o, rate) for o in measurable]
    )
