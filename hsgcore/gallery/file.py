"""A gallery's file: consistent reads while others write, and changes that are all or nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection
from typing import TypeVar

from hsgcore._util.threads import Progress
from hsgcore.gallery.columns import Tables
from hsgcore.gallery.contents import Contents
from hsgcore.gallery.database import Database, Revision
from hsgcore.gallery.editor import Editor
from hsgcore.gallery.errors import Superseded
from hsgcore.gallery.format1 import Format1Contents
from hsgcore.gallery.header import Header, validating_header
from hsgcore.gallery.slots import slot_bytes

_Result = TypeVar("_Result")


class GalleryFile:
    def __init__(self, path: Path, progress: Progress) -> None:
        self.path, self._progress = path, progress
        self._reader = Database(path, progress)
        self._known: tuple[Revision | None, Contents] | None = None

    def close(self) -> None:
        self._reader.close()
        self._known = None

    def read(self, work: Callable[[Contents], _Result]) -> _Result:
        """Run `work` on the current contents, with no lock held between its reads.

        If a writer commits meanwhile and `work` needs more of the file, it is run again, and
        this time writers wait for it.
        """
        try:
            return work(self._current())
        except Superseded:
            if not self.path.exists():
                return work(self._current())
            with self._reader.held():
                return work(self._current())

    @contextmanager
    def editing(self, may_spill: bool = False) -> Iterator[Editor]:
        """Create or migrate the file if need be. `may_spill` saves memory, and stalls readers."""
        writer = Database(self.path, self._progress)
        with writer.writing(may_spill) as transaction:
            contents = _contents_at(writer, transaction.revision)
            if transaction.revision is None:
                self.path.chmod(0o600)
                editor = Editor.founding(contents.tables, contents.header)
            elif isinstance(contents, Format1Contents):
                editor = Editor.migrating(contents)
            else:
                editor = Editor(contents.tables, contents.header)
            yield editor
            editor.save()
        writer.close()

    def _current(self) -> Contents:
        """The same object for as long as the file is unchanged."""
        if not self.path.exists():
            return _contents_at(self._reader, None)
        with self._reader.using() as transaction:
            known = self._known
            if known is None or known[0] != transaction.revision:
                known = transaction.revision, _contents_at(self._reader, transaction.revision)
                self._known = known
            return known[1]


def _contents_at(database: Database, revision: Revision | None) -> Contents:
    @contextmanager
    def connect() -> Iterator[Connection]:
        if database.path.exists():
            with database.using() as transaction:
                if transaction.revision == revision:
                    yield transaction.sql
                    return
        raise Superseded(f"{database.path} was replaced or deleted while it was in use: try again")

    tables = Tables(database.path, connect)
    if revision is None:
        return Contents(tables, Header())
    if revision.format == 1:
        return Format1Contents(tables, revision.header_json)
    with validating_header(database.path):
        header = Header.model_validate_json(revision.header_json)
    with connect() as sql:
        (pages,) = sql.execute("PRAGMA page_count").fetchone()
        (page_bytes,) = sql.execute("PRAGMA page_size").fetchone()
    # Memory is set aside by these counts.
    slots = header.runs * header.run_length
    if header.images > slots or slots * slot_bytes(header.shapes) > pages * page_bytes:
        raise tables.damaged("some features are missing")
    return Contents(tables, header)
