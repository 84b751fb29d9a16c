"""The SQLite file: creating it, telling it from other files, locking it, and naming its faults.

Each transaction has a connection of its own. SQLite would otherwise trust its cached pages after
the file was overwritten by a copy whose change counter happens to be equal.
"""

import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from hsgcore._util.locked_files import LockedFile
from hsgcore._util.threads import Progress
from hsgcore.gallery.errors import GalleryError, damaged

APPLICATION_ID = int.from_bytes(b"HSGc")
FORMAT = 2
LONGEST_WAIT_SECONDS = 900

_SETTINGS = (
    "PRAGMA secure_delete = ON",
    "PRAGMA trusted_schema = OFF",
    "PRAGMA cell_size_check = ON",
)
_WRITER_SETTINGS = (
    "PRAGMA page_size = 65536",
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
_creating = threading.Lock()
_Result = TypeVar("_Result")


class Revision(NamedTuple):
    """Equal only for equal contents, since every change alters the header."""

    format: int
    header_json: str


class Transaction(NamedTuple):
    sql: sqlite3.Connection
    revision: Revision | None
    """As the transaction began. None for a file of no bytes, which is not a gallery yet."""


class Database:
    """Threads may share it: they take turns, and join any transaction that is open."""

    def __init__(self, path: Path, progress: Progress) -> None:
        self.path, self._progress = path, progress
        self._turn = threading.RLock()
        self._open: Transaction | None = None
        self._holders = 0
        self._mark: LockedFile | None = None

    def close(self) -> None:
        self._mark = None

    @contextmanager
    def using(self) -> Iterator[Transaction]:
        """For running statements, with no other thread's in between."""
        with self._turn, self.held() as transaction, self._naming_faults():
            yield transaction

    @contextmanager
    def held(self, *begin: str) -> Iterator[Transaction]:
        """Keep a transaction open, so that no other can commit. It ends by rolling back."""
        with self._turn:
            transaction = self._open = self._open or self._begin(*begin or ["BEGIN"])
            self._holders += 1
        try:
            yield transaction
        finally:
            with self._turn:
                self._holders -= 1
                if not self._holders:
                    self._open = None
                    transaction.sql.close()

    @contextmanager
    def writing(self, may_spill: bool) -> Iterator[Transaction]:
        """All or nothing. Changes wait in memory, so that readers can go on until the commit.

        If they `may_spill`, large ones go to the file as they come, and readers wait instead.
        """
        begin = [f"PRAGMA cache_spill = {may_spill}", "BEGIN IMMEDIATE"]
        self._create_if_missing()
        with self.held(*_WRITER_SETTINGS, *begin) as transaction:
            before = _signature(self.path, with_content=not may_spill)
            yield transaction
            with self._turn, self._naming_faults():
                if _signature(self.path, with_content=not may_spill) != before:
                    raise GalleryError(f"{self.path} was replaced during the change: try again")
                self._patiently(lambda: transaction.sql.execute("COMMIT"))
                self._empty_write_ahead_log(transaction.sql)

    def _begin(self, *statements: str) -> Transaction:
        if not self.path.is_file():
            raise GalleryError(f"{self.path} is not a gallery: a gallery is one ordinary file")

        def attempt() -> Transaction:
            with _creating:
                # Not a URI, which SQLite refuses for a Windows share.
                sql = sqlite3.connect(
                    self.path, 0.25, isolation_level=None, check_same_thread=False
                )
            try:
                for statement in (*_SETTINGS, *statements):
                    sql.execute(statement)
                return Transaction(sql, self._revision(sql))
            except BaseException:
                sql.close()
                raise

        self._mark = self._mark or LockedFile(self.path)
        with self._naming_faults():
            return self._patiently(attempt)

    def _create_if_missing(self) -> None:
        with _creating:
            if not self.path.exists():
                try:
                    os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
                except OSError as error:
                    raise GalleryError(f"cannot create {self.path}: {error.strerror}") from None

    def _revision(self, sql: sqlite3.Connection) -> Revision | None:
        (application,) = sql.execute("PRAGMA application_id").fetchone()
        if application != APPLICATION_ID:
            if self.path.stat().st_size:
                raise GalleryError(f"{self.path} is not a gallery")
            return None
        (version,) = sql.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise GalleryError(
                f"{self.path} has format {version}, which is newer than this hsgcore's "
                f"format {FORMAT}: upgrade hsgcore"
            )
        text, crc = sql.execute("SELECT json, crc FROM header LIMIT 1").fetchone() or (None, None)
        if version < 1 or not isinstance(text, str) or zlib.crc32(text.encode()) != crc:
            raise damaged(self.path, "its header fails its checksum")
        return Revision(version, text)

    def _empty_write_ahead_log(self, sql: sqlite3.Connection) -> None:
        """Erased pages would outlive the commit in a file that another tool has switched to WAL."""
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                raise GalleryError(
                    f"{self.path} is changed, but its old contents stay on disk for as long as "
                    "another program goes on reading it"
                )
            self._report_waiting()

    def _patiently(self, attempt: Callable[[], _Result]) -> _Result:
        """SQLite's own wait is deaf to Ctrl-C, so it is asked for in short turns."""
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while True:
            try:
                return attempt()
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                self._report_waiting()

    def _report_waiting(self) -> None:
        self._progress(f"Waiting for another program that is using {self.path}", 0, 1)

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:  # SQLite's complaint quotes the damaged bytes.
            raise damaged(self.path, "some of its text is unreadable") from error
        except sqlite3.Error as error:
            if cause := _CAUSES.get(_code(error)):
                raise GalleryError(f"{self.path} {cause}") from None
            raise damaged(self.path, str(error)[:60]) from None


def _signature(path: Path, with_content: bool) -> tuple[int, ...]:
    """What a copy or a move over the file changes. Neither heeds SQLite's locks."""
    if not path.exists():
        return ()
    status = path.stat()
    content = (status.st_size, status.st_mtime_ns) if with_content else ()
    return status.st_dev, status.st_ino, *content


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
