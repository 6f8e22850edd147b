"""Gather one candidate's evidence."""

import re
from collections.abc import Iterator

import numpy as np

from mmvad import tuning
from mmvad.detect.calibration import FLAG_SCORE, SUSTAIN_SCORE
from mmvad.detect.candidates import UNUSUAL, Candidate
from mmvad.detect.descriptions import without_medium
from mmvad.detect.key_frames import Moment, key_moments, strongest_seconds
from mmvad.detect.proposal import Detection
from mmvad.detect.specialists import classes_of
from mmvad.media.picture import Box
from mmvad.report import Evidence, KeyFrame, Role
from mmvad.verify.claims import Claim, Sight, claims_bank, sights_of
from mmvad.verify.story import action_box, boxed_at

_MOST_DETAILS = 2


def key_frames(candidate: Candidate, detection: Detection) -> list[KeyFrame]:
    return [
        KeyFrame(time_s=one.time_s, phase=one.phase, region=_region(candidate, detection, one))
        for one in key_moments(candidate, detection)
    ]


def _region(candidate: Candidate, detection: Detection, moment: Moment) -> Box | None:
    """Around those who take part; failing that, the movement or the panel, if the label shows there."""
    if boxes := [one.region for one in boxed_at(candidate, moment) if one.region]:
        left, top, right, bottom = zip(*boxes, strict=True)
        return min(left), min(top), max(right), max(bottom)
    return None if moment.phase in ("before", "after") else action_box(candidate, detection, moment)


def visual_evidence(candidate: Candidate, detection: Detection) -> Iterator[Evidence]:
    seconds = strongest_seconds(candidate, detection)
    if not detection.pictures.has_picture[seconds[0]]:
        return
    time_s = detection.pictures.time_s[seconds[0]]
    wholes, views = sights_of(detection, seconds)
    for role, claim in _claims(candidate, detection, seconds, wholes, views):
        yield Evidence(kind="description", role=role, text=claim.text, time_s=time_s, score=claim.share)
    yield from _course(candidate, detection)
    if context := candidate.context:
        text = claims_bank()["context_names"].get(context.category, f"it looks like {context.name}")
        yield Evidence(kind="context", role="context", text=text, time_s=time_s)
    elif visual_score(candidate, detection) < FLAG_SCORE and (rival := _rival(candidate, views)):
        yield Evidence(kind="alternative", role="alternative", text=rival, time_s=time_s)


def visual_score(candidate: Candidate, detection: Detection) -> float:
    """What the picture gives the label itself."""
    row = detection.row_of(candidate)
    return candidate.score if row is None else float(detection.scores.visual[row, candidate.seconds].max())


def _claims(
    candidate: Candidate, detection: Detection, seconds: np.ndarray, wholes: Sight, views: Sight
) -> Iterator[tuple[Role, Claim]]:
    category = candidate.label.category
    classes = classes_of(detection.observations, candidate.label).during(candidate.start_s, candidate.end_s).rows()
    if (best := max(classes, key=lambda row: row["score"], default=None)) and not candidate.label.is_described:
        action = None
        yield "match", Claim(best["name"], best["score"])
    elif action := views.action(category, candidate.context):
        is_sure = candidate.context or visual_score(candidate, detection) >= FLAG_SCORE
        actors = [one.text for one in candidate.evidence if one.role == "actor"]
        yield "action" if is_sure else "possible_action", action._replace(text=cast(action.text, actors))
    elif candidate.label is not UNUSUAL:
        row = detection.policy.labels.index(candidate.label)
        text, _ = detection.scorer.matcher.best_description(row, detection.pictures.mean[seconds])
        yield "match", Claim(text, candidate.score)
    if candidate.context:
        return
    if (place := wholes.place()) and not (action and _goes_without_saying(place, action)):
        yield "setting", place
    if light := wholes.light():
        yield "setting", light
    yield from (("detail", one) for one in wholes.details(category)[:_MOST_DETAILS])
    if all(one.role != "medium" for one in candidate.evidence) and (medium := wholes.medium()):
        yield "medium", medium


def cast(action: str, actors: list[str]) -> str:
    """The action, with those who take part in place of its words in brackets."""
    if not (match := re.fullmatch(r"(.*)\[(.+)](.*)", action)):
        return action
    before, anyone, after = match.groups()
    if not actors or (anyone == "someone" and len(actors) > 1):
        return before + anyone + after
    if anyone in claims_bank()["groups"] and (anyone, len(actors)) != ("two people", 2):
        return f"{before}{anyone}{after}, among them {_listed(actors).replace('a person in', 'one in')}"
    return before + _listed(actors) + after


def _listed(actors: list[str]) -> str:
    """Of one or two, each with its article."""
    first, last = actors[0], actors[-1]
    if len(actors) > 1 and first == last:
        return f"two {first.partition(' ')[2]}{'e' * first.endswith('s')}s"
    return " and ".join(actors).replace(" and a person in", " and one in")


def _goes_without_saying(place: Claim, action: Claim) -> bool:
    implied = (one for word, places in claims_bank()["implied_places"].items() if word in action.text for one in places)
    return any(one in place.text for one in implied)


def _course(candidate: Candidate, detection: Detection) -> Iterator[Evidence]:
    """When it starts, if the time before is in view; and whether the video ends in the middle of it."""
    first, end_s = key_moments(candidate, detection)[0], detection.observations.duration_s
    # What lasts or lies still has often only just been recognised.
    is_abrupt = candidate.label.motion != "any" and detection.timeline[first.second] < SUSTAIN_SCORE
    if first.phase == "before" and is_abrupt:
        yield Evidence(kind="frame", role="onset", text="it starts", time_s=candidate.start_s)
    is_cut_short = candidate.end_s == end_s and candidate.track[-1] >= FLAG_SCORE and len(candidate.track) > 1
    has_ending = any(one.role == "ending" for one in candidate.evidence)
    if (
        is_cut_short
        and not has_ending
        and candidate.label.category in claims_bank()["lasting"]
        and not candidate.context
    ):
        yield Evidence(kind="frame", role="ending", text="it is still going on", time_s=end_s)


def _rival(candidate: Candidate, views: Sight) -> str | None:
    """Only the label's own look-alikes are other readings of the same action."""
    label = candidate.label
    if not (label.look_alikes and label.descriptions):
        return None
    rivals = list(map(without_medium, label.look_alikes))
    groups = [list(map(without_medium, label.descriptions)), *([one] for one in rivals)]
    own, *others = views.encoder.best_logits(views.embeddings, groups).mean(axis=0).tolist()
    return rivals[int(np.argmax(others))] if max(others) > own - tuning.RIVAL_GAP else None
