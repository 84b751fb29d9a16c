"""The SQLite file: creating it, telling it from other files, locking it, and naming its faults."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hsgcore._util.threads import Progress
from hsgcore.errors import HsgError

APPLICATION_ID = int.from_bytes(b"HSGc")
FORMAT = 1
LONGEST_WAIT_SECONDS = 900

_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
    "CREATE TABLE header (json TEXT NOT NULL, crc INTEGER NOT NULL)",
    "CREATE TABLE images (slot INTEGER PRIMARY KEY, place INTEGER NOT NULL,"
    " checksum INTEGER NOT NULL, digest BLOB NOT NULL, identity TEXT NOT NULL, path TEXT NOT NULL)",
    "CREATE TABLE features (first_slot INTEGER PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE state (piece INTEGER PRIMARY KEY, data BLOB NOT NULL)",
)
_SETTINGS = (
    "PRAGMA page_size = 65536",
    "PRAGMA secure_delete = ON",
    "PRAGMA trusted_schema = OFF",
    "PRAGMA cell_size_check = ON",
    # Deleting the journal is the commit, so the folder is synced too.
    "PRAGMA synchronous = EXTRA",
    "PRAGMA fullfsync = ON",
    "PRAGMA cache_size = -20000",
)
_CAUSES = {
    sqlite3.SQLITE_NOTADB: "is not a gallery, or its first bytes are damaged",
    sqlite3.SQLITE_FULL: "is unchanged: the disk is full",
    sqlite3.SQLITE_IOERR: "is unchanged: the disk is full, over a limit or failing",
    sqlite3.SQLITE_READONLY: "cannot be changed: it, or its folder, is read-only",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened: check its permissions and its folder's",
    sqlite3.SQLITE_BUSY: "is still locked by another program",
}
# Closing any descriptor of a file drops every lock that this process holds on it.
_opening = threading.Lock()


class GalleryError(HsgError):
    """A gallery file cannot be used, or lacks what was asked of it."""


class Database:
    """A connection, made on first use. A file of no bytes counts as one not yet written."""

    def __init__(self, path: Path, progress: Progress) -> None:
        self.path, self._progress = path, progress
        self._connection: sqlite3.Connection | None = None
        self._connections, self._file = 0, (0, 0)

    @property
    def sql(self) -> sqlite3.Connection:
        assert self._connection is not None, "used outside a transaction"
        return self._connection

    @property
    def version(self) -> tuple[int, int]:
        """Changes whenever another program may have written."""
        return self._connections, self.sql.execute("PRAGMA data_version").fetchone()[0]

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def damaged(self, sign: object) -> GalleryError:
        return GalleryError(f"{self.path} is damaged ({sign}). Restore a copy, or enroll anew.")

    @contextmanager
    def transaction(self, write: bool) -> Iterator[bool]:
        """All or nothing. Yields whether the file held a gallery; a writer's has tables anyway."""
        if self._file != _identity_of(self.path):  # Deleted, or replaced by a restored copy.
            self.close()
        if not write and not self.path.exists():
            yield False
            return
        try:
            try:
                yield self._begin(write)
                self.sql.execute("COMMIT")
            except BaseException:
                # If this fails too, the journal stays and the next reader rolls back.
                with suppress(sqlite3.Error):
                    if self._connection is not None:
                        self._connection.rollback()
                raise
        except UnicodeDecodeError as error:  # SQLite's complaint quotes the damaged bytes.
            raise self.damaged("some of its text is unreadable") from error
        except sqlite3.Error as error:
            if cause := _CAUSES.get(_code(error)):
                raise GalleryError(f"{self.path} {cause}") from None
            raise self.damaged(str(error)[:60]) from None

    def _begin(self, write: bool) -> bool:
        is_gallery = self._patiently_begin("BEGIN EXCLUSIVE" if write else "BEGIN")
        if write and not is_gallery:
            self.path.chmod(0o600)
            for statement in _SCHEMA:
                self.sql.execute(statement)
        return is_gallery

    def _patiently_begin(self, statement: str) -> bool:
        """SQLite's own wait is deaf to Ctrl-C, so it is asked for in short turns."""
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while True:
            try:
                self._connection = self._connection or self._connect()
                for setting in _SETTINGS:
                    self.sql.execute(setting)
                self.sql.execute(statement)
                return self._holds_gallery()
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                self.sql.rollback()
                self._progress(f"Waiting for another program that is using {self.path}", 0, 1)

    def _connect(self) -> sqlite3.Connection:
        with _opening:
            if not self.path.exists():
                try:
                    os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
                except OSError as error:
                    raise GalleryError(f"cannot create {self.path}: {error.strerror}") from None
            if not self.path.is_file():
                raise GalleryError(f"{self.path} is not a gallery: a gallery is one ordinary file")
            self._connections, self._file = self._connections + 1, _identity_of(self.path)
            address = f"{self.path.absolute().as_uri()}?mode=rw"
            return sqlite3.connect(
                address, 0.25, uri=True, isolation_level=None, check_same_thread=False
            )

    def _holds_gallery(self) -> bool:
        (application,) = self.sql.execute("PRAGMA application_id").fetchone()
        if application != APPLICATION_ID:
            if self.path.stat().st_size:
                raise GalleryError(f"{self.path} is not a gallery")
            return False
        (version,) = self.sql.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise GalleryError(
                f"{self.path} has format {version}, which is newer than this hsgcore's "
                f"format {FORMAT}: upgrade hsgcore"
            )
        return True


def _identity_of(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_dev, status.st_ino


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
