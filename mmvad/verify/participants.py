"""Box the people and vehicles that take part in an event, on its key frames."""

from collections.abc import Iterator

import cv2
import numpy as np

from mmvad import tuning
from mmvad.detect.candidates import Candidate
from mmvad.detect.key_frames import key_moments
from mmvad.detect.proposal import Detection
from mmvad.media.frames import Frames
from mmvad.media.picture import WHOLE, Box, brightened, crop, shrink
from mmvad.models.detector import KINDS, Found
from mmvad.models.hub import versioned
from mmvad.models.loaded import Models
from mmvad.report import Evidence
from mmvad.signals.observations import Row
from mmvad.signals.picture import NO_REGION, as_box
from mmvad.verify.findings import Finding
from mmvad.verify.stage import Examined

PARTICIPANTS = "participants"

_STEP_S = 0.25
_CHANGE_SIDE = 240


class ParticipantVerifier:
    """It says who and where. Its boxes do not tell a fight from a queue, so it moves no score."""

    name = PARTICIPANTS
    activity = "finding who takes part"

    def __init__(self, models: Models) -> None:
        self._models = models

    @property
    def model(self) -> str:
        return versioned(self._models.options.detector)

    def wants(self, candidate: Candidate) -> bool:
        return candidate.raised_by == "picture" and bool(candidate.label.involves)

    def examine(self, candidate: Candidate, detection: Detection, frames: Frames) -> list[Row]:
        pictures, rows = detection.pictures, []
        for _, second, time_s in key_moments(candidate, detection):
            # Before and after, other things move.
            region = as_box(pictures.region[np.clip(second, candidate.start, candidate.stop - 1)]) or WHOLE
            view = region if pictures.is_panel[second] else WHOLE
            around = list(frames.read(time_s - _STEP_S * (time_s >= _STEP_S), time_s + 1.5 * _STEP_S, 1 / _STEP_S))
            image = min(around, key=lambda one: abs(one.time_s - time_s)).image
            found = [
                one._replace(box=_placed(one.box, view))
                for one in self._models.detector.detect(brightened(crop(image, view)))
                if one.score >= tuning.SURE_OF_BOX and KINDS[one.name] in candidate.label.involves
            ]
            change = _change([one.image for one in around], region)
            taking_part = _taking_part(distinct([one for one in found if _touch(one.box, region, 0)]), change)
            rows += [{"time_s": time_s, "name": one.name, "box": np.array(one.box, np.float32)} for one in taking_part]
        # An empty row notes that it was examined.
        return rows or [{"time_s": candidate.start_s, "name": "", "box": NO_REGION}]

    def decide(self, examined: Examined, detection: Detection) -> Iterator[Finding]:
        for candidate, rows in examined:
            evidence = tuple(
                Evidence(kind="frame", role="participant", text=row["name"], time_s=row["time_s"], region=box)
                for row in rows.rows()
                if (box := as_box(row["box"]))
            )
            yield Finding(candidate, "abstain", "it only says who takes part", evidence=evidence)


def distinct(found: list[Found]) -> list[Found]:
    """The detector doubles those who grapple."""
    boxes = [(*one.box[:2], *np.subtract(one.box[2:], one.box[:2])) for one in found]
    return [found[at] for at in cv2.dnn.NMSBoxes(boxes, [one.score for one in found], 0, tuning.SAME_BOX_OVERLAP)]


def _taking_part(found: list[Found], change: np.ndarray) -> list[Found]:
    """The one that moves most, and those within its reach. None if most movement is elsewhere: they only watch."""
    if not found:
        return []
    mover = max(found, key=lambda one: _movement(crop(change, one.box)))
    reach = tuning.PARTICIPANT_REACH * min(np.subtract(mover.box[2:], mover.box[:2]))
    near, is_boxed = [one for one in found if _touch(one.box, mover.box, reach)], np.zeros(change.shape, bool)
    for one in near:
        crop(is_boxed, one.box)[:] = True
    return near if change[is_boxed].sum() >= change[~is_boxed].sum() else []


def _movement(change: np.ndarray) -> float:
    """Between the sum, which a large bystander wins, and the mean, which a speck does."""
    return float(change.sum() / max(change.size, 1) ** 0.5)


def _change(images: list[np.ndarray], region: Box) -> np.ndarray:
    """Zero outside the region."""
    greys = np.array([cv2.cvtColor(shrink(one, _CHANGE_SIDE), cv2.COLOR_RGB2GRAY) for one in images], np.float32)
    change = np.zeros(greys.shape[1:], np.float32)
    crop(change, region)[:] = crop(np.square(np.diff(greys, axis=0)).sum(axis=0), region)
    return change


def _touch(one: Box, other: Box, gap: float) -> bool:
    return bool((np.maximum(one[:2], other[:2]) - np.minimum(one[2:], other[2:]) < gap).all())


def _placed(box: Box, within: Box) -> Box:
    size = np.subtract(within[2:], within[:2])
    return tuple((np.reshape(box, (2, 2)) * size + within[:2]).ravel().tolist())
