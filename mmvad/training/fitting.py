"""Fit one ranker with HL-Net's top-k multiple-instance loss, holding it near its start."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mmvad.detect.cues import AUDIO_CUES, TYPED_CUES, Cues
from mmvad.detect.ranker import Ranker
from mmvad.policy import Label
from mmvad.training.curriculum import BAG_S, Clip

LEAST_GROUPS = 2

_STEPS = 80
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
    overrepresented: tuple[str, ...] = ()
    """Labels that most clips of their kind of place hold. Their examples count half, or the place becomes evidence."""
    hidden_cues: tuple[str, ...] = ()
    """Prefixes of cues to train without, for ablations."""
    review_rate: float = 0.075
    flag_rate: float = 0.015


class _Batch(NamedTuple):
    """Every bag's seconds, one after another."""

    cues: Tensor
    embeddings: Tensor
    members: Tensor
    """Bags by BAG_S: indices of seconds, padded with -1."""
    shares: Tensor
    """Of a bag's logit, for its highest second, its next highest and so on."""
    targets: Tensor
    weights: Tensor

    def loss(self, logits: Tensor) -> Tensor:
        ranked = logits[:, self.members].masked_fill(self.members < 0, -1e3).sort(descending=True).values
        bags = (ranked * self.shares).sum(dim=-1)
        return functional.binary_cross_entropy_with_logits(bags, self.targets, self.weights, reduction="sum")


def fit(start: Ranker, stage: str, clips: list[Clip], labels: Sequence[Label], recipe: Recipe) -> Ranker:
    """The anchors stay those of `start`."""
    groups = np.array([len({one.example.group for one in clips if one.targets[at] > 0}) for at in range(len(labels))])
    is_trained = bool(start.card.labels)
    # From nothing, even a label with no example learns how readily it mistakes harmless footage.
    learns = (groups >= LEAST_GROUPS) | [not is_trained and label.scoring == "described" for label in labels]
    new = [labels[at].weights_key for at in np.flatnonzero(learns & (start.rows(labels) == 0)).tolist()]
    ranker = _widened(start, clips[0].cues[stage], new, recipe)
    rows = ranker.rows(labels)
    directed = np.unique(rows[groups >= recipe.groups_for_direction])
    inputs = ranker.card.inputs
    present = _PRESENT_WEIGHT / np.array([1 + (label.name in recipe.overrepresented) for label in labels])
    batch = _batch(clips, stage, inputs, ranker.serves(labels), present)
    centre = batch.embeddings.mean(dim=0)

    worth = is_trained * recipe.groups_behind_start / len({clip.example.group for clip in clips})
    known = worth * (np.arange(len(ranker.bias)) < len(start.bias))
    pulls = (
        np.full(len(inputs), recipe.shared_pull * (1 + worth)),
        np.array([worth * recipe.shared_pull]),
        recipe.bias_pull + known * _BIAS_CURVATURE,
        recipe.direction_pull * (1 + known[directed, None]) * np.ones(len(centre)),
    )
    # Sound and speech keep their weights, since too few videos depend on them. Untrained labels get no bias.
    scales: tuple[np.ndarray | float, ...] = (
        np.array([not name.startswith(AUDIO_CUES + recipe.hidden_cues) for name in inputs]),
        _BIAS_SCALE,
        _BIAS_SCALE * (np.arange(len(ranker.bias)) > 0),
        _DIRECTION_SCALE,
    )
    steps = [torch.zeros(pull.shape, requires_grad=True) for pull in pulls]
    origin = batch.cues @ _floats(ranker.shared) + _floats(ranker.bias[rows, None])
    origin += _floats(ranker.direction[rows]) @ batch.embeddings.T
    centred, has_direction = (batch.embeddings - centre).T, _floats(rows[:, None] == directed)

    def changes() -> list[Tensor]:
        return [step * _floats(scale) for step, scale in zip(steps, scales, strict=True)]

    def loss() -> Tensor:
        optimiser.zero_grad()
        shared, offset, bias, direction = moved = changes()
        logits = origin + batch.cues @ shared + offset + bias[rows, None] + has_direction @ (direction @ centred)
        total = batch.loss(logits) + sum((_floats(a) * b.square()).sum() / 2 for a, b in zip(pulls, moved, strict=True))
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


def _widened(start: Ranker, cues: Cues, new_labels: list[str], recipe: Recipe) -> Ranker:
    """The same ranker, less any graph layers, with a weight for each of today's cues and a row for each new label."""
    inputs = tuple(name for name in cues.values if name not in TYPED_CUES)
    weights = dict(zip(start.card.inputs, start.shared.tolist(), strict=True))
    shared = [0 if name.startswith(recipe.hidden_cues) else weights.get(name, 0) for name in inputs]
    labels = tuple(dict.fromkeys([*start.card.labels, *new_labels]))
    direction = np.zeros((len(labels) + 1, cues.embeddings.shape[1]), np.float32)
    direction[: len(start.direction), : start.direction.shape[1]] = start.direction
    bias = np.r_[start.bias, np.repeat(start.bias[0], len(labels) - len(start.card.labels))]
    card = start.with_card(inputs=inputs, labels=labels, typed=None).card
    return Ranker(card, np.array(shared, np.float32), bias, direction)


def _batch(clips: list[Clip], stage: str, inputs: Sequence[str], served: np.ndarray, present: np.ndarray) -> _Batch:
    """`served` and `present` are per label: whether it learns, and the weight of a bag that holds it."""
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
    signed = np.transpose(targets) * served[:, None]
    weighted = np.divide(weights, sum(weights)) * np.abs(signed) * np.where(signed > 0, present[:, None], 1)
    return _Batch(
        _floats(np.concatenate(values, axis=1)),
        _floats(np.concatenate(embeddings)),
        torch.tensor(np.array(members)),
        _floats(np.array(shares)),
        _floats(signed > 0),
        _floats(weighted),
    )


def _floats(values: np.ndarray | float) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
