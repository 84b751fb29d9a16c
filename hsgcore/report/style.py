"""The look that all plots share, and saving them."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from hsgcore._util.text import escaped
from hsgcore.errors import RecipeError

FORMATS = ("png", "svg", "pdf")
INK, MUTED, FAINT = "#1c2430", "#667085", "#e4e7ec"
# Okabe and Ito's colours, which colour-blind readers can tell apart, and three more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#6a3d9a", "#8c6d31", "#525b69"),
)

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # A name with dollar signs stays text.
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "hsgcore",
    "pdf.fonttype": 42,
    "font.size": 9.5,
    "text.color": INK,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 160,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 11,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#c3c9d3",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.7,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.9,
    "lines.markersize": 4.5,
}


@contextmanager
def styled() -> Iterator[None]:
    """Figures are both made and saved inside this."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def label(name: object, most: int = 48) -> str:
    """A name on one line, short enough to leave room for the plot."""
    text = escaped(str(name))
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}"


def format_of(destination: str | os.PathLike[str]) -> str:
    kind = Path(destination).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise RecipeError(f"{destination}: a plot's name must end in .png, .svg or .pdf")
    return kind


def rendered(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind)
    return buffer.getvalue()
