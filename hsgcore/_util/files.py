"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hsgcore.errors import InputError


def refuse_unwritable(path: str | os.PathLike[str]) -> None:
    """Writing to a FIFO would wait for a reader, and replacing a device would destroy it."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"cannot write {path}: it is not a regular file")
    if not os.path.isdir(os.path.dirname(os.path.realpath(path))):
        raise InputError(f"cannot write {path}: its folder does not exist")


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path to write to, with the same ending. It replaces `path` if all goes well."""
    refuse_unwritable(path)
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".partial-{os.urandom(8).hex()}{Path(path).suffix}")
    try:
        yield partial
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(str(error).replace(str(partial), os.fspath(path))) from None
    finally:
        with suppress(OSError):
            partial.unlink()
