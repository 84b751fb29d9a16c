"""What every kind of source is read into."""

import io
import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, overload

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Box
from hsgcore.errors import UnusableImage
from hsgcore.sources.images import as_first_released, decode_image, read_image
from hsgcore.sources.pixels import content_digest

Batch = NDArray[Any] | list[NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Sample:
    """One image or vector. `path` is for showing to users: `faces.npz#12` for an array's row."""

    path: str
    identity: str | None
    content: str | bytes | NDArray[Any] | None = field(default=None, compare=False, repr=False)
    """The array itself, a file's bytes, or the file if that is not `path`."""
    listed_at: str = ""
    """The list file and line that name it."""
    further_cells: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    box: Box | None = None
    """Its face, if that has been found already."""

    @property
    def columns(self) -> dict[str, str]:
        """The row's values in a list file, by heading, besides its path and identity."""
        return dict(self.further_cells)

    @property
    def file(self) -> str | None:
        """The file that `load` reads, if it reads one."""
        return (self.content or self.path) if isinstance(self.content, str | None) else None

    def load(self) -> NDArray[Any]:
        """Upright uint8 (h, w) grey or (h, w, 3) RGB, or a float32 vector.

        The message of an `UnusableImage` gives the cause, and leaves the path to the caller.
        """
        if isinstance(self.content, np.ndarray):
            return self.content
        try:
            if isinstance(self.content, bytes):
                return decode_image(io.BytesIO(self.content))
            return read_image(self.content or self.path)
        except UnusableImage as error:
            if self.listed_at:
                raise UnusableImage(f"{error} ({self.listed_at})") from None
            raise

    def former_digest(self) -> bytes | None:
        """A second digest under which a gallery of version 0.1 may hold this readable image."""
        content = self.content
        if isinstance(content, np.ndarray):
            return None
        try:
            if isinstance(content, bytes):
                pixels = as_first_released(io.BytesIO(content))
            else:
                with open(content or self.path, "rb") as file:
                    pixels = as_first_released(file)
        except (OSError, ValueError):
            return None
        return None if pixels is None else content_digest(pixels)


@dataclass(frozen=True, slots=True)
class UnusableSample(Sample):
    """One that is already known to fail, so that reading it reports the cause."""

    reason: str = ""

    def load(self) -> NoReturn:
        raise UnusableImage(self.reason)


@dataclass(frozen=True, eq=False, repr=False)
class ArraySamples(Sequence[Sample]):
    """The rows of a batch, each made a `Sample` only when it is asked for. Slices are views."""

    name: str
    batch: Batch
    rows: range
    """Each row's number in the whole array."""
    identities: Sequence[str | None]
    paths: NDArray[np.str_] | None = None
    """What the rows are called, if not `name#row`."""

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> "ArraySamples": ...
    def __getitem__(self, index: int | slice) -> "Sample | ArraySamples":
        if isinstance(index, slice):
            paths = None if self.paths is None else self.paths[index]
            return ArraySamples(
                self.name, self.batch[index], self.rows[index], self.identities[index], paths
            )
        return Sample(self.path_of(index), self.identities[index], self.batch[index])

    def __iter__(self) -> Iterator[Sample]:
        return map(Sample, map(self.path_of, range(len(self))), self.identities, self.batch)

    def path_of(self, index: int) -> str:
        if self.paths is None:
            return f"{self.name}#{self.rows[index]}"
        return printable(str(self.paths[index]))


@dataclass
class Source:
    """Samples in a fixed order. `skipped` counts the stray files that were passed over."""

    name: str
    samples: Sequence[Sample]
    skipped: int = 0
    holds_vectors: bool = False
    is_video: bool = False
    """If so, its one sample is a video file. Only `sources_of` gives such a source."""

    @property
    def array(self) -> NDArray[Any] | None:
        """All the vectors or images, with no copy, if they came as one array."""
        batch = self.samples.batch if isinstance(self.samples, ArraySamples) else None
        return batch if isinstance(batch, np.ndarray) else None

    @property
    def identities(self) -> Sequence[str | None]:
        """Each sample's, without making the samples of an array."""
        if isinstance(self.samples, ArraySamples):
            return self.samples.identities
        return [sample.identity for sample in self.samples]

    def with_identities(self, identities: Sequence[str | None]) -> "Source":
        if isinstance(self.samples, ArraySamples):
            return replace(self, samples=replace(self.samples, identities=identities))
        pairs = zip(self.samples, identities, strict=True)
        return replace(self, samples=[replace(sample, identity=name) for sample, name in pairs])


def stored_path(sample: Sample) -> str:
    """The name under which a gallery lists an image, whatever the working folder."""
    path = sample.path
    file = path.rpartition("#")[0] if isinstance(sample.content, np.ndarray) else path
    in_memory = sample.file is None and not os.path.isfile(file)
    return path if in_memory else printable(os.path.abspath(path))


def printable(path: str) -> str:
    """A file's name with any bytes that are not UTF-8 escaped, so that it can be stored."""
    try:
        return path.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:  # Half of a UTF-16 pair, which stands for no byte.
        return path.encode(errors="backslashreplace").decode()


def clean_identity(name: str) -> str:
    """The one spelling of a name, whether it was typed, listed or read from a Mac's folder."""
    if name.isascii():
        return name.strip()
    return unicodedata.normalize("NFC", printable(name)).replace("\N{NO-BREAK SPACE}", " ").strip()
