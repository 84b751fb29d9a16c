"""Results in words and rounded figures, alike in the terminal and on the page."""

from hsgcore.evaluation.comparison import Comparison
from hsgcore.evaluation.statistics import Difference, Estimate
from hsgcore.evaluation.summary import Evaluation

_ANSWERS = {
    "named": "Named rightly",
    "misnamed": "Named wrongly",
    "false_accepts": "Strangers named",
}


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def measure_name(key: str) -> str:
    if key in _ANSWERS:
        return _ANSWERS[key]
    kind, _, rate = key.partition("_at_")
    if rate:
        what = "Verified" if kind == "tar" else "Detected and identified"
        return f"{what} at {100 * float(rate):g}% false accepts"
    return "Equal error rate" if key == "eer" else f"Rank {key.removeprefix('rank')}"


def percent(estimate: Estimate | None, digits: int = 1) -> str:
    return "-" if estimate is None else f"{estimate.value:.{digits}%}"


def interval(estimate: Estimate | Difference, digits: int = 1) -> str:
    form = f"{'+' * isinstance(estimate, Difference)}z.{digits}f"
    return f"{100 * estimate.low:{form}} to {100 * estimate.high:{form}}"


def points(difference: Difference) -> str:
    return f"{100 * difference.value:+z.1f}"


def p_value(difference: Difference) -> str:
    return "<0.001" if difference.p < 0.001 else f"{difference.p:.3f}"


def levels(evaluation: Evaluation) -> str:
    return " > ".join(map(str, evaluation.levels)) if len(evaluation.levels) > 1 else "flat"


def megabytes(size: int) -> str:
    return f"{size / 2**20:,.1f}"


def setting(comparison: Comparison) -> dict[str, str]:
    """What was measured, as labelled lines."""
    first, data = comparison.evaluations[0], comparison.provenance["data"]
    unit = "vector" if comparison.data.source.holds_vectors else "image"
    strangers = f", {first.strangers:,} of them strangers'" if first.strangers else ""
    splits = f"; {len(first.outcomes)} splits" if len(first.outcomes) > 1 else ""
    people = counted(first.people, "person", "people")
    return {
        "Gallery": f"{counted(first.gallery, unit)} of {people}, from {data['source']}",
        "Probes": f"{counted(first.probes, unit)}{strangers}"
        + (f", from {data['probes']}" if data["probes"] else ""),
        "Protocol": comparison.protocol + splits,
    }
