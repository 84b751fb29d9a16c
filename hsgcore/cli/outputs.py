"""Where a command may write: never over its input, and over another file only when told to."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hsgcore._util.files import refuse_unwritable
from hsgcore.errors import InputError

OverwriteFlag = Annotated[
    bool, typer.Option("--overwrite", help="Replace output files that exist, but never an input.")
]


class Outputs:
    """The files that one command is going to write. Claim each before the work, if it is known."""

    def __init__(self, inputs: Iterable[str | None], overwrite: bool) -> None:
        self._overwrite = overwrite
        self._claimed: set[str] = set()
        self._existing: dict[tuple[int, int], Path] = {}
        self._inputs: list[str] = []
        self.protect(inputs)

    def claim(self, path: Path, endings: Collection[str]) -> None:
        if path.suffix.lower() not in endings:
            raise InputError(f"{path}: this file's name must end in {' or '.join(endings)}")
        self.claim_all([path])

    def claim_all(self, paths: Iterable[Path]) -> None:
        existing = {}
        for path in paths:
            refuse_unwritable(path)
            if (real := os.path.realpath(path)) in self._claimed:
                raise InputError(f"{path} is named for two outputs")
            self._claimed.add(real)
            # An empty file, as from mktemp, holds nothing to lose.
            if path.exists() and path.stat().st_size:
                existing[_file_id(path)] = path
        _refuse_inputs(existing, self._inputs)
        if existing and not self._overwrite:
            # After a shell has expanded `--annotate *.jpg`, the output is somebody's photo.
            path = next(iter(existing.values()))
            raise InputError(f"{path} exists: choose another name, or add --overwrite")
        self._existing |= existing

    def protect(self, inputs: Iterable[str | None]) -> None:
        """Add inputs, such as the images that a folder turned out to hold."""
        added = [path for path in inputs if path]
        _refuse_inputs(self._existing, added)
        self._inputs += added


def _refuse_inputs(outputs: dict[tuple[int, int], Path], inputs: list[str]) -> None:
    for path in inputs if outputs else ():
        output = None
        with suppress(OSError, ValueError):  # An input that is no file cannot be written over.
            output = outputs.get(_file_id(os.path.expanduser(path)))
        if output:
            raise InputError(
                f"{output} exists, and is an input of this command: choose another name"
            )


def _file_id(path: str | Path) -> tuple[int, int]:
    """Equal for all the names of one file, links included."""
    status = os.stat(path)
    return status.st_dev, status.st_ino
