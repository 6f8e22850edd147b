"""What the sound track says about each label: named sounds, and spoken words."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mmvad import tuning
from mmvad.detect.runs import runs
from mmvad.models.graphs import similarities
from mmvad.models.loaded import Models
from mmvad.policy import Label, Policy
from mmvad.report import Evidence, SoundEvent, Utterance
from mmvad.signals.observations import Observations
from mmvad.signals.sound import SOUND
from mmvad.signals.speech import transcript_of
from mmvad.stages import StageLog
from mmvad.texts import bank

SOUND_EVENTS = "sound_events"
PHRASES = "phrases"

_MOST_QUOTES = 3
_CLAUSE_BREAK = re.compile(
    r"[,;:.!?\u3002\uff0c]|\b(?:and|but|or|because|so|then)\b|(?=\bI(?:'m|'ll| am| will)\b)", re.IGNORECASE
)


@dataclass(frozen=True)
class PhraseMatch:
    """Words that match one of a label's phrases. `row` is the label's place in the policy."""

    said: Utterance
    row: int
    score: float


@dataclass(frozen=True)
class AudioScores:
    sounds: Mapping[str, np.ndarray]
    """The probability, for each second, of each of the policy's sounds that the model knows."""
    sound_events: tuple[SoundEvent, ...]
    matches: tuple[PhraseMatch, ...]
    # Labels by seconds, from 0 to 1.
    decisive_sound: np.ndarray
    related_sound: np.ndarray
    speech: np.ndarray

    def evidence(self, label: Label, start_s: float, end_s: float) -> list[Evidence]:
        """The label's sounds, and any alarming words, during the span or a second beside it."""
        start_s, end_s = start_s - 1, math.ceil(end_s) + 1
        firsts: dict[str, SoundEvent] = {}
        for sound in self.sound_events:
            if sound.name in label.sounds + label.supporting_sounds and sound.start_s < end_s and sound.end_s > start_s:
                firsts.setdefault(sound.name, sound)
        matches = [one for one in self.matches if one.said.start_s < end_s and one.said.end_s > start_s]
        return [
            Evidence(kind="sound", role="sound", text=one.name, time_s=max(one.start_s, start_s), score=one.score)
            for one in firsts.values()
        ] + [
            Evidence(kind="speech", role="speech", text=one.said.text, time_s=one.said.start_s, score=one.score)
            for one in matches[:_MOST_QUOTES]
        ]


def score_audio(observations: Observations, policy: Policy, models: Models, stages: StageLog) -> AudioScores:
    seconds, sounds, matches = observations.seconds, {}, []
    if len(observations[SOUND]):
        with stages.running(SOUND_EVENTS):
            sounds = _name_sounds(observations, policy, models)
            if unheard := [name for name in sounds_to_report(policy) if name not in sounds]:
                stages.notes[SOUND_EVENTS] = needs_clap(unheard)
    if transcript := transcript_of(observations):
        with stages.running(PHRASES):
            matches = match_phrases(transcript, policy, models)

    def loudest(names: tuple[str, ...]) -> np.ndarray:
        return np.max([np.zeros(seconds), *(sounds[name] for name in names if name in sounds)], axis=0)

    speech = np.zeros((len(policy.labels), seconds))
    for match in matches:
        first = min(int(match.said.start_s), seconds - 1)
        during = speech[match.row, first : max(first + 1, math.ceil(match.said.end_s))]
        np.maximum(during, match.score, out=during)
    events = (
        SoundEvent(start_s=start, end_s=observations.end_of(stop - 1), name=name, score=float(track[start:stop].max()))
        for name, track in sounds.items()
        for start, stop in runs(track >= tuning.HEARD_SOUND)
    )
    return AudioScores(
        sounds,
        tuple(sorted((one for one in events if one.score >= tuning.NAMED_SOUND), key=lambda one: one.start_s)),
        tuple(matches),
        decisive_sound=np.array([loudest(label.sounds) for label in policy.labels]),
        related_sound=np.array([loudest(label.sounds + label.supporting_sounds) for label in policy.labels]),
        speech=speech,
    )


def match_phrases(transcript: list[Utterance], policy: Policy, models: Models) -> list[PhraseMatch]:
    phrases = [(row, phrase) for row, label in enumerate(policy.labels) for phrase in label.speech]
    if not phrases:
        return []
    wanted = [phrase for _, phrase in phrases]
    harmless = [text for text in bank("everyday_speech.txt") if text.casefold() not in map(str.casefold, wanted)]
    vectors = models.sentences.embed_phrases(wanted + harmless)
    matches = []
    for said in transcript:
        # Clauses count by themselves too, so that padding a threat with calm words does not hide it.
        clauses = [clause for clause in _CLAUSE_BREAK.split(said.text) if len(clause.split()) >= 3]
        cosines = similarities(
            models.sentences.embed(list(dict.fromkeys([said.text.strip(" .!?"), *clauses]))), vectors
        )
        own, rivals = cosines[:, : len(wanted)], cosines[:, len(wanted) :]
        lead = own.max(axis=1) - np.maximum(tuning.PHRASE_COSINE, rivals.max(axis=1) + tuning.PHRASE_LEAD)
        if lead.max() > 0:
            row = phrases[own[lead.argmax()].argmax()][0]
            matches.append(PhraseMatch(said, row, float(expit(tuning.PHRASE_STEEPNESS * lead.max()))))
    return matches


def sounds_to_report(policy: Policy) -> list[str]:
    """The default policy's own supporting sounds are left out: its file says which need CLAP."""
    shipped = {name for label in Policy.default().labels for name in label.supporting_sounds}
    names = (
        name
        for label in policy.labels
        for name in (*label.sounds, *(one for one in label.supporting_sounds if one not in shipped))
    )
    return list(dict.fromkeys(names))


def needs_clap(names: list[str]) -> str:
    return f"the sound model cannot hear {', '.join(map(repr, names))}; that needs a CLAP model as --sound-model"


def _name_sounds(observations: Observations, policy: Policy, models: Models) -> dict[str, np.ndarray]:
    names = sorted({name for label in policy.labels for name in (*label.sounds, *label.supporting_sounds)})
    signal, sounds = observations[SOUND].during(0, observations.seconds), {}
    for name, probabilities in models.sound.name_sounds(signal["embedding"].astype(np.float32), names).items():
        sounds[name] = np.zeros(observations.seconds)
        np.maximum.at(sounds[name], signal["start_s"].astype(int), probabilities)
    return sounds
