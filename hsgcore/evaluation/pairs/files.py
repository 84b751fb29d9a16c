"""Reading a file of pairs: LFW's format, or a list with two paths and a truth column."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hsgcore.errors import InputError
from hsgcore.evaluation.data import SourceLike, labelled_source
from hsgcore.sources import Sample, Source, clean_identity, printable
from hsgcore.sources.list_files import ListFile, Row, find_column

MAX_PAIRS = 1_000_000

_TRUTH_HEADINGS = ("same", "issame", "match", "ismatch", "truth", "genuine", "label", "target")
_TRUTHS = dict.fromkeys(("1", "true", "yes", "same", "match", "genuine"), True) | dict.fromkeys(
    ("0", "-1", "false", "no", "different", "mismatch", "impostor"), False
)
_NUMBER = re.compile(r"[0-9]{1,9}")


class Pair(NamedTuple):
    first: Sample
    second: Sample
    same: bool
    fold: str | None


def read_pairs(images: SourceLike, path: str) -> tuple[Source, list[Pair]]:
    """The source that holds the images, and the pairs."""
    table = ListFile(path)
    rows = [
        Row(line, cells[0].split() if len(cells) == 1 else cells)
        for line, cells in islice(table.rows(), MAX_PAIRS + 2)
    ]
    if len(rows) > MAX_PAIRS + 1:
        raise InputError(f"{table.name} is past the limit of {MAX_PAIRS:,} pairs")
    if len(rows) < 2:
        raise InputError(f"{table.name} holds too few pairs")
    if len(rows[0].cells) <= 2 and all(map(_NUMBER.fullmatch, rows[0].cells)):
        source = labelled_source(images)
        return source, _lfw_pairs(table, rows, source)
    if isinstance(images, Source) or not os.path.isdir(images):
        raise InputError(f"{table.name} lists paths, so the source must be the images' folder")
    folder = os.fspath(images)
    return Source(printable(folder), []), _listed_pairs(table, rows, folder)


def _lfw_pairs(table: ListFile, rows: list[Row], source: Source) -> list[Pair]:
    """The first line gives the folds, if there are several, and the pairs of each kind in one."""
    *_, folds, each = [1, *map(int, rows[0].cells)]
    if len(rows) - 1 != 2 * folds * each:
        raise InputError(
            f"{table.name} has {len(rows) - 1:,} pairs, "
            f"but its first line promises {2 * folds * each:,}"
        )
    images = _numbered_images(source)

    def image(row: Row, name: str, number: str) -> Sample:
        key = clean_identity(name), int(number) if _NUMBER.fullmatch(number) else -1
        if key not in images:
            raise InputError(f"{table.where(row)}: {source.name} has no image {number} of {name}")
        return images[key]

    pairs = []
    for place, row in enumerate(rows[1:]):
        match row.cells:
            case [name, first, second]:
                other = name
            case [name, first, other, second]:
                pass
            case _:
                raise InputError(f"{table.where(row)}: write `name i j` or `name i other j`")
        fold = str(place // (2 * each))
        pairs.append(Pair(image(row, name, first), image(row, other, second), name == other, fold))
    return pairs


def _numbered_images(source: Source) -> dict[tuple[str, int], Sample]:
    """Images go by the number in NAME_0001.jpg; where none is so named, by their order from 1."""
    by_file_name, by_order = {}, {}
    counts: dict[str, int] = defaultdict(int)
    for sample in source.samples:
        name = str(sample.identity)
        counts[name] += 1
        by_order[name, counts[name]] = sample
        person, _, number = Path(sample.path).stem.rpartition("_")
        if clean_identity(person) == name and _NUMBER.fullmatch(number):
            by_file_name[name, int(number)] = sample
    return by_file_name or by_order


def _listed_pairs(table: ListFile, rows: list[Row], folder: str) -> list[Pair]:
    header = []
    if not _path_columns(table, rows[:1], folder):
        header, rows = rows[0].cells, rows[1:]
    fold, truth = find_column(header, ("fold",)), find_column(header, _TRUTH_HEADINGS)
    if truth is None:
        columns = (column for column in range(len(rows[0].cells)) if column != fold)
        truth = next((c for c in columns if all(r.cell(c).lower() in _TRUTHS for r in rows)), None)
    paths = [column for column in _path_columns(table, rows[:50], folder) if column != truth]
    if truth is None or len(paths) < 2:
        raise InputError(
            f"{table.name} is not in LFW's format, so each row needs two paths "
            "and then 1 for the same person or 0 for two people"
        )
    pairs = []
    for row in rows:
        if (same := _TRUTHS.get(row.cell(truth).lower())) is None:
            raise InputError(f"{table.where(row)}: write 1 or 0, not {row.cell(truth)!r}")
        first, second = (_located(table, row, column, folder) for column in paths[:2])
        pairs.append(Pair(first, second, same, None if fold is None else row.cell(fold)))
    return pairs


def _path_columns(table: ListFile, rows: list[Row], folder: str) -> list[int]:
    def holds_path(cell: str) -> bool:
        return bool(table.path_evidence(cell)) or os.path.isfile(os.path.join(folder, cell))

    columns = range(len(rows[0].cells))
    return [column for column in columns if any(holds_path(row.cell(column)) for row in rows)]


def _located(table: ListFile, row: Row, column: int, folder: str) -> Sample:
    """A path is relative to the folder, or else to the list."""
    sample = table.sample(row, column)
    file = os.path.normpath(os.path.join(folder, row.cell(column).replace("\\", "/")))
    return replace(sample, path=printable(file), content=file) if os.path.isfile(file) else sample
