"""What an analysis found: the one result type behind the Python API, the CLI and the app."""

import hashlib
import json
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

SCHEMA_VERSION = 1
VERIFY = "verify"
NOT_YET_VERIFIED = "the footage has yet to be read for it"

Verdict = Literal["flag", "review", "clear", "error"]
RaisedBy = Literal["picture", "sound", "text", "scene"]
Seconds = Annotated[float, AfterValidator(lambda value: round(value, 3))]
Score = Annotated[float, Field(ge=0, le=1), AfterValidator(lambda value: round(value, 4))]
# Left, top, right and bottom, as shares of the upright frame.
Region = Annotated[tuple[float, float, float, float], AfterValidator(lambda box: tuple(round(x, 3) for x in box))]


class Span(BaseModel):
    start_s: Seconds
    end_s: Seconds


class TimelinePoint(Span):
    score: Score


class Gap(Span):
    """A part of the file that was not examined."""

    reason: str


class Utterance(Span):
    text: str


class Writing(Utterance):
    """Words on screen, or in a subtitle track."""

    source: Literal["screen", "subtitles"]
    region: Region | None = None


class SoundEvent(Span):
    name: str
    score: Score


Role = Literal[
    "key_frame", "participant", "actor", "action", "possible_action", "match", "nearest_label", "setting", "detail",
    "onset", "ending", "medium", "context", "caption", "doubt", "alternative", "sound", "speech", "mover", "anomaly",
    "novelty", "screen", "subtitles", "meaning",
]  # fmt: skip
# `start` and `end` are the event's own, where its shot shows nothing before or after it.
Phase = Literal["before", "start", "peak", "end", "after"]


class Evidence(BaseModel, frozen=True):
    """One observation. Every claim in an explanation or an answer rests on one of these."""

    kind: Literal["frame", "description", "caption", "motion", "sound", "speech", "text", "context", "alternative"]
    role: Role | None = None
    """The part that it plays in an event's explanation."""
    text: str
    time_s: Seconds
    region: Region | None = None
    score: Score | None = None


Outcome = Literal["confirm", "reject", "relabel", "retime", "add", "doubt", "abstain", "unverified"]


class Check(Span):
    """What one verifier made of an event, and why. The label, span and score are the event's before the check."""

    verifier: str
    outcome: Outcome
    reason: str
    rating: Score | None = None
    """The verifier's own score, where it has one."""
    label: str
    score: Score


class KeyFrame(BaseModel):
    time_s: Seconds
    phase: Phase | None = None
    region: Region | None = None
    path: str | None = None
    """A JPEG with the region marked, written when `Options.key_frames` names a folder."""


class Event(Span):
    id: str = ""
    """Distinct within a report. It outlasts verification, explaining and a library's re-scoring."""
    label: str
    score: Score
    peak_s: Seconds | None = None
    """The moment with the highest score."""
    verdict: Literal["flag", "review"]
    severity: Literal["low", "medium", "high"]
    context: str | None = None
    raised_by: RaisedBy | None = None
    description: str = ""
    explanation: str = ""
    evidence: list[Evidence] = []
    key_frames: list[KeyFrame] = []
    checks: list[Check] = []
    llm_score: Score | None = None

    @model_validator(mode="after")
    def _has_an_id(self) -> Self:
        self.id = self.id or event_id(self.label, self.start_s)
        return self


def event_id(label: str, time_s: float) -> str:
    return hashlib.sha256(ascii((label, float(time_s))).encode()).hexdigest()[:12]


class Stage(BaseModel):
    status: Literal["ran", "skipped", "failed"]
    reason: str | None = None
    time_s: Seconds = 0.0


class Document(BaseModel):
    def to_json(self) -> str:
        """One line of ASCII JSON, which survives any terminal encoding and any file name."""
        return json.dumps(self.model_dump(), default=lambda when: when.isoformat())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.model_validate(json.loads(text))


class Report(Document):
    schema_version: int = Field(default=SCHEMA_VERSION, le=SCHEMA_VERSION)
    source: str
    duration_s: Seconds = 0.0
    verdict: Verdict
    score: Score | None = None
    summary: str
    error: str | None = None
    events: list[Event] = []
    rejected: list[Event] = []
    """Candidates that a verifier turned down; their `checks` say why."""
    unexamined: list[Gap] = []
    sounds: list[SoundEvent] = []
    transcript: list[Utterance] = []
    written: list[Writing] = []
    timeline: list[TimelinePoint] = []
    stages: dict[str, Stage] = {}
    labels: list[str] = []
    """What was looked for: `clear` says nothing about anything else."""
    models: dict[str, str] = {}
    prompts: str = ""
    policy: str = ""

    @property
    def awaits_verification(self) -> bool:
        """True of a policy's preview, where a fresh analysis would look at frames that it has not seen."""
        return any(stage.reason == NOT_YET_VERIFIED for stage in self.stages.values())

    @property
    def notices(self) -> list[str]:
        """A sentence for each stage that failed, or that ran with a reservation."""
        worth_saying = {name: one for name, one in self.stages.items() if one.reason and one.status != "skipped"}
        return [f"Stage {name} {stage.status}: {stage.reason}." for name, stage in worth_saying.items()]


class Answer(Document):
    """The reply to a question. `answered` is false when the evidence does not tell."""

    source: str
    question: str
    text: str
    answered: bool
    evidence: list[Evidence] = []

    def __str__(self) -> str:
        return self.text


class Hit(Span, Document):
    """A moment that a search found."""

    source: str
    score: Score
    why: str
    video_id: int | None = None
    sure: bool = True
    """False for a moment that does not match, and is offered only as one of the nearest."""


class Alert(Document):
    """News from a live stream. An event's `alert` and its later `explanation` share an id."""

    kind: Literal["alert", "explanation", "gap", "status", "error"]
    source: str
    at: datetime
    start_s: Seconds
    end_s: Seconds
    """With `start_s`, counted from when watching began."""
    message: str
    id: str | None = None
    event: Event | None = None
    clip: str | None = None


def clock(seconds: float) -> str:
    """A time as players show it: 0:07, 12:40 or 1:02:03."""
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def clock_range(span: Span) -> str:
    return f"{clock(span.start_s)}-{clock(max(span.end_s + 0.5, int(span.start_s) + 1))}"
