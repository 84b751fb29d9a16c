"""What a gallery file holds at one revision, read as it is needed."""

import io
import zipfile
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Box, Features, Ints, State
from hsgcore.gallery.columns import RecordColumn, Tables, TextColumn
from hsgcore.gallery.database import FORMAT
from hsgcore.gallery.header import Header
from hsgcore.gallery.slots import Slots, slot_bytes

ENTRY = np.dtype([(name, "<u4") for name in ("slot", "checksum", "label", "place", "fitted")])
"""What a search needs of each image. docs/gallery-format.md describes the fields."""
ORIGIN = np.dtype([("digest", "V32"), ("box", "<i4", 4)])
"""Which face of which picture an image is. The box is zeros where none is known."""

_BYTES_CHECKED_AT_ONCE = 2**24


class Columns:
    """The tables of format 2, at the sizes that a header gives."""

    def __init__(self, tables: Tables, header: Header) -> None:
        state_bytes = header.fit.state_bytes if header.fit else 0
        code_bytes = header.fit.code_bytes if header.fit else 0
        self.entries = RecordColumn(tables, "entries", header.images, ENTRY)
        self.origins = RecordColumn(tables, "origins", header.images, ORIGIN)
        self.paths = TextColumn(tables, "paths", header.images)
        self.names = TextColumn(tables, "names", header.people)
        self.state = RecordColumn(tables, "state", state_bytes, np.dtype(np.uint8))
        code = np.dtype((np.uint8, (code_bytes or 1,)))
        self.codes = RecordColumn(tables, "codes", header.images if code_bytes else 0, code)


class Contents:
    """Images go by row, in the order of enrollment, and people by label.

    It never changes. Reading what is not yet in memory raises `Superseded` once the file has.
    """

    format = FORMAT

    def __init__(self, tables: Tables, header: Header) -> None:
        self.tables, self.header = tables, header
        self.columns = Columns(tables, header)

    @cached_property
    def entries(self) -> NDArray[Any]:
        entries = self.columns.entries.read()
        if len(entries) and int(entries["label"].max()) + 1 != self.header.people:
            raise self.tables.damaged("its images and its names are out of step")
        return entries

    @cached_property
    def origins(self) -> NDArray[Any]:
        return self.columns.origins.read()

    @property
    def paths(self) -> Sequence[str]:
        """Where each image was enrolled from."""
        return self.columns.paths

    @property
    def names(self) -> Sequence[str]:
        """The identity of each label."""
        return self.columns.names

    @cached_property
    def slots(self) -> Slots:
        header = self.header
        return Slots.in_equal_runs(self.tables, header.shapes, header.runs, header.run_length)

    @property
    def labels(self) -> Ints:
        return self.entries["label"].astype(np.int64)

    @property
    def image_identities(self) -> list[str]:
        return list(map(list(self.names).__getitem__, self.labels.tolist()))

    @property
    def order(self) -> Ints:
        """The rows, with each level-1 group's together."""
        return np.argsort(self.entries["place"], kind="stable")

    def identity_of(self, row: int) -> str:
        return self.names[int(self.entries["label"][row])]

    def digest_of(self, row: int) -> bytes:
        return bytes(self.origins["digest"][row])

    def box_of(self, row: int) -> Box | None:
        sides = self.origins["box"][row]
        return Box(*sides.tolist()) if sides.any() else None

    def rows_with(self, digests: Collection[bytes]) -> list[int]:
        """The images that have any of these digests."""
        if not self.header.images:
            return []
        wanted = set(digests)
        # Comparing first words leaves few digests to be compared whole.
        words = np.frombuffer(b"".join(wanted), "<u8")[::4]
        stored_words = self.origins.view("<u8")[:: ORIGIN.itemsize // 8]
        likely = np.flatnonzero(np.isin(stored_words, words)).tolist()
        return [row for row in likely if self.digest_of(row) in wanted]

    def features(self, rows: Ints) -> Features:
        return self.slots.read(self.entries["slot"][rows], self.entries["checksum"][rows])

    def expect_shapes(self, features: Features) -> None:
        """Newly extracted features must be like the stored ones."""
        if self.header.shapes not in ([], [list(array.shape[1:]) for array in features]):
            raise self.tables.damaged("its features are not of the shape that its recipe gives")

    def codes(self) -> NDArray[np.uint8] | None:
        """Each image's code in the selector's index, if there is one."""
        return self.columns.codes.read() if self.header.fit and self.header.fit.code_bytes else None

    def state(self) -> State:
        """The arrays of the last fit."""
        state = unpacked(self._packed_state())
        if state is None:
            raise self.tables.damaged("its fitted state cannot be read")
        return state

    def check(self) -> None:
        """Read everything, a little at a time, for its checksums."""
        if not self.header.images:
            return
        step = max(1, _BYTES_CHECKED_AT_ONCE // slot_bytes(self.header.shapes))
        for start in range(0, len(self.entries), step):
            self.features(np.arange(start, min(start + step, len(self.entries))))
        _ = self.origins, list(self.paths), list(self.names), self.codes(), self.state()

    def _packed_state(self) -> bytes:
        return self.columns.state.read().tobytes()


def packed(state: State) -> bytes:
    """Named arrays as an `.npz` archive, or as no bytes if there are none."""
    archive = io.BytesIO()
    if state:
        np.savez(archive, **state)  # type: ignore[arg-type]
    return archive.getvalue()


def unpacked(data: bytes) -> State | None:
    """The inverse of `packed`; None if the archive is damaged. It never unpickles."""
    if not data:
        return {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
    except (zipfile.BadZipFile, EOFError, MemoryError, RuntimeError, TypeError, ValueError):
        return None
