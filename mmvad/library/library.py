"""The library's public face."""

import logging
import math
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from mmvad.analyzer import Analyzer
from mmvad.detect.policy_checks import refuse_unknown_sounds
from mmvad.errors import LibraryError, MmvadError, UsageError
from mmvad.explain.queries import checked
from mmvad.explain.reporting import Analysis
from mmvad.library import decisions, footage, records, rescoring
from mmvad.library.decisions import Decision
from mmvad.library.export import export
from mmvad.library.filters import Filters
from mmvad.library.ingest import Added, Ingest, media_folder
from mmvad.library.search import Searcher
from mmvad.library.settings import remember, remembered_analyzer
from mmvad.library.store import FILE_NAME, Store
from mmvad.media.container import find_media
from mmvad.media.process import write_copy
from mmvad.options import Options, PathLike
from mmvad.policy import Policy
from mmvad.report import Answer, Hit, Report, Verdict
from mmvad.signals.observations import Observations
from mmvad.signals.picture import PICTURE
from mmvad.signals.scanner import Scan
from mmvad.signals.sound import SOUND
from mmvad.stages import Progress, no_progress
from mmvad.training.examples import Example

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Video:
    id: int
    source: str
    added_at: datetime
    verdict: Verdict
    score: float | None
    duration_s: float
    summary: str
    decision: str | None
    """The action of the decision that stands."""


class Library:
    """A folder of analysed videos. It remembers the encoders, policy and head that it was last indexed with.

    Options are those of `Options`; filters are those of `Filters`. Threads and processes may share a library.
    """

    def __init__(self, folder: PathLike, *, create: bool = True, labels: Iterable[str] = (), **options: Any) -> None:
        # A mistake in the options must not leave an empty library behind.
        policy = (given := Options(**options)).load_policy()
        if not (Path(folder) / FILE_NAME).exists():
            refuse_unknown_sounds(policy, given)
        self.folder = Path(folder).absolute()
        self._store = Store(self.folder, create)
        self._searcher = Searcher(self._store)
        self._given, self._labels = options, labels

    @cached_property
    def analyzer(self) -> Analyzer:
        return remembered_analyzer(self._store, self._given).with_labels(self._labels)

    def __len__(self) -> int:
        return self.count()

    # Adding and removing

    def add(
        self, paths: PathLike | Iterable[PathLike], progress: Progress = no_progress, **cluster: Any
    ) -> list[Added]:
        """Analyses the files and folders that are new, and re-scores the rest if the policy or head has changed."""
        return list(self.add_each(paths, progress, **cluster))

    def add_each(
        self,
        paths: PathLike | Iterable[PathLike],
        progress: Progress = no_progress,
        ray_address: str | None = None,
        workers: int | None = None,
    ) -> Iterator[Added]:
        """`add`, yielding each file's outcome once it is safely stored."""
        files = find_media([paths] if isinstance(paths, str | os.PathLike) else paths)
        self.rescore(progress=progress)
        own = [file for file in files if Path(file).absolute().parent != self.folder]
        yield from self._ingest().add(own, progress, ray_address, workers)
        self._searcher.pictures.maintain()
        self._searcher.sounds.maintain()

    def add_upload(
        self, path: PathLike, labels: Iterable[str] = (), progress: Progress = no_progress
    ) -> Iterator[tuple[Video, Report]]:
        """Keeps a copy of an upload, and analyses it: yields the verdict first, then the explained report."""
        remember(self._store, self.analyzer)
        for video in self._ingest().add_upload(os.fspath(path), labels, progress):
            yield self._video_and_report(video)

    def add_recording(self, name: str, write: Callable[[Path], None], analysis: Analysis) -> Video:
        """Stores footage that has been analysed already, such as part of a stream. `write` makes its file."""
        remember(self._store, self.analyzer)
        return self.video(self._ingest().add_recording(name, write, analysis))

    def remove(self, video: int | PathLike) -> int:
        """Removes a video (or a folder's videos) with all that was stored about it. Returns how many."""
        ids = self._ids(video)
        if not isinstance(video, int) and os.fspath(video):
            ids += [one.id for one in self.videos(folder=video)]
        chosen = "IN (SELECT value FROM json_each(?))"
        with self._store.writing() as db:
            vectors = {"moments": self._searcher.pictures, "sound_moments": self._searcher.sounds}
            for table, index in vectors.items():
                index.forget(
                    [row[0] for row in self._store.rows(f"SELECT id FROM {table} WHERE video_id {chosen}", str(ids))]
                )
            removed = db.execute(f"DELETE FROM videos WHERE id {chosen} RETURNING content", (str(ids),)).fetchall()
            # Until it is merged, the word index keeps deleted words.
            db.execute("INSERT INTO words (words) VALUES ('rebuild')")
        for [content] in removed:
            shutil.rmtree(media_folder(self._store, content), ignore_errors=True)
        return len(removed)

    # The policy

    def rescore(self, policy: Policy | None = None, progress: Progress = no_progress) -> int:
        """Adopts the policy, and scores again what was scored otherwise. Returns how many."""
        if policy:
            self.analyzer = self.analyzer.with_policy(policy)
        remember(self._store, self.analyzer)
        count = rescoring.rescore(self._store, self.analyzer, progress)
        if count:
            log.info("Re-scored %d videos.", count)
        return count

    def preview(self, policy: Policy, progress: Progress = no_progress) -> list[tuple[Report, Report]]:
        """Before and after, for each video that the policy would change or has yet to verify. Nothing is stored."""
        return rescoring.preview(self._store, self.analyzer.with_policy(policy), progress)

    # Finding

    def search(self, query: str, k: int = 10, *, nearest: bool = True, **filters: Any) -> list[Hit]:
        """Ranked moments. Those that are only the nearest come last and are not `sure`; `nearest=False` omits them."""
        return self._searcher.by_words(query, _at_least_one(k), Filters(**filters), self.analyzer, nearest)

    def search_like(self, example: int | PathLike, at_s: float | None = None, k: int = 10, **filters: Any) -> list[Hit]:
        """Moments like an image, a sound, a video or one moment of it. The example may be a stored video's id."""
        stored = self._ids(example)
        is_stored = stored or isinstance(example, int)
        observations = self.observations(example) if is_stored else self._scanned(example)
        hits = self._searcher.by_example(observations, at_s, _at_least_one(k) + 1, Filters(**filters))
        return [
            hit
            for hit in hits
            if hit.video_id not in stored or (at_s is not None and not hit.start_s <= at_s <= hit.end_s)
        ][:k]

    def unusual(self, k: int = 10) -> list[Hit]:
        return self._searcher.unusual(_at_least_one(k))

    def videos(self, limit: int = -1, offset: int = 0, **filters: Any) -> list[Video]:
        """The most urgent first: by verdict, then severity, then score."""
        where, values = Filters(**filters).sql()
        return self._videos(f"{where} ORDER BY urgency DESC, id LIMIT ? OFFSET ?", *values, limit, offset)

    def count(self, **filters: Any) -> int:
        where, values = Filters(**filters).sql()
        return int(self._store.value(f"SELECT count(*) FROM videos WHERE {where}", *values))

    # One video, by id or by path

    def video(self, video: int | PathLike) -> Video:
        if not (ids := self._ids(video)):
            raise LibraryError(f"The video {video} is not in the library.")
        return self._videos("id = ?", ids[0])[0]

    def report(self, video: int | PathLike) -> Report:
        return self._video_and_report(video)[1]

    def observations(self, video: int | PathLike) -> Observations:
        return self._stored(video).observations

    def _stored(self, video: int | PathLike) -> records.Stored:
        if not (stored := records.read(self._store, self.video(video).id)):
            raise LibraryError("This video could not be analysed, so nothing is stored about its content.")
        return stored

    def thumbnail(self, video: int, time_s: float) -> bytes | None:
        """The JPEG of the examined frame that stands for this time."""
        return footage.thumbnail(self._store, video, time_s)

    def ask(self, video: int | PathLike, question: str) -> Answer:
        """Answers from what is stored, so the footage need not be there."""
        question, found, stored = checked(question, "question"), self.video(video), self._stored(video)
        scan = Scan(found.source, stored.observations, footage.frames_of(self._store, found.id, stored.observations))
        return self.analyzer.with_labels(stored.extra_labels).ask_about(scan, question)

    def write_clip(
        self, video: int | PathLike, out: PathLike, start_s: float = 0, end_s: float = math.inf, blur: bool = False
    ) -> None:
        """An H.264 MP4 of the video, or of a stretch of it. A blurred one has no sound."""
        if not (path := self.file(video)):
            raise LibraryError("The footage is no longer where it was indexed; index it again from where it is now.")
        write_copy(path, Path(out), start_s, end_s, blur)

    def file(self, video: int | PathLike) -> str | None:
        """A path at which the footage still lies."""
        paths = self._store.rows("SELECT path FROM sources WHERE video_id = ?", self.video(video).id)
        return next((path for [raw] in paths if Path(path := os.fsdecode(raw)).is_file()), None)

    def copies(self, video: int | PathLike) -> list[tuple[Video, Decision | None]]:
        """Other videos with the same footage, and the decision that stands on each."""
        related = (
            "SELECT original_id FROM copies WHERE video_id = ?1 UNION SELECT "
            "video_id FROM copies WHERE original_id = ?1"
        )
        others = self._videos(f"id IN ({related})", self.video(video).id)
        return [(other, decisions.standing(self._store, other.id)) for other in others]

    # Decisions

    def decide(
        self,
        video: int | PathLike,
        action: str,
        moderator: str,
        *,
        note: str = "",
        label: str | None = None,
        replaces: int | None = None,
    ) -> Decision:
        """Raises DecisionConflict if a decision stands whose id is not `replaces`."""
        return decisions.decide(self._store, self.video(video).id, action, moderator, note, label, replaces)

    def undo(self, decision: int, moderator: str) -> Video:
        return self.video(decisions.undo(self._store, decision, moderator))

    def decisions(self, video: int | PathLike) -> list[Decision]:
        return decisions.history(self._store, self.video(video).id)

    def decided(self) -> Iterator[tuple[Example, Scan]]:
        """Decided videos as training examples. Escalations and unreadable files teach nothing."""
        for video in self._videos("decision IN ('confirm', 'dismiss', 'relabel') AND verdict != 'error'"):
            decision = decisions.standing(self._store, video.id)
            assert decision
            names = decisions.lessons(decision, self.report(video.id))
            # Copies of one video form a group, so that they cannot vouch for each other.
            group = min([video.id, *(copy.id for copy, _ in self.copies(video.id))])
            observations = self.observations(video.id)
            scan = Scan(video.source, observations, footage.frames_of(self._store, video.id, observations))
            yield Example(video.source, names, str(group)), scan

    def export(self, out: PathLike, format: str = "jsonl", **filters: Any) -> int:
        """To a file (jsonl, csv), or to a folder with a file for each video (vtt, rekognition). Returns how many."""
        if Path(out).absolute().parent == self.folder:
            raise UsageError("An export cannot go into the library's own folder; name another place.")
        videos = self.videos(**filters)
        export(
            ((one.id, self.report(one.id), decisions.standing(self._store, one.id)) for one in videos),
            Path(out),
            format,
        )
        return len(videos)

    def _ingest(self) -> Ingest:
        return Ingest(self._store, self._searcher.pictures, self.analyzer)

    def _scanned(self, example: int | PathLike) -> Observations:
        observations = self.analyzer.scan(str(example)).observations
        for stage in (observations.stages[PICTURE], observations.stages[SOUND]):
            if stage.status == "failed":
                raise MmvadError(f"{stage.reason}.")
        return observations

    def _ids(self, video: int | PathLike) -> list[int]:
        if isinstance(video, int):
            return [row[0] for row in self._store.rows("SELECT id FROM videos WHERE id = ?", video)]
        path = os.fsencode(os.path.abspath(video))  # noqa: PTH100
        current = self._store.rows("SELECT video_id FROM sources WHERE path = ?", path)
        return [row[0] for row in current + self._store.rows("SELECT id FROM videos WHERE source = ?", path)]

    def _videos(self, condition: str, *values: Any) -> list[Video]:
        columns = "id, source, added_at, verdict, score, duration_s, summary, decision"
        rows = self._store.rows(f"SELECT {columns} FROM videos WHERE {condition}", *values)
        return [Video(row[0], os.fsdecode(row[1]), datetime.fromisoformat(row[2]), *row[3:]) for row in rows]

    def _video_and_report(self, video: int | PathLike) -> tuple[Video, Report]:
        found = self.video(video)
        report = Report.from_json(self._store.value("SELECT report FROM reports WHERE video_id = ?", found.id))
        report.source = found.source
        return found, report


def _at_least_one(k: int) -> int:
    if k < 1:
        raise UsageError(f"k is {k}; ask for at least one hit.")
    return k
