"""Fit one ranker with HL-Net's top-k multiple-instance loss, holding it near its start."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn import functional

from mmvad.detect.cues import AUDIO_CUES
from mmvad.detect.ranker import Ranker
from mmvad.policy import Label
from mmvad.training.curriculum import BAG_S, Clip

LEAST_GROUPS = 2

_STEPS = 50
_STILL_WEIGHT = 0.1
_PRESENT_WEIGHT = 2.0
# Roughly how sharply one label's loss bends around its best bias.
_BIAS_CURVATURE = 0.03
# Steps of a similar size in every parameter let L-BFGS finish sooner.
_BIAS_SCALE, _DIRECTION_SCALE = 3, 10


@dataclass(frozen=True)
class Recipe:
    """A pull is the strength with which weights are held at their start."""

    seed: int = 0
    folds: int = 4
    shared_pull: float = 0.1
    bias_pull: float = 0.003
    direction_pull: float = 0.001
    groups_for_direction: int = 4
    """A label learns what it looks like only from this many groups: fewer would teach what their rooms look like."""
    groups_behind_start: int = 150
    """How many groups a trained start is worth, so that a few new ones do not overturn it."""
    hidden_cues: tuple[str, ...] = ()
    """Prefixes of cues to train without, for ablations."""
    review_rate: float = 0.075
    flag_rate: float = 0.015


def fit(start: Ranker, stage: str, clips: list[Clip], labels: Sequence[Label], recipe: Recipe) -> Ranker:
    """`labels` are the policy's, with which each clip's begin. The anchors stay those of `start`."""
    groups = [{clip.example.group for clip in clips if clip.targets[at] > 0} for at in range(len(labels))]
    known, is_trained = start.rows(labels) > 0, bool(start.card.labels)
    # From nothing, even a label with no example learns how readily it mistakes harmless footage.
    is_new = ~known & [
        len(one) >= LEAST_GROUPS or (not is_trained and label.scoring == "described")
        for label, one in zip(labels, groups, strict=True)
    ]
    ranker = _widened(
        start, stage, clips[0], [label.weights_key for label, new in zip(labels, is_new, strict=True) if new], recipe
    )
    rows = np.r_[ranker.rows(labels), np.zeros(len(clips[0].targets) - len(labels), int)]
    values, embeddings, members, in_top, targets, weights = _batch(clips, stage, ranker.card.inputs)
    centre = embeddings.mean(dim=0)

    learns_cue = torch.tensor([not name.startswith(AUDIO_CUES + recipe.hidden_cues) for name in ranker.card.inputs])
    learns_direction, was_known = np.zeros(len(ranker.bias), bool), np.arange(len(ranker.bias)) < len(start.bias)
    learns_direction[rows[: len(labels)]] = [len(one) >= recipe.groups_for_direction for one in groups]
    directed = np.flatnonzero(learns_direction[1:]) + 1
    worth = is_trained * recipe.groups_behind_start / len({clip.example.group for clip in clips})
    bias_pull = torch.tensor(recipe.bias_pull + worth * _BIAS_CURVATURE * was_known)
    direction_pull = torch.tensor(recipe.direction_pull * (1 + worth * was_known[directed]))

    origin = values @ torch.tensor(ranker.shared) + torch.tensor(ranker.bias[rows, None])
    origin += torch.tensor(ranker.direction[rows]) @ embeddings.T
    embeddings = embeddings - centre
    which_direction = torch.tensor(rows[:, None] == directed).float()
    sizes = [(len(ranker.shared),), (1,), (len(ranker.bias),), (len(directed), embeddings.shape[1])]
    steps = [torch.zeros(size, requires_grad=True) for size in sizes]

    def changes() -> tuple[torch.Tensor, ...]:
        return steps[0] * learns_cue, steps[1] * _BIAS_SCALE, steps[2] * _BIAS_SCALE, steps[3] * _DIRECTION_SCALE

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        shared, offset, bias, direction = changes()
        logits = origin + values @ shared + offset + bias[rows, None] + which_direction @ (direction @ embeddings.T)
        ranked = logits[:, members].masked_fill(members < 0, -1e3).sort(descending=True).values
        total = functional.binary_cross_entropy_with_logits(
            (ranked * in_top).sum(dim=-1), targets, weights, reduction="sum"
        )
        held = recipe.shared_pull * ((1 + worth) * shared.square().sum() + worth * offset.square().sum())
        total = (
            total
            + (held + (bias_pull * bias.square()).sum() + direction_pull @ direction.square().sum(dim=1).double()) / 2
        )
        total.backward()
        return total

    optimiser = torch.optim.LBFGS(steps, max_iter=_STEPS, line_search_fn="strong_wolfe")
    optimiser.step(loss)
    shared, offset, bias, turned = (one.detach().numpy() for one in changes())
    direction = np.zeros_like(ranker.direction)
    direction[directed] = turned
    return replace(
        ranker,
        shared=ranker.shared + shared,
        bias=ranker.bias + offset + bias - direction @ centre.numpy(),
        direction=ranker.direction + direction,
    )


def _widened(start: Ranker, stage: str, clip: Clip, new_labels: list[str], recipe: Recipe) -> Ranker:
    """The same ranker, less any graph layers, with a weight for each of today's cues and a row for each new label."""
    cues, weights = clip.cues[stage], dict(zip(start.card.inputs, start.shared.tolist(), strict=True))
    shared = [0 if name.startswith(recipe.hidden_cues) else weights.get(name, 0) for name in cues.values]
    labels = tuple(dict.fromkeys([*start.card.labels, *new_labels]))
    direction = np.zeros((len(labels) + 1, cues.embeddings.shape[1]), np.float32)
    direction[: len(start.direction), : start.direction.shape[1]] = start.direction
    bias = np.r_[start.bias, np.repeat(start.bias[0], len(labels) - len(start.card.labels))]
    card = start.card.model_copy(update={"inputs": tuple(cues.values), "labels": labels})
    return Ranker(card, np.array(shared, np.float32), bias, direction)


def _batch(clips: list[Clip], stage: str, inputs: Sequence[str]) -> tuple[torch.Tensor, ...]:
    """Every bag's seconds in one array; and for each bag its members, their shares, its targets and their weights."""
    # Large sources count for less than their share, so that they do not set everything.
    sizes = Counter((clip.example.group, clip.example.labels) for clip in clips)
    values, embeddings, members, shares, targets, weights = [], [], [], [], [], []
    places, count = np.arange(BAG_S), 0
    for clip in clips:
        bags = list(clip.bags(stage))
        for cues, weight in ((clip.cues[stage], 1), (clip.as_stills[stage], _STILL_WEIGHT)):
            stacked = cues.stacked(inputs)
            for bag in bags:
                values.append(stacked[:, bag.seconds])
                embeddings.append(cues.embeddings[bag.seconds])
                members.append(np.where(places < len(bag.seconds), count + places, -1))
                shares.append((places < bag.k) / bag.k)
                targets.append(bag.targets)
                weights.append(weight * bag.weight * sizes[clip.example.group, clip.example.labels] ** -0.5)
                count += len(bag.seconds)
    signed = np.transpose(targets)
    weighted = np.divide(weights, sum(weights)) * np.abs(signed) * np.where(signed > 0, _PRESENT_WEIGHT, 1)
    floats = (np.concatenate(values, axis=1), np.concatenate(embeddings), np.array(shares), signed > 0, weighted)
    cues_, embeddings_, shares_, targets_, weights_ = (torch.tensor(one, dtype=torch.float32) for one in floats)
    return cues_, embeddings_, torch.tensor(np.array(members)), shares_, targets_, weights_
