"""The library's public face."""

import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mmvad.analyzer import Analyzer
from mmvad.detect.policy_checks import refuse_unknown_sounds
from mmvad.errors import LibraryError, MmvadError, UsageError
from mmvad.explain.queries import checked
from mmvad.explain.reporting import Analysis
from mmvad.library import decisions, footage, intake, items, lessons, policies, records, removal, rescoring, revisions
from mmvad.library.decisions import Decision
from mmvad.library.example import scanned_example, stored_example
from mmvad.library.export import export
from mmvad.library.filters import Filters
from mmvad.library.ingest import Added, Ingest
from mmvad.library.items import Item, Reference
from mmvad.library.jobs import Job, Jobs
from mmvad.library.migration import migrate
from mmvad.library.policies import PolicyVersion
from mmvad.library.revisions import Revision
from mmvad.library.search import Searcher
from mmvad.library.settings import Settings, change_settings, settings_of
from mmvad.library.setup import Setup
from mmvad.library.store import FILE_NAME, Store
from mmvad.media.container import find_media
from mmvad.options import Options, PathLike
from mmvad.policy import Policy
from mmvad.report import Answer, Hit, Report
from mmvad.signals.observations import Observations
from mmvad.signals.scanner import Scan
from mmvad.stages import Progress, no_progress
from mmvad.training.examples import Example

log = logging.getLogger(__name__)


class Library:
    """A folder of cases. It remembers its encoders, head and policies. Threads and processes may share one.

    Options are those of `Options`; filters are those of `Filters`. A `video` is a `Reference` to an item.
    """

    def __init__(self, folder: PathLike, *, create: bool = True, labels: Iterable[str] = (), **options: Any) -> None:
        # A mistake in the options must not leave an empty library behind.
        policy = (given := Options(**options)).load_policy()
        if not (Path(folder) / FILE_NAME).exists():
            refuse_unknown_sounds(policy, given)
        self.folder = Path(folder).resolve()
        self._store = store = Store(self.folder, create, migrate)
        self._setup, self._searcher, self._jobs = Setup(store, options, labels), Searcher(store), Jobs(store)
        self._ingest = Ingest(store, self._setup, self._searcher.pictures, self._jobs)
        with suppress(MmvadError):  # One that cannot be written can still be read.
            removal.empty_trash(store)

    @property
    def analyzer(self) -> Analyzer:
        """Under the policy that was saved last, by any process."""
        return self._setup.analyzer()

    @analyzer.setter
    def analyzer(self, analyzer: Analyzer) -> None:
        self._setup.use(analyzer)

    def __len__(self) -> int:
        return self.count()

    # Adding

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
        self.expire()
        self.rescore(progress=progress)
        others = [file for file in files if not self._store.owns(file)]
        yield from self._ingest.add(others, progress, ray_address, workers)
        self._searcher.pictures.maintain()
        self._searcher.sounds.maintain()

    def submit(
        self,
        path: PathLike,
        labels: Iterable[str] = (),
        *,
        external_id: str | None = None,
        uploader: str = "",
        metadata: dict[str, Any] | None = None,
    ) -> Item:
        """Stores a copy of an upload with a job to analyse it. Repeating it only adds any new labels."""
        upload = intake.Upload(
            name=Path(path).name,
            labels=[labels] if isinstance(labels, str) else list(labels),
            external_id=external_id,
            uploader=uploader,
            metadata=metadata or {},
        )
        policy = self._setup.judge().analyzer.policy
        with intake.taking_upload(self._store, upload, intake.copy_of(os.fspath(path)), policy) as item:
            self._jobs.queue(item)
        return self.video(item)

    def add_upload(
        self, path: PathLike, labels: Iterable[str] = (), progress: Progress = no_progress, **about: Any
    ) -> Iterator[tuple[Item, Report]]:
        """`submit`, then `run_job`."""
        yield from self.run_job(self.submit(path, labels, **about).id, progress)

    def add_recording(self, name: str, write: Callable[[Path], None], analysis: Analysis) -> Item:
        """Stores footage that has been analysed already, such as part of a stream. `write` makes its file."""
        return self.video(self._ingest.add_recording(name, write, analysis))

    # Jobs

    def jobs(self) -> list[Job]:
        return self._jobs.listed()

    def run_job(self, video: Reference, progress: Progress = no_progress) -> Iterator[tuple[Item, Report]]:
        """Yields the verdict first, then the explained report. Waits while the same bytes are being analysed.

        Until the generator is finished or closed, it keeps others waiting in turn.
        """
        for added in self._ingest.run(self.video(video).id, progress, in_steps=True):
            item = self.video(added.video_id)
            if added.error and item.verdict != "error":
                raise MmvadError(
                    f"{Path(item.source).name} keeps its earlier report, since this one failed: {added.error}"
                )
            yield item, self.report(item.id, item.revision)

    def work(self, progress: Progress = no_progress) -> list[Added]:
        """Runs the jobs that are queued."""
        queued = [job.video_id for job in self.jobs() if job.status == "queued"]
        return [added for item in queued for added in self._ingest.run(item, progress, in_steps=False)]

    def cancel(self, video: Reference) -> bool:
        """False if it has no job. An item that has no report yet becomes an `error`."""
        return self._jobs.cancel(self.video(video).id)

    def retry(self, video: Reference) -> None:
        """Queues it again, even if it has crashed too often."""
        self._jobs.retry(self.video(video).id)

    def put_jobs_back(self) -> None:
        """Call it before `os._exit`, or this process's running jobs count as having crashed."""
        self._jobs.put_all_back()

    # Keeping and removing

    @property
    def settings(self) -> Settings:
        return settings_of(self._store)

    def configure(self, progress: Progress = no_progress, **changes: Any) -> None:
        """Changes fields of `Settings`. Nothing expires until `expire`, `add` or the app next runs."""
        change_settings(self._store, **changes)
        self._obscure_thumbnails(progress)

    def hold(self, video: Reference, on_hold: bool = True) -> None:
        self._store.update("items", self.video(video).id, on_hold=on_hold)

    def expire(self) -> removal.Expired:
        return removal.expire(self._store)

    def remove(self, video: Reference) -> int:
        """Removes an item (or a folder's) with all that was stored about it. Returns how many."""
        ids = [item] if (item := items.lookup(self._store, video)) else []
        if not ids and not isinstance(video, int) and os.fspath(video):
            where, values = Filters(folder=video).sql()
            ids = self._store.column(f"SELECT id FROM items WHERE {where}", *values)
        return removal.remove(self._store, ids)

    # The policy

    def save_policy(self, policy: Policy, *, author: str | None = None, replaces: int | None = None) -> PolicyVersion:
        """Raises PolicyConflict if there is a newer version than `replaces`. Follow it with `rescore`."""
        return self._setup.save(self.analyzer.with_policy(policy).policy, "save", author, replaces)

    def rescore(self, policy: Policy | None = None, progress: Progress = no_progress) -> int:
        """Saves the policy, and scores again what was scored otherwise. Returns how many."""
        if policy:
            self.save_policy(policy)
        outdated = rescoring.outdated(self._store, self._setup.judge().analyzer)
        if count := rescoring.rescore(self._store, self._setup, outdated, progress):
            log.info("Re-scored %d videos.", count)
        self._obscure_thumbnails(progress)
        return count

    def preview(self, policy: Policy, progress: Progress = no_progress) -> list[tuple[Report, Report]]:
        """Before and after, for each video that the policy would change or has yet to verify. Nothing is stored."""
        return rescoring.preview(self._store, self.analyzer.with_policy(policy), progress)

    def policies(self) -> list[PolicyVersion]:
        return policies.listed(self._store)

    def compare_policies(self, first: int, second: int) -> str:
        """A unified diff of two versions."""
        return policies.compare(policies.get(self._store, first), policies.get(self._store, second))

    def restore_policy(self, version: int, progress: Progress = no_progress, *, author: str | None = None) -> int:
        """As a new version. Returns how many videos were scored again."""
        self._setup.save(policies.get(self._store, version).policy, "restore", author, None)
        return self.rescore(progress=progress)

    # Finding

    def search(self, query: str, k: int = 10, *, nearest: bool = True, **filters: Any) -> list[Hit]:
        """Ranked moments. Those that are only the nearest come last and are not `sure`; `nearest=False` omits them."""
        return self._placed(
            self._searcher.by_words(query, _at_least_one(k), Filters(**filters), self.analyzer, nearest)
        )

    def search_like(self, example: Reference, at_s: float | None = None, k: int = 10, **filters: Any) -> list[Hit]:
        """Moments like an image, a sound, a video or one moment of it. The example may be a stored video's id."""
        stored = stored_example(self._store, example)
        observations = self.observations(stored) if stored else scanned_example(str(example), self.analyzer)
        hits = self._searcher.by_example(observations, at_s, _at_least_one(k) + 1, Filters(**filters))
        return [
            hit
            for hit in self._placed(hits)
            if hit.video_id != stored or (at_s is not None and not hit.start_s <= at_s <= hit.end_s)
        ][:k]

    def unusual(self, k: int = 10) -> list[Hit]:
        return self._placed(self._searcher.unusual(_at_least_one(k)))

    def videos(self, limit: int = -1, offset: int = 0, **filters: Any) -> list[Item]:
        """The analysed items, the most urgent first: by verdict, then severity, then score."""
        return items.page(self._store, Filters(**filters), limit, offset)

    def count(self, **filters: Any) -> int:
        return items.count(self._store, Filters(**filters))

    # One item

    def video(self, video: Reference) -> Item:
        return items.find(self._store, video)

    def report(self, video: Reference, revision: int | None = None) -> Report:
        """The current one, unless a revision is named."""
        item = self.video(video)
        if not (found := revisions.get(self._store, item.id, revision or item.revision)):
            raise LibraryError(f"This video has no revision {revision}." if revision else item.summary)
        return found.report.model_copy(update={"source": item.source})

    def revisions(self, video: Reference) -> list[Revision]:
        return revisions.listed(self._store, self.video(video).id)

    def observations(self, video: Reference) -> Observations:
        return records.observations_of(self._store, items.video_of(self._store, self.video(video).id))

    def thumbnail(self, video: Reference, time_s: float) -> bytes | None:
        """The JPEG of the examined frame that stands for this time."""
        return footage.thumbnail(self._store, items.video_of(self._store, items.lookup(self._store, video)), time_s)

    def ask(self, video: Reference, question: str) -> Answer:
        """Answers from what is stored, so the footage need not be there."""
        question, item = checked(question, "question"), self.video(video)
        observations = self.observations(item.id)
        frames = footage.frames_of(self._store, items.video_of(self._store, item.id), observations)
        return self.analyzer.with_labels(item.labels).ask_about(Scan(item.source, observations, frames), question)

    def write_clip(
        self, video: Reference, out: PathLike, start_s: float = 0, end_s: float = math.inf, blur: bool = False
    ) -> None:
        """An H.264 MP4 of the video, or of a stretch of it, to hand over. A blurred one has no sound."""
        models = self.analyzer.models if self.analyzer.options.obscure_people else None
        footage.write_clip(self.file(video), Path(out), start_s, end_s, blur, models)

    def write_preview(self, video: Reference, out: PathLike) -> None:
        """The whole video for a moderator to watch, in which nobody is obscured."""
        footage.write_clip(self.file(video), Path(out), 0, math.inf, False, None)

    def file(self, video: Reference) -> str | None:
        """A path at which the footage still lies."""
        item = self.video(video).id
        return footage.file_of(self._store, items.video_of(self._store, item), item)

    def copies(self, video: Reference) -> list[tuple[Item, Decision | None]]:
        """Other items with the same footage, and the decision that stands on each."""
        others = items.with_same_footage(self._store, self.video(video).id)
        return [(other, decisions.standing(self._store, other.id)) for other in others]

    # Decisions

    def decide(
        self,
        video: Reference,
        action: str,
        moderator: str,
        *,
        note: str = "",
        label: str | None = None,
        events: Mapping[str, str] | None = None,
        revision: int | None = None,
        replaces: int | None = None,
    ) -> Decision:
        """`events` gives "accept" or "reject" by event id; the other events follow the action.

        Raises DecisionConflict if a decision stands whose id is not `replaces`, or if `revision` is no longer current.
        """
        item = self.video(video).id
        return decisions.decide(self._store, item, action, moderator, note, label, events or {}, revision, replaces)

    def appeal(self, video: Reference, by: str, *, note: str = "") -> Decision:
        """Reopens a decided case, for another moderator."""
        return decisions.appeal(self._store, self.video(video).id, by, note)

    def undo(self, decision: int, moderator: str) -> Item:
        return self.video(decisions.undo(self._store, decision, moderator))

    def decisions(self, video: Reference) -> list[Decision]:
        return decisions.history(self._store, self.video(video).id)

    def decided(self) -> Iterator[tuple[Example, Scan]]:
        """Decided videos as training examples. Escalations, reopened cases and unreadable files teach nothing."""
        return lessons.examples(self._store)

    def export(self, out: PathLike, format: str = "jsonl", **filters: Any) -> int:
        """To a file (jsonl, csv), or to a folder with a file for each video (vtt, rekognition). Returns how many."""
        if self._store.owns(out) or Path(out).resolve().parent == self.folder:
            raise UsageError("An export cannot go into the library's own folder; name another place.")
        export(self._store, chosen := [one.id for one in self.videos(**filters)], Path(out), format)
        return len(chosen)

    def _obscure_thumbnails(self, progress: Progress) -> None:
        if self.settings.obscure_people:
            footage.obscure_thumbnails(self._store, self.analyzer.models, progress)

    def _placed(self, hits: list[Hit]) -> list[Hit]:
        return [hit.model_copy(update={"source": self._store.path_of(os.fsencode(hit.source))}) for hit in hits]


def _at_least_one(k: int) -> int:
    if k < 1:
        raise UsageError(f"k is {k}; ask for at least one hit.")
    return k
