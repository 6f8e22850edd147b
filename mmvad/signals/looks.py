"""The looks signal: the larger encoder's and the video model's embeddings of the seconds that may matter."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from mmvad.errors import MediaError
from mmvad.media.frames import Frames
from mmvad.media.picture import brightened, content_box, crop, gain_for, shrink
from mmvad.models.hub import versioned
from mmvad.models.loaded import Models
from mmvad.signals.observations import Observations, Row, Signal
from mmvad.signals.picture import FrameEmbeddings, as_box

LOOKS = "looks"
NO_LOOK = -1

_FRAMES, _FRAMES_PER_S = 8, 4
_GREY_SIDE = 160


@dataclass(frozen=True)
class Looks:
    seconds: np.ndarray
    """Where each was taken."""
    whole: np.ndarray
    crop: np.ndarray
    video: np.ndarray
    standing_for: np.ndarray
    """For each second of the video, the look that stands for it, or NO_LOOK."""

    @classmethod
    def of(cls, signal: Signal, standing_for: np.ndarray) -> Self:
        whole, cropped, video = (signal[view].astype(np.float32) for view in ("whole", "crop", "video"))
        return cls(signal["start_s"].astype(int), whole, cropped, video, standing_for)


def look_model(models: Models) -> str:
    return f"{versioned(models.options.verify_model)} and {versioned(models.options.video_model)}"


def stored_looks(observations: Observations, models: Models) -> Signal:
    return observations.made_by(LOOKS, look_model(models))


def take_look(second: int, shot: tuple[float, float], pictures: FrameEmbeddings, frames: Frames, models: Models) -> Row:
    """At the frame that the scan chose for this second, and the two seconds around it within its shot."""
    time_s = max(float(pictures.time_s[second]), second)
    before = min(max(_FRAMES // 2, _FRAMES - math.ceil((shot[1] - time_s) * _FRAMES_PER_S)), _FRAMES - 1)
    before = min(before, int((time_s - shot[0]) * _FRAMES_PER_S))
    start_s = time_s - before / _FRAMES_PER_S
    end_s = max(min(start_s + _FRAMES / _FRAMES_PER_S, shot[1]), time_s + 1e-3)
    if not (images := [frame.image for frame in frames.read(start_s, end_s, _FRAMES_PER_S)]):
        raise MediaError("A frame could not be read again; analyse the file once more.")
    image, region = images[min(before, len(images) - 1)], as_box(pictures.region[second])
    is_panel = region and pictures.is_panel[second]
    view = region if region and is_panel else content_box(cv2.cvtColor(shrink(image, _GREY_SIDE), cv2.COLOR_RGB2GRAY))
    lettered = models.ocr.painted_out(image)
    gain = gain_for(crop(lettered, view) if is_panel else lettered)
    boxes = dict.fromkeys([view, region or view])
    views = models.large_vision.embed_images([brightened(crop(lettered, box), gain) for box in boxes])
    video = models.video.embed_video([brightened(crop(one, region or view), gain) for one in images])
    embeddings = {"whole": views[0], "crop": views[-1], "video": video}
    return {"start_s": second, "end_s": second + 1} | {name: one.astype(np.float16) for name, one in embeddings.items()}
