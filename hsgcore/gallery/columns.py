"""Long lists of records or texts, each kept in a table of checksummed chunks."""

import json
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Generic, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from hsgcore.gallery.errors import GalleryError, damaged

COLUMN_SCHEMA = "(chunk INTEGER PRIMARY KEY, crc INTEGER NOT NULL, data BLOB NOT NULL)"
_CHUNK_BYTES = 2**20
_TEXTS_IN_A_CHUNK = 1024

Values = TypeVar("Values", NDArray[Any], list[str])


@dataclass(frozen=True)
class Tables:
    """The way to one revision's tables."""

    path: Path
    connect: Callable[[], AbstractContextManager[Connection]]

    def damaged(self, sign: str) -> GalleryError:
        return damaged(self.path, sign)


class _Column(ABC, Generic[Values]):
    def __init__(self, tables: Tables, table: str, length: int, chunk_length: int) -> None:
        self._tables, self._table = tables, table
        self._length, self._chunk_length = length, chunk_length

    def append(self, values: Values) -> None:
        last, partial = divmod(self._length, self._chunk_length)
        self._write(self._joined([self._chunk(last), values]) if partial else values, last)

    def replace(self, values: Values) -> None:
        """Write the table anew: deleting single rows can leave copies where pages were split."""
        with self._tables.connect() as sql:
            sql.execute(f"DELETE FROM {self._table}")
        self._write(values, 0)

    def read(self) -> Values:
        if not self._length:
            return self._joined([])
        with self._tables.connect():  # One transaction for all of them.
            starts = range(0, self._length, self._chunk_length)
            return self._joined([self._chunk(number) for number in range(len(starts))])

    def _chunk(self, number: int) -> Values:
        with self._tables.connect() as sql:
            query = f"SELECT crc, data FROM {self._table} WHERE chunk = ?"
            crc, data = sql.execute(query, (number,)).fetchone() or (None, None)
        if isinstance(data, bytes) and zlib.crc32(data, number) == crc:
            length = min(self._chunk_length, self._length - number * self._chunk_length)
            if (values := self._decoded(data, length)) is not None:
                return values
        raise self._tables.damaged(f"its table of {self._table} fails its checksum")

    def _write(self, values: Values, first_chunk: int) -> None:
        with self._tables.connect() as sql:
            for number, start in enumerate(range(0, len(values), self._chunk_length), first_chunk):
                data = self._encoded(values[start : start + self._chunk_length])
                row = (number, zlib.crc32(data, number), data)
                sql.execute(f"INSERT OR REPLACE INTO {self._table} VALUES (?, ?, ?)", row)

    @abstractmethod
    def _encoded(self, values: Values) -> bytes: ...

    @abstractmethod
    def _decoded(self, data: bytes, length: int) -> Values | None:
        """None unless the data holds `length` values."""

    @abstractmethod
    def _joined(self, chunks: list[Values]) -> Values: ...


class RecordColumn(_Column[NDArray[Any]]):
    """An array whose rows have one `dtype`."""

    def __init__(self, tables: Tables, table: str, length: int, dtype: np.dtype[Any]) -> None:
        super().__init__(tables, table, length, _CHUNK_BYTES // dtype.itemsize)
        self._dtype = dtype

    def _encoded(self, values: NDArray[Any]) -> bytes:
        return values.tobytes()

    def _decoded(self, data: bytes, length: int) -> NDArray[Any] | None:
        is_whole = len(data) == length * self._dtype.itemsize
        return np.frombuffer(data, self._dtype) if is_whole else None

    def _joined(self, chunks: list[NDArray[Any]]) -> NDArray[Any]:
        # As bytes, since NumPy joins records a field at a time.
        return np.frombuffer(bytearray().join(chunk.data for chunk in chunks), self._dtype)


class TextColumn(_Column[list[str]], Sequence[str]):
    """A sequence that reads only the chunks that are asked for, and keeps them."""

    def __init__(self, tables: Tables, table: str, length: int) -> None:
        super().__init__(tables, table, length, _TEXTS_IN_A_CHUNK)
        self._chunks: dict[int, list[str]] = {}

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return self.read()[index]
        number, position = divmod(range(self._length)[index], self._chunk_length)
        return self._chunk(number)[position]

    def __iter__(self) -> Iterator[str]:
        return iter(self.read())

    def _chunk(self, number: int) -> list[str]:
        if number not in self._chunks:
            self._chunks[number] = super()._chunk(number)
        return self._chunks[number]

    def _encoded(self, values: list[str]) -> bytes:
        return json.dumps(values, ensure_ascii=False).encode()

    def _decoded(self, data: bytes, length: int) -> list[str] | None:
        try:
            texts = json.loads(data)
        except (RecursionError, ValueError):
            return None
        is_whole = isinstance(texts, list) and len(texts) == length
        return texts if is_whole and set(map(type, texts)) == {str} else None

    def _joined(self, chunks: list[list[str]]) -> list[str]:
        return [text for chunk in chunks for text in chunk]
