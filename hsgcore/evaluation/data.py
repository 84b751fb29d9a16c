"""The labelled samples of an evaluation, numbered by row."""

import hashlib
import os
import re
from dataclasses import replace
from functools import cached_property

import numpy as np

from hsgcore.contracts import Ints
from hsgcore.errors import InputError, argument, suggestion
from hsgcore.search.labels import numbered
from hsgcore.sources import Sample, Source, array_source, content_digest, read_source

MAX_COLUMN_VALUES = 1000

SourceLike = Source | str | os.PathLike[str]


class Data:
    """The source's samples, then those of the probes if they are given apart."""

    def __init__(self, source: SourceLike, probes: SourceLike | None = None) -> None:
        if not _is_source(source) and probes is not None and not _is_source(probes):
            source, probes = array_source(source, probes), None
        self.source = labelled_source(source)
        self.probes = None if probes is None else labelled_source(probes)
        self.samples = [*self.source.samples, *(self.probes.samples if self.probes else ())]
        self.labels, self.names = numbered(str(sample.identity) for sample in self.samples)
        """The identity of each label."""

    @property
    def skipped(self) -> int:
        """Stray files that were passed over."""
        return self.source.skipped + (self.probes.skipped if self.probes else 0)

    @property
    def unit(self) -> str:
        return "vector" if self.source.holds_vectors else "image"

    def column(self, heading: str) -> tuple[list[str], Ints]:
        """The values in a further column of the probes' list, sorted, and each row's number."""
        listed = self.probes or self.source
        headings = {name for sample in listed.samples for name in sample.columns}
        if not headings:
            raise InputError(
                f"{argument('by', heading)} needs probes from a list with a header and further "
                f"columns, and {listed.name} has none"
            )
        if heading not in headings:
            raise InputError(
                f"{listed.name} has no column {heading!r}. {suggestion(heading, headings)}"
            )
        cells = [sample.columns.get(heading, "") for sample in listed.samples]
        values = sorted(set(cells), key=_numbers_first)
        if len(values) > MAX_COLUMN_VALUES:
            raise InputError(f"{heading!r} is past the limit of {MAX_COLUMN_VALUES:,} values")
        numbers = {value: number for number, value in enumerate(values)}
        unlisted = [-1] * (len(self.samples) - len(cells))
        return values, np.array([*unlisted, *(numbers[cell] for cell in cells)])

    def subset(self, rows: Ints) -> Source:
        """Rows that all come from the source, or all from the probes."""
        apart = self.probes and rows[0] >= len(self.source.samples)
        whole = self.probes if self.probes and apart else self.source
        return replace(whole, samples=[self.samples[row] for row in rows.tolist()])

    @cached_property
    def contents(self) -> list[bytes]:
        return [content_key(sample) for sample in self.samples]


def content_key(sample: Sample) -> bytes:
    """A hash of what a sample holds, found without decoding it."""
    if isinstance(sample.content, np.ndarray):
        return content_digest(sample.content)
    if isinstance(sample.content, bytes):
        return hashlib.sha256(sample.content).digest()
    return file_key(sample.content or sample.path)


def file_key(path: str | os.PathLike[str]) -> bytes:
    if not os.path.isfile(path):
        return b"missing"
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return b"unreadable"


def _is_source(given: object) -> bool:
    return isinstance(given, Source | str | os.PathLike)


def _numbers_first(value: str) -> tuple[float, str]:
    return float(value) if re.fullmatch(r"[-+]?\d*\.?\d+", value) else np.inf, value


def labelled_source(source: SourceLike) -> Source:
    if not _is_source(source):
        raise InputError(
            f"a source is a path or `hsgcore.sources.array_source(images, identities)`, "
            f"not {type(source).__name__}"
        )
    if not isinstance(source, Source):
        return read_source(source)
    if not source.samples or None in source.identities:
        raise InputError(f"{source.name}: an evaluation needs images, each with an identity")
    return source
