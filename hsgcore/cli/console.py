"""Results to standard output; notices and progress to standard error."""

import json
import re
import shlex
import sys
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from hsgcore._util.text import escaped

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]

_NUMBER = re.compile(r"[-+]?[\d,]*\.?\d+%?|-|")
_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_REDRAWS, _SECONDS_BETWEEN_LOG_LINES = 0.1, 5.0
_CLEAR_LINE = "\r\x1b[K"


def inert(text: str) -> str:
    """`escaped` for text of several lines."""
    return "\n".join(map(escaped, text.split("\n")))


def notice(message: str) -> None:
    clear = _CLEAR_LINE if sys.stderr.isatty() else ""
    print(clear + inert(message), file=sys.stderr)


def shell_command(*arguments: str) -> str:
    """An `hsg` command that can be pasted into a POSIX shell, whatever its arguments hold."""
    return " ".join(["hsg", *map(_shell_word, arguments)])


def _shell_word(word: str) -> str:
    if escaped(word) == word:
        return shlex.quote(word)
    # Only this kind of quoting can spell characters that must not reach the terminal.
    return "$'" + "".join(map(_shell_escape, word.encode(errors="surrogateescape"))) + "'"


def _shell_escape(byte: int) -> str:
    is_plain = 0x20 <= byte < 0x7F and byte not in b"'\\!"
    return chr(byte) if is_plain else f"\\{byte:03o}"


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, with numbers to the right. No cell is ever cut short."""
    body = [[escaped(str(cell)) for cell in row] for row in rows]
    lines = [list(header), *body] if any(header) else body
    columns = list(zip(*lines, strict=True))
    widths = [max(map(_width, column)) for column in columns]
    numeric = [all(_NUMBER.fullmatch(row[i]) for row in body) for i in range(len(columns))]
    for line in lines:
        cells = []
        for cell, width, right in zip(line, widths, numeric, strict=True):
            padding = " " * (width - _width(cell))
            cells.append(padding + cell if right else cell + padding)
        print("  ".join(cells).rstrip())


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c)
    )


@contextmanager
def progress_display() -> Iterator[Any]:
    """A `Progress` that is silent for quick work, then redraws one line, or logs now and then."""
    is_terminal, has_drawn = sys.stderr.isatty(), False
    due = time.monotonic() + _QUIET_SECONDS

    def show(task: str, done: int, total: int) -> None:
        nonlocal due, has_drawn
        replaces_old_task = has_drawn and done == 0
        if (now := time.monotonic()) < due and not replaces_old_task:
            return
        line = escaped(f"{task}: {done:,} of {total:,}" if total > 1 else f"{task}...")
        if is_terminal:
            due, has_drawn = now + _SECONDS_BETWEEN_REDRAWS, True
            print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
        else:
            due = now + _SECONDS_BETWEEN_LOG_LINES
            print(line, file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if has_drawn:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
