"""Compare each second of footage with a scene's memory and rules."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import yaml
from scipy.special import expit, softmax

from mmvad.features import Departure
from mmvad.media.picture import Box, crop
from mmvad.media.tracks import Picture
from mmvad.models.vision import VisionEncoder
from mmvad.signals.scene.memory import Memory, Patches, patches_of, peak
from mmvad.texts import prompt

SOMETHING = "something"

# A second is raised once it is this many times beyond normal, and flagged at 1.3 times that.
_RAISED_AT = 1.2
_STEEPNESS = 5.3
_NAMED_FROM = 0.4
_SURE_OF_THING = 0.6
_OTHER_WAYS = (
    "looking and moving unlike anything seen in this part of the frame",
    "moving more abruptly than anything seen here",
)


@dataclass(frozen=True)
class Limits:
    speeds: np.ndarray
    """From the top of the frame to the bottom."""
    tolerance: float = 1.0
    ignored: tuple[Box, ...] = ()
    usual: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()


class Observer:
    def __init__(self, memory: Memory, limits: Limits, vision: VisionEncoder | None) -> None:
        self._memory = memory
        self._limits = limits
        self._vision = vision
        self._before: np.ndarray | None = None

    def see(self, picture: Picture) -> Departure:
        steps = []
        for cells in picture.cells:
            steps.append(patches_of(cells, self._before))
            self._before = cells
        departure = self.compare(steps)
        if departure.score < _NAMED_FROM or not departure.region or not self._vision:
            return departure
        name = name_thing(picture.image, departure.region, self._vision, self._limits.allowed)
        if _bare(name) in map(_bare, self._limits.allowed):
            return Departure(score=0)
        departure.thing = name
        if name != SOMETHING and _bare(name) not in map(_bare, self._limits.usual):
            departure.why += "; none was seen in normal footage"
        return departure

    def compare(self, steps: list[Patches]) -> Departure:
        if not any(len(step.rows) for step in steps):
            return Departure(score=0)
        ratios = [self.ratios(step) for step in steps]
        peaks = np.array([[peak(kind) for kind in step] for step in ratios])
        strengths = np.median(peaks, axis=0)
        kind = int(strengths.argmax())
        score = float(expit(_STEEPNESS * np.log(max(strengths[kind], 1e-3) / self._limits.tolerance / _RAISED_AT)))
        strongest = int(np.argmax(peaks[:, kind] * (1 - np.abs(np.linspace(-0.4, 0.4, len(steps))))))
        why = f"moving {strengths[0]:.1f} times as fast as anything seen in this part of the frame"
        return Departure(
            score=score,
            region=region_around(steps[strongest], ratios[strongest][kind]),
            why=_OTHER_WAYS[kind - 1] if kind else why,
        )

    def ratios(self, step: Patches) -> np.ndarray:
        """Speed, novelty and unpredictability of each patch, where 1 is the edge of normal."""
        y, x = (step.rows + 0.5) / step.shape[0], (step.columns + 0.5) / step.shape[1]
        speeds = step.speeds / np.interp(y, [1 / 6, 1 / 2, 5 / 6], self._limits.speeds)
        watched = np.ones(len(x), bool)
        for left, top, right, bottom in self._limits.ignored:
            watched &= ~((left <= x) & (x <= right) & (top <= y) & (y <= bottom))
        return np.vstack([speeds, self._memory.surprises(step)]) * watched


def region_around(step: Patches, strengths: np.ndarray) -> Box | None:
    """The box around the strongest patch and the strong ones near it."""
    if not len(strengths):
        return None
    top = strengths.argmax()
    near = np.hypot(step.rows - step.rows[top], step.columns - step.columns[top]) <= 5
    chosen = near & (strengths >= 0.7 * strengths[top])
    rows, columns, (height, width) = step.rows[chosen], step.columns[chosen], step.shape
    box = [
        (columns.min() - 1) / width,
        (rows.min() - 1) / height,
        (columns.max() + 2) / width,
        (rows.max() + 2) / height,
    ]
    left, upper, right, lower = np.clip(box, 0, 1).tolist()
    return left, upper, right, lower


@cache
def _things() -> dict[str, list[str]]:
    return yaml.safe_load(prompt("things.yaml"))


def name_thing(image: np.ndarray, box: Box, vision: VisionEncoder, more: tuple[str, ...] = ()) -> str:
    """What is in the box, or SOMETHING where no name wins clearly."""
    known = set(map(_bare, _things()))
    things = _things() | {name: [name] for name in more if _bare(name) not in known}
    height, width = image.shape[:2]
    reach = 0.65 * max((box[2] - box[0]) * width, (box[3] - box[1]) * height)
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    left, top, right, bottom = np.clip(
        [x - reach / width, y - reach / height, x + reach / width, y + reach / height], 0, 1
    )
    groups = [[f"cctv footage of {text}" for text in matched] for matched in things.values()]
    embedding = vision.embed_images([crop(image, (left, top, right, bottom))])
    shares = softmax(vision.best_logits(embedding, groups)[0])
    return list(things)[int(shares.argmax())] if shares.max() >= _SURE_OF_THING else SOMETHING


def _bare(name: str) -> str:
    return name.casefold().removeprefix("an ").removeprefix("a ").removesuffix("s")
