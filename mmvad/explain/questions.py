"""Answer a question about one video from its frames, sounds and transcript, or say that they do not tell."""

import re
from string import Template
from typing import TYPE_CHECKING

import numpy as np

from mmvad.detect.calibration import FLAG_SCORE, REVIEW_SCORE
from mmvad.detect.scorer import Scorer
from mmvad.explain.claims import Claims
from mmvad.explain.queries import label_mentioned, label_named, subject_of
from mmvad.explain.summary import describe_scene
from mmvad.explain.wording import capitalised, claims_unknowable, makes_light, names_weapon, quoted, sentences_of
from mmvad.policy import Label
from mmvad.report import Answer, Event, Evidence, Span, clock, clock_range
from mmvad.texts import prompt

if TYPE_CHECKING:
    from mmvad.judgement import Judgement

Reply = tuple[str, list[Evidence], bool]

_CANNOT_TELL = "The evidence does not tell"
_UNKNOWABLE = re.compile(
    r"^(who|whose|why)\b(?! (says?|said|shouts?))|\b(name[ds]?|how old|age|race|ethnic\w*|nationality|religion|gender|"
    r"identity|motive|fault|guilty|drunk|licen[cs]e plate|number plate|(what|which) (city|country|year|date|day))\b"
)
_ABOUT_SPEECH = re.compile(
    r"\b(says?|said|saying|speak\w*|spoken?|talk\w*|shout\w*|yell\w*|words?|mention\w*|transcript|threat\w*|for help)\b"
)
_ABOUT_SOUND = re.compile(r"\b(hear\w*|sounds?|noises?|audible|audio|gunshots?|sirens?)\b")
_ABOUT_PLACE = re.compile(
    r"^where (is|does|was|did|are) (this|it|they|the (video|clip|scene))|"
    r"\b(setting|location|indoors|outdoors|day or night)\b"
)
_ABOUT_EVERYTHING = re.compile(
    r"\b(what('s| is| was)? (happen\w*|going on)|describe|summar\w+|(is|was) (it|"
    r"this)( \w+)? flagged|what (is|does) (this|the) (video|clip))"
)
_YES_OR_NO = re.compile(
    r"^(?:when |at what time )?(?:is|are|was|were|does|do|did|can|has|"
    r"have)\b(?: there| you see| the (?:video|clip) show)?\s*"
)
_TIME = re.compile(r"\b(\d+):(\d\d)\b|\b(\d+(?:\.\d+)?) ?(?:s|secs?|seconds?)\b")
_UNCHECKABLE = re.compile(r"\b(unknown|one|two|three|four|five|six|seven|eight|nine|ten)\b")
_MOST_QUOTES = 6
_SHORT_ANSWER_WORDS = 3
_LIKELY = 0.35
_UNLIKELY = 0.2


def answer(question: str, judgement: "Judgement") -> Answer:
    text, evidence, answered = _Inquiry(question, judgement).reply()
    if gaps := judgement.scan.features.gaps:
        text += f" Part of the file was not examined: {gaps[0].reason}."
    return Answer(source=judgement.source, question=question, text=text, answered=answered, evidence=evidence)


class _Inquiry:
    def __init__(self, question: str, judgement: "Judgement") -> None:
        self._question = question
        self._words = question.lower().strip(" ?.!")
        self._judgement = judgement
        self._features = judgement.scan.features
        self._models = judgement.scorer.models
        times = [int(m) * 60 + int(s) if m else float(plain) for m, s, plain in _TIME.findall(self._words)]
        self._span = (
            Span(start_s=min(times) - 1, end_s=max(times) + 2) if times else Span(start_s=0, end_s=len(self._features))
        )
        seconds = np.flatnonzero(self._features.seen)
        self._seconds = seconds[(seconds >= self._span.start_s) & (seconds < self._span.end_s)]

    def reply(self) -> Reply:
        policy, words = self._judgement.scorer.policy, self._words
        if self._span.start_s + 1 > self._features.duration_s:
            return f"{_CANNOT_TELL}: the video ends at {clock(self._features.duration_s)}.", [], False
        if _ABOUT_EVERYTHING.search(words):
            return self._overview()
        if _UNKNOWABLE.search(words):
            return f"{_CANNOT_TELL}: footage does not establish who people are or why they act.", [], False
        if _ABOUT_SPEECH.search(words):
            return self._speech()
        if _ABOUT_SOUND.search(words):
            return self._sounds()
        if not len(self._seconds):
            return f"{_CANNOT_TELL}: there is no picture.", [], False
        if _ABOUT_PLACE.search(words):
            return self._place()
        is_yes_or_no = bool(_YES_OR_NO.match(words))
        subject = subject_of(
            re.sub(r"\b(start|begin|happen|occur|end|visible|shown)\w*", "", _YES_OR_NO.sub("", words))
        )
        row = label_mentioned(words, policy)
        if row is not None and names_weapon(words) and policy.labels[row].key == "weapon":
            return self._label(row)
        if (is_yes_or_no or words.startswith(("when", "where"))) and (
            named := label_named(subject, policy, self._models)
        ) is not None:
            return self._label(named)
        if row is not None and words.startswith(("when", "where", "how long")):
            return self._label(row)
        return self._yes_or_no(subject) if is_yes_or_no else self._open()

    def _overlaps(self, span: Span) -> bool:
        return span.start_s < self._span.end_s and span.end_s > self._span.start_s

    def _events(self) -> list[Event]:
        events = map(self._judgement.event, self._judgement.candidates)
        return [event for event in events if self._overlaps(event)]

    def _overview(self) -> Reply:
        if events := self._events():
            return _told(events), [item for event in events for item in event.evidence], True
        scene = describe_scene(self._features, self._seconds, self._judgement.scorer.matcher)
        text = f"None of the policy's labels was found in {self._examined()}. {scene}".strip()
        return text, [self._frame(second, scene) for second in self._seconds[:1] if scene], bool(scene)

    def _label(self, row: int) -> Reply:
        policy = self._judgement.scores.policy
        name, events = policy.labels[row].name, self._events()
        if same := [event for event in events if event.label == name]:
            # "Yes" to a knife when a gun was seen would be an invention, so a weapon is only described.
            opening = (
                "Possibly. " if all(event.score < FLAG_SCORE for event in same) else "" if name == "weapon" else "Yes. "
            )
            return opening + _told(same), [item for event in same for item in event.evidence], True
        track = self._judgement.scores.fused[row, self._seconds]
        if track.max() >= REVIEW_SCORE:
            second = self._seconds[track.argmax()]
            text = (
                f"{_CANNOT_TELL} for sure: {clock(second)} scores {track.max():.2f} for {name}, within another event."
            )
            return f"{text} {_told(events)}".strip(), [self._frame(second, name)], False
        return f"No sign of the label {quoted(name)} was found in {self._examined()}.", [], True

    def _speech(self) -> Reply:
        stage = self._features.stages["speech"]
        if stage.status != "ran":
            return f"{_CANNOT_TELL}: speech was not transcribed ({stage.reason}).", [], False
        heard = [said for said in self._features.transcript if self._overlaps(said)]
        if not heard:
            return f"No words were made out in {self._examined()}.", [], True
        opening = ""
        if re.search(r"threat|help", self._words):
            alarming = [alarm.said for alarm in self._judgement.scores.hearing.alarms if alarm.said in heard]
            opening, heard = ("" if alarming else "No threat or cry for help was recognised. "), alarming or heard
        if len(heard) > _MOST_QUOTES:
            vectors = self._models.sentences.embed([self._question, *(said.text for said in heard)])
            heard = [heard[at] for at in sorted(np.argsort(-(vectors[1:] @ vectors[0]))[:_MOST_QUOTES])]
            opening += "The closest passages: "
        text = " ".join(f"At {clock(said.start_s)} someone says {quoted(said.text)}" for said in heard)
        return opening + text, [Evidence(kind="speech", text=said.text, time_s=said.start_s) for said in heard], True

    def _sounds(self) -> Reply:
        if self._features.stages["sound"].status != "ran":
            return f"{_CANNOT_TELL}: there is no sound track.", [], False
        if sounds := [sound for sound in self._judgement.grounder.sounds if self._overlaps(sound)]:
            text = "Sounds recognised: " + ", ".join(f"{sound.name} at {clock_range(sound)}" for sound in sounds) + "."
            return (
                text,
                [Evidence(kind="sound", text=one.name, time_s=one.start_s, score=one.score) for one in sounds],
                True,
            )
        known = list(self._judgement.scores.hearing.sounds)
        if not known or any(name.split()[-1] in self._words for name in known):
            return f"No such sound was recognised in {self._examined()}.", [], bool(known)
        return f"{_CANNOT_TELL}: none of the sounds that can be recognised ({', '.join(known)}) was heard.", [], False

    def _place(self) -> Reply:
        label = next((event.label.casefold() for event in self._events()), "")
        claims = Claims(self._models.vision).setting(self._features.whole[self._seconds], label)
        if not claims:
            return f"{_CANNOT_TELL} what kind of place this is.", [], False
        text = " ".join(claim.text for claim in claims)
        return f"It seems to be {text} ({self._examined()}).", [self._frame(self._seconds[0], text)], True

    def _yes_or_no(self, subject: str) -> Reply:
        """The image encoder leads, since small captioners answer "no" to most things."""
        statement = re.sub(r"^(anyone|anybody|someone|somebody)\b", "a person", subject)
        policy = self._judgement.scorer.policy.model_copy(update={"labels": (Label(name=statement),), "contexts": ()})
        track = Scorer(policy, self._models, self._judgement.scorer.head).score(self._features).fused[0]
        seconds = self._best_seconds(track)
        says_yes = [reply.lower().startswith("yes") for reply in self._ask_captioner(seconds, "question_yes_no.txt")]
        best, agreed = track[seconds[0]], any(says_yes)
        if names_weapon(self._words):
            is_seen = agreed and best >= FLAG_SCORE
        else:
            is_seen = best >= (_LIKELY if agreed else REVIEW_SCORE)
        frames = [self._frame(second, statement if is_seen else "the closest frame") for second in seconds]
        if is_seen:
            return f"{'Yes' if agreed and best >= REVIEW_SCORE else 'Probably'}, at {clock(seconds[0])}.", frames, True
        if not agreed and best < _UNLIKELY:
            return f"No sign of that was found in {self._examined()}, though small things can be missed.", frames, True
        return f"{_CANNOT_TELL} for sure; the closest moment is {clock(seconds[0])}.", frames, False

    def _open(self) -> Reply:
        """Gives the captioner's answer only where it gives the same one for two frames, and that fits them."""
        likeness = self._features.views @ self._models.vision.embed_texts([self._words])[0]
        seconds = self._best_seconds(likeness + self._judgement.scores.fused.max(axis=0) * 0.05)
        reply, *others = (next(iter(sentences_of(one)), "") for one in self._ask_captioner(seconds, "question.txt"))
        contradicts = makes_light(reply) and any(event.verdict == "flag" for event in self._events())
        # Counts are refused with the rest: nothing here can check them, and small models make them up.
        unsafe = (
            not reply or contradicts or names_weapon(reply) or claims_unknowable(reply) or _UNCHECKABLE.search(reply)
        )
        if not unsafe and all(other == reply for other in others):
            leads = self._judgement.grounder.leads([reply], self._features.views[seconds])
            if len(reply.split()) <= _SHORT_ANSWER_WORDS or leads[0] > 0:
                evidence = [Evidence(kind="caption", text=reply, time_s=self._time_of(second)) for second in seconds]
                return f"{capitalised(reply)}, judging by the picture at {clock(seconds[0])}.", evidence, True
        return f"{_CANNOT_TELL}; the closest moment is {clock(seconds[0])}.", [], False

    def _best_seconds(self, track: np.ndarray) -> list[int]:
        ranked = self._seconds[np.argsort(-track[self._seconds], kind="stable")]
        _, firsts = np.unique(self._features.frame[ranked], return_index=True)
        return ranked[np.sort(firsts)[:2]].tolist()

    def _ask_captioner(self, seconds: list[int], template: str) -> list[str]:
        instruction = Template(prompt(template)).substitute(question=self._question)
        with self._models.generating:
            return [
                self._models.captioner.describe(self._judgement.scan.image_at(at), instruction, 24) for at in seconds
            ]

    def _examined(self) -> str:
        return clock_range(
            Span(start_s=max(self._span.start_s, 0), end_s=min(self._span.end_s, self._features.duration_s))
        )

    def _time_of(self, second: int) -> float:
        return float(self._features.frame_time_s[second])

    def _frame(self, second: int, text: str) -> Evidence:
        return Evidence(kind="frame", text=text, time_s=self._time_of(second))


def _told(events: list[Event]) -> str:
    return " ".join(f"{clock_range(event)} {event.label}: {event.explanation}" for event in events)
