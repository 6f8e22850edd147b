"""Gather the evidence for one event, and write its explanation from that evidence alone."""

from dataclasses import dataclass, field

import numpy as np

from mmvad.detect.calibration import FLAG_SCORE
from mmvad.detect.descriptions import Matcher
from mmvad.detect.events import Candidate
from mmvad.detect.scorer import UNUSUAL, Scores
from mmvad.explain.claims import Claim, Claims
from mmvad.explain.lavad import Window, frames_by_score
from mmvad.explain.wording import (
    capitalised,
    claims_unknowable,
    makes_light,
    names_weapon,
    quoted,
    sentences_of,
    without_framing,
)
from mmvad.features import Features
from mmvad.media.motion import MEASURES
from mmvad.models.loaded import Models
from mmvad.report import Event, Evidence, KeyFrame, clock
from mmvad.signals.scene.observer import SOMETHING

_KEY_FRAMES = 3
_STRONGEST_SECONDS = 6
_SURE_SCORE = 0.9
_NAMED_SOUND = 0.8
# In logits: how far a model's sentence must lead every written one before it is believed.
_CAPTION_LEAD = 0.5
_LEAD_PER_CLAUSE = 1.5
_ON_TOPIC = 0.45
_STEADY_SPEED = 0.02
_SOUND_NAMES = {"gunshot": "a gunshot", "explosion": "an explosion", "siren": "a siren", "scream": "a scream"}


@dataclass
class Account:
    """Sentences, each added together with its evidence."""

    sentences: list[str] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    description: str = ""

    def say(self, sentence: str, *evidence: Evidence) -> None:
        self.sentences.append(capitalised(sentence) + ("" if sentence.endswith(('."', '!"', '?"')) else "."))
        self.evidence += evidence


class Grounder:
    def __init__(self, features: Features, scores: Scores, matcher: Matcher, models: Models) -> None:
        self._features = features
        self._scores = scores
        self._matcher = matcher
        self._claims = Claims(models.vision)
        self._models = models
        self._vision = models.vision
        self.sounds = [sound for sound in scores.hearing.sound_events(features) if sound.score >= _NAMED_SOUND]

    def explain(self, candidate: Candidate, window: Window | None = None) -> Event:
        event = candidate.to_event(self._scores.policy, self._features)
        if self._scores.policy.labels[candidate.row] is UNUSUAL:
            return self._explain_departure(candidate, event)
        account = Account()
        seconds = self.strongest_seconds(candidate)
        event.key_frames = [self._key_frame(candidate, second) for second in self.frame_seconds(candidate, _KEY_FRAMES)]
        if candidate.is_seen:
            self._say_what_and_where(account, candidate, event, seconds)
            if window:
                self._say_captions(account, candidate, window)
            self._say_movement(account, candidate)
        self._say_heard(account, candidate)
        if candidate.is_seen:
            self._say_doubt(account, candidate, event, seconds)
        else:
            account.say("the picture does not confirm it" if event.key_frames else "there is no picture to confirm it")
        frames = [
            Evidence(kind="frame", text="key frame", time_s=frame.time_s, region=frame.region)
            for frame in event.key_frames
        ]
        event.description = account.description or event.label
        event.explanation = " ".join(account.sentences)
        event.evidence = frames + account.evidence
        return event

    def _explain_departure(self, candidate: Candidate, event: Event) -> Event:
        departures = self._features.departures
        strongest = sorted(range(candidate.start, candidate.stop), key=lambda second: -departures[second].score)
        peak, names = departures[strongest[0]], [departures[second].thing for second in strongest]
        # One look at a small figure can mislead, so a name must come up in most of the looks.
        thing = next((name for name in names if name and names.count(name) * 2 > len(names)), SOMETHING)
        why = next((departures[second].why for second in strongest if departures[second].thing == thing), peak.why)
        event.description = f"{thing}, {why.partition(';')[0]}"
        event.explanation = capitalised(f"{thing}, {why}.")
        event.key_frames = [
            KeyFrame(time_s=float(self._features.frame_time_s[second]), region=departures[second].region)
            for second in sorted(strongest[:_KEY_FRAMES])
        ]
        event.evidence = [
            Evidence(kind="motion", text=why, time_s=strongest[0], region=peak.region, score=peak.score),
            *(Evidence(kind="frame", text=thing, time_s=one.time_s, region=one.region) for one in event.key_frames),
        ]
        return event

    def frame_seconds(self, candidate: Candidate, count: int) -> list[int]:
        """Seconds with distinct frames, spread over the event by score."""
        track = self._scores.fused[candidate.row, candidate.seconds]
        seconds = [candidate.start + offset for offset in frames_by_score(track**4 * 4, count)]
        return list({self._features.frame[at]: at for at in seconds if self._features.seen[at]}.values())

    def strongest_seconds(self, candidate: Candidate) -> np.ndarray:
        """Those that show the same scene as the peak, so that two shots are not described as one."""
        track = self._scores.seen[candidate.row, candidate.seconds]
        best = candidate.start + np.argsort(-track, kind="stable")[: min(_STRONGEST_SECONDS, len(track) // 2 + 1)]
        wholes = self._features.whole[best].astype(np.float32)
        return best[(wholes @ wholes[0] > 0.8) | (best == best[0])]

    def is_in_region(self, candidate: Candidate, seconds: np.ndarray) -> bool:
        """Whether the label shows in the moving region about as well as in the whole frame."""
        in_crop, in_whole = (
            self._matcher.best_description(candidate.row, view[seconds])[1]
            for view in (self._features.crop, self._features.whole)
        )
        return candidate.is_seen and in_crop > in_whole - 1.5

    def leads(self, sentences: list[str], views: np.ndarray) -> np.ndarray:
        """In logits, how much better each sentence fits these frames than the best written description does."""
        logits = self._vision.embed_texts(sentences) @ views.T * self._vision.logit_scale
        return (logits - self._matcher.logits(views).max(axis=1)).mean(axis=1)

    def heard_notes(self, candidate: Candidate) -> list[str]:
        account = Account()
        self._say_heard(account, candidate)
        return account.sentences

    def _key_frame(self, candidate: Candidate, second: int) -> KeyFrame:
        region = self._features.region_at(second) if self.is_in_region(candidate, np.array([second])) else None
        return KeyFrame(time_s=float(self._features.frame_time_s[second]), region=region)

    def _evidence(self, claim: Claim, second: int) -> Evidence:
        time_s = float(self._features.frame_time_s[second])
        return Evidence(kind="description", text=claim.text, time_s=time_s, score=min(claim.share, 1.0))

    def _say_what_and_where(self, account: Account, candidate: Candidate, event: Event, seconds: np.ndarray) -> None:
        views, wholes = self._features.views[seconds], self._features.whole[seconds]
        key = self._scores.policy.labels[candidate.row].key
        action = self._claims.action(key, event.context, views)
        is_written = action is not None
        action = action or Claim(self._matcher.best_description(candidate.row, views)[0], candidate.score)
        is_drawn = event.context in ("video game", "animation")
        setting = [] if event.context else self._claims.setting(wholes, key)
        is_steady = bool(np.median(self._features.motion[seconds, MEASURES.index("camera_speed")]) < _STEADY_SPEED)
        details = [] if event.context else self._claims.details(key, wholes, is_steady)
        setting = [claim for claim in setting if not _goes_without_saying(claim.text, action.text)]

        account.description = " ".join(claim.text for claim in (action, *setting[:1])) if is_written else action.text
        opening = action.text if is_written else f"the picture matches {quoted(action.text)}"
        if is_written and self._own_score(candidate) < FLAG_SCORE and not event.context:
            opening = f"it looks as if {opening}"
        sentence = " ".join([opening, *(claim.text for claim in setting)])
        evidence = [self._evidence(claim, seconds[0]) for claim in (action, *setting)]
        if side := self._side(candidate, seconds):
            sentence += f", {side.text}"
            evidence.append(side)
        account.say(sentence, *evidence)
        if details:
            account.say(
                ", and ".join(one.text for one in details[-2:]),
                *(self._evidence(one, seconds[0]) for one in details[-2:]),
            )
        if event.context:
            context = Evidence(kind="context", text=event.context, time_s=evidence[0].time_s)
            outcome = ", which the policy sends to review" if event.verdict == "review" else ""
            account.say(
                f"{'the footage' if is_drawn else 'it'} looks like {_with_article(event.context)}{outcome}", context
            )

    def _side(self, candidate: Candidate, seconds: np.ndarray) -> Evidence | None:
        regions = self._features.region[seconds]
        regions = regions[~np.isnan(regions[:, 0])]
        if not len(regions) or not self.is_in_region(candidate, seconds):
            return None
        middles = (regions[:, 0] + regions[:, 2]) / 2
        sides = {
            "on the left of the frame": middles < 0.38,
            "on the right of the frame": middles > 0.62,
            "in the middle of the frame": np.abs(middles - 0.5) < 0.09,
        }
        side = next((name for name, holds in sides.items() if holds.all()), None)
        time_s = float(self._features.frame_time_s[seconds[0]])
        return Evidence(kind="frame", text=side, time_s=time_s, region=tuple(regions[0].tolist())) if side else None

    def _say_captions(self, account: Account, candidate: Candidate, window: Window) -> None:
        proposed = dict(window.captions)
        if window.summary and window.seconds:
            proposed.setdefault(window.summary, window.seconds[0])
        # Small captioners go wrong after their first clause, so that competes by itself too.
        proposed |= {text.partition(", ")[0]: at for text, at in proposed.items()}
        proposed = {text: at for text, at in proposed.items() if self._is_sayable(text, candidate)}
        if not proposed:
            return
        leads = self.leads(list(proposed), self._features.views[self.strongest_seconds(candidate)])
        leads -= [_LEAD_PER_CLAUSE * text.count(", ") for text in proposed]
        passed = [
            text for lead, text in sorted(zip(leads, proposed, strict=True), reverse=True) if lead > _CAPTION_LEAD
        ]
        distinct = {text.partition(", ")[0]: text for text in reversed(passed)}
        for text in sorted(distinct.values(), key=passed.index)[: max(1, len(window.seconds) - 1)]:
            time_s = float(self._features.frame_time_s[proposed[text]])
            account.say(
                f"the frame at {clock(time_s)} fits the caption {quoted(text)}",
                Evidence(kind="caption", text=text, time_s=time_s),
            )

    def _is_sayable(self, text: str, candidate: Candidate) -> bool:
        if text in self._matcher.texts or claims_unknowable(text) or makes_light(text) or len(text.split()) < 4:
            return False
        if names_weapon(text) and not self._weapon_is_seen(candidate):
            return False
        # Right clothes and colours can carry a wrong action past the frames, so it must also be about the label.
        label = self._scores.policy.labels[candidate.row]
        about = self._models.sentences.embed_phrases(label.descriptions or (label.name,))
        return bool((about @ self._models.sentences.embed([text.partition(", ")[0]])[0]).max() >= _ON_TOPIC)

    def _weapon_is_seen(self, candidate: Candidate) -> bool:
        rows = [row for row, label in enumerate(self._scores.policy.labels) if label.key in ("weapon", "shooting")]
        return candidate.row in rows and self._own_score(candidate) >= FLAG_SCORE

    def _own_score(self, candidate: Candidate) -> float:
        """What the picture gives the label itself."""
        return float(self._scores.seen[candidate.row, candidate.seconds].max())

    def _say_movement(self, account: Account, candidate: Candidate) -> None:
        jolts, cuts = (self._features.motion[:, MEASURES.index(name)] for name in ("jolt", "cut"))
        for second in range(max(candidate.start, 2), candidate.stop):
            before = slice(max(0, second - 3), second)
            if jolts[second] > max(0.15, 3 * jolts[before].max()) and not cuts[before.start : second + 1].any():
                text = "movement rises sharply"
                rise = Evidence(kind="motion", text=text, time_s=second, region=self._features.region_at(second))
                account.say(f"{text} at {clock(second)}", rise)
                return

    def _say_heard(self, account: Account, candidate: Candidate) -> None:
        label = self._scores.policy.labels[candidate.row]
        start_s, end_s = candidate.start - 1, candidate.stop + 1
        related = [name.lower() for name in (*label.sounds, *label.supporting_sounds)]
        firsts = {one.name: one for one in reversed(self.sounds) if one.start_s < end_s and one.end_s > start_s}
        for name, sound in sorted(firsts.items(), key=lambda item: item[1].start_s):
            if name in related:
                time_s = max(sound.start_s, start_s)
                text = f"a sound like {_SOUND_NAMES.get(name, name)}"
                account.say(
                    f"{text} is heard at {clock(time_s)}",
                    Evidence(kind="sound", text=name, time_s=time_s, score=sound.score),
                )
                account.description = account.description or text
        alarms = [one for one in self._scores.hearing.alarms if one.said.start_s < end_s and one.said.end_s > start_s]
        for alarm in alarms[:3]:
            said = Evidence(kind="speech", text=alarm.said.text, time_s=alarm.said.start_s, score=alarm.score)
            account.say(f"at {clock(said.time_s)} someone says {quoted(said.text)}", said)
            account.description = account.description or "alarming words are spoken"

    def _say_doubt(self, account: Account, candidate: Candidate, event: Event, seconds: np.ndarray) -> None:
        if self._own_score(candidate) >= _SURE_SCORE or event.context:
            return
        rival, _ = self._matcher.best_rival(candidate.row, self._features.views[seconds])
        if not names_weapon(rival):
            text = sentences_of(f"{without_framing(rival)}.")[0]
            time_s = float(self._features.frame_time_s[seconds[0]])
            account.say(f"it could also be just {text}", Evidence(kind="alternative", text=text, time_s=time_s))


def _goes_without_saying(place: str, action: str) -> bool:
    implied = {
        "road": ("road", "street", "outdoors"),
        "building": ("building", "outdoors"),
        "room": ("room", "indoors"),
        "trees": ("trees",),
    }
    return any(word in action and any(one in place for one in places) for word, places in implied.items())


def _with_article(context: str) -> str:
    return {"video game": "a video game", "combat sport": "a combat sport"}.get(context, context)
