"""Choose which views of which seconds to encode: look cheaply everywhere, closely where something may happen."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from mmvad.media.motion import MEASURES
from mmvad.media.picture import Box
from mmvad.media.tracks import Picture

_JOLT = MEASURES.index("jolt")
_CUT = MEASURES.index("cut")


@dataclass(frozen=True)
class Pace:
    """Suspicion is the best label's lead over harmless scenes, in logits."""

    calm_stride_s: int = 2
    """While the shot goes on and nothing is suspect, the longest wait between looks."""
    every_second_above: float = 0.0
    crop_above: float = -1.5


DENSE = Pace(calm_stride_s=1, every_second_above=-np.inf, crop_above=-np.inf)


@dataclass(frozen=True)
class Look:
    picture: Picture
    whole: np.ndarray
    crop: np.ndarray
    suspicion: float


class Sampler:
    def __init__(
        self, embed: Callable[[Picture, Box], np.ndarray], suspicion: Callable[[np.ndarray], float], pace: Pace
    ) -> None:
        self.pace = pace
        self._embed = embed
        self._suspicion = suspicion
        self._last: Look | None = None
        self._last_whole: Picture | None = None
        self._passed_over: Picture | None = None

    def offer(self, picture: Picture, urgent: bool = False) -> list[Look]:
        """The looks that this picture leads to, in order of time."""
        last = self._last
        if last and _changed_share(last.picture, picture) == 0:
            self._passed_over = None
            return []
        if last and not urgent and not self._is_due(last, picture):
            self._passed_over = picture
            return []
        look = self._look(picture)
        looks = [look]
        # What is suspect now may have begun in the second that was passed over.
        if self._passed_over and look.suspicion > self.pace.every_second_above:
            looks.insert(0, self._look(self._passed_over, in_order=False))
        self._last, self._passed_over = look, None
        return looks

    def _is_due(self, last: Look, picture: Picture) -> bool:
        waited_s = picture.second - last.picture.second
        return (
            waited_s >= self.pace.calm_stride_s
            or last.suspicion > self.pace.every_second_above
            or bool(picture.motion[_CUT])
            or _likeness(last.picture, picture) < 0.3
            or picture.motion[_JOLT] > 0.1 + 2 * last.picture.motion[_JOLT]
        )

    def _look(self, picture: Picture, in_order: bool = True) -> Look:
        # A fixed camera's whole view hardly changes when one figure moves in it; the crop tells more.
        same_view = self._last_whole is not None and _changed_share(self._last_whole, picture) < 0.04
        calm = self._last is not None and self._last.suspicion <= self.pace.every_second_above
        if in_order and self._last and picture.region and same_view and calm:
            crop = self._embed(picture, picture.region)
            if (suspicion := self._suspicion(crop)) <= self.pace.every_second_above:
                return Look(picture, self._last.whole, crop, suspicion)
            whole = self._embed(picture, picture.content)
        else:
            whole = crop = self._embed(picture, picture.content)
            if picture.region and (same_view or self._suspicion(whole) > self.pace.crop_above):
                crop = self._embed(picture, picture.region)
        if in_order:
            self._last_whole = picture
        return Look(picture, whole, crop, max(self._suspicion(whole), self._suspicion(crop)))


def _changed_share(before: Picture, after: Picture) -> float:
    # Relative to the picture's contrast, so that a dark scene's changes count as much as a bright one's.
    level = np.clip(after.thumbnail.std() / 4, 4, 12)
    changed = int((cv2.absdiff(before.thumbnail, after.thumbnail) > level).sum())
    return changed / after.thumbnail.size if changed > 2 else 0.0


def _likeness(before: Picture, after: Picture) -> float:
    return float(cv2.matchTemplate(before.thumbnail, after.thumbnail, cv2.TM_CCOEFF_NORMED)[0, 0])
