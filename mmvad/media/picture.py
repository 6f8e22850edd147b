"""Turn decoded frames into upright RGB images, and cut, shrink and mark those images."""

import math
from collections.abc import Iterable

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter

from mmvad import tuning

# Left, top, right and bottom, as shares of the upright frame.
Box = tuple[float, float, float, float]
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)

# The size at which frames are examined, shown and saved.
PICTURE_PIXELS = 854 * 480

_OBSCURED_MARGIN, _BLOCKS = 0.1, 4


class Renderer:
    """Renders one stream's frames as a player shows them, at about a given number of pixels."""

    def __init__(self, pixel_aspect: float, pixels: float, *, grey: bool = False) -> None:
        self._pixel_aspect = pixel_aspect
        self._pixels = pixels
        self._grey = grey
        self._scaler = VideoReformatter()

    def __call__(self, frame: VideoFrame, zoom: float = 1.0) -> np.ndarray:
        width = frame.width * self._pixel_aspect
        scale = zoom * math.sqrt(self._pixels / (width * frame.height))
        if not self._grey:
            scale = min(scale, 1.0)
        # PQ looks washed out unless it is tone-mapped; HLG was designed to look right as it is.
        tone_map = not self._grey and frame.color_trc == ColorTrc.SMPTE2084
        image = self._scaler.reformat(
            frame,
            width=max(32, round(width * scale)),
            height=max(32, round(frame.height * scale)),
            format="gray" if self._grey else "rgb24",
            interpolation="AREA",
            dst_color_trc=ColorTrc.BT709 if tone_map else None,
            dst_color_primaries=ColorPrimaries.BT709 if tone_map else None,
            threads=1,
        ).to_ndarray()
        return np.ascontiguousarray(_upright(image, frame))


def _upright(image: np.ndarray, frame: VideoFrame) -> np.ndarray:
    # The matrix itself, because `frame.rotation` leaves out mirroring.
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return image
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        image, a, d = image.swapaxes(0, 1), c, b
    return image[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def content_box(grey: np.ndarray) -> Box:
    """The frame without its black bars or blurred sides."""
    grey = brightened(grey)
    sides, ends = _border_share(grey), _border_share(grey.T)
    return sides, ends, 1 - sides, 1 - ends


def _border_share(grey: np.ndarray) -> float:
    """The width of the left and right borders. They come in equal pairs; one dark side is scenery."""
    width = grey.shape[1]
    lit = grey.max(axis=0) > tuning.BAR_LEVEL
    bar = min(int(lit.argmax()), int(lit[::-1].argmax()))
    if not tuning.NARROWEST_BAR < bar / width < tuning.WIDEST_BAR:
        values = grey.astype(np.int16)
        seams = np.percentile(np.abs(values[:, 2:] - values[:, :-2]), 40, axis=0)
        paired = np.minimum(seams, seams[::-1])[: int(tuning.WIDEST_BAR * width)]
        bar = int(paired.argmax()) + 2
        detail = np.abs(np.diff(values, 2, axis=0)).mean(axis=0)
        is_blurred = (
            bar > tuning.NARROWEST_BLURRED_SIDE * width
            and max(detail[: bar - 2].mean(), detail[2 - bar :].mean())
            < tuning.BLURRED_DETAIL_SHARE * detail[bar:-bar].mean()
        )
        if paired.max() < tuning.SEAM_LEVEL or not is_blurred:
            return 0.0
    return bar / width


def gain_for(image: np.ndarray) -> float:
    """What to multiply a dim image by so that its highlights are bright; 1 for any other."""
    step = max(2, len(image) // 48)
    return float(
        np.clip(tuning.HIGHLIGHT_LEVEL / max(np.percentile(image[::step, ::step], 99.5), 1), 1, tuning.MOST_GAIN)
    )


def brightened(image: np.ndarray, gain: float | None = None) -> np.ndarray:
    return cv2.convertScaleAbs(image, alpha=gain or gain_for(image))


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def crop(image: np.ndarray, box: Box) -> np.ndarray:
    height, width = image.shape[:2]
    left, top = int(box[0] * width), int(box[1] * height)
    return image[top : max(top + 1, round(box[3] * height)), left : max(left + 1, round(box[2] * width))]


def resize(image: np.ndarray, width: int, height: int) -> np.ndarray:
    shrinking = image.shape[0] * image.shape[1] > width * height
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def shrink(image: np.ndarray, longest_side: int) -> np.ndarray:
    scale = longest_side / max(image.shape[:2])
    height, width = (max(1, round(side * scale)) for side in image.shape[:2])
    return resize(image, width, height) if scale < 1 else image


def mark(image: np.ndarray, box: Box | None) -> np.ndarray:
    """The image with the box outlined."""
    if box is None:
        return image
    height, width = image.shape[:2]
    corners = np.round(np.multiply(box, [width - 1, height - 1] * 2)).astype(int).tolist()
    return cv2.rectangle(image.copy(), corners[:2], corners[2:], (255, 196, 0), max(2, width // 200))


def obscured(image: np.ndarray, boxes: Iterable[Box]) -> np.ndarray:
    """The image with each box, and a margin, reduced to a few blocks of colour."""
    image, size = image.copy(), np.array(image.shape[1::-1])
    for box in boxes:
        first, last = np.reshape(box, (2, 2)) * size
        margin = (last - first) * _OBSCURED_MARGIN + 2
        (left, top), (right, bottom) = np.clip([first - margin, last + margin], 0, size).astype(int)
        part = image[top:bottom, left:right]
        blocks = cv2.resize(part, (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA)
        part[:] = cv2.resize(blocks, part.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return image


def to_jpeg(image: np.ndarray, quality: int = 88) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[
        1
    ].tobytes()


def from_jpeg(jpeg: bytes) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
