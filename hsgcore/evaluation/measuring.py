"""From an experiment and its data to a comparison."""

from typing import Any

import numpy as np

from hsgcore._util.threads import Progress, no_progress
from hsgcore.evaluation.cache import Cache
from hsgcore.evaluation.comparison import Comparison
from hsgcore.evaluation.data import Data
from hsgcore.evaluation.experiment import Contender, Experiment
from hsgcore.evaluation.outcome import Outcome
from hsgcore.evaluation.protocols import Split
from hsgcore.evaluation.runner import MapJobs, Runner
from hsgcore.evaluation.summary import Evaluation
from hsgcore.registry import Registry
from hsgcore.search.acceptance import DEFAULT_FALSE_ACCEPT_RATE


def measure(
    experiment: Experiment,
    data: Data,
    *,
    registry: Registry | None = None,
    cache: Cache | None = None,
    progress: Progress = no_progress,
    map_jobs: MapJobs | None = None,
    client: Any = None,
) -> Comparison:
    """The experiment's recipes are run as they stand."""
    contenders = experiment.contenders(registry)
    baseline = experiment.baseline_among(contenders)
    if experiment.protocol.seed is None:
        protocol = experiment.protocol.changed({"seed": contenders[0].recipe.seed})
        experiment = experiment.changed({"protocol": protocol})
    if experiment.by:
        data.column(experiment.by)  # A misspelt one is refused before the work.
    splits = experiment.protocol.splits(data)
    # Fitting the acceptor costs several enrollments, which a closed-set grid is mostly spared.
    scores_every_split = (
        not experiment.grid
        or experiment.false_accept_rate is not None
        or any(_has_strangers(data, split) for split in splits)
    )
    recipes = [contender.pinned for contender in contenders]
    runner = Runner(
        data, recipes, splits, registry, cache, progress, map_jobs, client, scores_every_split
    )
    rate = experiment.false_accept_rate or DEFAULT_FALSE_ACCEPT_RATE
    evaluations = [
        _summarised(contender, data, splits, outcomes, rate)
        for contender, outcomes in zip(contenders, runner.run(), strict=True)
    ]
    return Comparison(experiment, data, evaluations, baseline, runner.resumed)


def _has_strangers(data: Data, split: Split) -> bool:
    return not np.isin(data.labels[split.probes], data.labels[split.gallery]).all()


def _summarised(
    contender: Contender, data: Data, splits: list[Split], outcomes: list[Outcome], rate: float
) -> Evaluation:
    by_size: dict[int, list[Outcome]] = {}
    for split, outcome in zip(splits, outcomes, strict=True):
        by_size.setdefault(split.people or 0, []).append(outcome)
    whole, *sizes = (by_size[size] for size in sorted(by_size))
    measurable = [each for each in sizes if any(outcome.known.any() for outcome in each)]
    smaller = [Evaluation(contender, data, each, rate) for each in measurable]
    return Evaluation(contender, data, whole, rate, smaller)
