"""What the sound track says about each label: named sounds, and spoken words."""

import math
import re
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mmvad.detect.runs import runs
from mmvad.features import Features
from mmvad.models.graphs import similarities
from mmvad.models.loaded import Models
from mmvad.policy import Policy
from mmvad.report import SoundEvent, Utterance
from mmvad.texts import bank

HEARD = 0.5

_LEAST_LIKENESS = 0.7
_LEAST_LEAD = 0.04
_CLAUSE_BREAK = re.compile(
    r"[,;:.!?\u3002\uff0c]|\b(?:and|but|or|because|so|then)\b|(?=\bI(?:'m|'ll| am| will)\b)", re.IGNORECASE
)


@dataclass(frozen=True)
class Alarm:
    """Words that match one of a label's phrases."""

    said: Utterance
    label: int
    score: float


@dataclass(frozen=True)
class Hearing:
    sounds: dict[str, np.ndarray]
    alarms: list[Alarm]
    # Labels by seconds, from 0 to 1.
    decisive_sound: np.ndarray
    related_sound: np.ndarray
    speech: np.ndarray

    def sound_events(self, features: Features) -> list[SoundEvent]:
        events = [
            SoundEvent(start_s=start, end_s=features.end_of(stop - 1), name=name, score=float(track[start:stop].max()))
            for name, track in self.sounds.items()
            for start, stop in runs(track >= HEARD)
        ]
        return sorted(events, key=lambda event: event.start_s)


def hear(features: Features, policy: Policy, models: Models) -> Hearing:
    seconds, tracks, width = features.sound.shape
    sounds = {}
    if tracks:
        names = {name.lower() for label in policy.labels for name in (*label.sounds, *label.supporting_sounds)}
        named = models.sound.name_sounds(features.sound.reshape(-1, width).astype(np.float32), sorted(names))
        sounds = {name: values.reshape(seconds, tracks).max(axis=1) for name, values in named.items()}

    def loudest(names: tuple[str, ...]) -> np.ndarray:
        return np.max([np.zeros(seconds), *(sounds[name.lower()] for name in names if name.lower() in sounds)], axis=0)

    alarms = find_alarms(features.transcript, policy, models)
    speech = np.zeros((len(policy.labels), seconds))
    for alarm in alarms:
        first = min(int(alarm.said.start_s), seconds - 1)
        during = speech[alarm.label, first : max(first + 1, math.ceil(alarm.said.end_s))]
        np.maximum(during, alarm.score, out=during)
    return Hearing(
        sounds,
        alarms,
        decisive_sound=np.array([loudest(label.sounds) for label in policy.labels]),
        related_sound=np.array([loudest(label.sounds + label.supporting_sounds) for label in policy.labels]),
        speech=speech,
    )


def find_alarms(transcript: list[Utterance], policy: Policy, models: Models) -> list[Alarm]:
    phrases = [(index, phrase) for index, label in enumerate(policy.labels) for phrase in label.speech]
    if not transcript or not phrases:
        return []
    wanted = [phrase for _, phrase in phrases]
    harmless = [text for text in bank("everyday_speech.txt") if text.casefold() not in map(str.casefold, wanted)]
    vectors = models.sentences.embed_phrases(wanted + harmless)
    alarms = []
    for said in transcript:
        # Clauses count by themselves too, so that padding a threat with calm words does not hide it.
        clauses = [clause for clause in _CLAUSE_BREAK.split(said.text) if len(clause.split()) >= 3]
        likeness = similarities(
            models.sentences.embed(list(dict.fromkeys([said.text.strip(" .!?"), *clauses]))), vectors
        )
        closest = likeness[:, : len(wanted)].max(axis=1)
        lead = np.minimum(closest - _LEAST_LIKENESS, closest - likeness[:, len(wanted) :].max(axis=1) - _LEAST_LEAD)
        if lead.max() > 0:
            label = phrases[likeness[lead.argmax(), : len(wanted)].argmax()][0]
            alarms.append(Alarm(said, label, float(expit(15 * lead.max()))))
    return alarms
