"""Results as JSON-ready data and as CSV, each with what it takes to repeat them."""

import csv
import io
import json
import sys
from collections.abc import Iterator
from typing import Any

from hsgcore.evaluation.comparison import Comparison
from hsgcore.evaluation.curves import Curve
from hsgcore.evaluation.statistics import Estimate
from hsgcore.evaluation.summary import Evaluation

RANKS = (1, 5, 10)
FALSE_ACCEPT_RATES = (0.001, 0.01, 0.1)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def measures(evaluation: Evaluation, rank: int = 1) -> dict[str, Estimate | None]:
    """Each measure by its key; None where the protocol cannot give it."""
    found: dict[str, Estimate | None] = {
        f"rank{each}": evaluation.rank(each) for each in sorted({*RANKS, rank})
    }
    found |= {key: getattr(evaluation, key) for key in ("named", "misnamed", "false_accepts")}
    found["eer"] = evaluation.verification.eer if evaluation.verification else None
    for prefix, curve in (("tar", evaluation.verification), ("dir", evaluation.open_set)):
        for rate in FALSE_ACCEPT_RATES:
            found[f"{prefix}_at_{rate}"] = curve.rate_at(rate) if curve else None
    return found


def open_set_column(comparison: Comparison) -> dict[str, str]:
    """A table's heading for the open set by its key, if there are strangers enough for one."""
    curves = [each.open_set for each in comparison.evaluations if each.open_set]
    for rate in (0.01, 0.1):
        if any(curve.rate_at(rate) for curve in curves):
            return {f"dir_at_{rate}": f"Open set at {rate:.0%}"}
    return {}


def result_data(comparison: Comparison, evaluation: Evaluation, details: bool) -> dict[str, Any]:
    """One recipe's results. `details` adds the curves and each identity."""
    found = measures(evaluation, comparison.experiment.rank)
    test, recipe = comparison.against_baseline.get(evaluation.name), evaluation.contender.recipe
    data = {
        "name": evaluation.name,
        **{key: estimate and estimate.value for key, estimate in found.items()},
        "false_accept_rate": evaluation.false_accept_rate,
        **_counts(evaluation),
        "intervals": {key: [each.low, each.high] for key, each in found.items() if each},
        "difference": test and test._asdict() | {"verdict": comparison.verdict(evaluation.name)},
        "rank1_by_split": evaluation.rank1_by_split,
        "by_size": [_counts(each) | _spread("rank1", each.rank()) for each in evaluation.smaller],
        "seconds": evaluation.seconds,
        "memory_bytes": evaluation.memory,
        "unusable": [{"path": path, "reason": reason} for path, reason in evaluation.failures],
        "duplicates": [{"probe": own, "gallery": twin} for own, twin in evaluation.duplicates],
        "cmc": evaluation.cmc,
        "grid": evaluation.contender.point,
        "recipe": recipe.to_dict(),
        "pinned_recipe": recipe.pinned().to_dict(),
    }
    if details:
        data["roc"] = _outline(evaluation.verification)
        data["open_set"] = _outline(evaluation.open_set)
        data["identities"] = [person._asdict() for person in evaluation.identities]
    return data


def comparison_data(comparison: Comparison, details: bool = False) -> dict[str, Any]:
    results = [result_data(comparison, each, details) for each in comparison.evaluations]
    return {"baseline": comparison.baseline, "results": results, **run_data(comparison)}


def run_data(comparison: Comparison) -> dict[str, Any]:
    return comparison.provenance | {"peak_memory_bytes": peak_memory()}


def peak_memory() -> int | None:
    """The most memory that this process has held."""
    if sys.platform == "win32":
        return None
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def results_csv(comparison: Comparison) -> str:
    """A row for each recipe and gallery size."""
    provenance = comparison.provenance

    def rows() -> Iterator[dict[str, Any]]:
        for whole in comparison.evaluations:
            test = comparison.against_baseline.get(whole.name)
            for each in (*whole.smaller, whole):
                row: dict[str, Any] = {"name": each.name, **whole.contender.point, **_counts(each)}
                for key, estimate in measures(each, comparison.experiment.rank).items():
                    row |= _spread(key, estimate)
                own_test = test if each is whole else None
                yield row | {
                    "baseline": comparison.baseline,
                    **_spread("difference", own_test and Estimate(*own_test[:3])),
                    "p": own_test and own_test.p,
                    "enroll_seconds": each.enroll_seconds,
                    "probe_milliseconds": each.probe_milliseconds,
                    "memory_bytes": each.memory,
                    "recipe": each.contender.recipe.pinned().to_dict(),
                    "protocol": comparison.experiment.protocol.to_dict(),
                    "data": provenance["data"],
                    "versions": provenance["versions"],
                }

    return _as_csv(list(rows()))


def identities_csv(comparison: Comparison) -> str:
    """A row for each recipe and identity."""
    return _as_csv(
        [
            {"name": evaluation.name, **person._asdict()}
            for evaluation in comparison.evaluations
            for person in evaluation.identities
        ]
    )


def _counts(evaluation: Evaluation) -> dict[str, Any]:
    keys = ("gallery", "people", "probes", "strangers", "levels")
    return {key: getattr(evaluation, key) for key in keys} | {"splits": len(evaluation.outcomes)}


def _spread(key: str, estimate: Estimate | None) -> dict[str, float | None]:
    return dict(zip((key, f"{key}_low", f"{key}_high"), estimate or (None,) * 3, strict=True))


def _outline(curve: Curve | None) -> dict[str, list[float]] | None:
    if curve is None:
        return None
    false, true = curve.outline()
    return {"false_accepts": false.tolist(), "true_accepts": true.tolist()}


def _as_csv(rows: list[dict[str, Any]]) -> str:
    columns = list(dict.fromkeys(key for row in sorted(rows, key=len)[::-1] for key in row))
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(key)) for key in columns] for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, dict | list):
        return json.dumps(value)
    if isinstance(value, str) and (value[:1] in _FORMULA_STARTS or value.lstrip()[:1] == "="):
        return f"'{value}"
    return value
