"""Choose which views of which seconds to encode: look cheaply everywhere, closely where something may happen."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from mmvad import tuning
from mmvad.media.motion import MEASURES
from mmvad.media.picture import Box
from mmvad.media.tracks import Picture

_JOLT = MEASURES.index("jolt")
_CUT = MEASURES.index("cut")


@dataclass(frozen=True)
class Sample:
    """An encoded frame. `margin` is the best label's lead over harmless scenes in either view, in logits."""

    picture: Picture
    whole: np.ndarray
    crop: np.ndarray
    margin: float


class Sampler:
    def __init__(
        self, embed: Callable[[Picture, Box], np.ndarray], margin: Callable[[np.ndarray], float], thorough: bool
    ) -> None:
        self._embed = embed
        # To a thorough sampler, everything is suspect.
        self._margin = (lambda _: np.inf) if thorough else margin
        self._last: Sample | None = None
        self._last_whole: Picture | None = None
        self._passed_over: Picture | None = None

    def offer(self, picture: Picture, urgent: bool = False) -> list[Sample]:
        """The samples that this picture leads to, in order of time."""
        last = self._last
        if last and _changed_share(last.picture, picture) == 0:
            self._passed_over = None
            return []
        if last and not urgent and not _is_due(last, picture):
            self._passed_over = picture
            return []
        samples = [self._sample(picture)]
        # What is suspect now may have begun in the second that was passed over.
        if self._passed_over and samples[-1].margin > tuning.SUSPECT_MARGIN:
            samples.insert(0, self._sample(self._passed_over, in_order=False))
        self._last, self._passed_over = samples[-1], None
        return samples

    def _sample(self, picture: Picture, in_order: bool = True) -> Sample:
        # A fixed camera's whole view hardly changes when one figure moves in it; the crop tells more.
        same_view = self._last_whole and _changed_share(self._last_whole, picture) < tuning.SAME_VIEW_SHARE
        if in_order and picture.region and same_view and self._last and self._last.margin <= tuning.SUSPECT_MARGIN:
            crop = self._embed(picture, picture.region)
            if (margin := self._margin(crop)) <= tuning.SUSPECT_MARGIN:
                return Sample(picture, self._last.whole, crop, margin)
            whole = self._embed(picture, picture.content)
        else:
            whole = crop = self._embed(picture, picture.content)
            if picture.region and (same_view or self._margin(whole) > tuning.CROP_MARGIN):
                crop = self._embed(picture, picture.region)
        if in_order:
            self._last_whole = picture
        return Sample(picture, whole, crop, max(self._margin(whole), self._margin(crop)))


def _is_due(last: Sample, picture: Picture) -> bool:
    return (
        picture.second - last.picture.second >= tuning.CALM_STRIDE_S
        or last.margin > tuning.SUSPECT_MARGIN
        or bool(picture.motion[_CUT])
        or _correlation(last.picture, picture) < tuning.NEW_VIEW_CORRELATION
        or picture.motion[_JOLT] > tuning.BURST_JOLT + tuning.BURST_RATIO * last.picture.motion[_JOLT]
    )


def _changed_share(before: Picture, after: Picture) -> float:
    # Relative to the picture's contrast, so that a dark scene's changes count as much as a bright one's.
    level = np.clip(after.thumbnail.std() / 4, *tuning.CHANGE_LEVELS)
    changed = int((cv2.absdiff(before.thumbnail, after.thumbnail) > level).sum())
    return changed / after.thumbnail.size if changed > 2 else 0.0


def _correlation(before: Picture, after: Picture) -> float:
    return float(cv2.matchTemplate(before.thumbnail, after.thumbnail, cv2.TM_CCOEFF_NORMED)[0, 0])
