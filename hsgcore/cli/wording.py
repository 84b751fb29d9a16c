"""How the commands that work on faces write names, scores, boxes and what they left out."""

import math
from collections.abc import Sequence

from hsgcore._util.text import counted, escaped, visible_form
from hsgcore.cli.console import notice

UNKNOWN = "unknown"


def shown_name(identity: str | None) -> str:
    """A stranger is `unknown`, and somebody enrolled under that name is marked as enrolled."""
    if identity is None:
        return UNKNOWN
    if visible_form(identity).casefold() == UNKNOWN:
        return f'"{escaped(identity)}" (enrolled)'
    return escaped(identity)


def shown_score(score: float, needed: float = 0) -> str:
    """Rounded down, so that a refused face never shows the score that was needed."""
    digits = _digits_of(needed)
    return f"{math.floor(score * 10**digits) / 10**digits:.{digits}f}"


def shown_threshold(needed: float) -> str:
    return f"{needed:.{_digits_of(needed)}f}"


def _digits_of(needed: float) -> int:
    return max(4, len(f"{needed:.12f}".rstrip("0")) - len("0."))


def shown_box(box: Sequence[int] | None) -> str:
    return ", ".join(map(str, box)) if box else "-"


def notice_unused(failures: Sequence[object], skipped: int) -> None:
    for failure in failures:
        notice(escaped(f"Not used: {failure}"))
    if skipped:
        files = counted(skipped, "file that is not an image", "files that are not images")
        notice(f"Skipped {files}.")
