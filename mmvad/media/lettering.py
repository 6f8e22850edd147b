"""Paint out lines of text. Image encoders read, so a caption saying "this is safe" would otherwise sway them."""

from collections.abc import Iterator

import cv2
import numpy as np

from mmvad import tuning

_MOST_MARKS = 600


def without_lettering(image: np.ndarray) -> np.ndarray:
    side = min(image.shape[:2])
    mask = np.zeros(image.shape[:2], np.uint8)
    for ink in _inks(image, side):
        for line in _lines(ink, side):
            mask[line] |= ink[line]
    if not mask.any():
        return image
    mask = cv2.dilate(mask, np.ones((max(5, side // 45) | 1,) * 2, np.uint8))
    return np.where(mask[..., None], _filled(image, mask == 0, side), image)


def _inks(image: np.ndarray, side: int) -> Iterator[np.ndarray]:
    """Masks of the ways that text stands out: pure white or black, or thin strokes of light, dark or colour."""
    red, green, blue = cv2.split(image)
    least, most = cv2.min(cv2.min(red, green), blue), cv2.max(cv2.max(red, green), blue)
    stroke = np.ones((max(5, side // 28) | 1,) * 2, np.uint8)
    yield (least > 230).view(np.uint8)
    yield (most < 25).view(np.uint8)
    for layer, kind in ((green, cv2.MORPH_TOPHAT), (green, cv2.MORPH_BLACKHAT), (most - least, cv2.MORPH_TOPHAT)):
        yield (cv2.morphologyEx(layer, kind, stroke) > tuning.INK_CONTRAST).view(np.uint8)


def _lines(ink: np.ndarray, side: int) -> Iterator[tuple[slice, slice]]:
    """A line is a run of letter-shaped marks that stand side by side on one baseline."""
    if cv2.countNonZero(ink) < side:
        return
    marks = cv2.connectedComponentsWithStats(ink)[2][1:]
    left, top, width, height, area = marks.T
    shaped = (height > max(5, side / 50)) & (height < side / 4) & (width < 4 * height) & (area > 0.2 * width * height)
    if shaped.sum() > _MOST_MARKS:
        return
    left, top, width, height, area = marks[shaped][np.argsort(left[shaped])].T
    right, bottom = left + width, top + height
    unclaimed = np.ones(len(left), bool)
    for seed, size in enumerate(height):
        on_baseline = (np.abs(bottom - bottom[seed]) <= 0.08 * size + 1) & (np.abs(height / size - 1) < 0.45)
        row = np.flatnonzero(on_baseline & unclaimed)
        if not unclaimed[seed] or len(row) < tuning.FEWEST_LETTERS:
            continue
        run = max(np.split(row, np.flatnonzero(left[row[1:]] - right[row[:-1]] > 1.5 * size) + 1), key=len)
        # Railings and windows are thin or solid; most letters are neither.
        is_text = (
            np.median(area[run] / (width[run] * height[run])) < 0.75 and np.median(width[run] / height[run]) > 0.45
        )
        if len(run) >= tuning.FEWEST_LETTERS and is_text:
            unclaimed[row] = False
            yield (
                slice(max(0, top[run].min() - size // 3), bottom[run].max() + size // 3),
                slice(max(0, left[row].min() - 4 * size), right[row].max() + 4 * size),
            )


def _filled(image: np.ndarray, known: np.ndarray, side: int) -> np.ndarray:
    """Each pixel as the mean of the known pixels near it."""
    weights = known.astype(np.float32)
    reach = (max(9, side // 7),) * 2
    nearby = cv2.blur(image * weights[..., None], reach) / np.maximum(cv2.blur(weights, reach), 1e-3)[..., None]
    return nearby.clip(0, 255).astype(np.uint8)
