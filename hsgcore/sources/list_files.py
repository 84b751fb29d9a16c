"""The rows of a text table that names images, in whichever dialect it was written."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from hsgcore._util.locked_files import is_locked
from hsgcore.errors import InputError
from hsgcore.sources.formats import SUPPORTED, has_picture_name, has_video_name
from hsgcore.sources.samples import Sample, printable

MAX_BYTES = 2**30
"""Room for ten million rows."""

PATH_HEADINGS = ("path", "filepath", "imagepath", "file", "filename", "image", "photo", "img")
_ROWS_TO_JUDGE_BY = 50


class PathEvidence(IntEnum):
    """How surely a cell is an image's path."""

    NONE = 0
    SLASH = 1
    PICTURE_NAME = 2
    EXISTS = 3


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class ListFile:
    """A UTF-8 table, parted by commas, semicolons or tabs, with paths relative to itself."""

    def __init__(self, path: str) -> None:
        self.name = printable(path)
        self._text = _read_text(path)
        self._folder = os.path.dirname(path)
        if os.path.realpath(self._folder) != os.path.abspath(self._folder):
            self._folder = os.path.realpath(self._folder)  # So that `..` follows links.
        self.delimiter = max(",;\t", key=self._fitness)

    def rows(self) -> Iterator[Row]:
        """The rows that hold something, less comments and trailing empty cells."""
        return self._rows(self.delimiter)

    def first_rows(self) -> list[Row]:
        """Enough rows to tell the layout by."""
        return list(islice(self.rows(), _ROWS_TO_JUDGE_BY))

    def where(self, row: Row) -> str:
        return f"{self.name}, line {row.line}"

    def sample(
        self,
        row: Row,
        column: int,
        identity: str | None = None,
        further_cells: tuple[tuple[str, str], ...] = (),
    ) -> Sample:
        """The image that a cell names."""
        where, path = self.where(row), row.cell(column)
        if "\n" in path or "\n" in (identity or ""):
            raise InputError(f"{where}: a quoted value runs on past the end of the line")
        if not path:
            raise InputError(f"{where} has no path")
        file = self._locate(path)
        return Sample(printable(file), identity, file, where, further_cells)

    def path_evidence(self, *cells: str) -> PathEvidence:
        """That of the likeliest of the cells."""
        if any(os.path.isfile(self._locate(cell)) for cell in cells):
            return PathEvidence.EXISTS
        if any(has_picture_name(cell) or has_video_name(cell) for cell in cells):
            return PathEvidence.PICTURE_NAME
        has_slash = any("/" in cell or "\\" in cell for cell in cells)
        return PathEvidence.SLASH if has_slash else PathEvidence.NONE

    def _rows(self, delimiter: str) -> Iterator[Row]:
        reader = csv.reader(io.StringIO(self._text), delimiter=delimiter, skipinitialspace=True)
        line = 1
        try:
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                while cells and not cells[-1]:
                    cells.pop()
                if cells and not self._is_comment(cells):
                    yield Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.name}, line {line}: {error}") from None

    def _is_comment(self, cells: list[str]) -> bool:
        if not cells[0].startswith("#") or find_column(cells, PATH_HEADINGS) is not None:
            return False
        return cells[0].startswith("# ") or self.path_evidence(*cells) <= PathEvidence.SLASH

    def _fitness(self, delimiter: str) -> tuple[int, int]:
        """How well a delimiter sets the paths apart, then how many rows it splits."""
        try:
            rows = list(islice(self._rows(delimiter), _ROWS_TO_JUDGE_BY))
        except InputError:
            return -1, 0
        paths = sum(self.path_evidence(*row.cells) for row in rows)
        return paths, sum(len(row.cells) > 1 for row in rows)

    def _locate(self, path: str) -> str:
        plain = os.path.expanduser(path.replace("\\", "/"))
        if plain == path and path.isascii():
            return os.path.normpath(os.path.join(self._folder, path))
        # A Mac writes an accent as two characters, where the list may have one.
        spellings = plain, *(unicodedata.normalize(form, plain) for form in ("NFC", "NFD")), path
        files = [os.path.normpath(os.path.join(self._folder, each)) for each in spellings]
        return next(filter(os.path.exists, files), files[0])


def find_column(header: list[str], headings: tuple[str, ...]) -> int | None:
    """The place of the first of `headings` that is there, ignoring case and punctuation."""
    found = [re.sub(r"[\W_]", "", cell).lower() for cell in header]
    return next((found.index(heading) for heading in headings if heading in found), None)


def _read_text(path: str) -> str:
    name = printable(path)
    if not os.path.isfile(path):
        raise InputError(f"{name}: no such file")
    if is_locked(path):
        raise InputError(f"{name} is a gallery, not a list of images")
    if os.path.getsize(path) > MAX_BYTES:
        raise InputError(f"{name} is past the limit of {MAX_BYTES // 2**30} GiB for a list file")
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
    except UnicodeDecodeError:
        text = None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    if text is None or "\0" in text:
        raise InputError(
            f"{name} is neither UTF-8 text nor a {SUPPORTED} image. Save a list as 'CSV UTF-8'"
        )
    return text
