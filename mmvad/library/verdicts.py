"""An item's report, with all that the queue and search derive from it."""

from dataclasses import dataclass, field

from mmvad import __version__
from mmvad.analyzer import Analyzer
from mmvad.explain.reporting import Analysis
from mmvad.library import decisions, revisions, words
from mmvad.library.marks import Mark, marks_of
from mmvad.library.store import Store
from mmvad.models.cache import digest
from mmvad.report import Report
from mmvad.signals.looks import look_model
from mmvad.verify.stage import unexamined

# No analyzer has either digest, so the item is scored again at the next chance.
PARTLY_SCORED, OUTDATED = "partly scored", "outdated"

_VERDICT_RANKS = {"flag": 3, "review": 2, "error": 1, "clear": 0}
_SEVERITY_RANKS = {"high": 2, "medium": 1, "low": 0}


@dataclass(frozen=True)
class Verdicts:
    report: Report
    marks: list[Mark] = field(default_factory=list)
    judged_with: str = ""
    explained: bool = False

    def would_lose(self, stored: Report) -> bool:
        """Whether a failure has cost it an event of the stored report, or a flag."""
        kept = {event.id: event.verdict for event in self.report.events}
        is_lost = any(kept.get(event.id) not in (event.verdict, "flag") for event in stored.events)
        return bool(self.report.error and not stored.error) or (self.judged_with == PARTLY_SCORED and is_lost)


def judged_with(analyzer: Analyzer) -> str:
    """The version counts, since a release can change how the same policy and head score."""
    return digest(
        __version__, analyzer.policy.digest, analyzer.head and analyzer.head.digest, look_model(analyzer.models)
    )


def verdicts_of(analysis: Analysis, analyzer: Analyzer) -> Verdicts:
    detection = analysis.detection
    return Verdicts(
        analysis.report,
        list(marks_of(analysis)),
        judged_with=PARTLY_SCORED if detection.scoring_errors else judged_with(analyzer),
        explained=not any(unexamined(detection, verifier) for verifier in analyzer.generative_verifiers),
    )


def read(store: Store, item: int) -> Verdicts:
    revision, row = revisions.current(store, item), store.row("SELECT * FROM items WHERE id = ?", item)
    assert revision
    marks = store.rows(f"SELECT {', '.join(Mark._fields)} FROM marks WHERE item_id = ? AND kind != 'decided'", item)
    return Verdicts(revision.report, [Mark(*one) for one in marks], row["judged_with"], bool(row["explained"]))


def write(store: Store, item: int, verdicts: Verdicts, policy_version: int | None) -> None:
    source = store.path_of(store.value("SELECT source FROM items WHERE id = ?", item))
    report = verdicts.report.model_copy(update={"source": source})
    severity = max((_SEVERITY_RANKS[one.severity] for one in report.events if one.verdict == report.verdict), default=0)
    with store.writing() as db:
        store.update(
            "items",
            item,
            revision=revisions.add(store, item, report, policy_version),
            verdict=report.verdict,
            score=report.score,
            urgency=_VERDICT_RANKS[report.verdict] * 10 + severity * 2 + (report.score or 0),
            duration_s=report.duration_s,
            summary=report.error or report.summary,
            judged_with=verdicts.judged_with,
            explained=verdicts.explained,
        )
        db.execute("DELETE FROM marks WHERE item_id = ?", (item,))
        db.executemany("INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?)", [(item, *mark) for mark in verdicts.marks])
        words.write(db, item, report)
        decisions.settle(store, item)
