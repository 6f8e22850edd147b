"""A camera's normal movement and appearance, as prototypes per zone and a predictor of the next step."""

import io
from dataclasses import asdict, dataclass
from typing import Self

import cv2
import numpy as np

from mmvad.models.graphs import similarities

# Speeds are in frame sides per second.
SLOWEST = 0.02
ZONES = (3, 3)

_ACTIVE = 0.45
_PEAK_CELLS = 4
_PROTOTYPES = 48
_MOST_SAMPLES = 4000


@dataclass(frozen=True)
class Patches:
    """The cells that move in one step, with a description of each."""

    rows: np.ndarray
    columns: np.ndarray
    zones: np.ndarray
    speeds: np.ndarray
    looks: np.ndarray
    """Movement and appearance."""
    earlier: np.ndarray
    """The movement one step before, at the place that each came from."""
    shape: tuple[int, int]


def patches_of(cells: np.ndarray, before: np.ndarray | None) -> Patches:
    cells = cells.astype(np.float32)
    height, width = cells.shape[:2]
    rows, columns = np.nonzero(cells[..., 0] > _ACTIVE)
    _, flow_x, flow_y, wobble, *_ = cells[rows, columns].T
    # The speed of the body as a whole: swinging limbs do not count.
    speeds = np.maximum(np.hypot(flow_x, flow_y) - wobble, 0)
    bulk = cv2.blur(cells[..., 0], (5, 3))[rows, columns]
    looks = np.column_stack([_movement(cells[rows, columns]), bulk, np.sqrt(cells[rows, columns, 4:])])
    earlier = _movement(cells[rows, columns])
    if before is not None and before.shape == cells.shape:
        # A cell is 1/37 of a frame side, and a step 1/8 of a second.
        sources = [
            np.clip(np.round(at - flow * 4.6), 0, side - 1).astype(int)
            for at, flow, side in ((rows, flow_y, height), (columns, flow_x, width))
        ]
        was = before[sources[0], sources[1]].astype(np.float32)
        earlier = np.where(was[:, :1] > _ACTIVE / 2, _movement(was), earlier)
    zones = rows * ZONES[0] // height * ZONES[1] + columns * ZONES[1] // width
    return Patches(rows, columns, zones, speeds, looks, earlier, (height, width))


def _movement(cells: np.ndarray) -> np.ndarray:
    return np.arcsinh(cells[:, 1:4] / SLOWEST / 2)


def peak(values: np.ndarray) -> float:
    """The mean of the few largest, so that one noisy cell is not an anomaly."""
    return float(np.sort(values)[-_PEAK_CELLS:].sum() / _PEAK_CELLS)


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

        looks, earlier, zones = (
            np.concatenate([getattr(one, name) for one in steps]) for name in ("looks", "earlier", "zones")
        )
        if not len(looks):  # Nothing ever moves here.
            looks, earlier, zones = np.zeros((1, looks.shape[1])), np.zeros((1, 3)), np.zeros(1, int)
        scale = 1 / (looks.std(axis=0) + 0.05)
        random, prototypes = np.random.default_rng(0), []
        for zone in range(ZONES[0] * ZONES[1]):
            # Perspective is the same along a row, so a zone also learns from those beside it.
            weights = np.where(zones == zone, 1, np.where(zones // ZONES[1] == zone // ZONES[1], 0.2, 1e-3))
            sample = (
                np.unique(looks[random.choice(len(looks), _MOST_SAMPLES, p=weights / weights.sum())], axis=0) * scale
            )
            if len(sample) > _PROTOTYPES:
                sample = KMeans(_PROTOTYPES, n_init=1, max_iter=30, random_state=0).fit(sample).cluster_centers_
            prototypes.append(np.resize(sample, (_PROTOTYPES, len(scale))))
        predictor = np.linalg.lstsq(earlier, looks[:, :3], rcond=None)[0]
        return cls(scale, np.array(prototypes, np.float32), predictor, np.ones(2))

    def surprises(self, patches: Patches) -> np.ndarray:
        """For each patch, its distance from the nearest prototype, and the error in predicting its movement."""
        looks, distances = patches.looks * self.scale, np.zeros(len(patches.looks))
        for zone in np.unique(patches.zones):
            own, prototypes = looks[patches.zones == zone], self.prototypes[zone]
            squares = (own**2).sum(axis=1)[:, None] + (prototypes**2).sum(axis=1) - 2 * similarities(own, prototypes)
            distances[patches.zones == zone] = np.sqrt(squares.min(axis=1).clip(min=0))
        errors = np.linalg.norm(similarities(patches.earlier, self.predictor.T) - patches.looks[:, :3], axis=1)
        return np.stack([distances, errors]) / self.limits[:, None]

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **asdict(self))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**np.load(io.BytesIO(data), allow_pickle=False))
