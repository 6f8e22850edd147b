"""What only the frames can add to a story: what those who take part look like, how it ends, and if it is news."""

from collections.abc import Iterator

import numpy as np

from mmvad import tuning
from mmvad.detect.candidates import Candidate
from mmvad.detect.key_frames import Moment, is_in_region, key_moments
from mmvad.detect.proposal import Detection
from mmvad.media.frames import Frames, frame_at
from mmvad.media.picture import WHOLE, Box
from mmvad.media.seeking import SAME_TIME_S
from mmvad.models.detector import KINDS
from mmvad.models.hub import versioned
from mmvad.models.loaded import Models
from mmvad.report import Evidence, Role
from mmvad.signals.observations import Row
from mmvad.signals.picture import as_box
from mmvad.verify.claims import Claim, claims_bank
from mmvad.verify.findings import Finding
from mmvad.verify.stage import Examined
from mmvad.verify.witness import Witness

STORY = "story"

# With more boxes than this, some are bystanders.
_MOST_ACTORS = 2
_LOWER_THIRD = (0, 0.6, 1, 1)


class StoryVerifier:
    name = STORY
    activity = "explaining"

    def __init__(self, models: Models) -> None:
        self._models = models

    @property
    def model(self) -> str:
        return versioned(self._models.options.vqa_model)

    def wants(self, candidate: Candidate) -> bool:
        """In a bout, whoever stands out is the referee."""
        is_bout = candidate.context and candidate.context.category in claims_bank()["contexts"]
        return candidate.raised_by == "picture" and candidate.label.is_described and not is_bout

    def examine(self, candidate: Candidate, detection: Detection, frames: Frames) -> list[Row]:
        moments = key_moments(candidate, detection)
        peak, last = next(one for one in moments if one.phase == "peak"), moments[-1]
        action = Witness.at(peak, detection, frames, action_box(candidate, detection, peak))
        rows = [_row("actor", claim, peak, box) for claim, box in _actors(candidate, peak, action)]
        ending = action if last == peak else Witness.at(last, detection, frames, action_box(candidate, detection, last))
        rows += [_row("ending", one, last, ending.box) for one in ending.endings(candidate.label.category)]
        if news := news_at(peak, detection, frames):
            rows.append(_row("medium", news, peak, WHOLE))
        # An empty row notes that it was examined.
        return rows or [_row("actor", Claim("", 0), peak, action.box)]

    def decide(self, examined: Examined, detection: Detection) -> Iterator[Finding]:
        for candidate, rows in examined:
            evidence = tuple(
                Evidence.model_validate(row | {"kind": "description", "region": as_box(row["box"])})
                for row in rows.rows()
                if row["text"]
            )
            yield Finding(candidate, "abstain", "it only describes the frames", evidence=evidence)


def action_box(candidate: Candidate, detection: Detection, moment: Moment) -> Box | None:
    """Where the event shows at this moment, or showed when it was nearest; None for the whole frame."""
    second = np.clip([moment.second], candidate.start, candidate.stop - 1)
    return as_box(detection.pictures.region[second[0]]) if is_in_region(candidate, detection, second) else None


def news_at(moment: Moment, detection: Detection, frames: Frames) -> Claim | None:
    """News is known by its banner, which every other look has had painted out."""
    banner = Witness(detection.scorer.models, frame_at(frames, moment.time_s), _LOWER_THIRD)
    return banner.sight.choose(claims_bank()["banners"], tuning.SURE_OF_ACTION)


def boxed_at(candidate: Candidate, moment: Moment) -> list[Evidence]:
    boxes = (one for one in candidate.evidence if one.role == "participant")
    return [one for one in boxes if abs(one.time_s - moment.time_s) < SAME_TIME_S]


def _actors(candidate: Candidate, peak: Moment, action: Witness) -> list[tuple[Claim, Box]]:
    """Each of a few that are boxed; failing that, whoever stands out in the action."""
    if not candidate.label.involves:
        return []
    kind = candidate.label.involves[0]
    # Whoever moves most in a theft is as often the shopkeeper, and the detector may not see the thief at all.
    is_stealthy = kind == "people" and candidate.label.motion == "any"
    if is_stealthy and (not candidate.label.shows_weapon or len(action.whole().boxed({"person"})) > 1):
        return []
    describe = Witness.person if kind == "people" else Witness.vehicle
    boxes = [one.region for one in boxed_at(candidate, peak) if one.region and KINDS[one.text] == kind]
    figures = [action.of_figure(box) for box in boxes] if len(boxes) <= _MOST_ACTORS else []
    for witnesses in ([one for one in figures if len(one.image) >= tuning.SMALLEST_FIGURE], [action]):
        if actors := [(claim, one.box) for one in witnesses if (claim := describe(one))]:
            # Two boxes may hold one person, whom the text must not make two.
            return actors[: 1 if kind == "people" and actors[0][0].text == actors[-1][0].text else None]
    # Where it is the only kind in the boxes, the detector's word is enough.
    names = {one.text for one in boxed_at(candidate, peak)} - {"person"}
    return (
        [(Claim(f"a {names.pop()}", tuning.SURE_OF_BOX), action.box)] if kind == "vehicles" and len(names) == 1 else []
    )


def _row(role: Role, claim: Claim, moment: Moment, box: Box) -> Row:
    return {"role": role, "text": claim.text, "score": claim.share, "time_s": moment.time_s, "box": np.array(box)}
