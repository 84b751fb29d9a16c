"""Results in words and rounded figures, alike in the terminal and on the page."""

from hsgcore.evaluation.statistics import Difference, Estimate

_NAMES = {
    "named": "Named rightly",
    "misnamed": "Named wrongly",
    "false_accepts": "Strangers named",
    "accuracy": "Accuracy",
    "auc": "Area under the ROC",
    "eer": "Equal error rate",
}
_FINE_MEASURES = {"accuracy", "auc", "eer"}


def measure_name(key: str) -> str:
    kind, _, rate = key.partition("_at_")
    if rate:
        what = "Verified" if kind == "tar" else "Detected and identified"
        return f"{what} at {100 * float(rate):g}% false accepts"
    return _NAMES.get(key) or f"Rank {key.removeprefix('rank')}"


def heading(key: str) -> str:
    """A measure's name, short enough for a column."""
    kind, _, rate = key.partition("_at_")
    if rate:
        return f"{'Verified' if kind == 'tar' else 'Open set'} at {100 * float(rate):g}%"
    return key.upper() if key in ("auc", "eer") else measure_name(key)


def figures(key: str, estimate: Estimate | None) -> tuple[str, str]:
    """A measure's value and its interval."""
    digits = 2 if key in _FINE_MEASURES else 1
    return percent(estimate, digits), interval(estimate, digits) if estimate else ""


def percent(estimate: Estimate | None, digits: int = 1) -> str:
    return "-" if estimate is None else f"{estimate.value:.{digits}%}"


def interval(estimate: Estimate | Difference, digits: int = 1) -> str:
    sign = "+" if isinstance(estimate, Difference) else ""
    return f"{100 * estimate.low:{sign}z.{digits}f} to {100 * estimate.high:{sign}z.{digits}f}"


def points(difference: Difference) -> str:
    return f"{100 * difference.value:+z.1f}"


def p_value(difference: Difference) -> str:
    return "<0.001" if difference.p < 0.001 else f"{difference.p:.3f}"


def levels(groups: list[int]) -> str:
    return " > ".join(map(str, groups)) if len(groups) > 1 else "flat"


def megabytes(size: int) -> str:
    return f"{size / 2**20:,.1f}"
