"""NumPy and MATLAB files of images or vectors, and scikit-learn's copy of the ORL faces."""

import os
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsgcore.errors import InputError
from hsgcore.sources.batches import array_source
from hsgcore.sources.formats import read_head
from hsgcore.sources.mat_files import MatFile
from hsgcore.sources.mat_layouts import as_samples_first
from hsgcore.sources.samples import Source, printable

MAX_BYTES = 8 * 2**30
"""Unpacked: twice a million float64 vectors of 512 numbers."""

ArrayFormat = Literal["npz", "npy", "mat"]
_SIGNATURES: dict[bytes, ArrayFormat] = {b"PK\3\4": "npz", b"\x93NUMPY": "npy", b"MATLAB ": "mat"}
_DATA_KEYS = ("images", "vectors", "fea", "features", "embeddings", "faces", "x", "data", "arr_0")
_IDENTITY_KEYS = ("identities", "identity", "gnd", "labels", "names", "y", "target", "arr_1")


class _Arrays(NamedTuple):
    data: Any
    identities: Any = None
    paths: NDArray[np.str_] | None = None


def array_format(path: str) -> ArrayFormat | None:
    head = read_head(path)
    return next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), None)


def read_array_file(path: str, kind: ArrayFormat, labelled: bool) -> Source:
    name = printable(path)
    try:
        data, identities, paths = {"npz": _read_npz, "npy": _read_npy, "mat": _read_mat}[kind](path)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:  # These readers report damage with every kind of exception.
        if "allow_pickle" in str(error) or "Python objects" in str(error):
            raise InputError(
                f"{name} holds Python objects, and loading those could run code. "
                "Save plain arrays, with names as np.array(names, dtype=str)"
            ) from None
        raise InputError(f"{name} is a damaged or truncated .{kind} file: {error}") from None
    if labelled and identities is None:
        raise InputError(
            f"{name} has no identities: they belong in an array called 'identities' in a .npz "
            "file, or 'gnd' in a .mat file"
        )
    if not labelled and identities is not None and identities.dtype.kind == "U":
        identities = None if (identities == "").any() else identities  # Probes need none.
    return array_source(data, identities, name, paths)


def read_olivetti() -> Source:
    from sklearn.datasets import fetch_olivetti_faces

    try:
        faces = fetch_olivetti_faces()
    except OSError as error:
        raise InputError(
            f"scikit-learn could not download the olivetti faces ({error}). "
            "They need the internet once; `hsg demo` works offline"
        ) from None
    return array_source(faces.images, [f"s{person + 1}" for person in faces.target], "olivetti")


def _read_npy(path: str) -> _Arrays:
    mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    _check_size(mapped.nbytes)
    return _Arrays(np.array(mapped))


def _read_npz(path: str) -> _Arrays:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    if not any(member.filename.endswith(".npy") for member in members):
        raise InputError("this is not a .npz file. Unpack an archive; save a spreadsheet as CSV")
    _check_size(sum(member.file_size for member in members))
    with np.load(path, allow_pickle=False) as arrays:
        data_key, identities_key = _keys(arrays.files)
        data = np.asarray(arrays[data_key])
        identities = np.asarray(arrays[identities_key]) if identities_key else None
        return _Arrays(data, identities, _paths(arrays, data.shape[:1]))


def _paths(arrays: Any, shape: tuple[int, ...]) -> NDArray[np.str_] | None:
    """The rows' names, as `hsg embed` writes them. Anything else of that name is left alone."""
    try:
        paths = np.asarray(arrays["paths"])
    except (KeyError, ValueError):
        return None
    return paths if paths.dtype.kind == "U" and paths.shape == shape else None


def _read_mat(path: str) -> _Arrays:
    if read_head(path).startswith(b"MATLAB 7.3"):
        raise InputError("MATLAB 7.3 files are not supported: save it with -v7")
    _check_size(os.path.getsize(path))
    file = MatFile(Path(path).read_bytes(), _check_size)
    data_key, identities_key = _keys(file.names)
    identities = file.read(identities_key) if identities_key else None
    count = None if identities is None else identities.size
    return _Arrays(as_samples_first(file.read(data_key), count), identities)


def _keys(present: Collection[str]) -> tuple[str, str | None]:
    """The names of the data and of the identities."""
    spelt = {key.lower(): key for key in present}
    data, identities = (
        next((spelt[key] for key in known if key in spelt), None)
        for known in (_DATA_KEYS, _IDENTITY_KEYS)
    )
    others = [key for key in present if key != identities]
    if data is None and len(others) != 1:
        found = ", ".join(present) or "none"
        raise InputError(f"no array is called 'images', 'vectors' or 'fea'; it has {found}")
    return data or others[0], identities


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"it unpacks to {size / 2**30:.1f} GiB, past the limit of {MAX_BYTES / 2**30:g} GiB"
        )
