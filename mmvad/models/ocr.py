"""Lines of text in a picture: PP-OCR, as RapidOCR's wheel carries it."""

from functools import cached_property
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import numpy as np

from mmvad import tuning
from mmvad.media.lettering import without_lettering
from mmvad.media.picture import shrink

# A line a thirtieth of the frame high is still found, at a ninth of the image encoder's cost.
_SIDE = 384
_LEAST_ASPECT = 320 / 48
_MODELS = {"Det": "PP-OCRv6_det_small.onnx", "Rec": "PP-OCRv6_rec_small.onnx"}


class TextReader:
    """It finds lines in any script, and reads Latin, Chinese and Japanese ones."""

    name = f"PP-OCRv6 small, rapidocr {version('rapidocr')}"

    def __init__(self) -> None:
        self._last: tuple[np.ndarray | None, np.ndarray] = (None, np.zeros(0))

    def lines(self, image: np.ndarray) -> np.ndarray:
        """The four corners of each, in pixels and in reading order."""
        known, lines = self._last  # The scan asks twice about one frame.
        if known is not image:
            small = shrink(image, _SIDE)
            boxes = self._finder(np.ascontiguousarray(small[..., ::-1])).boxes if min(small.shape[:2]) >= 32 else None
            lines = np.array([] if boxes is None else boxes, np.float32) * (len(image) / len(small))
            self._last = image, lines
        return lines

    def read(self, image: np.ndarray, line: np.ndarray) -> tuple[str, float]:
        """The text, and how sure it is."""
        from rapidocr.utils.process_img import get_rotate_crop_image

        recogniser, strip = self._recogniser, get_rotate_crop_image(image, line)[..., ::-1]
        pixels = recogniser.resize_norm_img(strip, max(strip.shape[1] / len(strip), _LEAST_ASPECT))
        chances = recogniser.session(pixels[None])
        # It takes the spaces of tight lettering for CTC blanks. Those are the first class, and spaces the last.
        chances[..., -1] += chances[..., 0] * (chances[..., -1] >= tuning.POSSIBLE_SPACE)
        [(text, sure)], _ = recogniser.postprocess_op(chances)
        return " ".join(text.split()), float(sure)

    def painted_out(self, image: np.ndarray) -> np.ndarray:
        return without_lettering(image, self.lines(image))

    @cached_property
    def _finder(self) -> Any:
        return _engine("Det")

    @cached_property
    def _recogniser(self) -> Any:
        engine = _engine("Rec")
        engine(np.zeros((48, 48, 3), np.uint8))  # It loads on first use.
        return engine.text_rec


def _engine(step: str) -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={f"Global.use_{one.lower()}": one == step for one in ("Det", "Cls", "Rec")}
        | {
            # With a path, it downloads nothing.
            f"{step}.model_path": str(files("rapidocr") / "models" / _MODELS[step]),
            "Det.limit_type": "max",
            "Global.log_level": "critical",
            # More threads would spin between calls, and starve the other models.
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )
