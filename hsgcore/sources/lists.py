"""List files: a path and an identity on each row, as people and spreadsheets write them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hsgcore.errors import InputError
from hsgcore.sources.list_files import PATH_HEADINGS, ListFile, PathEvidence, Row, find_column
from hsgcore.sources.samples import Sample, Source, clean_identity

# Best first: beside `identity`, a column called `name` or `id` is something else.
_IDENTITY_HEADINGS = ("identity", "label", "person", "subject", "class", "name", "id")
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d\d")


class _Layout(NamedTuple):
    first_line: int
    path: int
    identity: int | None
    width: int
    header: list[str] | None = None


def read_list(path: str, labelled: bool) -> Source:
    table = ListFile(path)
    rows = table.first_rows()
    layout = _layout_by_header(table, rows) or _layout_by_cells(table, rows, labelled)
    return Source(table.name, list(_samples(table, layout, labelled)))


def _samples(table: ListFile, layout: _Layout, labelled: bool) -> Iterator[Sample]:
    further = [
        (column, heading)
        for column, heading in enumerate(layout.header or ())
        if heading and column not in (layout.path, layout.identity)
    ]
    for row in table.rows():
        if row.line < layout.first_line or row.cells == layout.header:
            continue
        if len(row.cells) > layout.width:
            raise InputError(
                f"{table.where(row)} has {len(row.cells)} columns, not {layout.width}. "
                f"Put a value that holds {table.delimiter!r} in double quotes"
            )
        identity = clean_identity(row.cell(layout.identity))
        cells = tuple([(heading, row.cell(column)) for column, heading in further])
        sample = table.sample(row, layout.path, identity or None, cells)
        if labelled and not identity:
            raise InputError(
                f"{table.where(row)} has no identity for {row.cell(layout.path)!r}: write "
                "path,identity on each row, parted by a comma, a semicolon or a tab"
            )
        if _ROUNDED_NUMBER.fullmatch(identity):
            raise InputError(
                f"{table.where(row)}: a spreadsheet has rounded the identity to {identity}, which "
                "could merge two people. Format the column as text and enter it again"
            )
        yield sample


def _layout_by_header(table: ListFile, rows: list[Row]) -> _Layout | None:
    for row in rows:
        if table.path_evidence(*row.cells) > PathEvidence.SLASH:
            break
        path = find_column(row.cells, PATH_HEADINGS)
        identity = find_column(row.cells, _IDENTITY_HEADINGS)
        if path is not None and identity is not None:
            return _Layout(row.line + 1, path, identity, len(row.cells), row.cells)
    return None


def _layout_by_cells(table: ListFile, rows: list[Row], labelled: bool) -> _Layout:
    width = max((len(row.cells) for row in rows), default=0)
    evidence = [
        sum(table.path_evidence(row.cell(column)) for row in rows) for column in range(width)
    ]
    if not any(evidence):
        raise InputError(f"{table.name} lists no images: write path,identity on each row")
    path = evidence.index(max(evidence))
    data = [row for row in rows if _is_data(table, row, path)]
    surely_first = (data or rows)[0]
    # A row that names one of the same people is a missing file, not a header.
    people = {cell for row in data for cell in row.cells if row.cell(path) != cell}
    first = next(row for row in rows if row is surely_first or people.intersection(row.cells))
    others = [column for column, cell in enumerate(first.cells) if cell and column != path]
    if len(others) > 1:
        if labelled:
            raise InputError(
                f"{table.where(first)} has {len(others) + 1} columns: add a header that calls "
                "one 'path' and one 'identity', or quote a name that holds a comma"
            )
        return _Layout(first.line, path, None, width)
    beside_path = path - 1 if path else 1
    identity = others[0] if others else beside_path
    return _Layout(first.line, path, identity, max(path, identity) + 1)


def _is_data(table: ListFile, row: Row, path_column: int) -> bool:
    evidence = table.path_evidence(row.cell(path_column))
    # A title may hold a slash, as in a date, but has no second cell.
    return evidence > PathEvidence.SLASH or (evidence == PathEvidence.SLASH and len(row.cells) > 1)
