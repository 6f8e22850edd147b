"""The SQLite file that holds everything. Vector indexes are only copies."""

import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmvad.errors import LibraryError
from mmvad.library import words
from mmvad.library.migration import to_version_2

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
FILE_NAME = "library.sqlite"

_APPLICATION_ID = 0x6D766164
_OF_VIDEO = "video_id INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE"
_MOMENT = f"id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_VIDEO}, start_s REAL, end_s REAL, level REAL, vector BLOB"
_SIGNAL_TABLES = (
    f"CREATE TABLE scans ({_OF_VIDEO} PRIMARY KEY, header TEXT NOT NULL)",
    f"CREATE TABLE signals ({_OF_VIDEO}, name TEXT, model TEXT, data BLOB NOT NULL, PRIMARY KEY (video_id, name))",
)
_SCHEMA = f"""
{";".join(_SIGNAL_TABLES)};
CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE videos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, content TEXT UNIQUE NOT NULL, source BLOB NOT NULL, added_at TEXT NOT NULL,
    verdict TEXT, score REAL, urgency REAL, duration_s REAL, summary TEXT, judged_with TEXT,
    explained INTEGER, decision TEXT, extra_labels TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX videos_by_urgency ON videos (urgency DESC, id);
CREATE TABLE sources (path BLOB PRIMARY KEY, {_OF_VIDEO}, stamp TEXT);
CREATE TABLE reports ({_OF_VIDEO} PRIMARY KEY, report TEXT NOT NULL);
CREATE TABLE thumbnails ({_OF_VIDEO}, time_s REAL, jpeg BLOB, PRIMARY KEY (video_id, time_s));
CREATE TABLE moments ({_MOMENT});
CREATE TABLE sound_moments ({_MOMENT});
CREATE TABLE marks ({_OF_VIDEO}, kind TEXT, name TEXT, start_s REAL, end_s REAL, score REAL, why TEXT);
CREATE INDEX marks_by_name ON marks (name, score DESC);
{";".join(words.SCHEMA)};
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_VIDEO}, action TEXT, label TEXT, note TEXT, moderator TEXT, at TEXT,
    events TEXT, undone_by TEXT, undone_at TEXT
);
CREATE TABLE copies ({_OF_VIDEO}, original_id INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE, offset_s REAL);
CREATE INDEX copies_by_original ON copies (original_id);
""" + "".join(
    f"CREATE INDEX {table}_by_video ON {table} (video_id);"
    for table in ("sources", "moments", "sound_moments", "marks", "decisions", "copies")
)


class Store:
    """One connection for each thread. The rollback journal is used: SQLite before 3.51.3 can corrupt a WAL."""

    def __init__(self, folder: Path, create: bool) -> None:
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
            self._create()
        if self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise LibraryError(f"{folder / FILE_NAME} is not an mmvad library; name another folder.")
        if self.value("PRAGMA user_version") > FORMAT_VERSION:
            raise LibraryError(f"The library {folder} was made by a newer mmvad; upgrade mmvad to open it.")
        if self.value("PRAGMA user_version") == 1:
            self._migrate()

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with self._explained():
            return self._connection().execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        return next((row[0] for row in self.rows(sql, *values)), None)

    def setting(self, name: str) -> Any:
        return self.value("SELECT value FROM settings WHERE name = ?", name)

    def set_settings(self, **settings: str | bytes) -> None:
        with self.writing() as db:
            db.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", settings.items())

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several queries see one state, whatever is written meanwhile."""
        with self._explained(), self._connection() as db:
            db.execute("BEGIN")
            yield

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction: all of it is stored, or none."""
        with self._explained(), self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def _create(self) -> None:
        header = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
        schema = _SCHEMA
        for kind in ("CREATE TABLE", "CREATE INDEX", "CREATE VIRTUAL TABLE", "CREATE TRIGGER"):
            schema = schema.replace(kind, f"{kind} IF NOT EXISTS")  # Another process may be making it too.
        with self._explained(), self._connection() as db:
            db.executescript(f"BEGIN IMMEDIATE; {header} {schema} COMMIT;")

    def _migrate(self) -> None:
        log.info("Upgrading the library %s (once only).", self.folder)
        with self.writing() as db:
            if self.value("PRAGMA user_version") == 1:  # Another process may have been first.
                for table in _SIGNAL_TABLES:
                    db.execute(table)
                to_version_2(db)
                db.execute("PRAGMA user_version = 2")

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "db"):
            db = sqlite3.connect(self.folder / FILE_NAME, timeout=120, isolation_level=None)
            db.row_factory = sqlite3.Row
            for pragma in ("page_size = 16384", "foreign_keys = ON", "synchronous = FULL", "secure_delete = ON"):
                db.execute(f"PRAGMA {pragma}")
            self._local.db = db
        return self._local.db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            advice = "free some space and check that it can be written, then run again; finished videos are kept"
            raise LibraryError(f"Cannot use the library {self.folder} ({error}); {advice}.") from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise LibraryError(f"The library {self.folder} is damaged ({error}); restore it from a backup.") from error
