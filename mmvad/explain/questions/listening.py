"""Answers from the sound track, and from written words."""

import numpy as np

from mmvad.detect.words import as_evidence
from mmvad.explain.questions import cues
from mmvad.explain.questions.inquiry import Inquiry, Reply, declined
from mmvad.explain.sentences import finished, quotation
from mmvad.report import Evidence, Utterance, clock_range
from mmvad.signals.observations import NO_TRACK
from mmvad.signals.sound import SOUND
from mmvad.signals.writing import SCREEN_TEXT

_MOST_QUOTES = 6
_OTHER_NAMES = {"gunshot": "gunfire|shots?|shooting", "breaking glass": "glass", "explosion": "blast", "crying": "cry"}
_ANY_SOUND = r"(?:what|which|any|is there) (?:\w+ ){0,2}(?:sounds?|noises?|audio|heard?)$|what (?:sounds?|noises?) .*"


def speech(inquiry: Inquiry) -> Reply:
    """What is written counts too where the question is about the words themselves, and not about a voice."""
    written = list(filter(inquiry.overlaps, inquiry.report.written))
    written = [one for one in written if one.source == "subtitles" or not inquiry.has(cues.VOICE)]
    heard = list(filter(inquiry.overlaps, inquiry.report.transcript))
    silent, stage = _without_sound(inquiry), inquiry.report.stages["speech"]
    is_alarming = any(match.said in written for match in inquiry.detection.audio.matches)
    # A watermark says nothing of speech that nobody listened to.
    if not (silent or heard or stage.status == "ran" or is_alarming):
        return declined(f": speech was not transcribed ({stage.reason}).")
    if heard or written:
        return _quoted(inquiry, sorted([*heard, *written], key=lambda one: one.start_s))
    return silent or Reply(f"No words were made out in {inquiry.examined}.")


def writing(inquiry: Inquiry) -> Reply:
    if written := list(filter(inquiry.overlaps, inquiry.report.written)):
        return _quoted(inquiry, [*written])
    if SCREEN_TEXT not in inquiry.report.stages or SCREEN_TEXT in inquiry.detection.failures:
        return declined(": the text on screen was not read.")
    return Reply(f"No written words were made out in {inquiry.examined}, though small ones and numbers are missed.")


def _quoted(inquiry: Inquiry, words: list[Utterance]) -> Reply:
    opening = ""
    if inquiry.has(r"threat\w*|help"):
        alarming = [match.said for match in inquiry.detection.audio.matches if inquiry.overlaps(match.said)]
        opening, words = ("" if alarming else "No threat or cry for help was recognised. "), alarming or words
    if inquiry.has("first|last"):
        words = words[:1] if inquiry.has("first") else words[-1:]
    words = [one for at, one in enumerate(words) if not at or one.text != words[at - 1].text]
    if len(words) > _MOST_QUOTES:
        vectors = inquiry.models.sentences.embed([inquiry.question, *(one.text for one in words)])
        words = [words[at] for at in sorted(np.argsort(-(vectors[1:] @ vectors[0]))[:_MOST_QUOTES])]
        opening += "The closest passages: "
    evidence = tuple(map(as_evidence, words))
    return Reply(opening + " ".join(finished(quotation(one)) for one in evidence), evidence)


def sounds(inquiry: Inquiry) -> Reply:
    if silent := _without_sound(inquiry):
        return silent
    if (stage := inquiry.report.stages["sound"]).status != "ran":
        return declined(f": {stage.reason}.")
    known = list(inquiry.detection.audio.sounds)
    asked = [name for name in known if inquiry.mentions(name) or inquiry.has(_OTHER_NAMES.get(name, "$^"))]
    wanted = asked or known * inquiry.has(_ANY_SOUND)
    if heard := [one for one in inquiry.report.sounds if inquiry.overlaps(one) and one.name in wanted]:
        opening = "Yes: " if asked and not inquiry.has("when|what|how") else "Heard: "
        evidence = (Evidence(kind="sound", text=one.name, time_s=one.start_s, score=one.score) for one in heard)
        return Reply(opening + ", ".join(f"{one.name} at {clock_range(one)}" for one in heard) + ".", tuple(evidence))
    if asked:
        return Reply(f"No {' or '.join(asked)} was recognised in {inquiry.examined}.")
    return declined(f": there is sound, but only these can be recognised: {', '.join(known) or 'none'}.")


def _without_sound(inquiry: Inquiry) -> Reply | None:
    signal = inquiry.detection.observations[SOUND]
    return Reply("No: the file has no sound.") if signal.model == NO_TRACK and not inquiry.report.unexamined else None
