"""A table of results, which the terminal, the report, a notebook and LaTeX each show their way."""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from hsgcore._util.text import escaped
from hsgcore.evaluation import wording
from hsgcore.evaluation.statistics import Measures

_MEASURES_WITH_INTERVALS = {"false_accepts"}
"""Besides a table's first measure."""
_LATEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After a row's `\\`, a bracket or a star would be read as its option.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}
_LIGATURES = re.compile(r"([-',])(?=\1)")


class Cell(NamedTuple):
    """Where room is short, a column's notes are shown only if its heading has one."""

    text: str
    note: str = ""


@dataclass
class ResultTable:
    title: str
    header: list[Cell]
    rows: list[list[Cell]]
    name_columns: int = 1
    """So many columns hold text, and the rest figures."""

    @classmethod
    def of_measures(
        cls,
        title: str,
        headings: list[str],
        keys: list[str],
        rows: Iterable[tuple[list[str], Measures]],
    ) -> "ResultTable":
        """Each row is its cells under `headings`, and then its measures under `keys`."""
        header = [Cell(heading) for heading in headings]
        for key in keys:
            has_interval = key == keys[0] or key in _MEASURES_WITH_INTERVALS
            header.append(Cell(wording.heading(key), "95% interval" if has_interval else ""))
        body = [
            [*map(Cell, leading), *(Cell(*wording.figures(key, measures[key])) for key in keys)]
            for leading, measures in rows
        ]
        return cls(title, header, body)

    def lines(self) -> list[list[str]]:
        """The header and the rows as plain text, with notes in columns of their own."""
        return [
            [
                escaped(text)
                for cell, heading in zip(row, self.header, strict=True)
                for text in (cell if heading.note else cell[:1])
            ]
            for row in (self.header, *self.rows)
        ]

    def to_html(self) -> str:
        header, *rows = self.lines()
        lines = [
            "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in line)
            for tag, line in [("th", header), *(("td", row) for row in rows)]
        ]
        caption = f"<caption>{html.escape(escaped(self.title))}</caption>" if self.title else ""
        body = "\n".join(f"<tr>{line}</tr>" for line in lines)
        # The classes keep a notebook from typesetting a name that holds dollar signs.
        return f'<table class="tex2jax_ignore mathjax_ignore">{caption}\n{body}\n</table>'

    def to_latex(self) -> str:
        lines = self.lines()
        header, *rows = (" & ".join(map(latex_text, line)) + r" \\" for line in lines)
        columns = "l" * self.name_columns + "r" * (len(lines[0]) - self.name_columns)
        table = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows]
        return "\n".join([*table, r"\bottomrule", r"\end{tabular}", ""])


def latex_text(text: str) -> str:
    return _LIGATURES.sub(r"\1{}", text.translate(str.maketrans(_LATEX)))
