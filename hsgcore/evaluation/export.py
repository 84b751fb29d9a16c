"""Results as JSON-ready data and as CSV, each with what it takes to repeat them."""

import sys
from typing import Any

from hsgcore._util.text import csv_text
from hsgcore.evaluation.compared import Compared, Record, with_intervals
from hsgcore.evaluation.comparison import Comparison
from hsgcore.evaluation.curves import Curve
from hsgcore.evaluation.experiment import Experiment
from hsgcore.evaluation.pairs.results import PairEvaluation
from hsgcore.evaluation.statistics import Measures
from hsgcore.evaluation.summary import Evaluation


def result_data(
    comparison: Compared[Any], evaluation: Evaluation | PairEvaluation, details: bool
) -> Record:
    """One recipe's results. `details` adds a gallery's curves and each identity."""
    test, contender = comparison.against_baseline.get(evaluation.name), evaluation.contender
    if isinstance(evaluation, PairEvaluation):
        particulars = _pair_data(evaluation)
    else:
        particulars = _gallery_data(evaluation, comparison.experiment, details)
    return {
        "name": evaluation.name,
        **_values(comparison.measures(evaluation)),
        **evaluation.counts,
        "difference": test and test._asdict() | {"verdict": comparison.verdict(evaluation.name)},
        "seconds": evaluation.seconds,
        "unusable": [{"path": path, "reason": reason} for path, reason in evaluation.failures],
        **particulars,
        "grid": contender.point,
        "recipe": contender.recipe.to_dict(),
        "pinned_recipe": contender.pinned.to_dict(),
    }


def comparison_data(comparison: Compared[Any], details: bool = False) -> Record:
    results = [result_data(comparison, each, details) for each in comparison.evaluations]
    return {"baseline": comparison.baseline, "results": results, **run_data(comparison)}


def run_data(comparison: Compared[Any]) -> Record:
    return comparison.provenance | {"peak_memory_bytes": peak_memory()}


def peak_memory() -> int | None:
    """The most memory that this process has held."""
    if sys.platform == "win32":
        return None
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def results_csv(comparison: Compared[Any]) -> str:
    """The comparison's `records`, each with its recipe, protocol, data and versions."""
    recipes = {each.name: each.contender.pinned.to_dict() for each in comparison.evaluations}
    run = {
        "protocol": comparison.experiment.protocol.to_dict(),
        "data": comparison.provenance["data"],
        "versions": comparison.provenance["versions"],
    }
    return csv_text(
        [{**row, "recipe": recipes[row["name"]], **run} for row in comparison.records()]
    )


def identities_csv(comparison: Comparison) -> str:
    """A row for each recipe and identity."""
    return csv_text(
        [
            {"name": evaluation.name, **person._asdict()}
            for evaluation in comparison.evaluations
            for person in evaluation.identities
        ]
    )


def _gallery_data(evaluation: Evaluation, experiment: Experiment, details: bool) -> Record:
    data = {
        "false_accept_rate": evaluation.false_accept_rate,
        "rank1_by_split": evaluation.rank1_by_split,
        "by_size": [e.counts | with_intervals({"rank1": e.rank()}) for e in evaluation.smaller],
        "memory_bytes": evaluation.memory,
        "duplicates": _copies(evaluation.duplicates),
        "near_duplicates": _copies(evaluation.near_duplicates),
        "cmc": evaluation.cmc,
    }
    if experiment.by:
        data["by"] = {
            value: {"probes": probes, "strangers": strangers, **_values(measures)}
            for value, (probes, strangers, measures) in evaluation.by(
                experiment.by, experiment.rank
            ).items()
        }
    if details:
        data["roc"] = _outline(evaluation.verification)
        data["open_set"] = _outline(evaluation.open_set)
        data["identities"] = [person._asdict() for person in evaluation.identities]
    return data


def _pair_data(evaluation: PairEvaluation) -> Record:
    return {
        "standard_error": evaluation.standard_error,
        "accuracy_by_fold": evaluation.accuracy_by_fold,
        "thresholds": evaluation.thresholds.tolist(),
        "roc": _outline(evaluation.verification),
    }


def _values(measures: Measures) -> Record:
    intervals = {key: [each.low, each.high] for key, each in measures.items() if each}
    return {key: each and each.value for key, each in measures.items()} | {"intervals": intervals}


def _copies(pairs: list[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"probe": probe, "gallery": enrolled} for probe, enrolled in pairs]


def _outline(curve: Curve | None) -> dict[str, list[float]] | None:
    if curve is None:
        return None
    false, true = curve.outline()
    return {"false_accepts": false.tolist(), "true_accepts": true.tolist()}
