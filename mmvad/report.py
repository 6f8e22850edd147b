"""What an analysis found: the one result type behind the Python API, the CLI and the app."""

import json
import re
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field

SCHEMA_VERSION = 1

Verdict = Literal["flag", "review", "clear", "error"]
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


class SoundEvent(Span):
    name: str
    score: Score


class Evidence(BaseModel):
    """One observation. Every claim in an explanation or an answer rests on one of these."""

    kind: Literal["frame", "description", "caption", "motion", "sound", "speech", "context", "alternative"]
    text: str
    time_s: Seconds
    region: Region | None = None
    score: Score | None = None


class KeyFrame(BaseModel):
    time_s: Seconds
    region: Region | None = None
    path: str | None = None
    """A JPEG with the region marked, written when `Options.key_frames` names a folder."""


class Event(Span):
    label: str
    score: Score
    verdict: Literal["flag", "review"]
    severity: Literal["low", "medium", "high"]
    context: str | None = None
    description: str = ""
    explanation: str = ""
    evidence: list[Evidence] = []
    key_frames: list[KeyFrame] = []
    llm_score: Score | None = None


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
    unexamined: list[Gap] = []
    sounds: list[SoundEvent] = []
    transcript: list[Utterance] = []
    timeline: list[TimelinePoint] = []
    stages: dict[str, Stage] = {}
    labels: list[str] = []
    """What was looked for: `clear` says nothing about anything else."""
    models: dict[str, str] = {}
    prompts: str = ""
    policy: str = ""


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


def retimed(text: str, offset_s: float) -> str:
    """The text with each "at 0:07" outside quotation marks moved later."""

    def moved(found: re.Match[str]) -> str:
        return f"{found[1]}{clock(int(found[2]) * 60 + int(found[3]) + offset_s)}" if found[1] else found[0]

    return re.sub(r'"[^"]*"|(\b[Aa]t )(\d+):(\d\d)', moved, text)
