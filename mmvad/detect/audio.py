"""What all but the picture says about each label: named sounds, and spoken or written words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mmvad import tuning
from mmvad.detect.runs import runs
from mmvad.detect.words import WordMatch, as_evidence, match_words
from mmvad.models.loaded import Models
from mmvad.policy import Label, Policy
from mmvad.report import Evidence, SoundEvent
from mmvad.signals.observations import Observations
from mmvad.signals.sound import SOUND
from mmvad.stages import StageLog

SOUND_EVENTS = "sound_events"

_MOST_QUOTES = 3


@dataclass(frozen=True)
class AudioScores:
    sounds: Mapping[str, np.ndarray]
    """The probability, for each second, of each of the policy's sounds that the model knows."""
    sound_events: tuple[SoundEvent, ...]
    matches: tuple[WordMatch, ...]
    # Labels by seconds, from 0 to 1.
    decisive_sound: np.ndarray
    related_sound: np.ndarray
    speech: np.ndarray

    def evidence(self, label: Label, start_s: float, end_s: float) -> list[Evidence]:
        """The label's sounds, and any alarming words, during the span or a second beside it."""
        start_s, end_s, last_s = start_s - 1, math.ceil(end_s) + 1, self.speech.shape[1] - 1
        firsts: dict[str, SoundEvent] = {}
        for sound in self.sound_events:
            if sound.name in label.sounds + label.supporting_sounds and sound.start_s < end_s and sound.end_s > start_s:
                firsts.setdefault(sound.name, sound)
        evidence = [
            Evidence(kind="sound", role="sound", text=one.name, time_s=max(one.start_s, start_s), score=one.score)
            for one in firsts.values()
        ]
        # Its own words first, since only a few are quoted. A cue may lie past the end, and then counts there.
        near = (one for one in self.matches if min(one.said.start_s, last_s) < end_s and one.said.end_s > start_s)
        matches = sorted(near, key=lambda one: one.label != label)
        evidence += list({one.said.text: as_evidence(one.said, one.score) for one in matches}.values())[:_MOST_QUOTES]
        if own := next((one for one in matches if one.label == label and one.meaning), None):
            evidence.append(Evidence(kind="description", role="meaning", text=own.meaning, time_s=own.said.start_s))
        return evidence


def score_audio(observations: Observations, policy: Policy, models: Models, stages: StageLog) -> AudioScores:
    seconds, sounds = observations.seconds, {}
    if len(observations[SOUND]):
        with stages.running(SOUND_EVENTS):
            sounds = _name_sounds(observations, policy, models)
            if unheard := [name for name in sounds_to_report(policy) if name not in sounds]:
                stages.notes[SOUND_EVENTS] = needs_clap(unheard)
    matches = match_words(observations, policy, models, stages)

    def loudest(names: tuple[str, ...]) -> np.ndarray:
        return np.max([np.zeros(seconds), *(sounds[name] for name in names if name in sounds)], axis=0)

    speech = np.zeros((len(policy.labels), seconds))
    for match in matches:
        first = min(int(match.said.start_s), seconds - 1)
        during = speech[policy.labels.index(match.label), first : max(first + 1, math.ceil(match.said.end_s))]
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
