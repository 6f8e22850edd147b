"""Optical flow between small grey frames: how hard things move, and where."""

from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from mmvad import tuning
from mmvad.media.picture import Box, gain_for

FRAMES_PER_S = 8
PIXELS = 160 * 120
# Speeds are in frame sides per second, and `jolt` is the change of velocity between two steps. `erratic` is jolt
# relative to speed, `reversal` the share of movement that turns back, and `disorder` how little it agrees in
# direction: those three do not depend on how large people are in the frame.
MEASURES = ("speed", "jolt", "erratic", "reversal", "disorder", "moving_share", "camera_speed", "flash", "cut")


@dataclass(frozen=True)
class Step:
    """The movement between two consecutive frames."""

    speed: float = 0.0
    jolt: float = 0.0
    erratic: float = 0.0
    reversal: float = 0.0
    moving_share: float = 0.0
    camera_speed: float = 0.0
    disorder: float = 0.0
    flash: float = 0.0
    cut: bool = False
    energy: np.ndarray | None = None


class MotionTracker:
    def __init__(self) -> None:
        self._flow_finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow_finder.setFinestScale(1)
        self._grey: np.ndarray | None = None
        self._flow: np.ndarray | None = None
        self._time_s = 0.0
        self._changes: deque[float] = deque(maxlen=FRAMES_PER_S // 2)

    def step(self, grey: np.ndarray, time_s: float) -> Step | None:
        """Movement since the previous frame; None for the first."""
        before, self._grey = self._grey, grey
        elapsed_s, self._time_s = max(time_s - self._time_s, 0.5 / FRAMES_PER_S), time_s
        earlier_flow, self._flow = self._flow, None
        if before is None:
            return None
        if before.shape != grey.shape:
            return Step(cut=True)
        if (gain := gain_for(grey)) > 1:
            before, grey = (cv2.convertScaleAbs(one, alpha=gain) for one in (before, grey))
        change = cv2.absdiff(before, grey)
        mean_change = float(change.mean())
        is_spike = mean_change > tuning.CUT_SPIKE * max(self._changes, default=np.inf)
        self._changes.append(mean_change)
        if change.max() < tuning.STILL_LEVEL:
            return Step()
        shift = self._flow_finder.calc(before, grey, None)
        flash = abs(float(grey.mean()) - float(before.mean())) / 255
        if mean_change > tuning.CUT_LEVEL and (
            _is_unlike(before, _warped(grey, shift)) or (is_spike and _is_unlike(before, grey))
        ):
            return Step(cut=True, flash=flash)

        flow = shift[::2, ::2] / (elapsed_s * PIXELS**0.5)
        camera = _camera_flow(flow)
        self._flow = flow = flow - camera
        # Flow is a guess where nothing changed, as on a blank wall beside a walker.
        changed = cv2.dilate(change, np.ones((5, 5), np.uint8))[::2, ::2] >= tuning.STILL_LEVEL
        speed = _length(flow) * changed
        jolt = speed if earlier_flow is None else _length(flow - earlier_flow) * changed
        moving = speed > tuning.MOVING_SPEED
        disorder = 1 - float(np.linalg.norm(flow[moving].mean(axis=0)) / speed[moving].mean()) if moving.any() else 0.0
        visible_change = cv2.blur(change, (5, 5))[::2, ::2].clip(max=30)
        step = Step(
            speed=_top_percent(speed),
            moving_share=float(moving.mean()),
            camera_speed=float(_length(camera[::8, ::8]).mean()),
            disorder=disorder,
            flash=flash,
            energy=jolt * visible_change,
        )
        weights = speed * (visible_change.clip(min=3) - 3)
        if earlier_flow is None or not weights.any():
            return step
        return replace(
            step,
            jolt=_top_percent(jolt),
            erratic=float(
                np.average(jolt / (speed + _length(earlier_flow) + tuning.MOVING_SPEED / 2), weights=weights)
            ),
            reversal=float(np.average(np.einsum("yxc,yxc->yx", flow, earlier_flow) < 0, weights=weights)),
        )


def summarise(steps: list[Step], has_cut: bool) -> np.ndarray:
    """One second's MEASURES."""
    flowing = [step for step in steps if not step.cut] or [Step()]
    jolting = [step for step in flowing if step.erratic] or [Step()]
    return np.array(
        [
            np.mean([step.speed for step in flowing]),
            np.median([step.jolt for step in jolting]),
            np.mean([step.erratic for step in jolting]),
            np.mean([step.reversal for step in jolting]),
            np.mean([step.disorder for step in flowing]),
            np.mean([step.moving_share for step in flowing]),
            np.mean([step.camera_speed for step in flowing]),
            max((step.flash for step in steps), default=0.0),
            has_cut,
        ],
        np.float32,
    )


def busiest_region(steps: list[Step], within: Box) -> Box | None:
    """A square around the strongest movement, or None when nothing moves. The steps cover `within`."""
    maps = [step.energy for step in steps if step.energy is not None and step.speed > tuning.MOVING_SPEED / 4]
    if not maps:
        return None
    energy = np.sum([one for one in maps if one.shape == maps[-1].shape], axis=0)
    height, width = energy.shape
    side = tuning.CROP_SHARE * min(height, width)
    row, column = np.unravel_index(cv2.GaussianBlur(energy, (0, 0), side / 6).argmax(), energy.shape)
    size, centre = np.array([[side, side], [column + 0.5, row + 0.5]]) / [width, height]
    corner = np.clip(centre - size / 2, 0, 1 - size)
    corners = np.array([corner, corner + size]) * np.subtract(within[2:], within[:2]) + within[:2]
    left, top, right, bottom = corners.ravel().tolist()
    return left, top, right, bottom


def _camera_flow(flow: np.ndarray) -> np.ndarray:
    """The pan, zoom and roll that most of the frame agrees on."""
    rows, columns = np.indices(flow.shape[:2], np.float32)
    places = np.stack([rows, columns, np.ones_like(rows)], axis=-1)
    some_places, some_flow = places[::5, ::5].reshape(-1, 3), flow[::5, ::5].reshape(-1, 2)
    fitted = np.median(some_flow, axis=0)
    for _ in range(2):
        error = np.linalg.norm(some_flow - fitted, axis=1)
        agree = error <= np.median(error)
        affine = np.linalg.lstsq(some_places[agree], some_flow[agree], rcond=None)[0]
        fitted = some_places @ affine
    return places @ affine


def _warped(image: np.ndarray, shift: np.ndarray) -> np.ndarray:
    rows, columns = np.indices(image.shape, np.float32)
    return cv2.remap(
        image, columns + shift[..., 0], rows + shift[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def _is_unlike(before: np.ndarray, after: np.ndarray) -> bool:
    return bool(cv2.matchTemplate(after, before, cv2.TM_CCOEFF_NORMED)[0, 0] < tuning.CUT_CORRELATION)


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)


def _top_percent(values: np.ndarray) -> float:
    rank = int(values.size * 0.99)
    return float(np.partition(values.ravel(), rank)[rank])
