"""Whisper's encoder as a graph from samples to per-second statistics, without the padding to 30 seconds."""

from pathlib import Path
from typing import Any

import librosa
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from mmvad.media.tracks import SAMPLE_RATE
from mmvad.models.conversion import export
from mmvad.models.hub import Checkpoint
from mmvad.models.pretrained import load_model

_WINDOW = 400
_HOP = 160
_STATES_PER_S = SAMPLE_RATE // _HOP // 2


class _LayerStatistics(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        # The short-time Fourier transform as a convolution, which every runtime has.
        waves = np.fft.rfft(np.diag(librosa.filters.get_window("hann", _WINDOW)), axis=0)
        self.waves = nn.Buffer(torch.tensor(np.concatenate([waves.real, waves.imag]), dtype=torch.float32)[:, None])
        mel = librosa.filters.mel(sr=SAMPLE_RATE, n_fft=_WINDOW, n_mels=encoder.config.num_mel_bins)
        self.mel = nn.Buffer(torch.tensor(np.concatenate([mel, mel], axis=1)))

    def forward(self, seconds: Tensor) -> Tensor:
        spectrum = functional.conv1d(seconds.reshape(1, 1, -1), self.waves, stride=_HOP, padding=_WINDOW // 2)
        level = (self.mel @ spectrum[..., :-1] ** 2).clamp(min=1e-10).log10()
        level = (torch.maximum(level, level.max() - 8) + 4) / 4
        state = functional.gelu(self.encoder.conv2(functional.gelu(self.encoder.conv1(level)))).transpose(1, 2)
        states = [state]
        state = state + self.encoder.embed_positions(torch.arange(state.shape[1]))
        for layer in self.encoder.layers:
            state = layer(state, None)
            states.append(state)
        per_second = torch.cat(states, dim=-1).reshape(seconds.shape[0], _STATES_PER_S, -1)
        return torch.cat([per_second.mean(dim=1), per_second.std(dim=1)], dim=-1)


def convert(checkpoint: Checkpoint, path: Path) -> None:
    encoder = load_model(AutoModel, checkpoint, attn_implementation="eager").encoder
    export(_LayerStatistics(encoder), (torch.zeros(3, SAMPLE_RATE),), path, free_axis=0)
