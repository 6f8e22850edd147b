"""Gather one candidate's evidence. Nothing here writes a sentence."""

from collections.abc import Iterator

import numpy as np

from mmvad import tuning
from mmvad.detect.calibration import FLAG_SCORE
from mmvad.detect.candidates import UNUSUAL, Candidate
from mmvad.detect.key_frames import KEY_FRAMES, is_in_region, key_seconds, strongest_seconds
from mmvad.detect.proposal import Detection
from mmvad.explain.claims import Claim, Claims, context_phrase, goes_without_saying
from mmvad.explain.wording import names_weapon, without_framing
from mmvad.media.picture import Box
from mmvad.media.seeking import SAME_TIME_S
from mmvad.report import Evidence, Role
from mmvad.signals.motion import motion_of
from mmvad.signals.picture import as_box
from mmvad.verify.replies import sentences_of

_MOST_DETAILS = 2


def key_frames(candidate: Candidate, detection: Detection) -> Iterator[Evidence]:
    for second in key_seconds(candidate, detection, KEY_FRAMES):
        time_s, region = detection.pictures.time_s[second], _region(candidate, detection, second)
        yield Evidence(kind="frame", role="key_frame", text="key frame", time_s=time_s, region=region)


def _region(candidate: Candidate, detection: Detection, second: int) -> Box | None:
    """Around those who take part; failing that, the movement or the panel, if the label shows there."""
    pictures = detection.pictures
    boxes = [
        one.region
        for one in candidate.evidence
        if one.role == "participant" and one.region and abs(one.time_s - pictures.time_s[second]) < SAME_TIME_S
    ]
    if boxes:
        left, top, right, bottom = zip(*boxes, strict=True)
        return min(left), min(top), max(right), max(bottom)
    return as_box(pictures.region[second]) if is_in_region(candidate, detection, np.array([second])) else None


def visual_evidence(candidate: Candidate, detection: Detection) -> Iterator[Evidence]:
    seconds = strongest_seconds(candidate, detection)
    if not detection.pictures.has_picture[seconds[0]]:
        return
    time_s = detection.pictures.time_s[seconds[0]]
    for role, claim in _claims(candidate, detection, seconds):
        yield Evidence(kind="description", role=role, text=claim.text, time_s=time_s, score=min(claim.share, 1))
    yield from _side(candidate, detection, seconds)
    yield from _sharp_movement(candidate, detection)
    if candidate.context:
        yield Evidence(kind="context", role="context", text=context_phrase(candidate.context), time_s=time_s)
    elif visual_score(candidate, detection) < tuning.SURE_SCORE and (row := detection.row_of(candidate)) is not None:
        rival, _ = detection.scorer.matcher.best_rival(row, detection.pictures.mean[seconds])
        if not names_weapon(rival):
            [text, *_] = sentences_of(f"{without_framing(rival)}.")
            yield Evidence(kind="alternative", role="alternative", text=text, time_s=time_s)


def visual_score(candidate: Candidate, detection: Detection) -> float:
    """What the picture gives the label itself."""
    row = detection.row_of(candidate)
    return candidate.score if row is None else float(detection.scores.visual[row, candidate.seconds].max())


def _claims(candidate: Candidate, detection: Detection, seconds: np.ndarray) -> Iterator[tuple[Role, Claim]]:
    claims, category = Claims(detection.scorer.models.vision), candidate.label.category
    views, wholes = detection.pictures.mean[seconds], detection.pictures.whole[seconds]
    action: Claim | None
    if candidate.label is UNUSUAL:
        action = Claim("", candidate.score)
    elif action := claims.action(category, candidate.context, views):
        is_sure = candidate.context or visual_score(candidate, detection) >= FLAG_SCORE
        yield "action" if is_sure else "possible_action", action
    else:
        text, _ = detection.scorer.matcher.best_description(detection.policy.labels.index(candidate.label), views)
        yield "match", (action := Claim(text, candidate.score))
    if not candidate.context:
        yield from (
            ("setting", one) for one in claims.setting(wholes, category) if not goes_without_saying(one, action)
        )
        is_steady = np.median(motion_of(detection.observations, "camera_speed")[seconds]) < tuning.STEADY_CAMERA_SPEED
        yield from (("detail", one) for one in claims.details(category, wholes, bool(is_steady))[-_MOST_DETAILS:])


def _side(candidate: Candidate, detection: Detection, seconds: np.ndarray) -> Iterator[Evidence]:
    regions = detection.pictures.region[seconds]
    regions = regions[~np.isnan(regions[:, 0])]
    if len(regions) and is_in_region(candidate, detection, seconds):
        offsets = (regions[:, 0] + regions[:, 2]) / 2 - 0.5
        sides = {
            "on the left of the frame": offsets < -tuning.SIDE_OFFSET,
            "on the right of the frame": offsets > tuning.SIDE_OFFSET,
            "in the middle of the frame": np.abs(offsets) < tuning.MIDDLE_OFFSET,
        }
        time_s = detection.pictures.time_s[seconds[0]]
        for side in (side for side, holds in sides.items() if holds.all()):
            yield Evidence(kind="frame", role="side", text=side, time_s=time_s, region=as_box(regions[0]))


def _sharp_movement(candidate: Candidate, detection: Detection) -> Iterator[Evidence]:
    jolts, cuts = (motion_of(detection.observations, measure) for measure in ("jolt", "cut"))
    for second in range(max(candidate.start, 2), candidate.stop):
        before = slice(max(0, second - 3), second)
        is_sharp = jolts[second] > max(tuning.SHARP_JOLT, tuning.SHARP_RATIO * jolts[before].max())
        if is_sharp and not cuts[before.start : second + 1].any():
            region = as_box(detection.pictures.region[second])
            yield Evidence(kind="motion", role="movement", text="movement rises sharply", time_s=second, region=region)
            return
