"""Answer a question about one video from its frames, sounds and transcript, or say that they do not tell."""

import re
from string import Template

import numpy as np

from mmvad import tuning
from mmvad.detect.calibration import FLAG_SCORE, REVIEW_SCORE
from mmvad.detect.proposal import propose
from mmvad.detect.scorer import Scorer
from mmvad.errors import MmvadError
from mmvad.explain.captions import leads
from mmvad.explain.claims import Claims
from mmvad.explain.queries import label_mentioned, label_named, subject_of
from mmvad.explain.reporting import Analysis
from mmvad.explain.summary import describe_scene
from mmvad.explain.wording import capitalised, claims_unknowable, makes_light, names_weapon
from mmvad.media.frames import frame_at
from mmvad.policy import Label
from mmvad.report import Answer, Event, Evidence, Span, clock, clock_range
from mmvad.texts import is_same_name, prompt, quoted
from mmvad.verify.replies import sentences_of
from mmvad.verify.second_look import second_look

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


def answer(question: str, analysis: Analysis) -> Answer:
    if analysis.report.error:
        raise MmvadError(analysis.report.error)
    text, evidence, answered = _Inquiry(question, analysis).reply()
    if gaps := analysis.report.unexamined:
        text += f" Part of the file was not examined: {gaps[0].reason}."
    return Answer(source=analysis.report.source, question=question, text=text, answered=answered, evidence=evidence)


class _Inquiry:
    def __init__(self, question: str, analysis: Analysis) -> None:
        self._question = question
        self._words = question.lower().strip(" ?.!")
        self._scan, self._detection, self._report = analysis.scan, analysis.detection, analysis.report
        self._pictures = analysis.detection.pictures
        self._models = analysis.detection.scorer.models
        times = [int(m) * 60 + int(s) if m else float(plain) for m, s, plain in _TIME.findall(self._words)]
        self._span = (
            Span(start_s=min(times) - 1, end_s=max(times) + 2)
            if times
            else Span(start_s=0, end_s=len(self._report.timeline))
        )
        seconds = np.flatnonzero(self._pictures.has_picture)
        self._seconds = seconds[(seconds >= self._span.start_s) & (seconds < self._span.end_s)]

    def reply(self) -> Reply:
        policy, words = self._detection.policy, self._words
        if self._span.start_s + 1 > self._report.duration_s:
            return f"{_CANNOT_TELL}: the video ends at {clock(self._report.duration_s)}.", [], False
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
        if row is not None and names_weapon(words) and policy.labels[row].shows_weapon:
            return self._label(row, is_by_name=is_same_name(subject, policy.labels[row].name))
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
        return [event for event in self._report.events if self._overlaps(event)]

    def _overview(self) -> Reply:
        if events := self._events():
            return _told(events), [item for event in events for item in event.evidence], True
        scene = describe_scene(self._detection, self._seconds)
        text = f"None of the policy's labels was found in {self._examined()}. {scene}".strip()
        return text, [self._frame(second, scene) for second in self._seconds[:1] if scene], bool(scene)

    def _label(self, row: int, is_by_name: bool = False) -> Reply:
        policy = self._detection.policy
        name, events = policy.labels[row].name, self._events()
        if same := [event for event in events if event.label == name]:
            # "Yes" to a knife when a gun was seen would be an invention, so a weapon is only described.
            yes = "" if policy.labels[row].shows_weapon and not is_by_name else "Yes. "
            opening = "Possibly. " if all(event.score < FLAG_SCORE for event in same) else yes
            return opening + _told(same), [item for event in same for item in event.evidence], True
        track = np.minimum(self._detection.scores.fused[row], self._detection.timeline)[self._seconds]
        if track.max() >= REVIEW_SCORE:
            second = self._seconds[track.argmax()]
            text = (
                f"{_CANNOT_TELL} for sure: {clock(second)} scores {track.max():.2f} for {name}, within another event."
            )
            return f"{text} {_told(events)}".strip(), [self._frame(second, name)], False
        return f"No sign of the label {quoted(name)} was found in {self._examined()}.", [], True

    def _speech(self) -> Reply:
        stage = self._report.stages["speech"]
        if stage.status != "ran":
            return f"{_CANNOT_TELL}: speech was not transcribed ({stage.reason}).", [], False
        heard = [said for said in self._report.transcript if self._overlaps(said)]
        if not heard:
            return f"No words were made out in {self._examined()}.", [], True
        opening = ""
        if re.search(r"threat|help", self._words):
            alarming = [match.said for match in self._detection.audio.matches if match.said in heard]
            opening, heard = ("" if alarming else "No threat or cry for help was recognised. "), alarming or heard
        if len(heard) > _MOST_QUOTES:
            vectors = self._models.sentences.embed([self._question, *(said.text for said in heard)])
            heard = [heard[at] for at in sorted(np.argsort(-(vectors[1:] @ vectors[0]))[:_MOST_QUOTES])]
            opening += "The closest passages: "
        text = " ".join(f"At {clock(said.start_s)} someone says {quoted(said.text)}" for said in heard)
        return opening + text, [Evidence(kind="speech", text=said.text, time_s=said.start_s) for said in heard], True

    def _sounds(self) -> Reply:
        if (stage := self._report.stages["sound"]).status != "ran":
            return f"{_CANNOT_TELL}: {stage.reason}.", [], False
        if sounds := [sound for sound in self._report.sounds if self._overlaps(sound)]:
            text = "Sounds recognised: " + ", ".join(f"{sound.name} at {clock_range(sound)}" for sound in sounds) + "."
            return (
                text,
                [Evidence(kind="sound", text=one.name, time_s=one.start_s, score=one.score) for one in sounds],
                True,
            )
        known = list(self._detection.audio.sounds)
        if not known or any(name.split()[-1] in self._words for name in known):
            return f"No such sound was recognised in {self._examined()}.", [], bool(known)
        return f"{_CANNOT_TELL}: none of the sounds that can be recognised ({', '.join(known)}) was heard.", [], False

    def _place(self) -> Reply:
        during = (one for one in self._detection.candidates if one.overlaps(self._span.start_s, self._span.end_s))
        category = next((one.label.category for one in during), None)
        claims = Claims(self._models.vision).setting(self._pictures.whole[self._seconds], category)
        if not claims:
            return f"{_CANNOT_TELL} what kind of place this is.", [], False
        text = " ".join(claim.text for claim in claims)
        return f"It seems to be {text} ({self._examined()}).", [self._frame(self._seconds[0], text)], True

    def _yes_or_no(self, subject: str) -> Reply:
        """The image encoder leads, since small captioners answer "no" to most things."""
        statement = re.sub(r"^(anyone|anybody|someone|somebody)\b", "a person", subject)
        policy = self._detection.policy.model_copy(update={"labels": (Label(name=statement),), "contexts": ()})
        detection = second_look(
            propose(self._scan, Scorer(policy, self._models, self._detection.scorer.head)), self._scan
        )
        if detection.scoring_errors:
            raise detection.scoring_errors[0]
        track = np.where(detection.scores.is_unverified, detection.scores.suspicion, detection.scores.fused)[0]
        seconds = self._best_seconds(track)
        says_yes = [reply.lower().startswith("yes") for reply in self._ask_captioner(seconds, "question_yes_no.txt")]
        best, agreed = track[seconds[0]], any(says_yes)
        if names_weapon(self._words):
            is_seen = agreed and best >= FLAG_SCORE
        else:
            is_seen = best >= (tuning.LIKELY_SCORE if agreed else REVIEW_SCORE)
        frames = [self._frame(second, statement if is_seen else "the closest frame") for second in seconds]
        if is_seen:
            return f"{'Yes' if agreed and best >= REVIEW_SCORE else 'Probably'}, at {clock(seconds[0])}.", frames, True
        if not agreed and best < tuning.UNLIKELY_SCORE:
            return f"No sign of that was found in {self._examined()}, though small things can be missed.", frames, True
        return f"{_CANNOT_TELL} for sure; the closest moment is {clock(seconds[0])}.", frames, False

    def _open(self) -> Reply:
        """Gives the captioner's answer only where it gives the same one for two frames, and that fits them."""
        likeness = self._pictures.mean @ self._models.vision.embed_texts([self._words])[0]
        seconds = self._best_seconds(likeness + self._detection.timeline * 0.05)
        reply, *others = (next(iter(sentences_of(one)), "") for one in self._ask_captioner(seconds, "question.txt"))
        contradicts = makes_light(reply) and any(event.verdict == "flag" for event in self._events())
        # Counts are refused with the rest: nothing here can check them, and small models make them up.
        unsafe = (
            not reply or contradicts or names_weapon(reply) or claims_unknowable(reply) or _UNCHECKABLE.search(reply)
        )
        if not unsafe and all(other == reply for other in others):
            [lead] = leads([reply], self._detection, seconds)
            if len(reply.split()) <= _SHORT_ANSWER_WORDS or lead > 0:
                evidence = [Evidence(kind="caption", text=reply, time_s=self._time_of(second)) for second in seconds]
                return f"{capitalised(reply)}, judging by the picture at {clock(seconds[0])}.", evidence, True
        return f"{_CANNOT_TELL}; the closest moment is {clock(seconds[0])}.", [], False

    def _best_seconds(self, track: np.ndarray) -> list[int]:
        ranked = self._seconds[np.argsort(-track[self._seconds], kind="stable")]
        _, firsts = np.unique(self._pictures.sample[ranked], return_index=True)
        return ranked[np.sort(firsts)[:2]].tolist()

    def _ask_captioner(self, seconds: list[int], template: str) -> list[str]:
        instruction = Template(prompt(template)).substitute(question=self._question)
        assert self._scan.frames
        images = [frame_at(self._scan.frames, self._time_of(second)) for second in seconds]
        with self._models.generating:
            return [self._models.captioner.describe(image, instruction, 24) for image in images]

    def _examined(self) -> str:
        return clock_range(
            Span(start_s=max(self._span.start_s, 0), end_s=min(self._span.end_s, self._report.duration_s))
        )

    def _time_of(self, second: int) -> float:
        return float(self._pictures.time_s[second])

    def _frame(self, second: int, text: str) -> Evidence:
        return Evidence(kind="frame", text=text, time_s=self._time_of(second))


def _told(events: list[Event]) -> str:
    return " ".join(f"{clock_range(event)} {event.label}: {event.explanation}" for event in events)
