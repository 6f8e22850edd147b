"""Turn decoded frames into upright RGB images, and cut, shrink and mark those images."""

import math

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter

# Left, top, right and bottom, as shares of the upright frame.
Box = tuple[float, float, float, float]
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)

_BAR_LEVEL = 24


class Renderer:
    """Renders one stream's frames as a player shows them, at about a given number of pixels."""

    def __init__(self, pixel_aspect: float, pixels: int, *, grey: bool = False) -> None:
        self._pixel_aspect = pixel_aspect
        self._pixels = pixels
        self._grey = grey
        self._scaler = VideoReformatter()

    def __call__(self, frame: VideoFrame) -> np.ndarray:
        width = frame.width * self._pixel_aspect
        scale = math.sqrt(self._pixels / (width * frame.height))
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
    """The frame without its letterbox or pillarbox bars."""
    left, right = _between_bars(grey.max(axis=0))
    top, bottom = _between_bars(grey.max(axis=1))
    return left, top, right, bottom


def _between_bars(brightest: np.ndarray) -> tuple[float, float]:
    lit = brightest > _BAR_LEVEL
    # Bars come in equal pairs; one dark side is scenery.
    bar = min(int(lit.argmax()), int(lit[::-1].argmax())) / len(lit)
    return (bar, 1 - bar) if 0.02 < bar < 0.4 else (0.0, 1.0)


def crop(image: np.ndarray, box: Box) -> np.ndarray:
    height, width = image.shape[:2]
    left, top = int(box[0] * width), int(box[1] * height)
    return image[top : max(top + 1, round(box[3] * height)), left : max(left + 1, round(box[2] * width))]


def resize(image: np.ndarray, width: int, height: int) -> np.ndarray:
    shrinking = image.shape[0] * image.shape[1] > width * height
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def mark(image: np.ndarray, box: Box) -> np.ndarray:
    """A copy of the image with the box outlined."""
    height, width = image.shape[:2]
    corners = np.round(np.multiply(box, [width - 1, height - 1] * 2)).astype(int).tolist()
    return cv2.rectangle(image.copy(), corners[:2], corners[2:], (255, 196, 0), max(2, width // 200))


def to_jpeg(image: np.ndarray, quality: int = 88) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[
        1
    ].tobytes()


def from_jpeg(jpeg: bytes) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
