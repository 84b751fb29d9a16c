"""Stateless features, computed once for all the splits and recipes that share them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from hsgcore._util.threads import Progress
from hsgcore.contracts import Ints
from hsgcore.engine import Engine
from hsgcore.errors import InputError
from hsgcore.evaluation.cache import Cache
from hsgcore.evaluation.data import Data, content_key
from hsgcore.evaluation.fingerprints import digest
from hsgcore.evaluation.protocols import Split
from hsgcore.evaluation.rows import NO_BOX, RowEntry, RowFeatures, entries_of, gathered
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.reading import Reader

_ROWS_IN_A_PIECE = 4096
_ROWS_BETWEEN_SAVES = 1024
_LAYOUTS_REMEMBERED = 6


class SharedFeatures:
    """Reads rows for the recipes that share the stateless stages with this `fingerprint`.

    With `remember`, what has been read stays in memory for the next split.
    """

    def __init__(
        self, data: Data, engine: Engine, fingerprint: bytes, cache: Cache | None, remember: bool
    ) -> None:
        self._data, self._fingerprint, self._cache = data, fingerprint, cache
        self._engine, self._remember = engine, remember
        self._known: dict[bytes, dict[int, RowEntry | str]] = {}
        self._readers: dict[tuple[bytes, bytes], tuple[Reader, Reader]] = {}

    def read_split(
        self, split: Split, progress: Progress
    ) -> tuple[Pipeline, RowFeatures, Callable[[], Iterator[RowFeatures]]]:
        """The pipeline that the split's gallery alone decides, that gallery, and its probes."""
        gallery_reader, probe_reader = self._readers_for(split)
        gallery = self._without_repeats(self.read(gallery_reader, split.gallery, progress))
        if not len(gallery.rows):
            row, reason = next(iter(gallery.failures.items()))
            raise InputError(f"no image can be enrolled. {self._data.samples[row].path}: {reason}")
        probes = partial(self.pieces, probe_reader, split.probes, progress)
        return gallery_reader.pipeline, gallery, probes

    def _without_repeats(self, gallery: RowFeatures) -> RowFeatures:
        """A gallery holds an image once, under the first name that it was given."""
        first_rows: dict[bytes, int] = {}
        labels, conflicts = self._data.labels, {}
        for row, content in zip(gallery.rows.tolist(), gallery.digests, strict=True):
            first = first_rows.setdefault(content, row)
            if labels[first] != labels[row]:
                twin = self._data.samples[first]
                conflicts[row] = (
                    f"the same image is enrolled as {twin.identity!r}, from {twin.path}"
                )
        unique = gallery.only(np.isin(gallery.rows, list(first_rows.values())))
        return replace(unique, failures=gallery.failures | conflicts)

    def _readers_for(self, split: Split) -> tuple[Reader, Reader]:
        """Each side is framed as a source of its own, as enrolling and identifying would."""
        if (key := (split.gallery.tobytes(), split.probes.tobytes())) not in self._readers:
            gallery, probes = self._data.subset(split.gallery), self._data.subset(split.probes)
            reader = Reader.for_new_gallery(self._engine.composed, gallery)
            self._readers[key] = reader, Reader.for_source(reader.pipeline, probes)
        return self._readers[key]

    def pieces(self, reader: Reader, rows: Ints, progress: Progress) -> Iterator[RowFeatures]:
        """`read`, a few thousand rows at a time."""
        for start in range(0, len(rows), _ROWS_IN_A_PIECE):
            some = rows[start : start + _ROWS_IN_A_PIECE]
            yield self.read(reader, some, offset(progress, start, len(rows)))

    def read(self, reader: Reader, rows: Ints, progress: Progress) -> RowFeatures:
        # Ready-made vectors are read faster than any copy of them could be.
        if not (self._remember or self._cache) or reader.pipeline.stores_its_input:
            return self._extract(reader, rows, progress)
        whole_key, cut_key = self._keys(reader)
        wanted = rows.tolist()
        found: dict[int, RowEntry | str] = {}
        for key in dict.fromkeys([whole_key, cut_key]):
            found |= self._recall(key, [row for row in wanted if row not in found])
        missing = np.array([row for row in wanted if row not in found], np.int64)
        for start in range(0, len(missing), _ROWS_BETWEEN_SAVES):
            some = missing[start : start + _ROWS_BETWEEN_SAVES]
            new = self._extract(reader, some, offset(progress, start, len(missing)))
            entries = entries_of(new)
            whole = self._taken_whole(reader, entries) if whole_key != cut_key else set()
            self._keep(whole_key, {row: e for row, e in entries.items() if row in whole})
            self._keep(cut_key, {row: e for row, e in entries.items() if row not in whole})
            self._memory(cut_key).update(new.failures)
            found |= entries | new.failures
        return gathered({row: found[row] for row in wanted})

    def _keys(self, reader: Reader) -> tuple[bytes, bytes]:
        """For images that are taken whole, and for those from which a face is cut.

        Where a face lies in the gallery's crops varies by split, and matters only for cutting.
        """
        layout, framing = reader.pipeline.layout, reader.finder.framing
        exact = [layout.framing, framing and framing.to_dict()]
        loose = [each and {k: v for k, v in each.items() if k != "face"} for each in exact]
        common = self._fingerprint, layout.dimensions, layout.frames
        return digest(common, loose), digest(common, exact)

    def _taken_whole(self, reader: Reader, entries: dict[int, RowEntry]) -> set[int]:
        """Crops of the gallery's own size. Any other may have been framed anew."""
        framing, samples = reader.finder.gallery, self._data.samples
        size = framing and framing.size
        crops = (row for row, entry in entries.items() if size and entry.box == NO_BOX)
        return {row for row in crops if samples[row].load().shape[:2] == size}

    def _extract(self, reader: Reader, rows: Ints, progress: Progress) -> RowFeatures:
        source, started = self._data.subset(rows), time.perf_counter()
        read = self._engine.backend.read(reader, source, progress)
        if self._remember or self._cache:  # Otherwise they may stay on a cluster's workers.
            read.features = tuple(map(np.asarray, read.features))
        seconds, failures = time.perf_counter() - started, {}
        if reasons := dict(read.failures):
            pairs = zip(rows.tolist(), source.samples, strict=True)
            failures = {row: reasons[sample] for row, sample in pairs if sample in reasons}
        return RowFeatures(
            rows[~np.isin(rows, list(failures))],
            read.features,
            [face.digest for face in read.faces],
            [tuple(map(int, face.box)) if face.box else NO_BOX for face in read.faces],
            failures,
            seconds,
        )

    def _memory(self, key: bytes) -> dict[int, RowEntry | str]:
        if not self._remember:
            return {}
        self._known[key] = self._known.pop(key, {})
        if len(self._known) > _LAYOUTS_REMEMBERED:
            del self._known[next(iter(self._known))]
        return self._known[key]

    def _recall(self, key: bytes, rows: list[int]) -> dict[int, RowEntry | str]:
        memory = self._memory(key)
        if self._cache and (absent := [row for row in rows if row not in memory]):
            keys = [key + self._data.contents[row] for row in absent]
            stored = self._cache.get(keys)
            for row, row_key in zip(absent, keys, strict=True):
                if row_key in stored:
                    memory[row] = RowEntry.from_bytes(stored[row_key])
        return {row: memory[row] for row in rows if row in memory}

    def _keep(self, key: bytes, entries: dict[int, RowEntry]) -> None:
        self._memory(key).update(entries)
        if not (self._cache and entries):
            return
        samples, contents = self._data.samples, self._data.contents
        for row in entries:
            if content_key(samples[row]) != contents[row]:
                raise InputError(f"{samples[row].path} changed while it was being read")
        self._cache.put({key + contents[row]: entry.to_bytes() for row, entry in entries.items()})


def offset(progress: Progress, start: int, total: int) -> Progress:
    """The progress of a piece, told as that of the whole."""
    return lambda task, done, _: progress(task, start + done, total)
