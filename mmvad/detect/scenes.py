"""Where one scene ends and the next begins. No score looks past that, so other footage cannot lower it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from mmvad.tuning import SAME_SCENE


@dataclass(frozen=True)
class Scenes:
    starts: np.ndarray
    """Whether each second begins a scene."""

    @classmethod
    def of(cls, embeddings: np.ndarray) -> Self:
        return cls(np.r_[True, _cosines(embeddings, 1) < SAME_SCENE])

    def split_at(self, cuts: np.ndarray) -> Self:
        return type(self)(self.starts | cuts)

    def slices(self) -> list[slice]:
        return [slice(*edges) for edges in pairwise([*np.flatnonzero(self.starts).tolist(), len(self.starts)])]

    @cached_property
    def numbers(self) -> np.ndarray:
        return np.cumsum(self.starts)

    def average(
        self, values: np.ndarray, embeddings: np.ndarray, reach_s: int, ramp: float, causal: bool
    ) -> np.ndarray:
        """Averages each second (the last axis) with those nearby in its scene, weighted by how alike they look."""
        total, weights, numbers = values * ramp, np.full(len(embeddings), ramp), self.numbers
        for gap in range(1, min(reach_s + 1, len(embeddings))):
            weight = np.clip(_cosines(embeddings, gap) - SAME_SCENE, 0, ramp) * (numbers[gap:] == numbers[:-gap])
            total[..., gap:] += weight * values[..., :-gap]
            weights[gap:] += weight
            if not causal:
                total[..., :-gap] += weight * values[..., gap:]
                weights[:-gap] += weight
        return total / weights


def _cosines(embeddings: np.ndarray, gap: int) -> np.ndarray:
    return np.einsum("sd,sd->s", embeddings[gap:], embeddings[:-gap], dtype=np.float32)
