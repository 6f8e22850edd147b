"""Analyses that are owed. A job is running while a process holds its lock, which the system frees if that dies."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from filelock import BaseFileLock, FileLock, Timeout

from mmvad.errors import Cancelled, LibraryError, ModelError
from mmvad.explain.reporting import error_report
from mmvad.library import items, verdicts
from mmvad.library.store import Store
from mmvad.stages import Progress

MOST_CRASHES = 3
CRASHED = (
    f"mmvad stopped {MOST_CRASHES} times while analysing this file; export it again as MP4, or try once more with "
    "`mmvad jobs --retry`."
)

_LOCKS = 1024
_WAIT_S = 0.2
_CANCELLED = "The analysis was cancelled; add the file again to analyse it."


@dataclass(frozen=True)
class Job:
    video_id: int
    """The item's id."""
    source: str
    status: Literal["queued", "running", "failed"]
    crashes: int


@dataclass
class Run:
    """A job's `Progress`, which raises once the job is cancelled."""

    jobs: Jobs
    item: int
    progress: Progress
    job: int | None = None

    def __call__(self, stage: str, share: float | None) -> None:
        self.check()
        try:
            self.progress(stage, share)
        except Exception:
            self.jobs.cancel(self.item)
            raise

    def check(self) -> None:
        if self.job and not self.jobs.exists(self.job):
            raise Cancelled


class Jobs:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._running: set[int] = set()

    def queue(self, item: int) -> None:
        self._store.rows(
            "INSERT OR IGNORE INTO jobs (item_id, status) SELECT id, 'queued' FROM items WHERE id = ?", item
        )

    def retry(self, item: int) -> None:
        with self._store.writing():
            self._store.rows("DELETE FROM jobs WHERE item_id = ? AND status = 'failed'", item)
            self.queue(item)

    def cancel(self, item: int, reason: str = _CANCELLED) -> bool:
        with self._store.writing():
            job = self._store.value("SELECT id FROM jobs WHERE item_id = ? AND status != 'failed'", item)
            if job:
                self._store.rows("DELETE FROM jobs WHERE id = ?", job)
                self._leave_as_error(item, reason)
        return bool(job)

    def listed(self) -> list[Job]:
        """In the order of their turns. One that has crashed waits for the others."""
        sql = "SELECT jobs.*, source, video_id FROM jobs JOIN items ON items.id = item_id ORDER BY crashes, jobs.id"
        return list(map(self._job_of, self._store.rows(sql)))

    def crashes(self, item: int) -> int:
        return int(self._store.value("SELECT crashes + (status = 'running') FROM jobs WHERE item_id = ?", item) or 0)

    @contextmanager
    def running(self, item: int, progress: Progress) -> Iterator[Run | None]:
        """Waits for whoever is analysing the same bytes. Yields None where nothing is owed."""
        run, lock = Run(self, item, progress), self._lock(items.video_of(self._store, item))
        while not _acquired(lock, _WAIT_S):
            run("waiting", None)
        try:
            run.job = self._start(item)
            yield run if run.job else None
        except LibraryError, ModelError, KeyboardInterrupt, GeneratorExit, SystemExit:  # None is the file's fault.
            with suppress(LibraryError):
                self._put_back(run.job)
            raise
        else:
            self._store.rows("DELETE FROM jobs WHERE id = ?", run.job)
        finally:
            self._running.discard(run.job or 0)
            lock.release()

    def exists(self, job: int) -> bool:
        return bool(self._store.value("SELECT 1 FROM jobs WHERE id = ?", job))

    def put_all_back(self) -> None:
        """Before an exit that unwinds nothing, which must not count as a crash."""
        for job in list(self._running):
            self._put_back(job)

    def _start(self, item: int) -> int | None:
        with self._store.writing():
            if not (row := self._store.row("SELECT * FROM jobs WHERE item_id = ? AND status != 'failed'", item)):
                return None
            crashes = row["crashes"] + (row["status"] == "running")
            has_failed = crashes >= MOST_CRASHES
            self._store.update("jobs", row["id"], crashes=crashes, status="failed" if has_failed else "running")
            if has_failed:
                self._leave_as_error(item, CRASHED)
                return None
        self._running.add(row["id"])
        return int(row["id"])

    def _put_back(self, job: int | None) -> None:
        self._store.rows("UPDATE jobs SET status = 'queued' WHERE id = ?", job)

    def _leave_as_error(self, item: int, reason: str) -> None:
        if items.find(self._store, item).verdict in (None, "error"):
            verdicts.write(self._store, item, verdicts.Verdicts(error_report("", reason)), None)

    def _job_of(self, row: Any) -> Job:
        status, crashes = row["status"], row["crashes"]
        if status == "running" and _acquired(lock := self._lock(row["video_id"]), 0):
            lock.release()
            status, crashes = "queued", crashes + 1
        return Job(row["item_id"], self._store.path_of(row["source"]), status, crashes)

    def _lock(self, video: int) -> BaseFileLock:
        # A generator's steps may run on different threads.
        return FileLock(self._store.folder / "locks" / str(video % _LOCKS), thread_local=False)


def _acquired(lock: BaseFileLock, wait_s: float) -> bool:
    try:
        lock.acquire(wait_s)
    except Timeout:
        return False
    except OSError as error:
        raise LibraryError(f"Cannot write {lock.lock_file} ({error.strerror}); free some space, or allow it.") from None
    return True
