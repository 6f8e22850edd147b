"""Choose which views of which seconds to encode: look cheaply everywhere, closely where something may happen."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from mmvad import tuning
from mmvad.media.motion import MEASURES
from mmvad.media.panels import find_panels, overlaps, panel_thumbnail
from mmvad.media.picture import Box
from mmvad.media.tracks import Picture

_JOLT = MEASURES.index("jolt")
_CUT = MEASURES.index("cut")
# A 4 by 4 grid. The cells of a larger one wait for the next sample.
_MOST_PANELS = 16


@dataclass(frozen=True)
class Sample:
    """An encoded frame. `margin` is the best label's lead over harmless scenes in any view, in logits."""

    picture: Picture
    whole: np.ndarray
    crop: np.ndarray
    margin: float
    region: Box | None
    """The square around the movement, or a panel."""
    is_panel: bool = False
    """Whether the region shows an incident in a picture of its own, and so stands for the whole view too."""


@dataclass(frozen=True)
class _View:
    box: Box
    embedding: np.ndarray
    margin: float


@dataclass(frozen=True)
class _Panel(_View):
    """A panel as it was when last encoded."""

    thumbnail: np.ndarray
    second: int


class Sampler:
    def __init__(
        self, embed: Callable[[Picture, Box], np.ndarray], margin: Callable[[np.ndarray], float], thorough: bool
    ) -> None:
        self._embed = embed
        # To a thorough sampler, everything is suspect.
        self._margin = (lambda _: np.inf) if thorough else margin
        self._panels = _Panels(embed, margin, thorough)
        self._last: Sample | None = None
        self._last_whole: Picture | None = None
        self._passed_over: Picture | None = None

    def offer(self, picture: Picture, urgent: bool = False) -> list[Sample]:
        """The samples that this picture leads to, in order of time."""
        last = self._last
        if last and _changed_share(last.picture.thumbnail, picture.thumbnail) == 0:
            self._passed_over = None
            return []
        if last and not urgent and not _is_due(last, picture):
            self._passed_over = picture
            return []
        samples = [self._panels.applied(self._sample(picture))]
        # What is suspect now may have begun in the second that was passed over.
        if self._passed_over and samples[-1].margin > tuning.SUSPECT_MARGIN:
            samples.insert(0, self._panels.applied_earlier(self._sample(self._passed_over, in_order=False)))
        self._last, self._passed_over = samples[-1], None
        return samples

    def _sample(self, picture: Picture, in_order: bool = True) -> Sample:
        # A fixed camera's whole view hardly changes when one figure moves in it; the crop tells more.
        same_view = (
            self._last_whole and _changed_share(self._last_whole.thumbnail, picture.thumbnail) < tuning.SAME_VIEW_SHARE
        )
        if in_order and picture.region and same_view and self._last and self._last.margin <= tuning.SUSPECT_MARGIN:
            crop = self._embed(picture, picture.region)
            if (margin := self._margin(crop)) <= tuning.SUSPECT_MARGIN:
                return Sample(picture, self._last.whole, crop, margin, picture.region)
            whole = self._embed(picture, picture.content)
        else:
            whole = crop = self._embed(picture, picture.content)
            if picture.region and (same_view or self._margin(whole) > tuning.CROP_MARGIN):
                crop = self._embed(picture, picture.region)
        if in_order:
            self._last_whole = picture
        return Sample(picture, whole, crop, max(self._margin(whole), self._margin(crop)), picture.region)


class _Panels:
    """Samples each panel as a shot of its own, and lets a telling one stand in for the crop."""

    def __init__(
        self, embed: Callable[[Picture, Box], np.ndarray], margin: Callable[[np.ndarray], float], thorough: bool
    ) -> None:
        self._embed = embed
        self._margin = margin
        self._thorough = thorough
        self._known: list[_Panel] = []
        self._turns: deque[Box | None] = deque(maxlen=_MOST_PANELS)

    def applied(self, sample: Sample) -> Sample:
        picture = sample.picture
        boxes = find_panels(picture.image, picture.content)
        if not picture.motion[_CUT]:
            # A seam fades where its two sides happen to match, which must not end an incident.
            shown = [one.box for one in self._suspects() if one.box in list(self._turns)[-2:]]
            boxes += [one for one in shown if not any(_is_same(one, box) for box in boxes)]
        current, waiting, due = [], [], []
        for box in boxes:
            known = next((one for one in self._known if _is_same(one.box, box)), None)
            thumbnail = panel_thumbnail(picture.image, known.box if known else box)
            if thumbnail.std() < tuning.CHANGE_LEVELS[0]:  # A bar, or a camera with no signal.
                continue
            if known and _changed_share(known.thumbnail, thumbnail) == 0:
                current.append(known)
            elif known and not self._is_due(known, thumbnail, picture.second):
                waiting.append(known)
            else:
                due.append((box, known))
        due.sort(key=lambda pair: _priority(pair[1]))
        current += [self._encoded(picture, box) for box, _ in due[:_MOST_PANELS]]
        self._known = current + waiting + [known for _, known in due[_MOST_PANELS:] if known]
        chosen = self._chosen(sample, current)
        self._turns.append(chosen.region)
        return chosen

    def applied_earlier(self, sample: Sample) -> Sample:
        """For a second that was passed over. Only the panels that are suspect now are looked at."""
        return self._chosen(sample, [self._encoded(sample.picture, one.box) for one in self._suspects()])

    def _suspects(self) -> list[_Panel]:
        return [one for one in self._known if one.margin > tuning.SUSPECT_MARGIN][:_MOST_PANELS]

    def _is_due(self, panel: _Panel, thumbnail: np.ndarray, second: int) -> bool:
        return (
            self._thorough
            or second - panel.second >= tuning.CALM_STRIDE_S
            or panel.margin > tuning.SUSPECT_MARGIN
            or _correlation(panel.thumbnail, thumbnail) < tuning.NEW_VIEW_CORRELATION
        )

    def _encoded(self, picture: Picture, box: Box) -> _Panel:
        embedding = self._embed(picture, box)
        return _Panel(box, embedding, self._margin(embedding), panel_thumbnail(picture.image, box), picture.second)

    def _chosen(self, sample: Sample, panels: list[_Panel]) -> Sample:
        """The view with the best margin. Where several show an incident, the one that has waited longest."""
        if not panels:
            return sample
        square = _View(sample.region or sample.picture.content, sample.crop, self._margin(sample.crop))

        def rank(view: _View) -> float:
            # A square that takes in a suspect panel shows the same thing, framed worse.
            is_favoured = view is not square and view.margin > tuning.SUSPECT_MARGIN
            return view.margin + tuning.MARGIN_NOISE * is_favoured

        views: list[_View] = []
        for view in sorted([square, *panels], key=rank, reverse=True):
            if not any(overlaps(view.box, better.box) for better in views):
                views.append(view)
        incidents = [view for view in views if view.margin > tuning.TURN_MARGIN]
        best = min(incidents, key=self._last_turn) if incidents else max(views, key=lambda view: view.margin)
        sample = replace(sample, margin=max(sample.margin, *(one.margin for one in panels)))
        if best is square:
            return sample
        whole = best.embedding if incidents else sample.whole
        return replace(sample, whole=whole, crop=best.embedding, region=best.box, is_panel=bool(incidents))

    def _last_turn(self, view: _View) -> int:
        return max((turn for turn, box in enumerate(self._turns) if box and overlaps(box, view.box)), default=-1)


def _priority(known: _Panel | None) -> tuple[bool, int]:
    return (known.margin <= tuning.SUSPECT_MARGIN, known.second) if known else (True, -1)


def _is_same(one: Box, other: Box) -> bool:
    return bool(np.abs(np.subtract(one, other)).max() < tuning.SAME_BARS)


def _is_due(last: Sample, picture: Picture) -> bool:
    return (
        picture.second - last.picture.second >= tuning.CALM_STRIDE_S
        or last.margin > tuning.SUSPECT_MARGIN
        or bool(picture.motion[_CUT])
        or _correlation(last.picture.thumbnail, picture.thumbnail) < tuning.NEW_VIEW_CORRELATION
        or picture.motion[_JOLT] > tuning.BURST_JOLT + tuning.BURST_RATIO * last.picture.motion[_JOLT]
    )


def _changed_share(before: np.ndarray, after: np.ndarray) -> float:
    # Relative to the picture's contrast, so that a dark scene's changes count as much as a bright one's.
    level = np.clip(after.std() / 4, *tuning.CHANGE_LEVELS)
    changed = int((cv2.absdiff(before, after) > level).sum())
    return changed / after.size if changed > 2 else 0.0


def _correlation(before: np.ndarray, after: np.ndarray) -> float:
    return float(cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED)[0, 0])
