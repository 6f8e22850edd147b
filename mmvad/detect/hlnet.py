"""An HL-Net fusion head (Wu et al., ECCV 2020) that runs once per label, with weights shared between labels.

It differs from the paper where that has traps: the holistic and score graphs are really sparse, every graph is
normalised and masked, and the layers add a correction to a linear score, since a few hundred clips train them.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmvad.detect.cues import AUDIO_CUES, VISUAL_CUES, ZERO_SHOT_WEIGHTS
from mmvad.tuning import SAME_SCENE

_HIDDEN = 16
_CAUSAL_WIDTH = 5
# Margins of this size decide alone; clipping them keeps the layers within what they were trained on.
_CUE_LIMIT = 8.0


class _Branch(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(_HIDDEN, _HIDDEN, bias=False) for _ in range(2))

    def forward(self, graph: Tensor, state: Tensor) -> Tensor:
        for layer in self.layers:
            state = functional.relu(graph @ layer(state) + state)
        return state


class HLNet(nn.Module):
    """Row 0 of the per-label tables stays zero and serves every label that was not trained."""

    def __init__(self, label_count: int, width: int, graphs: bool = True) -> None:
        super().__init__()
        visual = len(VISUAL_CUES)
        self.graphs = graphs
        self.centre = nn.Buffer(torch.zeros(width))
        self.prior = nn.Buffer(torch.tensor(ZERO_SHOT_WEIGHTS[:visual]))
        self.shared = nn.Linear(visual, 1)
        self.label_bias = nn.Embedding(label_count + 1, 1, padding_idx=0)
        self.label_direction = nn.Embedding(label_count + 1, width, padding_idx=0)
        self.audio = nn.Parameter(torch.tensor(ZERO_SHOT_WEIGHTS[visual:]).log())
        self.fuse = nn.Sequential(nn.Linear(visual + 1, _HIDDEN), nn.ReLU(), nn.Dropout(0.2))
        self.approximator = nn.Conv1d(_HIDDEN + 1, 1, _CAUSAL_WIDTH)
        self.branches = nn.ModuleList(_Branch() for _ in range(3))
        self.output = nn.Linear(3 * (_HIDDEN + 1), 1)
        for layer in (self.shared, self.label_bias, self.label_direction, self.approximator, self.output):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)

    def forward(self, cues: Tensor, embeddings: Tensor, labels: Tensor) -> Tensor:
        """Takes cues (batch, label, second, cue), embeddings (batch, second, width) and label rows (batch, label).

        Returns offline and causal logits, stacked: (2, batch, label, second).
        """
        visual, audio = cues.split([len(VISUAL_CUES), len(AUDIO_CUES)], dim=-1)
        valid = (embeddings != 0).any(dim=-1)
        direct = (
            visual @ self.prior
            + self.shared(visual)[..., 0]
            + self.label_bias(labels)
            + self.label_direction(labels) @ (embeddings - self.centre).transpose(1, 2)
        )
        level = direct.clamp(-_CUE_LIMIT, _CUE_LIMIT)[..., None]
        fused = self.fuse(torch.cat([visual.clamp(-_CUE_LIMIT, _CUE_LIMIT), level], dim=-1) / 4)
        offline = causal = direct
        if self.graphs:
            causal = direct + self._causal(torch.cat([fused, level], dim=-1), valid)
            graphs = (_holistic(embeddings, valid), _localised(valid), _by_score(causal.detach(), valid))
            states = [
                torch.cat([branch(graph, fused), graph @ level - level], dim=-1)
                for branch, graph in zip(self.branches, graphs, strict=True)
            ]
            offline = direct + self.output(torch.cat(states, dim=-1))[..., 0]
        # Added last and never negative: what is heard or said cannot lower a score.
        return torch.stack([offline, causal]) + audio @ self.audio.exp()

    def _causal(self, state: Tensor, valid: Tensor) -> Tensor:
        series = (state * valid[:, None, :, None]).flatten(0, 1).transpose(1, 2)
        padded = functional.pad(series, (_CAUSAL_WIDTH - 1, 0), mode="replicate")
        return self.approximator(padded).reshape(state.shape[:3])


def _normalised(weights: Tensor, valid: Tensor) -> Tensor:
    weights = weights * valid[:, None, None, :]
    return weights / weights.sum(dim=-1, keepdim=True).clamp(min=1e-6)


def _holistic(embeddings: Tensor, valid: Tensor) -> Tensor:
    directions = functional.normalize(embeddings, dim=-1)
    return _normalised(functional.relu(directions @ directions.transpose(1, 2) - SAME_SCENE)[:, None], valid)


def _localised(valid: Tensor) -> Tensor:
    seconds = torch.arange(valid.shape[1], device=valid.device)
    return _normalised(torch.exp(-(seconds[:, None] - seconds).abs() * (2 / math.e)), valid)


def _by_score(logits: Tensor, valid: Tensor) -> Tensor:
    scores = logits.sigmoid()
    return _normalised(functional.relu(0.2 - (scores[..., None] - scores[..., None, :]).abs()), valid)
