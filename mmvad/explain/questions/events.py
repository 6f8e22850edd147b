"""Answers that the report holds: what happens, when, for how long, and how it ends."""

import numpy as np

from mmvad.detect.calibration import FLAG_SCORE, REVIEW_SCORE
from mmvad.explain.questions import cues
from mmvad.explain.questions.inquiry import Inquiry, Reply, declined
from mmvad.explain.sentences import endings_of
from mmvad.explain.summary import describe_scene
from mmvad.report import Event, clock, clock_range
from mmvad.texts import quoted, stems


def told(events: list[Event], opening: str = "") -> Reply:
    text = " ".join(f"{clock_range(event)} {event.label}: {event.explanation}" for event in events)
    return Reply(opening + text, tuple(item for event in events for item in event.evidence))


def overview(inquiry: Inquiry) -> Reply:
    if events := inquiry.ordinal(inquiry.events, inquiry.words):
        return told(inquiry.explained(events))
    scene = describe_scene(inquiry.detection, inquiry.seconds) if inquiry.span.end_s > inquiry.span.start_s else ""
    text = f"None of the policy's labels was found in {inquiry.examined}. {scene}".strip()
    # That nothing was found says nothing of what people do.
    return Reply(text, answered=not (inquiry.relation or inquiry.has("do|doing")))


def why_flagged(inquiry: Inquiry) -> Reply:
    if inquiry.events or not inquiry.report.unexamined:
        return overview(inquiry)
    return Reply("It was sent to review because it could not be examined whole.")


def ending(inquiry: Inquiry) -> Reply:
    events = [inquiry.anchor] if inquiry.anchor else (inquiry.events_named(inquiry.words) or inquiry.events)[-1:]
    later = told(inquiry.explained(inquiry.events)) if inquiry.anchor else Reply("")
    endings = [one for event in inquiry.explained(events) for one in event.evidence if one.role == "ending"]
    text = " ".join([*endings_of(endings), later.text]).strip()
    return Reply(text, (*endings, *later.evidence)) if text else declined(" how it ends.")


def presence(inquiry: Inquiry, row: int) -> Reply:
    if same := inquiry.events_of(row):
        return told(same, "Yes. " if any(event.score >= FLAG_SCORE for event in same) else "Possibly. ")
    return absence(inquiry, row)


def absence(inquiry: Inquiry, row: int) -> Reply:
    """Of a label with no event of its own. Another label's event may be the same incident."""
    name, detection = inquiry.policy.labels[row].name, inquiry.detection
    score = np.minimum(detection.scores.fused[row], detection.timeline)[inquiry.seconds].max(initial=0)
    if inquiry.events and score >= REVIEW_SCORE:
        return declined(
            f" for sure: it scores {score:.2f} for {name}, within another event. {told(inquiry.events).text}"
        )
    found = ", ".join(f"{event.label} at {clock_range(event)}" for event in inquiry.events)
    return Reply(f"No sign of {quoted(name)} was found in {inquiry.examined}{'; only ' * bool(found)}{found}.")


def actors(inquiry: Inquiry) -> Reply | None:
    """What the story says of those who take part, if they are of the kind that is asked about."""
    strongest = sorted(inquiry.events, key=lambda one: one.score)[-1:]
    found = [one for event in inquiry.explained(strongest) for one in event.evidence if one.role == "actor"]
    found = [one for one in found if ("person" in one.text) != inquiry.has(cues.VEHICLES)]
    if inquiry.has("colou?rs?"):
        found = [one for one in found if len(one.text.split()) > 2]
    text = " and ".join(one.text for one in found)
    return Reply(f"At {clock(found[0].time_s)}, {text} can be made out.", tuple(found)) if found else None


def detail(inquiry: Inquiry) -> Reply | None:
    """Where the explanation already says what is asked."""
    asked = set(stems(inquiry.subject)) - {"their", "his", "her"}
    details = (one for event in inquiry.events for one in event.evidence if one.role == "detail")
    said = next((one for one in details if asked and asked <= set(stems(one.text))), None)
    return Reply(f"Yes, {said.text} at {clock(said.time_s)}.", (said,)) if said else None


def when(inquiry: Inquiry, events: list[Event]) -> Reply:
    if not (events := inquiry.ordinal(events, inquiry.words)):
        return Reply(f"There is no such event in {inquiry.examined}.")

    def timed(event: Event) -> str:
        name = f"The {'possible ' * (event.score < FLAG_SCORE)}event {quoted(event.label)}"
        start, end = clock_range(event).split("-")
        if inquiry.has(cues.HOW_LONG):
            length_s = max(round(event.end_s - event.start_s), 1)
            return f"{name} lasts about {length_s} second{'s' * (length_s > 1)} ({start}-{end})."
        if inquiry.has("ends?|stops?|over|finish|finishes") and event.end_s < inquiry.report.duration_s:
            return f"{name} ends at {end}."
        return f"{name} is at {start}-{end}, and clearest at {clock(event.peak_s or event.start_s)}."

    frames = (one for event in events for one in event.evidence if one.role == "key_frame")
    return Reply(" ".join(map(timed, events)), tuple(frames))


def how_often(inquiry: Inquiry, row: int) -> Reply:
    if not (same := inquiry.events_of(row)):
        return absence(inquiry, row)
    return Reply(f"{len(same)}: " + ", ".join(map(clock_range, same)) + ".", told(same).evidence)
