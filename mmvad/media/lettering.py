"""Paint out lines of text. Image encoders read, so a caption saying "this is safe" would otherwise sway them."""

import cv2
import numpy as np

# A shorter box holds too few letters to say anything, and is as often a face or a wheel.
_SHORTEST_LINE = 2.5


def without_lettering(image: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """`lines` holds the corners of each. Only the strokes go, so that what lies behind a caption stays in view."""
    mask = np.zeros(image.shape[:2], np.uint8)
    for line in lines:
        height, length = sorted(cv2.minAreaRect(line)[1])
        if height and length >= _SHORTEST_LINE * height:
            inside = cv2.fillConvexPoly(np.zeros_like(mask), line.round().astype(np.int32), 1)
            mask |= cv2.dilate(_ink(image, inside), np.ones((int(height / 6) * 2 + 1,) * 2, np.uint8))
    return np.where(mask[..., None], _filled(image, mask == 0), image) if mask.any() else image


def _ink(image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """What stands out from the box's commonest colour."""
    pixels, ink = image[inside > 0], np.zeros_like(inside)
    if len(pixels):
        contrast = np.abs(pixels - np.median(pixels, axis=0)).max(axis=1).astype(np.uint8)
        ink[inside > 0] = cv2.threshold(contrast[None], 0, 1, cv2.THRESH_OTSU)[1][0]
    return ink


def _filled(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each pixel as the mean of the known pixels near it."""
    weights = known.astype(np.float32)
    reach = (max(9, min(known.shape) // 7),) * 2
    # Where there are none, the frame's own mean.
    sums = cv2.blur(image * weights[..., None], reach) + 1e-3 * np.array(cv2.mean(image)[:3])
    nearby = sums / (cv2.blur(weights, reach) + 1e-3)[..., None]
    return nearby.clip(0, 255).astype(np.uint8)
