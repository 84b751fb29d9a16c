"""One self-contained HTML page for a comparison."""

import base64
import io
import os
from typing import Any

import jinja2
from PIL import Image

from hsgcore._util.files import written_whole
from hsgcore._util.text import escaped
from hsgcore.evaluation import Comparison, wording
from hsgcore.evaluation.compared import Compared
from hsgcore.report.faces import Shown, worst_mistakes
from hsgcore.report.plots import colours, featured, plots
from hsgcore.report.style import rendered, styled

_MOST_LISTED = 200


def save_report(
    comparison: Compared[Any],
    destination: str | os.PathLike[str],
    faces: bool = True,
    command: str | None = None,
) -> None:
    """The page runs no script and fetches nothing. Without `faces` it pictures nobody."""
    with styled():
        drawn = [
            (plot, _data_address("image/svg+xml", rendered(plot.figure, "svg")))
            for plot in plots(comparison, faces)
        ]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = "galleries.html" if isinstance(comparison, Comparison) else "pairs.html"
    page = environment.get_template(template).render(
        comparison=comparison,
        best=max(comparison.evaluations, key=lambda each: comparison.hits(each).mean()),
        featured=featured(comparison),
        colours=colours(comparison),
        plots=drawn,
        command=command,
        most_listed=_MOST_LISTED,
        wording=wording,
        worst_mistakes=worst_mistakes,
        thumbnail=_thumbnail if faces else lambda shown: None,
        file_name=os.path.basename,
    )
    with written_whole(destination) as partial:
        partial.write_text(page, encoding="utf-8", errors="backslashreplace")


def _visible(value: object) -> object:
    """Plain text with its hidden characters spelt out. Markup, a subclass of str, passes."""
    return escaped(value) if type(value) is str else value


def _thumbnail(shown: Shown) -> str | None:
    if (crop := shown.crop()) is None:
        return None
    buffer = io.BytesIO()
    Image.fromarray(crop).save(buffer, "JPEG", quality=88)
    return _data_address("image/jpeg", buffer.getvalue())


def _data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
