"""Changing a gallery's tables, inside a writer's transaction."""

import secrets
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Box, Features, Ints, State
from hsgcore.gallery import format1
from hsgcore.gallery.columns import COLUMN_SCHEMA, Tables
from hsgcore.gallery.contents import ENTRY, ORIGIN, Contents, packed
from hsgcore.gallery.database import APPLICATION_ID, FORMAT
from hsgcore.gallery.header import Fit, Header, StoredLayout, validating_header
from hsgcore.gallery.slots import Slots, run_length_for

_COLUMNS = ("entries", "origins", "paths", "names", "state", "codes")
_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
    "CREATE TABLE header (json TEXT NOT NULL, crc INTEGER NOT NULL)",
    "CREATE TABLE features (first_slot INTEGER PRIMARY KEY, data BLOB NOT NULL)",
    *(f"CREATE TABLE {table} {COLUMN_SCHEMA}" for table in _COLUMNS),
)
_PLACES = 2**32
_ROWS_MIGRATED_AT_ONCE = 4096


@dataclass(frozen=True)
class NewImages:
    """Each field has an entry for each image."""

    features: Features
    digests: Sequence[bytes]
    boxes: Sequence[Box | None]
    identities: Sequence[str]
    paths: Sequence[str]

    def only(self, rows: list[int]) -> "NewImages":
        if len(rows) == len(self.digests):
            return self
        lists: Any = [self.digests, self.boxes, self.identities, self.paths]
        features = tuple(array[rows] for array in self.features)
        return NewImages(features, *([values[row] for row in rows] for values in lists))


class Editor:
    """`contents` follows each step. Nothing is stored without `save`."""

    def __init__(self, tables: Tables, header: Header) -> None:
        self.contents = Contents(tables, header)
        self._tables, self.has_changed = tables, False

    @classmethod
    def founding(cls, tables: Tables, header: Header) -> "Editor":
        """For a file with no tables."""
        with tables.connect() as sql:
            for statement in _SCHEMA:
                sql.execute(statement)
        editor = cls(tables, header)
        editor.has_changed = True
        return editor

    @classmethod
    def migrating(cls, old: format1.Format1Contents) -> "Editor":
        """Rewrite a gallery in this format, less its fit, which may have seen removed people."""
        header, batches = old.header, []
        identities = old.image_identities
        for start in range(0, header.images, _ROWS_MIGRATED_AT_ONCE):
            some = slice(start, start + _ROWS_MIGRATED_AT_ONCE)
            rows = np.arange(header.images)[some]
            digests, boxes = old.origins["digest"][some].tolist(), [None] * len(rows)
            features = old.features(rows)
            batches.append(NewImages(features, digests, boxes, identities[some], old.paths[some]))
        with old.tables.connect() as sql:
            for table in format1.TABLES:
                sql.execute(f"DROP TABLE {table}")
        editor = cls.founding(old.tables, _emptied(header))
        if header.layout:
            editor.add(batches, header.layout)
        return editor

    @property
    def header(self) -> Header:
        return self.contents.header

    def set_header(self, header: Header) -> None:
        if header != self.header:
            self._update(**vars(header))

    def add(self, batches: list[NewImages], layout: StoredLayout) -> None:
        """Append images. The list is emptied, so that each batch is freed once it is written."""
        if not batches:
            return
        before, count = self.contents, sum(len(batch.digests) for batch in batches)
        shapes = [list(array.shape[1:]) for array in batches[0].features]
        before.expect_shapes(batches[0].features)
        run_length = before.header.run_length if before.header.shapes else run_length_for(shapes)
        runs = max(before.header.runs, -(-(len(before.entries) + count) // run_length))
        slots = Slots.in_equal_runs(self._tables, shapes, runs, run_length)
        slots.add_runs(before.header.runs)

        entries, origins = np.zeros(count, ENTRY), np.zeros(count, ORIGIN)
        entries["slot"] = slots.vacant(before.entries["slot"])[:count]
        labels = {name: label for label, name in enumerate(before.names)}
        paths: list[str] = []
        while batches:
            batch = batches.pop(0)
            some = slice(len(paths), len(paths) + len(batch.digests))
            entries["checksum"][some] = slots.write(entries["slot"][some], batch.features)
            entries["label"][some] = [labels.setdefault(n, len(labels)) for n in batch.identities]
            digests = b"".join(batch.digests)
            # The digest scatters newcomers over the groups, as a random grouper would.
            entries["place"][some] = np.frombuffer(digests, ">u4")[::8]
            origins["digest"][some] = np.frombuffer(digests, "V32")
            if any(batch.boxes):
                origins["box"][some] = [tuple(box or (0, 0, 0, 0)) for box in batch.boxes]
            paths += batch.paths

        before.columns.entries.append(entries)
        before.columns.origins.append(origins)
        before.columns.paths.append(paths)
        before.columns.names.append(list(labels)[before.header.people :])
        self._update(
            layout=layout,
            shapes=shapes,
            images=before.header.images + count,
            people=len(labels),
            runs=runs,
            run_length=run_length,
            changes=before.header.changes + count,
        )

    def remove(self, rows: Ints) -> None:
        """Erase these images, and the last fit if it learnt from any of them."""
        if len(rows) == self.header.images:
            self.clear()
            return
        if self.contents.entries["fitted"][rows].any():
            self.drop_fit()
        before = self.contents
        kept = np.delete(np.arange(before.header.images), rows)
        before.slots.erase(before.entries["slot"][rows])
        before.columns.origins.replace(before.origins[kept])
        before.columns.paths.replace(_taken(list(before.paths), kept))
        if (codes := before.codes()) is not None:
            before.columns.codes.replace(codes[kept])
        self._replace_entries(before.entries[kept], list(before.names))
        self._update(images=len(kept), changes=before.header.changes + len(rows))

    def rename(self, label: int, name: str) -> None:
        """To a name that nobody has."""
        names = list(self.contents.names)
        names[label] = name
        self.contents.columns.names.replace(names)
        self._update()

    def relabel(self, rows: Ints, name: str) -> None:
        """Give these images to a person, who may be enrolled or new."""
        names, entries = [*self.contents.names, name], self.contents.entries.copy()
        entries["label"][rows] = names.index(name)
        people = self.header.people
        self._replace_entries(entries, names)
        self._update(changes=self.header.changes + len(rows))
        # The fit learnt wrong labels, or was calibrated on one person as two.
        if entries["fitted"][rows].any() or self.header.people < people:
            self.drop_fit()

    def clear(self) -> None:
        """Forget all that came of any image."""
        self._delete_from("features", *_COLUMNS)
        self._update(**vars(_emptied(self.header)))

    def drop_fit(self) -> None:
        self._delete_from("state", "codes")
        self._update(fit=None)

    def save_fit(
        self,
        state: State,
        codes: NDArray[np.uint8] | None,
        order: Ints,
        fitted_rows: Ints,
        calibration: str,
    ) -> None:
        """`fitted_rows` are the images that `state` was learnt from."""
        entries, data = self.contents.entries.copy(), packed(state)
        entries["place"][order] = np.arange(len(order)) * (_PLACES // len(order))
        entries["fitted"] = 0
        entries["fitted"][fitted_rows] = 1
        fit = Fit(
            images=self.header.images,
            people=self.header.people,
            state_bytes=len(data),
            code_bytes=0 if codes is None else codes.shape[1],
            has_learnt=len(fitted_rows) > 0,
            calibration=calibration,
        )
        self._update(fit=fit, changes=0)
        columns = self.contents.columns
        columns.entries.replace(entries)
        columns.state.replace(np.frombuffer(data, np.uint8))
        columns.codes.replace(np.empty(0, np.uint8) if codes is None else codes)

    def add_codes(self, codes: NDArray[np.uint8]) -> None:
        """Those of the images that were just added."""
        earlier = self.header.changed(images=self.header.images - len(codes))
        Contents(self._tables, earlier).columns.codes.append(codes)

    def save(self) -> None:
        if self.has_changed:
            text = self.header.changed(revision=secrets.token_hex(16)).model_dump_json()
            with validating_header(self._tables.path):  # Never store what could not be read.
                Header.model_validate_json(text)
            self._delete_from("header")
            with self._tables.connect() as sql:
                sql.execute("INSERT INTO header VALUES (?, ?)", (text, zlib.crc32(text.encode())))

    def _replace_entries(self, entries: NDArray[Any], names: list[str]) -> None:
        """Number the people that are left in order of appearance, as a new gallery would."""
        left, first_rows = np.unique(entries["label"], return_index=True)
        left = left[np.argsort(first_rows)]
        new_labels = np.zeros(len(names), np.uint32)
        new_labels[left] = np.arange(len(left))
        entries["label"] = new_labels[entries["label"]]
        self.contents.columns.entries.replace(entries)
        self.contents.columns.names.replace(_taken(names, left))
        self._update(people=len(left))

    def _update(self, **fields: Any) -> None:
        self.contents = Contents(self._tables, self.header.changed(**fields))
        self.has_changed = True

    def _delete_from(self, *tables: str) -> None:
        with self._tables.connect() as sql:
            for table in tables:
                sql.execute(f"DELETE FROM {table}")


def _emptied(header: Header) -> Header:
    of_images = ("layout", "shapes", "images", "people", "runs", "run_length", "fit", "changes")
    return header.changed(**{field: getattr(Header(), field) for field in of_images})


def _taken(texts: list[str], positions: Ints) -> list[str]:
    return list(map(texts.__getitem__, positions.tolist()))
