"""The labelled samples of an evaluation, numbered by row."""

import hashlib
import os
from dataclasses import replace
from functools import cached_property

import numpy as np

from hsgcore.contracts import Ints
from hsgcore.errors import InputError
from hsgcore.search.labels import numbered
from hsgcore.sources import Sample, Source, content_digest, read_source

SourceLike = Source | str | os.PathLike[str]


class Data:
    """The source's samples, then those of the probes if they are given apart."""

    def __init__(self, source: SourceLike, probes: SourceLike | None = None) -> None:
        self.source = _labelled(source)
        self.probes = None if probes is None else _labelled(probes)
        self.samples = [*self.source.samples, *(self.probes.samples if self.probes else ())]
        self.labels, self.names = numbered(str(sample.identity) for sample in self.samples)
        """The identity of each label."""

    @property
    def skipped(self) -> int:
        """Stray files that were passed over."""
        return self.source.skipped + (self.probes.skipped if self.probes else 0)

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


def _labelled(source: SourceLike) -> Source:
    if not isinstance(source, Source):
        return read_source(source)
    if not source.samples or any(sample.identity is None for sample in source.samples):
        raise InputError(f"{source.name}: an evaluation needs images, each with an identity")
    return source
