"""A capable vision-language model tells an event's story from several frames, and says which label it sees."""

import json
from collections.abc import Iterator, Sequence
from string import Template
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError, create_model

from mmvad.detect.calibration import FLAG_SCORE, level_of
from mmvad.detect.candidates import Candidate
from mmvad.detect.key_frames import Moment, key_moments, moment_at, picture_at
from mmvad.detect.proposal import Detection
from mmvad.media.frames import Frames
from mmvad.models.hub import versioned
from mmvad.models.loaded import Models
from mmvad.report import Evidence, Role, clock
from mmvad.signals.observations import Row
from mmvad.signals.speech import transcript_of
from mmvad.texts import prompt, quoted
from mmvad.verify.findings import Finding, moved
from mmvad.verify.grounding import Grounds
from mmvad.verify.replies import json_in, sentences_of
from mmvad.verify.stage import Examined
from mmvad.verify.wording import affirmed, makes_light

CAPTIONS = "captions"

_NOTHING = "none of these"
_MOST_QUOTES = 8
# The story's length keeps the whole reply within the tokens.
_REPLY_TOKENS, _STORY_CHARACTERS = 300, 400


class Account(BaseModel, extra="forbid"):
    """The story comes first, so that the label follows from it."""

    story: str = Field(json_schema_extra={"maxLength": _STORY_CHARACTERS})
    label: str
    frames: list[int] = Field(max_length=5)
    confidence: int = Field(ge=0, le=100)


class CaptionVerifier:
    name = CAPTIONS
    activity = "captioning"

    def __init__(self, models: Models) -> None:
        self._models = models

    @property
    def model(self) -> str:
        return versioned(self._models.options.captioner_name or "", self._models.options.captioner_url)

    def wants(self, candidate: Candidate) -> bool:
        return bool(self.model) and candidate.raised_by == "picture"

    def examine(self, candidate: Candidate, detection: Detection, frames: Frames) -> list[Row]:
        """The captioner is never told the event's label: led, it invents weapons."""
        moments, names = _moments(candidate, detection), (*(one.name for one in detection.policy.labels), _NOTHING)
        shape = create_model("Account", __base__=Account, label=(Literal[names], ...))  # type: ignore[arg-type]
        speech = " ".join(map(quoted, _spoken(candidate, detection)))
        reply = show_frames(
            moments, detection, frames, "caption.txt", shape, _REPLY_TOKENS,
            labels=json.dumps(names, ensure_ascii=False), speech=f"Someone says: {speech}" * bool(speech),
        )  # fmt: skip
        try:
            account = shape.model_validate_json(json_in(reply))
        except ValidationError:
            # Some servers ignore the schema. Prose can still be checked, but carries no label.
            account = Account(story=reply, label="", frames=[], confidence=0)
        grounds = Grounds.of_event(candidate, detection, frames)
        story = " ".join(f"{one}." for one in sentences_of(account.story) if grounds.supports(one))
        cited = [moments[at - 1].time_s for at in account.frames if 0 < at <= len(moments)]
        time_s = min(cited or [moment_at(candidate.peak, detection).time_s])
        return [{"time_s": time_s, "story": story, "seen": account.label, "confidence": account.confidence}]

    def decide(self, examined: Examined, detection: Detection) -> Iterator[Finding]:
        for candidate, rows in examined:
            yield self._finding(candidate, rows.rows(), detection)

    def _finding(self, candidate: Candidate, rows: list[Row], detection: Detection) -> Finding:
        policy, weight = detection.policy, self._models.options.captioner_weight
        seen, sure = str(rows[0]["seen"]), 0.5 + rows[0]["confidence"] / 200
        agrees = not seen or policy.are_kindred(seen, candidate.label.name)

        def role(sentence: str) -> Role:
            return "caption" if agrees and not makes_light(affirmed(sentence)) else "doubt"

        evidence = tuple(
            Evidence(kind="caption", role=role(text), text=text, time_s=row["time_s"])
            for row in rows
            for text in sentences_of(row["story"])
        )
        if not seen:
            return Finding(candidate, "abstain", "it only describes the frames", evidence=evidence)
        rating, reason = sure if agrees else 1 - sure, f"it sees {quoted(seen)}, {rows[0]['confidence']}% sure"
        score = moved(candidate.score, rating, weight)
        if weight and agrees:
            return Finding(candidate, "confirm", reason, score, rating, evidence)
        # Its doubt counts only with a story that the frames bear out, and when no words could have talked it round.
        is_doubted = bool(weight and evidence and seen == _NOTHING and not _spoken(candidate, detection))
        if is_doubted and level_of(score, policy.sensitivity_of(candidate.label)) < FLAG_SCORE:
            return Finding(candidate, "doubt", reason, rating=rating, evidence=evidence)
        return Finding(candidate, "abstain", reason, rating=rating, evidence=evidence)


def show_frames(
    moments: Sequence[Moment],
    detection: Detection,
    frames: Frames,
    template: str,
    shape: type[BaseModel],
    max_tokens: int,
    **words: str,
) -> str:
    """The captioner's reply."""
    models, times = detection.scorer.models, ", ".join(clock(one.time_s) for one in moments)
    instruction = Template(prompt(template)).substitute(words, count=len(moments), times=times)
    images = [picture_at(one, frames, detection.scorer.models) for one in moments]
    if models.options.obscure_people and models.options.captioner_url:
        images = list(map(models.detector.without_people, images))
    with models.generating:
        return models.captioner.describe(images, instruction, max_tokens, shape.model_json_schema())


def _moments(candidate: Candidate, detection: Detection) -> list[Moment]:
    """The key frames, and one between each two."""
    seconds = np.array([one.second for one in key_moments(candidate, detection)])
    seconds = np.union1d(seconds, (seconds[1:] + seconds[:-1]) // 2)
    return [moment_at(one, detection) for one in seconds.tolist() if detection.pictures.has_picture[one]]


def _spoken(candidate: Candidate, detection: Detection) -> list[str]:
    transcript = transcript_of(detection.observations)
    return [one.text for one in transcript if candidate.overlaps(one.start_s, one.end_s)][:_MOST_QUOTES]
