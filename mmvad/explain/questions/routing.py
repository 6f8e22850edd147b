"""Tell what kind of question it is, and hand it to what can answer that kind."""

import re
from collections.abc import Iterator

from mmvad.errors import MmvadError
from mmvad.explain.queries import label_named
from mmvad.explain.questions import cues, events, listening
from mmvad.explain.questions.inquiry import Inquiry, Reply, declined
from mmvad.explain.questions.looking import Looking
from mmvad.explain.reporting import Analysis
from mmvad.report import Answer, clock
from mmvad.verify.wording import names_weapon


def answer(question: str, steps: Iterator[Analysis]) -> Answer:
    inquiry = Inquiry(question, steps)
    if inquiry.report.error:
        raise MmvadError(inquiry.report.error)
    text, evidence, answered = _refusal(inquiry) or _from_report(inquiry) or _from_frames(inquiry)
    if gaps := inquiry.report.unexamined:
        text += f" Part of the file was not examined: {gaps[0].reason}."
    return Answer(source=inquiry.report.source, question=question, text=text, answered=answered, evidence=[*evidence])


def _refusal(inquiry: Inquiry) -> Reply | None:
    if inquiry.relation and not inquiry.anchor:
        return declined(f" which moment {inquiry.relation!r} refers to; give a time, such as 0:12.")
    if inquiry.span.start_s > inquiry.report.duration_s:
        return declined(f": the video ends at {clock(inquiry.report.duration_s)}.")
    if inquiry.has(cues.UNKNOWABLE) and not inquiry.has(cues.WHY_FLAGGED):
        return declined(": footage does not establish who people are, why they act or how badly they are hurt.")
    if inquiry.has(cues.GENUINE) and not inquiry.has(cues.FOOTAGE):
        return declined(": footage does not establish whether what it shows is genuine.")
    return None


def _from_report(inquiry: Inquiry) -> Reply | None:
    has, row = inquiry.has, inquiry.row
    if has(cues.WHY_FLAGGED):
        return events.why_flagged(inquiry)
    if has(cues.WRITING):
        return listening.writing(inquiry)
    if has(cues.SPEECH) and not (has(cues.WHEN) and row is not None):
        return listening.speech(inquiry)
    if has(cues.SOUND):
        return listening.sounds(inquiry)
    if has(cues.VIDEO_LENGTH):
        return Reply(f"The video is {clock(inquiry.report.duration_s)} long.")
    if has(cues.WHEN):
        return _when(inquiry)
    if has(cues.ENDING) or (has(cues.OVERVIEW) and inquiry.relation == "after"):
        return events.ending(inquiry)
    if has(cues.WHO) or (has("describe") and has(cues.CLOTHES)):
        return None
    if has(cues.OVERVIEW):
        return events.overview(inquiry)
    if row is not None and has(rf"how (?:many (?:times|{re.escape(inquiry.policy.labels[row].key)}e?s)|often)"):
        return events.how_often(inquiry, row)
    if has(f"{cues.OPEN}|or|{cues.ANY_WEAPON}|{cues.VICTIM}"):
        return None
    named = label_named(inquiry.subject, inquiry.policy, inquiry.models)
    # "Anyone in the flames?" is not about whether there is a fire.
    if named is not None and (inquiry.policy.labels[named].involves[:1] == ("people",) or not has(cues.PEOPLE)):
        return events.presence(inquiry, named)
    return None


def _when(inquiry: Inquiry) -> Reply | None:
    if inquiry.row is None:
        # Someone may stay down long after the event.
        is_event = inquiry.has(cues.INCIDENT) or (inquiry.has(cues.DOWN) and not inquiry.has(cues.HOW_LONG))
        same = (inquiry.events_named if is_event else inquiry.events_told_in)(inquiry.words)
        return events.when(inquiry, same) if same else None
    if inquiry.has(cues.WEAPON_KIND):
        return None
    same = inquiry.events_of(inquiry.row)
    return events.when(inquiry, same) if same else events.absence(inquiry, inquiry.row)


def _from_frames(inquiry: Inquiry) -> Reply:
    if not len(inquiry.seconds):
        return declined(f": there is no picture in {inquiry.examined}.")
    looking = Looking(inquiry)
    reply = _of_scene(inquiry, looking) or _of_things(inquiry, looking) or _yes_or_no(inquiry, looking)
    return looking.captioner() if not reply.answered and inquiry.models.options.captioner_name else reply


def _of_scene(inquiry: Inquiry, looking: Looking) -> Reply | None:
    if inquiry.has(cues.FOOTAGE):
        return looking.footage()
    if inquiry.has(cues.LIGHT):
        return looking.light()
    return looking.place() if inquiry.has(cues.PLACE) else None


def _of_things(inquiry: Inquiry, looking: Looking) -> Reply | None:
    has = inquiry.has
    if has(cues.WHO) or (has(cues.CLOTHES) and has(cues.WHAT) and has(f"{cues.SOMEONE}|wearing|describe")):
        return events.actors(inquiry) or looking.person()
    if has(cues.VEHICLES) and has(cues.WHAT) and (actors := events.actors(inquiry)):
        return actors
    if match := re.search(cues.COLOUR_OF, inquiry.words):
        return looking.colour(match[1])
    if has("how many"):
        return _count(inquiry, looking)
    if has(cues.ANY_WEAPON) and not has(cues.WEAPON_USE):
        reply, armed = looking.weapons(), [one for one in inquiry.events if inquiry.shows_weapon(one)]
        return reply if reply.answered or not armed else events.told(armed, "What was found: ")
    if (match := re.fullmatch(cues.EITHER, inquiry.words)) and not has("any|anyone|anybody|there"):
        return looking.either([match[1], match[2]])
    if has(cues.OPEN):
        return looking.thing() if has(cues.THING) else declined(".")
    return None


def _count(inquiry: Inquiry, looking: Looking) -> Reply:
    has = inquiry.has
    if has(cues.ONLOOKERS) or not has(f"{cues.VEHICLES}|{cues.PEOPLE}|how many (?:are|were)"):
        return declined(" how many.")
    kind = "vehicles" if has(cues.VEHICLES) else "people"
    take_part = has(cues.TAKING_PART) or inquiry.row is not None or inquiry.events_told_in(inquiry.words)
    return looking.count(kind, bool(take_part))


def _yes_or_no(inquiry: Inquiry, looking: Looking) -> Reply:
    has, policy, row = inquiry.has, inquiry.policy, inquiry.row
    if has(f"{cues.HOW_LONG}|first|last") or (has(cues.WHEN) and has(cues.DOWN)):
        return declined(".")
    if has(cues.DOWN):
        return looking.down()
    if has(cues.OVERTURNED) and has(cues.VEHICLES):
        return looking.overturned()
    if row is not None and has(f"{cues.DEED}|on fire|burning") and not has(cues.ANY_WEAPON):
        label = policy.labels[row]
        # A house that collapses is no `fall`.
        is_meant = label.involves != ("people",) or has(cues.SOMEONE)
        if is_meant and not any(policy.are_kindred(one.label, label.name) for one in inquiry.events):
            return events.absence(inquiry, row)
    return events.detail(inquiry) or looking.yes_or_no(
        inquiry.subject, is_deed=has(cues.DEED) or names_weapon(inquiry.words)
    )
