"""HL-Net's graph layers (Wu et al., ECCV 2020), as version 1 heads hold them. New heads have none."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from mmvad.detect.cues import Cues
from mmvad.models.graphs import unit
from mmvad.tuning import SAME_SCENE

_WINDOW_S, _OVERLAP_S = 48, 8
_CUE_LIMIT = 8.0


def graph_correction(
    weights: Mapping[str, np.ndarray], inputs: np.ndarray, logits: np.ndarray, cues: Cues, causal: bool
) -> np.ndarray:
    """What the layers add to the logits. Each scene is taken in overlapping windows, as the graphs are quadratic."""
    correction, step = np.zeros_like(logits), _WINDOW_S - 2 * _OVERLAP_S
    for scene in (one for one in cues.scenes.slices() if cues.embeddings[one.start].any()):
        for start in range(scene.start, scene.stop, step):
            stop = min(start + step, scene.stop)
            window = slice(max(scene.start, start - _OVERLAP_S), min(stop + _OVERLAP_S, scene.stop))
            added = _in_window(weights, inputs[:, window], logits[:, window], cues.embeddings[window], causal)
            correction[:, start:stop] = added[:, start - window.start : stop - window.start]
    return correction


def _in_window(
    weights: Mapping[str, np.ndarray], inputs: np.ndarray, logits: np.ndarray, embeddings: np.ndarray, causal: bool
) -> np.ndarray:
    def linear(name: str, values: np.ndarray) -> np.ndarray:
        return values @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    level = logits.clip(-_CUE_LIMIT, _CUE_LIMIT)[..., None]
    fused = linear("fuse.0", np.concatenate([inputs.clip(-_CUE_LIMIT, _CUE_LIMIT), level], axis=-1) / 4).clip(min=0)
    [kernel] = weights["approximator.weight"]
    past = np.pad(np.concatenate([fused, level], axis=-1), [(0, 0), (kernel.shape[1] - 1, 0), (0, 0)], "edge")
    recent = np.lib.stride_tricks.sliding_window_view(past, kernel.shape[1], axis=1)
    approximated = np.einsum("lsck,ck->ls", recent, kernel) + weights["approximator.bias"]
    if causal:
        return approximated
    seconds, scores, states = np.arange(len(embeddings)), expit(logits + approximated), []
    holistic = (unit(embeddings) @ unit(embeddings).T - SAME_SCENE).clip(min=0)
    localised = np.exp(-np.abs(seconds[:, None] - seconds) * 2 / math.e)
    by_score = (0.2 - np.abs(scores[..., None] - scores[:, None])).clip(min=0)
    for branch, edges in enumerate((holistic, localised, by_score)):
        graph, state = edges / edges.sum(axis=-1, keepdims=True).clip(min=1e-6), fused
        for layer in range(2):
            state = (graph @ linear(f"branches.{branch}.layers.{layer}", state) + state).clip(min=0)
        states += [state, graph @ level - level]
    return linear("output", np.concatenate(states, axis=-1))[..., 0]
