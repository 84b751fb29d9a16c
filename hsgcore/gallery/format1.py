"""Reading a gallery of format 1, as hsgcore 0.1 wrote it."""

import hashlib
import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore.gallery.columns import Tables
from hsgcore.gallery.contents import ENTRY, ORIGIN, Contents
from hsgcore.gallery.header import Count, Header, StoredModel, validating_header
from hsgcore.gallery.slots import Slots, slot_bytes
from hsgcore.search.labels import numbered

TABLES = ("header", "images", "features", "state")


class _Format1Header(StoredModel):
    """The keys that format 2 shares are validated as its own."""

    recipe: Any
    fingerprints: Any
    false_accept_rate: Any
    layout: Any
    shapes: Any
    changes: Any
    calibration: Any
    fitted_images: Count
    fitted_identities: Count
    state_pieces: Count
    images_crc: int


class Format1Contents(Contents):
    """Its list of images has one checksum, and so is read whole."""

    format = 1

    def __init__(self, tables: Tables, header_json: str) -> None:
        with validating_header(tables.path):
            stored = _Format1Header.model_validate_json(header_json)
            with tables.connect() as sql:
                query = (
                    "SELECT slot, place, checksum, digest, identity, path FROM images ORDER BY 1"
                )
                rows = sql.execute(query).fetchall()
            if _crc(rows) != stored.images_crc:
                raise tables.damaged("its list of images fails its checksum")
            self._rows = rows
            self._labels, self._names = numbered(row[4] for row in rows)
            self._paths = [row[5] for row in rows]
            super().__init__(tables, _as_format_2(stored, len(rows), len(self._names)))

    @cached_property
    def entries(self) -> NDArray[Any]:
        entries = np.zeros(len(self._rows), ENTRY)
        for position, field in enumerate(["slot", "place", "checksum"]):
            entries[field] = [row[position] for row in self._rows]
        entries["label"] = self._labels
        return entries

    @cached_property
    def origins(self) -> NDArray[Any]:
        origins = np.zeros(len(self._rows), ORIGIN)
        origins["digest"] = [row[3] for row in self._rows]
        return origins

    @property
    def paths(self) -> Sequence[str]:
        return self._paths

    @property
    def names(self) -> Sequence[str]:
        return self._names

    @cached_property
    def slots(self) -> Slots:
        """Its runs vary in length."""
        size, starts = slot_bytes(self.header.shapes), [0]
        with self.tables.connect() as sql:
            runs = sql.execute(
                "SELECT first_slot, length(data) FROM features ORDER BY 1"
            ).fetchall()
        for first, length in runs:
            if first != starts[-1] or not length or length % size:
                raise self.tables.damaged("its features are out of step")
            starts.append(first + length // size)
        if starts[-1] < self.header.images:
            raise self.tables.damaged("some features are missing")
        return Slots(self.tables, self.header.shapes, starts)

    def _packed_state(self) -> bytes:
        with self.tables.connect() as sql:
            pieces = sql.execute("SELECT CAST(data AS BLOB) FROM state ORDER BY piece").fetchall()
        data = b"".join(piece or b"" for (piece,) in pieces)
        if self.header.fit and self.header.fit.has_learnt != bool(data):
            raise self.tables.damaged("its fitted state cannot be read")
        return data


def _as_format_2(stored: _Format1Header, images: int, people: int) -> Header:
    """Its calibration was for another acceptor, and is left out."""
    shared = {"recipe", "fingerprints", "false_accept_rate", "layout", "shapes", "changes"}
    fit = {
        "images": stored.fitted_images,
        "people": stored.fitted_identities,
        "state_bytes": 0,
        "has_learnt": stored.state_pieces > 0,
    }
    return Header.model_validate(
        {
            **{key: getattr(stored, key) for key in shared},
            "revision": hashlib.sha256(stored.model_dump_json().encode()).hexdigest(),
            "first_format": 1,
            "recipe_format": 1,
            "images": images,
            "people": people,
            "fit": fit if stored.fitted_images else None,
        }
    )


def _crc(rows: Sequence[tuple[Any, ...]]) -> int | None:
    try:
        return sum(
            zlib.crc32(f"{slot} {place} {checksum} {identity} {path}".encode() + digest)
            for slot, place, checksum, digest, identity, path in rows
        )
    except TypeError:  # Damage has changed a digest's type.
        return None
