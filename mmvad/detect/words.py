"""Which spoken or written words raise which labels: by their likeness to a phrase, or by what they mean."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit

from mmvad import tuning
from mmvad.detect.threats import THREAT, knows_threats, may_be_threats, threat_probability
from mmvad.models.graphs import similarities
from mmvad.models.loaded import Models
from mmvad.policy import Label, Policy
from mmvad.report import Evidence, Utterance, Writing
from mmvad.signals.observations import Observations
from mmvad.signals.speech import transcript_of
from mmvad.signals.writing import written_of
from mmvad.stages import StageLog
from mmvad.texts import bank

PHRASES = "phrases"
MEANING = "meaning"

_SENTENCE_END = re.compile(r"(?<=[.!?\u0964])\s+|(?<=[\u3002\uff01\uff1f])")
_CLAUSE_BREAK = re.compile(
    r"[,;:.!?\u3002\uff0c]|\b(?:and|but|or|because|so|then)\b|(?=\bI(?:'m|'ll| am| will)\b)", re.IGNORECASE
)
_LONGEST_SENTENCE = 24
_RUN_ON_S = 1


@dataclass(frozen=True)
class WordMatch:
    said: Utterance
    label: Label
    score: float
    meaning: str = ""
    """Which of the label's `says` it bears out."""


def match_words(observations: Observations, policy: Policy, models: Models, log: StageLog) -> list[WordMatch]:
    passages = passages_of(observations)
    matches: list[WordMatch] = []
    if passages and any(label.speech for label in policy.labels):
        with log.running(PHRASES):
            matches += _like_phrases(passages, policy, models)
    for label in (one for one in policy.labels if one.says and passages):
        with log.running(MEANING):
            matches += _by_meaning(passages, label, models)
            if label.category == THREAT and not knows_threats(models.options):
                log.notes[MEANING] = "threats are judged zero-shot, which takes many idioms for them"
    return sorted(_without_echoes(matches), key=lambda one: one.said.start_s)


def passages_of(observations: Observations) -> list[Utterance]:
    return [*transcript_of(observations), *_passages(written_of(observations))]


def as_evidence(said: Utterance, score: float | None = None) -> Evidence:
    if isinstance(said, Writing):
        return Evidence(
            kind="text", role=said.source, text=said.text, time_s=said.start_s, region=said.region, score=score
        )
    return Evidence(kind="speech", role="speech", text=said.text, time_s=said.start_s, score=score)


def _without_echoes(matches: list[WordMatch]) -> Iterator[WordMatch]:
    """A threat to kill is also rather like a victim's "he is going to kill me", but it is no fight."""
    threats = {id(one.said): one.score for one in matches if one.meaning and one.label.category == THREAT}
    return (one for one in matches if one.meaning or one.score >= threats.get(id(one.said), 0))


def _passages(written: list[Writing]) -> Iterator[Writing]:
    """A sentence may run on into the next cue or card. One word on screen is a logo or a sign."""
    yield from (one for one in written if " " in one.text or not one.text.isascii() or one.source == "subtitles")
    for source in ("screen", "subtitles"):
        for first, second in pairwise(one for one in written if one.source == source):
            if 0 <= second.start_s - first.end_s <= _RUN_ON_S and first.text[-1] not in ".!?\u3002\uff01\uff1f":
                yield first.model_copy(update={"end_s": second.end_s, "text": f"{first.text} {second.text}"})


def _like_phrases(passages: Sequence[Utterance], policy: Policy, models: Models) -> Iterator[WordMatch]:
    labels, wanted = zip(*((label, phrase) for label in policy.labels for phrase in label.speech), strict=True)
    harmless = [text for text in bank("everyday_speech.txt") if text.casefold() not in map(str.casefold, wanted)]
    vectors = models.sentences.embed_phrases([*wanted, *harmless])
    for said in passages:
        # Clauses count by themselves too, so that padding a cry for help with calm words does not hide it.
        clauses = [clause for clause in _CLAUSE_BREAK.split(said.text) if len(clause.split()) >= 3]
        cosines = similarities(models.sentences.embed([said.text, *clauses]), vectors)
        own, rivals = cosines[:, : len(wanted)], cosines[:, len(wanted) :]
        lead = own.max(axis=1) - np.maximum(tuning.PHRASE_COSINE, rivals.max(axis=1) + tuning.PHRASE_LEAD)
        if lead.max() > 0:
            score = float(expit(tuning.PHRASE_STEEPNESS * lead.max()))
            yield WordMatch(said, labels[own[lead.argmax()].argmax()], score)


def _by_meaning(passages: Sequence[Utterance], label: Label, models: Models) -> Iterator[WordMatch]:
    """The sentence encoder passes few of the sentences of ordinary talk to the slower model."""
    is_trained = label.category == THREAT and knows_threats(models.options)
    topics = models.sentences.embed_phrases(label.says)
    for said in passages:
        parts = list(sentences(said.text))
        embeddings = models.sentences.embed(parts)
        if is_trained:
            scores = [
                (threat_probability(parts[at], embeddings[at], models), label.says[0])
                for at in np.flatnonzero(may_be_threats(embeddings))
            ]
        else:
            scores = [
                (float(expit(models.entailment.judge(parts[at], f"The speaker {says}.").logit)), says)
                for at, topic in np.argwhere(similarities(embeddings, topics) >= tuning.SAME_TOPIC_COSINE)
                for says in [label.says[topic].removesuffix(".")]
            ]
        if scores and max(scores)[0] > 0.5:
            yield WordMatch(said, label, *max(scores))


def sentences(text: str) -> Iterator[str]:
    """A long one in overlapping parts, so that padding does not drown its point."""
    for sentence in filter(None, _SENTENCE_END.split(text)):
        words, half = sentence.split(), _LONGEST_SENTENCE // 2
        yield from (" ".join(words[at : at + _LONGEST_SENTENCE]) for at in range(0, max(len(words) - half, 1), half))
