"""The SQLite file that holds everything. Vector indexes are only copies."""

import logging
import os
import re
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mmvad.errors import LibraryError, UsageError
from mmvad.library.schema import FORMAT_VERSION, STATEMENTS

log = logging.getLogger(__name__)

FILE_NAME = "library.sqlite"
AMONG = "IN (SELECT value FROM json_each(?))"

_APPLICATION_ID = 0x6D766164
# 32 MB of cache hold the queue's indexes at 100,000 items.
_PRAGMAS = ("page_size = 16384", "cache_size = -32000", "foreign_keys = ON", "synchronous = FULL", "secure_delete = ON")
_OWN_FILES = re.compile(
    rb"library\.sqlite|\w+\.index$|head-\w+\.safetensors$|(locks|incoming)[/\\]|media[/\\][0-9a-f]{16}[/\\]"
)
_WRITABLE = "free some space and check that it can be written, then run again; finished videos are kept"
_ADVICE = {
    sqlite3.SQLITE_BUSY: "another program has held it for two minutes, so try again when that is done",
    sqlite3.SQLITE_ERROR: "it needs SQLite 3.34 or later, with FTS5 and JSON",
}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Store:
    """One connection for each thread. The rollback journal is used: SQLite before 3.51.3 can corrupt a WAL."""

    def __init__(self, folder: Path, create: bool, migrate: Callable[[Store], None]) -> None:
        self.folder = folder
        self._local = threading.local()
        if not (folder / FILE_NAME).exists():
            if not create:
                raise LibraryError(f"There is no library at {folder}; check the path, or make one with `mmvad index`.")
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise LibraryError(f"Cannot make a library at {folder} ({error.strerror}); name a folder.") from None
        if not self.value("SELECT count(*) FROM sqlite_schema"):
            self._upgrade(Store.create_tables)
        if self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise LibraryError(f"{folder / FILE_NAME} is not an mmvad library; name another folder.")
        if (version := self.value("PRAGMA user_version")) > FORMAT_VERSION:
            raise LibraryError(f"The library {folder} was made by a newer mmvad; upgrade mmvad to open it.")
        if version < FORMAT_VERSION:
            log.info("Upgrading the library %s (once only).", folder)
            self._upgrade(migrate)

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with self._explained():
            return self._connection().execute(sql, values).fetchall()

    def row(self, sql: str, *values: Any) -> Any:
        return next(iter(self.rows(sql, *values)), None)

    def value(self, sql: str, *values: Any) -> Any:
        return (self.row(sql, *values) or [None])[0]

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def insert(self, table: str, **columns: Any) -> int:
        self.rows(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({_places(columns)})", *columns.values())
        return int(self.value("SELECT last_insert_rowid()"))

    def update(self, table: str, row: int, **columns: Any) -> None:
        self.rows(
            f"UPDATE {table} SET ({', '.join(columns)}) = ({_places(columns)}) WHERE id = ?", *columns.values(), row
        )

    def setting(self, name: str) -> Any:
        return self.value("SELECT value FROM settings WHERE name = ?", name)

    def set_settings(self, **settings: str) -> None:
        if any(self.setting(name) != value for name, value in settings.items()):
            with self.writing() as db:
                db.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", settings.items())

    def path_of(self, source: bytes) -> str:
        return os.path.join(self.folder, os.fsdecode(source))  # noqa: PTH118 - a source stays as it was spelt

    def source_of(self, path: str | os.PathLike[str]) -> bytes | None:
        """For a path within the library, however it is spelt."""
        real = Path(os.path.realpath(path))
        return os.fsencode(real.relative_to(self.folder)) if real.is_relative_to(self.folder) else None

    def owns(self, path: str | os.PathLike[str]) -> bool:
        return bool(_OWN_FILES.match(self.source_of(path) or b""))

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """Several queries see one state, whatever is written meanwhile."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """One transaction: all of it is stored, or none. Within another, it is part of that one."""
        return self._transaction("BEGIN IMMEDIATE")

    def create_tables(self) -> None:
        for statement in STATEMENTS:
            self.rows(statement)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._explained():
            if (db := self._connection()).in_transaction:
                yield db
                return
            with db:
                db.execute(begin)
                yield db

    def _upgrade(self, change: Callable[[Store], None]) -> None:
        # Or dropping an old table would take the rows that refer to it along.
        self.rows("PRAGMA foreign_keys = OFF")
        with self.writing():
            if self.value("PRAGMA user_version") < FORMAT_VERSION:  # Another process may have been first.
                change(self)
                self.rows(f"PRAGMA application_id = {_APPLICATION_ID}")
                self.rows(f"PRAGMA user_version = {FORMAT_VERSION}")
        self.rows("PRAGMA foreign_keys = ON")

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "db"):
            db = sqlite3.connect(self.folder / FILE_NAME, timeout=120, isolation_level=None)
            db.row_factory = sqlite3.Row
            for pragma in _PRAGMAS:
                db.execute(f"PRAGMA {pragma}")
            self._local.db = db
        return self._local.db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OverflowError:
            raise UsageError("That number is too large for an id or a version.") from None
        except sqlite3.OperationalError as error:
            advice = _ADVICE.get(error.sqlite_errorcode, _WRITABLE)
            raise LibraryError(f"Cannot use the library {self.folder} ({error}); {advice}.") from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise LibraryError(f"The library {self.folder} is damaged ({error}); restore it from a backup.") from error


def _places(columns: dict[str, Any]) -> str:
    return ", ".join("?" * len(columns))
