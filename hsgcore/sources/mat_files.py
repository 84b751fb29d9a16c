"""The numbers and text in a MATLAB file of version 5 to 7, as SciPy's `loadmat` gives them.

One wrong byte can make `loadmat` itself crash the interpreter. Here damage raises an exception.
"""

import math
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsgcore.errors import InputError

_HEADER_BYTES = 128
_NAME_WITHIN = 4096
# The format's codes for the types of elements, and for the classes of arrays.
_NUMBERS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8"}
_NUMBERS |= {13: "u8", 17: "u2", 18: "u4"}
_COMPRESSED, _UTF8 = 15, 16
_CELL, _CHAR, _SPARSE, _NUMERIC, _OPAQUE = 1, 4, 5, range(6, 16), 17
_COMPLEX_FLAG = 0x800


class _Element(NamedTuple):
    type: int
    data: memoryview


class MatFile:
    """`check_size` is told each variable's size in bytes before it is unpacked."""

    def __init__(self, content: bytes, check_size: Callable[[int], None]) -> None:
        self._order = {b"IM": "<", b"MI": ">"}[content[_HEADER_BYTES - 2 : _HEADER_BYTES]]
        self._check_size = check_size
        elements = self._elements(memoryview(content)[_HEADER_BYTES:])
        self._variables = {name: each for each in elements if (name := self._name(each))}

    @property
    def names(self) -> list[str]:
        return list(self._variables)

    def read(self, name: str) -> NDArray[Any]:
        element = self._variables[name]
        if element.type == _COMPRESSED:
            tag = zlib.decompressobj().decompress(element.data[:_NAME_WITHIN], 8)
            size = struct.unpack(f"{self._order}2I", tag)[1]
            self._check_size(size)
            unpacker = zlib.decompressobj()
            unpacked = unpacker.decompress(element.data, size + 16)
            if not unpacker.eof:
                raise ValueError(f"{name} is not of its stated size")
            element = next(self._elements(memoryview(unpacked)))
        self._check_size(len(element.data))
        return self._array(element)

    def _elements(self, data: memoryview) -> Iterator[_Element]:
        at = 0
        while at < len(data):
            kind, size = struct.unpack_from(f"{self._order}2I", data, at)
            if kind >> 16:  # Up to four bytes share the tag's eight.
                kind, size, start, end = kind & 0xFFFF, kind >> 16, at + 4, at + 8
            else:
                start = at + 8
                end = start + size + (0 if kind == _COMPRESSED else -size % 8)
            if start + size > min(end, len(data)):
                raise ValueError("an element runs past the end")
            yield _Element(kind, data[start : start + size])
            at = end

    def _name(self, variable: _Element) -> str:
        start = variable.data[:_NAME_WITHIN]
        if variable.type == _COMPRESSED:
            start = memoryview(zlib.decompressobj().decompress(start, _NAME_WITHIN))[8:]
        parts = self._elements(start)
        if self._numbers(next(parts))[0] & 0xFF != _OPAQUE:
            next(parts)  # The dimensions.
        return bytes(next(parts).data).decode("latin-1")

    def _numbers(self, element: _Element) -> NDArray[Any]:
        if element.type == _UTF8:
            return np.array([*map(ord, bytes(element.data).decode())], np.uint32)
        return np.frombuffer(element.data, self._order + _NUMBERS[element.type])

    def _array(self, matrix: _Element) -> NDArray[Any]:
        if not matrix.data:
            return np.empty((0, 0))
        flags_part, shape_part, _, *parts = self._elements(matrix.data)
        flags = int(self._numbers(flags_part)[0])
        kind = flags & 0xFF
        if flags & _COMPLEX_FLAG or kind not in (_CELL, _CHAR, _SPARSE, *_NUMERIC):
            raise InputError("only real arrays, char arrays and cell arrays of them can be read")
        shape = self._numbers(shape_part).tolist()
        if kind == _CELL:
            return np.fromiter(map(self._array, parts), object).reshape(shape, order="F")
        if kind == _SPARSE:
            self._check_size(8 * math.prod(shape))
            rows, starts, values = map(self._numbers, parts)
            if starts[0] != 0 or starts[-1] > len(values) or (starts[1:] < starts[:-1]).any():
                raise ValueError("a sparse array's columns are out of order")
            dense = np.zeros(shape, values.dtype)
            columns = np.repeat(np.arange(shape[1]), np.diff(starts))
            dense[rows[: len(columns)], columns] = values[: len(columns)]
            return dense
        values = self._numbers(parts[0]).reshape(shape, order="F")
        if kind == _CHAR:
            lines = values.reshape(-1, shape[-1]).tolist() if values.size else []
            return np.array(["".join(map(chr, line)) for line in lines], str)
        return values.astype(values.dtype.newbyteorder("="), copy=False)
