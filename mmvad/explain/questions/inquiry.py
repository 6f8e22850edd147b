"""One question, and the part of one analysis that it is about."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mmvad import tuning
from mmvad.detect.candidates import Candidate
from mmvad.explain.queries import label_mentioned, subject_of
from mmvad.explain.questions import cues
from mmvad.explain.questions.times import span_in
from mmvad.explain.reporting import Analysis
from mmvad.report import Event, Evidence, Span, clock_range
from mmvad.texts import stems
from mmvad.verify.claims import claims_bank

_SHORTHAND = {
    "ppl": "people", "what's": "what is", "whats": "what is", "where's": "where is", "who's": "who is",
    "cops": "police officers", "cop": "police officer", "ref": "referee", "anybody": "anyone", "somebody": "someone",
}  # fmt: skip
_ORDINAL = re.compile(r"\b(first|last|(?<!what )(?<!which )second|final)\b")
_RELATIVE = re.compile(r"\b(?:right |just )?(before|after)(?:wards?| (?:that|this|it)$|hand| (.+))")
_ASKING = re.compile(
    r"^(?:(?:when|at what (?:time|point)) )?(?:is|are|was|were|does|do|did|can|has|have)\b"
    r"(?: there| you see| (?:the |this )?(?:video|clip) show| (?:it|this|that|they|s?he)\b)?|"
    r"\b(?:happen\w*|occur\w*|visible|shown|present|there|still|here|going on)\b"
)


class Reply(NamedTuple):
    text: str
    evidence: tuple[Evidence, ...] = ()
    answered: bool = True


def declined(why: str) -> Reply:
    return Reply(f"The evidence does not tell{why}", answered=False)


class Inquiry:
    def __init__(self, question: str, steps: Iterator[Analysis]) -> None:
        self.question = question
        self._analysis, self._later_steps = next(steps), steps
        self.report, self.detection = self._analysis.report, self._analysis.detection
        self.frames = self._analysis.scan.frames
        self.policy, self.models = self.detection.policy, self.detection.scorer.models
        typed = question.lower().replace("\u2019", "'").strip(" ?.!").split()
        self.span, self.words = span_in(" ".join(_SHORTHAND.get(one, one) for one in typed), self.report.duration_s)
        if self.has(f"{cues.WEAPON_KIND}|shots?|(?:s?he|they|anyone|someone) fire[ds]?"):  # Not the label `fire`.
            self.words = re.sub(r"(?<!the )(?<!a )(?<!on )\bfir(?:e[ds]?|ing)\b", "shooting", self.words)
        self.relation, self.anchor = "", None
        """As in "after the crash": the word, and that event if there is one."""
        if match := _RELATIVE.search(self.words):
            named = self.ordinal(self.events_named(match[2] or ""), match[0])
            self.relation, self.anchor = match[1], next(iter(named), None)
            self.words = self.words[: match.start()].strip() or self.words
        if self.anchor:
            ends = (0, self.anchor.start_s) if self.relation == "before" else (self.anchor.end_s, self.span.end_s)
            self.span = Span(start_s=ends[0], end_s=ends[1])

    def has(self, pattern: str) -> bool:
        return bool(re.search(rf"\b(?:{pattern})\b", self.words))

    def overlaps(self, span: Span | Candidate) -> bool:
        return span.start_s < self.span.end_s and span.end_s > self.span.start_s

    @property
    def subject(self) -> str:
        """The question without its asking words."""
        return re.sub(r"^(?:any|some)(?:one|body)\b", "a person", subject_of(_ASKING.sub("", self.words)))

    @property
    def row(self) -> int | None:
        """Of the label that it mentions."""
        return label_mentioned(self.words, self.policy)

    @property
    def examined(self) -> str:
        return clock_range(self.span)

    @cached_property
    def seconds(self) -> np.ndarray:
        """Those of the span that have a picture."""
        seconds = np.flatnonzero(self.detection.pictures.has_picture)
        return seconds[(seconds + 1 > self.span.start_s) & (seconds < self.span.end_s)]

    @property
    def events(self) -> list[Event]:
        return list(filter(self.overlaps, self.report.events))

    @property
    def candidates(self) -> list[Candidate]:
        """The strongest first."""
        return sorted(filter(self.overlaps, self.detection.candidates), key=lambda one: -one.score)

    def events_named(self, words: str) -> list[Event]:
        """Those of the label that the words mention; where they mention none, a video's only event."""
        if (row := label_mentioned(words, self.policy)) is None:
            return self.events_told_in(words) or (self.events if len(self.events) == 1 else [])
        return self.events_of(row)

    def events_told_in(self, words: str) -> list[Event]:
        """As "the cars collide" tells a crash."""
        told = {
            one.id
            for one in self.candidates
            if re.search(rf"\b(?:{claims_bank()['event_words'].get(one.label.category, '$^')})\b", words)
        }
        return [one for one in self.events if one.id in told]

    def events_of(self, row: int) -> list[Event]:
        return [one for one in self.events if one.label == self.policy.labels[row].name]

    def ordinal(self, events: list[Event], words: str) -> list[Event]:
        """As in "the last fight"."""
        match = _ORDINAL.search(re.sub(r"^how long.* last\b", "", words))
        return events[{"first": slice(1), "second": slice(1, 2)}.get(match[1], slice(-1, None))] if match else events

    def explained(self, events: list[Event]) -> list[Event]:
        """With their whole story, which only some questions wait for."""
        *_, self._analysis = self._analysis, *self._later_steps
        return [one for one in self._analysis.report.events if any(one.id == event.id for event in events)]

    def is_about_an_event(self) -> bool:
        """Whether it may ask, in other words, about what was found."""
        labels = {one.label for one in self.candidates}
        if not (texts := [text for one in labels for text in (one.name, *one.aliases, *one.descriptions)]):
            return False
        cosines = self.models.sentences.embed_phrases(texts) @ self.models.sentences.embed([self.subject])[0]
        return any(map(self.mentions, texts)) or bool(cosines.max() >= tuning.SAME_THING_COSINE)

    def may_deny_an_event(self) -> bool:
        """Whether "no" would speak of a movement, of a weapon or of one of several things."""
        named = self.policy.labels[self.row] if self.row is not None else None
        is_armed = any(one.label.shows_weapon for one in self.candidates)
        return is_armed or self.has(f"or|{cues.MOVING}") or bool(named and named.motion != "any")

    def shows_weapon(self, event: Event) -> bool:
        return any(one.id == event.id and one.label.shows_weapon for one in self.candidates)

    def mentions(self, name: str) -> bool:
        return set() < set(stems(name)) <= set(stems(self.words))
