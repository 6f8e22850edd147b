"""Name what moves in a box."""

from functools import cache

import numpy as np
import yaml
from scipy.special import softmax

from mmvad import tuning
from mmvad.media.picture import Box, crop
from mmvad.models.vision import VisionEncoder
from mmvad.texts import prompt

SOMETHING = "something"


@cache
def _things() -> dict[str, list[str]]:
    return yaml.safe_load(prompt("things.yaml"))


def name_thing(image: np.ndarray, box: Box, vision: VisionEncoder, more: tuple[str, ...] = ()) -> str:
    """What is in the box, or SOMETHING where no name wins clearly."""
    things = _things() | {name: [name] for name in more if not is_among(name, tuple(_things()))}
    height, width = image.shape[:2]
    reach = tuning.THING_CROP_REACH * max((box[2] - box[0]) * width, (box[3] - box[1]) * height)
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    left, top, right, bottom = np.clip(
        [x - reach / width, y - reach / height, x + reach / width, y + reach / height], 0, 1
    )
    groups = [[f"cctv footage of {text}" for text in matched] for matched in things.values()]
    embedding = vision.embed_images([crop(image, (left, top, right, bottom))])
    shares = softmax(vision.best_logits(embedding, groups)[0])
    return list(things)[int(shares.argmax())] if shares.max() >= tuning.SURE_OF_THING else SOMETHING


def is_among(name: str, names: tuple[str, ...]) -> bool:
    return _bare(name) in map(_bare, names)


def _bare(name: str) -> str:
    return name.casefold().removeprefix("an ").removeprefix("a ").removesuffix("s")
