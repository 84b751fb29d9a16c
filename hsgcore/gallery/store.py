"""What a gallery file holds: a header, the list of images, their features and fitted state."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hsgcore._util.threads import Progress
from hsgcore.contracts import Floats, Ints, State
from hsgcore.gallery.database import Database
from hsgcore.gallery.slots import Slots
from hsgcore.search.acceptance import DEFAULT_FALSE_ACCEPT_RATE

_PLACES = 2**32
_STATE_PIECE_BYTES = 2**26


class Image(NamedTuple):
    """A row of the images table."""

    slot: int
    place: int
    """Sorted by it and cut into equal lengths, the images form the first level's groups."""
    checksum: int
    digest: bytes
    identity: str
    path: str


@dataclass
class Header:
    recipe: dict[str, Any]
    fingerprints: dict[str, str]
    false_accept_rate: float = DEFAULT_FALSE_ACCEPT_RATE
    layout: dict[str, Any] | None = None
    shapes: list[list[int]] = field(default_factory=list)
    """Of one image's features, for each branch."""
    calibration: dict[str, Any] | None = None
    fitted_images: int = 0
    fitted_identities: int = 0
    changes: int = 0
    """Images added, removed or merged since the last fit."""
    state_pieces: int = 0
    images_crc: int = 0

    @property
    def holds(self) -> str | None:
        if self.layout is None:
            return None
        if self.layout["dimensions"]:
            return "vectors"
        return self.layout["framing"]["kind"] if self.layout["framing"] else "images"

    @property
    def holds_vectors(self) -> bool | None:
        return None if self.holds is None else self.holds == "vectors"


class Store:
    """`header` and `images` are current inside `transaction`, and every method needs one."""

    def __init__(self, path: Path, progress: Progress) -> None:
        self.database = Database(path, progress)
        self.header: Header | None = None
        self.images: list[Image] = []
        self.revision = 0
        """Goes up whenever the contents may have changed."""
        self._seen: tuple[int, int] | None = None
        self._saved = ""

    @property
    def in_transaction(self) -> bool:
        return self.database.sql.in_transaction

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[None]:
        """A writer's changes to `header` are saved at the end."""
        try:
            with self.database.transaction(write) as is_gallery:
                if is_gallery:
                    self._catch_up()
                else:
                    self.header, self.images, self._saved, self._seen = None, [], "", None
                yield
                if write:
                    self._save_header()
        except BaseException:
            if write:  # What is in memory may be ahead of the file.
                self._seen = None
            raise

    def _catch_up(self) -> None:
        sql, version = self.database.sql, self.database.version
        if version == self._seen:
            return
        self.revision += 1
        text, crc = sql.execute("SELECT json, crc FROM header").fetchone() or (None, None)
        if not isinstance(text, str) or zlib.crc32(text.encode()) != crc:
            raise self.database.damaged("its header fails its checksum")
        self.header, self._saved = Header(**json.loads(text)), text
        rows = sql.execute(f"SELECT {', '.join(Image._fields)} FROM images ORDER BY slot")
        self.images = list(map(Image._make, rows))
        if _crc(self.images) != self.header.images_crc:
            raise self.database.damaged("its list of images fails its checksum")
        self._seen = version

    def _save_header(self) -> None:
        text = json.dumps(vars(self.header), allow_nan=False)
        if text != self._saved:
            self.database.sql.execute("DELETE FROM header")
            self.database.sql.execute(
                "INSERT INTO header VALUES (?, ?)", (text, zlib.crc32(text.encode()))
            )
            self._saved = text
            self.revision += 1

    @property
    def identities(self) -> list[str]:
        """The identity of each image."""
        return [image.identity for image in self.images]

    @property
    def order(self) -> Ints:
        return np.argsort([image.place for image in self.images], kind="stable")

    def features(self, rows: Sequence[int] | Ints | None = None) -> tuple[Floats, ...]:
        """The features of these positions in `images`, or of all."""
        images = self.images if rows is None else [self.images[row] for row in rows]
        return self._slots().read(*_addresses(images))

    def check(self) -> None:
        """Read everything, a little at a time, for its checksums."""
        for _ in self._slots().checked_rows(*_addresses(self.images)):
            pass
        self.state()

    def add(self, features: Sequence[Floats], labels: Sequence[tuple[bytes, str, str]]) -> None:
        """Append images, each with its digest, identity and path."""
        assert self.header is not None
        self.header.shapes = self.header.shapes or [list(array.shape[1:]) for array in features]
        table = self._slots()
        slots = table.vacant(_addresses(self.images)[0], len(labels))
        checksums = table.write(slots, features)
        # The digest scatters newcomers over the groups, as a random grouper would.
        added = [
            Image(slot, int.from_bytes(label[0][:4]), checksum, *label)
            for slot, checksum, label in zip(
                slots.tolist(), checksums.tolist(), labels, strict=True
            )
        ]
        self._insert(added)

    def remove(self, gone: Sequence[Image]) -> None:
        self._slots().erase(_addresses(gone)[0])
        slots = {image.slot for image in gone}
        self.replace_images([image for image in self.images if image.slot not in slots])

    def regroup(self, order: Ints) -> None:
        places = (np.argsort(order) * (_PLACES // len(order))).tolist()
        pairs = zip(self.images, places, strict=True)
        self.replace_images([image._replace(place=place) for image, place in pairs])

    def replace_images(self, images: Sequence[Image]) -> None:
        """Write the list anew: deleting single rows can leave copies where pages were split."""
        assert self.header is not None
        self.database.sql.execute("DELETE FROM images")
        self.images, self.header.images_crc = [], 0
        self._insert(images)

    def _insert(self, images: Sequence[Image]) -> None:
        assert self.header is not None
        self.database.sql.executemany("INSERT INTO images VALUES (?, ?, ?, ?, ?, ?)", images)
        self.images = sorted([*self.images, *images])
        self.header.images_crc += _crc(images)
        self.revision += 1

    def clear(self) -> None:
        """Forget all that came of any image."""
        assert self.header is not None
        for table in ("images", "features", "state"):
            self.database.sql.execute(f"DELETE FROM {table}")
        kept = self.header.recipe, self.header.fingerprints, self.header.false_accept_rate
        self.header, self.images = Header(*kept), []

    def state(self) -> State:
        assert self.header is not None
        if not self.header.state_pieces:
            return {}
        pieces = self.database.sql.execute("SELECT data FROM state ORDER BY piece")
        try:
            with zipfile.ZipFile(io.BytesIO(b"".join(data for (data,) in pieces))) as archive:
                return {
                    name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
                    for name in archive.namelist()
                }
        except (zipfile.BadZipFile, EOFError, RuntimeError, TypeError, ValueError):
            raise self.database.damaged("its fitted state cannot be read") from None

    def save_state(self, state: State) -> None:
        assert self.header is not None
        archive = io.BytesIO()
        if state:
            np.savez(archive, **state)  # type: ignore[arg-type]
        data = archive.getbuffer()
        starts = range(0, len(data), _STATE_PIECE_BYTES)
        self.database.sql.execute("DELETE FROM state")
        self.database.sql.executemany(
            "INSERT INTO state VALUES (?, ?)",
            enumerate(data[start : start + _STATE_PIECE_BYTES] for start in starts),
        )
        self.header.state_pieces = len(starts)

    def _slots(self) -> Slots:
        assert self.header is not None
        return Slots(self.database, self.header.shapes)


def _addresses(images: Sequence[Image]) -> tuple[Ints, Ints]:
    slots = np.array([image.slot for image in images], np.int64)
    return slots, np.array([image.checksum for image in images], np.int64)


def _crc(images: Sequence[Image]) -> int:
    """A sum, so that adding an image needs no other's."""
    try:
        return sum(
            zlib.crc32(f"{slot} {place} {checksum} {identity} {path}".encode() + digest)
            for slot, place, checksum, digest, identity, path in images
        )
    except TypeError:  # Damage has changed a digest's type.
        return -1
