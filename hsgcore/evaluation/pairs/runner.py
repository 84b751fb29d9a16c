"""Running every recipe on the same pairs."""

import time
from typing import Any

import numpy as np

from hsgcore._util.threads import Progress, no_progress
from hsgcore.engine import Engine
from hsgcore.errors import RecipeError, argument
from hsgcore.evaluation.cache import Cache
from hsgcore.evaluation.experiment import Experiment
from hsgcore.evaluation.features import SharedFeatures
from hsgcore.evaluation.fingerprints import Fingerprints, digest
from hsgcore.evaluation.pairs.data import PairData
from hsgcore.evaluation.pairs.folds import cross_validate
from hsgcore.evaluation.pairs.results import PairComparison, PairEvaluation
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.reading import Reader
from hsgcore.registry import Registry


def measure_pairs(
    experiment: Experiment,
    data: PairData,
    *,
    registry: Registry | None = None,
    cache: Cache | None = None,
    progress: Progress = no_progress,
    client: Any = None,
) -> PairComparison:
    """With a Dask `client`, its workers extract the features."""
    _refuse_gallery_settings(experiment)
    contenders = experiment.contenders(registry)
    baseline = experiment.baseline_among(contenders)
    engines = [Engine(recipe=each.pinned, registry=registry, client=client) for each in contenders]
    evaluations, extracted_for = [], None
    for contender, engine in zip(contenders, engines, strict=True):
        prints = Fingerprints(engine, contender.pinned, data.source.holds_vectors, bool(cache))
        if prints.features != extracted_for:  # A grid's recipes mostly share their features.
            extracted_for, lasting = prints.features, cache if prints.features_last else None
            reader = Reader.for_new_gallery(engine.composed, data.source)
            shared = SharedFeatures(data, engine, prints.features, lasting, remember=False)
            images = shared.read(reader, np.arange(len(data.samples)), progress)
        started, pipeline = time.perf_counter(), Pipeline(engine.composed, reader.pipeline.layout)
        scores, thresholds = cross_validate(data, pipeline, images, progress)
        seconds = {"extract": images.seconds, "score": time.perf_counter() - started}
        failures = [(data.samples[row].path, reason) for row, reason in images.failures.items()]
        contents = digest(images.digests)
        evaluations.append(
            PairEvaluation(contender, data, scores, thresholds, failures, seconds, contents)
        )
    return PairComparison(experiment, data, evaluations, baseline)


def _refuse_gallery_settings(experiment: Experiment) -> None:
    changed = experiment.model_dump(
        include={"rank", "by", "false_accept_rate"}, exclude_defaults=True
    )
    changed |= experiment.protocol.model_dump(exclude={"folds", "seed"}, exclude_defaults=True)
    for key in changed:
        raise RecipeError(f"{argument(key)} is for a gallery, so it cannot go with pairs")
