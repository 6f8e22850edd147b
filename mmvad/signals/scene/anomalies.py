"""Compare one second's moving patches with a scene's memory and rules."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy.special import expit

from mmvad import tuning
from mmvad.media.picture import Box
from mmvad.signals.scene.file import Scene
from mmvad.signals.scene.memory import Patches, peak

Measure = Literal["speed", "novelty", "abruptness"]


@dataclass(frozen=True)
class Anomaly:
    """The second's most anomalous mover. `ratio` is its measure, where 1 is the edge of normal."""

    score: float = 0.0
    region: Box | None = None
    measure: Measure = "speed"
    ratio: float = 0.0
    step: int = 0
    patch: int = 0


def strongest_anomaly(steps: list[Patches], scene: Scene) -> Anomaly:
    if not any(len(step.rows) for step in steps):
        return Anomaly()
    ratios = [_ratios(step, scene) for step in steps]
    peaks = np.array([[peak(measure) for measure in step] for step in ratios])
    medians = np.median(peaks, axis=0)
    measure = int(medians.argmax())
    beyond = max(medians[measure], 1e-3) / scene.rules.tolerance / tuning.ANOMALY_RATIO
    # The frame that is named and shown comes from the middle of the second.
    step = int(np.argmax(peaks[:, measure] * (1 - np.abs(np.linspace(-0.4, 0.4, len(steps))))))
    strengths = ratios[step][measure]
    return Anomaly(
        score=float(expit(tuning.ANOMALY_STEEPNESS * np.log(beyond))),
        region=region_around(steps[step], strengths),
        measure=get_args(Measure)[measure],
        ratio=float(medians[measure]),
        step=step,
        patch=int(strengths.argmax()) if len(strengths) else 0,
    )


def without_mover(steps: list[Patches], anomaly: Anomaly) -> list[Patches]:
    """A mover is the patches that touch, through the second, and move alike. Its rim goes with it."""
    from scipy import ndimage

    seed = steps[anomaly.step]
    velocity = seed.velocities[anomaly.patch]
    alike = np.zeros((len(steps), *seed.shape), bool)
    same_size = [at for at, step in enumerate(steps) if step.shape == seed.shape]
    for at in same_size:
        difference = np.linalg.norm(steps[at].velocities - velocity, axis=1)
        alike[at, steps[at].rows, steps[at].columns] = difference <= tuning.SAME_VELOCITY * np.linalg.norm(velocity)
    movers, _ = ndimage.label(alike, np.ones((3, 3, 3)))
    mover = movers == movers[anomaly.step, seed.rows[anomaly.patch], seed.columns[anomaly.patch]]
    mover = ndimage.binary_dilation(mover, np.ones((1, 3, 3)))
    return [
        step.where(~mover[at, step.rows, step.columns]) if at in same_size else step for at, step in enumerate(steps)
    ]


def region_around(step: Patches, strengths: np.ndarray) -> Box | None:
    """The box around the strongest patch and the strong ones near it."""
    if not len(strengths):
        return None
    top = strengths.argmax()
    near = np.hypot(step.rows - step.rows[top], step.columns - step.columns[top]) <= tuning.REGION_REACH_CELLS
    chosen = near & (strengths >= tuning.REGION_STRENGTH * strengths[top])
    rows, columns, (height, width) = step.rows[chosen], step.columns[chosen], step.shape
    box = [
        (columns.min() - 1) / width,
        (rows.min() - 1) / height,
        (columns.max() + 2) / width,
        (rows.max() + 2) / height,
    ]
    left, upper, right, lower = np.clip(box, 0, 1).tolist()
    return left, upper, right, lower


def _ratios(step: Patches, scene: Scene) -> np.ndarray:
    """Each Measure of each patch."""
    y, x = (step.rows + 0.5) / step.shape[0], (step.columns + 0.5) / step.shape[1]
    speeds = step.speeds / np.interp(y, [1 / 6, 1 / 2, 5 / 6], [speed / 100 for _, speed in scene.rules.top_speed])
    watched = np.ones(len(x), bool)
    for left, top, right, bottom in scene.rules.ignore:
        watched &= ~((left <= x) & (x <= right) & (top <= y) & (y <= bottom))
    return np.vstack([speeds, scene.memory.surprises(step)]) * watched
