"""Fit a fusion head with a top-k multiple-instance loss, and calibrate it on groups that it did not see."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from sklearn.model_selection import StratifiedGroupKFold
from torch import Tensor
from torch.nn import functional

from mmvad.detect.calibration import Anchors
from mmvad.detect.cues import CUES
from mmvad.detect.head import WINDOW_S, Head, HeadCard
from mmvad.detect.hlnet import HLNet
from mmvad.errors import UsageError
from mmvad.models.hub import Checkpoint
from mmvad.training.splicing import Batch, Clip, Curriculum, Splicer

_LEAST_GROUPS = 2
_GROUPS_TO_RELEARN = 150


@dataclass(frozen=True)
class Recipe:
    steps: int = 300
    seed: int = 0
    folds: int = 4
    graphs: bool = True
    """Without them, the head is a plain per-second ranking head."""
    hidden_cues: tuple[str, ...] = ()
    """Prefixes of cues to train without, for ablations."""
    learning_rate: float = 0.01
    label_dropout: float = 0.25
    shared_pull: float = 0.1
    layer_pull: float = 0.1
    groups_for_direction: int = 4
    """A label learns what it looks like only from this many groups: fewer would teach what their rooms look like."""
    bias_pull: float = 0.003
    direction_pull: float = 0.001
    review_rate: float = 0.075
    flag_rate: float = 0.015


@contextmanager
def _one_thread() -> Iterator[None]:
    """The network is too small to gain from more, and on a busy machine they spend minutes waiting for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@dataclass(frozen=True)
class Trainer:
    curriculum: Curriculum
    encoder: Checkpoint
    recipe: Recipe
    start: Head | None = None
    """A head to refine: training starts from it, and is held near it where the data says nothing."""
    on_step: Callable[[], object] = lambda: None

    def train(self, clips: list[Clip]) -> tuple[Head, np.ndarray]:
        """A calibrated head, and each clip's peak logit from a head that did not see the clip's group."""
        described, recipe = len(self.curriculum.policy.labels), self.recipe
        harmful = np.array([clip.targets[:described].max() > 0 for clip in clips])
        harmless = np.array([not clip.example.labels for clip in clips])
        groups = np.array([clip.example.group for clip in clips])
        fewest = min(len(set(groups[harmful])), len(set(groups[harmless])))
        if fewest < _LEAST_GROUPS:
            raise UsageError("Training needs harmful and harmless videos, from at least two groups each; add more.")
        peaks = np.zeros((len(clips), len(self.curriculum.labels)), np.float32)
        splitter = StratifiedGroupKFold(min(recipe.folds, fewest), shuffle=True, random_state=recipe.seed)
        for training, validation in splitter.split(groups, harmful, groups):
            head = self.fit([clips[index] for index in training])
            for index in validation:
                cues = clips[index].cues
                peaks[index] = head.logits(cues, self.curriculum.labels, False)[:, cues.embeddings.any(axis=1)].max(
                    axis=1
                )

        head = self.fit(clips)
        card, own_peaks = head.card, peaks[:, :described].max(axis=1)
        card.described = self._anchors(own_peaks[harmless], harmless.sum(), card.described, share=1)
        absent = np.array([clip.targets[described:] == -1 for clip in clips])
        # Each typed label adds its own false alarms, so each gets a small share.
        card.typed = self._anchors(peaks[:, described:][absent], harmless.sum(), card.typed, share=1 / 3)
        return head, own_peaks

    @_one_thread()
    def fit(self, clips: list[Clip]) -> Head:
        """A head that is not yet calibrated."""
        recipe, described = self.recipe, self.curriculum.policy.labels
        torch.manual_seed(recipe.seed)
        random = np.random.default_rng(recipe.seed)
        present = {
            (label.weights_key, clip.example.group)
            for clip in clips
            for label, target in zip(described, clip.targets, strict=False)
            if target > 0
        }
        groups = Counter(key for key, _ in present)
        keys = dict.fromkeys(label.weights_key for label in described)
        head, module = self._untrained(clips, [key for key in keys if groups[key] >= _LEAST_GROUPS])
        rows = np.r_[head.rows(described), np.zeros(len(self.curriculum.labels) - len(described), np.int64)]
        learns_direction = torch.tensor([0, *(groups[key] for key in head.card.labels)]) >= recipe.groups_for_direction
        module.label_direction.weight.register_hook(lambda gradient: gradient * learns_direction[:, None].to(gradient))

        # What serves every label was learned from many sources, so a few new ones must not overturn it.
        prior_strength = max(1, _GROUPS_TO_RELEARN / len({clip.example.group for clip in clips})) if self.start else 1
        parameters = _parameter_groups(module, recipe, prior_strength)
        optimiser = torch.optim.Adam(parameters)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.05, recipe.steps)
        accelerator = Accelerator()
        network, optimiser = accelerator.prepare(module, optimiser)
        tethers = [(p, p.detach().clone(), group["pull"]) for group in parameters for p in group["params"]]

        splicer = Splicer(clips, len(described), random)
        shown = np.array([not name.startswith(recipe.hidden_cues) for name in CUES], np.float32)
        for _ in range(recipe.steps):
            loss = sum(pull / 2 * (now - origin).square().sum() for now, origin, pull in tethers)
            for batch in (splicer.batch(32, 8, spliced=False), splicer.batch(4, WINDOW_S, spliced=True)):
                # A label often goes without its own weights, so that the shared ones learn to serve new labels.
                kept_rows = rows[batch.labels] * (random.random(batch.labels.shape) > recipe.label_dropout)
                inputs = (batch.cues * shown, batch.embeddings, kept_rows)
                loss = loss + _loss(network(*(torch.tensor(one, device=accelerator.device) for one in inputs)), batch)
            accelerator.backward(loss)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            self.on_step()
        head.weights = {name: value.cpu().numpy() for name, value in module.state_dict().items()}
        head.network = _as_network(module.cpu().eval(), shown)
        return head

    def _untrained(self, clips: list[Clip], labels: list[str]) -> tuple[Head, HLNet]:
        centre = np.mean([clip.cues.embeddings.mean(axis=0) for clip in clips], axis=0)
        card = HeadCard(
            encoder=self.encoder.name,
            encoder_fingerprint=self.encoder.fingerprint,
            labels=labels,
            graphs=self.recipe.graphs,
            described=Anchors(review=0.5, flag=1.5),
            typed=Anchors(review=0.5, flag=2),
        )
        if self.start:
            card = self.start.card.model_copy(update={"labels": list(dict.fromkeys(self.start.card.labels + labels))})
        module = HLNet(len(card.labels), len(centre), card.graphs)
        for name, value in (self.start.weights if self.start else {"centre": centre}).items():
            module.state_dict()[name][: len(value)] = torch.tensor(value)
        return Head(card, {}), module

    def _anchors(self, harmless_peaks: np.ndarray, videos: int, before: Anchors, share: float) -> Anchors:
        """Few harmless videos say little about rare false alarms, so they move the anchors only part of the way."""
        rates = np.array([self.recipe.review_rate, self.recipe.flag_rate])
        review, flag = np.quantile(harmless_peaks, 1 - rates * share)
        found, trust = Anchors(review=review, flag=flag), np.minimum(videos * rates / 4, 1)
        review, flag = trust * [found.review, found.flag] + (1 - trust) * [before.review, before.flag]
        return Anchors(review=review, flag=flag)


def _parameter_groups(module: HLNet, recipe: Recipe, prior_strength: float) -> list[dict[str, Any]]:
    """`pull` is the strength with which each is held at its starting value."""
    rate = recipe.learning_rate
    layers = [module.fuse, module.approximator, module.branches, module.output]
    return [
        {"params": [module.shared.bias], "lr": rate * 5, "pull": recipe.shared_pull * (prior_strength - 1)},
        {"params": [module.shared.weight], "lr": rate, "pull": recipe.shared_pull * prior_strength},
        {"params": [module.audio], "lr": rate / 4, "pull": recipe.shared_pull * prior_strength},
        {"params": [module.label_bias.weight], "lr": rate * 3, "pull": recipe.bias_pull},
        {"params": [module.label_direction.weight], "lr": rate * 2, "pull": recipe.direction_pull},
        {
            "params": [p for layer in layers for p in layer.parameters()],
            "lr": rate,
            "pull": recipe.layer_pull * prior_strength,
        },
    ]


def _loss(logits: Tensor, batch: Batch) -> Tensor:
    seconds, targets = (torch.tensor(one, device=logits.device) for one in (batch.bag_seconds, batch.bag_targets))
    bags = logits[:, batch.bag_sequence]
    ranked = bags.masked_fill(~seconds[:, None], -1e4).sort(dim=-1, descending=True).values
    k = torch.tensor(batch.bag_k, device=logits.device)[:, None]
    in_top = torch.arange(seconds.shape[1], device=logits.device) < k
    bag_logits = (ranked * (in_top / k)[:, None]).sum(dim=-1)
    weights = targets.abs() * torch.where(targets > 0, 2.0, 1.0)
    mil = functional.binary_cross_entropy_with_logits(
        bag_logits, (targets > 0).float().expand_as(bag_logits), weights, reduction="sum"
    )
    # Both terms of the cross-entropy: with only the first, the causal head is just pushed upwards.
    offline, causal = bags
    distilled = functional.binary_cross_entropy_with_logits(causal, offline.detach().sigmoid(), reduction="none")
    in_bag = seconds / seconds.sum(dim=-1, keepdim=True)
    return (mil + (distilled * in_bag[:, None]).sum()) / (2 * len(targets))


def _as_network(module: HLNet, shown: np.ndarray) -> Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
    @torch.inference_mode()
    def network(cues: np.ndarray, embeddings: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return module(*map(torch.tensor, (cues * shown, embeddings, rows))).numpy()

    return network
