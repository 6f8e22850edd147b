"""A camera's normal movement and appearance, as prototypes per zone and a predictor of the next step."""

import io
from dataclasses import asdict, dataclass, replace
from typing import Self

import cv2
import numpy as np

from mmvad import tuning
from mmvad.models.graphs import similarities

ZONES = (3, 3)

_MOST_SAMPLES = 4000


@dataclass(frozen=True)
class Patches:
    """The cells that move in one step, with a description of each."""

    rows: np.ndarray
    columns: np.ndarray
    zones: np.ndarray
    speeds: np.ndarray
    velocities: np.ndarray
    descriptors: np.ndarray
    """Movement and appearance."""
    earlier: np.ndarray
    """The movement one step before, at the place that each came from."""
    shape: tuple[int, int]

    def where(self, chosen: np.ndarray) -> Self:
        return replace(self, **{name: values[chosen] for name, values in vars(self).items() if name != "shape"})


def patches_of(cells: np.ndarray, before: np.ndarray | None) -> Patches:
    cells = cells.astype(np.float32)
    height, width = cells.shape[:2]
    rows, columns = np.nonzero(cells[..., 0] > tuning.MOVING_CELL_SHARE)
    _, flow_x, flow_y, wobble, *_ = cells[rows, columns].T
    # The speed of the body as a whole: swinging limbs do not count.
    speeds = np.maximum(np.hypot(flow_x, flow_y) - wobble, 0)
    bulk = cv2.blur(cells[..., 0], (5, 3))[rows, columns]
    descriptors = np.column_stack([_movement(cells[rows, columns]), bulk, np.sqrt(cells[rows, columns, 4:])])
    earlier = _movement(cells[rows, columns])
    if before is not None and before.shape == cells.shape:
        # A cell is 1/37 of a frame side, and a step 1/8 of a second.
        sources = [
            np.clip(np.round(at - flow * 4.6), 0, side - 1).astype(int)
            for at, flow, side in ((rows, flow_y, height), (columns, flow_x, width))
        ]
        was = before[sources[0], sources[1]].astype(np.float32)
        earlier = np.where(was[:, :1] > tuning.MOVING_CELL_SHARE / 2, _movement(was), earlier)
    zones = rows * ZONES[0] // height * ZONES[1] + columns * ZONES[1] // width
    return Patches(rows, columns, zones, speeds, cells[rows, columns, 1:3], descriptors, earlier, (height, width))


def _movement(cells: np.ndarray) -> np.ndarray:
    return np.arcsinh(cells[:, 1:4] / tuning.SLOWEST_SPEED / 2)


def peak(values: np.ndarray) -> float:
    """The mean of the few largest, so that one noisy cell is not an anomaly."""
    return float(np.sort(values)[-tuning.PEAK_CELLS :].sum() / tuning.PEAK_CELLS)


@dataclass(frozen=True)
class Memory:
    scale: np.ndarray
    prototypes: np.ndarray
    """Zones by prototypes by description, as in MNAD (Park et al., CVPR 2020)."""
    predictor: np.ndarray
    limits: np.ndarray
    """The `surprises` that normal footage stays under."""

    @classmethod
    def fit(cls, steps: list[Patches]) -> Self:
        from sklearn.cluster import KMeans

        descriptors, earlier, zones = (
            np.concatenate([getattr(one, name) for one in steps]) for name in ("descriptors", "earlier", "zones")
        )
        if not len(descriptors):  # Nothing ever moves here.
            descriptors, earlier, zones = np.zeros((1, descriptors.shape[1])), np.zeros((1, 3)), np.zeros(1, int)
        scale = 1 / (descriptors.std(axis=0) + 0.05)
        random, prototypes = np.random.default_rng(0), []
        for zone in range(ZONES[0] * ZONES[1]):
            # Perspective is the same along a row, so a zone also learns from those beside it.
            weights = np.where(
                zones == zone, 1, np.where(zones // ZONES[1] == zone // ZONES[1], tuning.NEIGHBOUR_ZONE_WEIGHT, 1e-3)
            )
            sample = (
                np.unique(
                    descriptors[random.choice(len(descriptors), _MOST_SAMPLES, p=weights / weights.sum())], axis=0
                )
                * scale
            )
            if len(sample) > tuning.PROTOTYPES:
                sample = KMeans(tuning.PROTOTYPES, n_init=1, max_iter=30, random_state=0).fit(sample).cluster_centers_
            prototypes.append(np.resize(sample, (tuning.PROTOTYPES, len(scale))))
        predictor = np.linalg.lstsq(earlier, descriptors[:, :3], rcond=None)[0]
        return cls(scale, np.array(prototypes, np.float32), predictor, np.ones(2))

    def surprises(self, patches: Patches) -> np.ndarray:
        """For each patch, its distance from the nearest prototype, and the error in predicting its movement."""
        descriptors, distances = patches.descriptors * self.scale, np.zeros(len(patches.descriptors))
        for zone in np.unique(patches.zones):
            own, prototypes = descriptors[patches.zones == zone], self.prototypes[zone]
            squares = (own**2).sum(axis=1)[:, None] + (prototypes**2).sum(axis=1) - 2 * similarities(own, prototypes)
            distances[patches.zones == zone] = np.sqrt(squares.min(axis=1).clip(min=0))
        errors = np.linalg.norm(similarities(patches.earlier, self.predictor.T) - patches.descriptors[:, :3], axis=1)
        return np.stack([distances, errors]) / self.limits[:, None]

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **asdict(self))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**np.load(io.BytesIO(data), allow_pickle=False))
