"""Train the sound-event head on mixtures of events and everyday backgrounds."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

import librosa
import numpy as np
import torch
from safetensors.numpy import save
from scipy import signal
from sklearn.utils.extmath import randomized_svd
from torch import nn
from torch.nn import functional

from mmvad.media.tracks import SAMPLE_RATE, SOUND_CHUNK_S
from mmvad.models.sound import WhisperSounds, by_second, is_audible

NAMES = ("gunshot", "explosion", "siren", "breaking glass", "crying")

_BANGS = [NAMES.index("gunshot"), NAMES.index("explosion")]
# In logits, so that one threshold suits every sound: thunder passes for explosions, and glass has few examples.
_EAGERNESS = {"explosion": -0.4, "breaking glass": 2.0}
_EMBEDDING_WIDTH = 256
_CHUNK = SOUND_CHUNK_S * SAMPLE_RATE


@dataclass(frozen=True)
class Recording:
    samples: np.ndarray
    name: str | None
    """One of NAMES, or None for a harmless sound."""
    fold: int


@dataclass(frozen=True)
class Seconds:
    statistics: np.ndarray
    targets: np.ndarray
    """1, 0, or NaN where an event is only fading or could pass for the other bang."""
    folds: np.ndarray


def mixtures(recordings: Iterable[Recording], harmless: list[Recording], encoder: WhisperSounds, seed: int) -> Seconds:
    """One chunk from each recording. Events and harmless sounds get the same treatment, so that it tells nothing."""
    random = np.random.default_rng(seed)
    parts = []
    for recording in recordings:
        front = _placed(_varied(recording.samples, random), random)
        level = by_second(front).std(axis=1)
        mixed = front / max(level.max(), 1e-6)
        if random.random() < 0.7:
            backgrounds = [one for one in harmless if one.fold == recording.fold]
            behind = _looped(backgrounds[random.integers(len(backgrounds))].samples, random)
            mixed = mixed + behind / max(behind.std(), 1e-4) * 10 ** (-random.uniform(6, 30) / 20)
        mixed = mixed / max(np.abs(mixed).max(), 1e-6) * 10 ** (random.uniform(-26, 4) / 20)
        seconds = by_second(mixed.clip(-1, 1).astype(np.float32))[: max(random.integers(2, 10), level.argmax() + 1)]
        level = level[: len(seconds)]
        targets = np.zeros((len(seconds), len(NAMES)), np.float32)
        if recording.name:
            column = NAMES.index(recording.name)
            sounding = level > 0.02 * level.max()
            targets[np.ix_(sounding, _BANGS if column in _BANGS else [column])] = np.nan
            # A bang's echo and rumble count too: many blasts have no sharp onset.
            targets[sounding if column in _BANGS else level > 0.6 * level.max(), column] = 1
        keep = is_audible(seconds)
        statistics = encoder.statistics(seconds).astype(np.float16)
        parts.append((statistics[keep], targets[keep], np.full(keep.sum(), recording.fold)))
    return Seconds(*map(np.concatenate, zip(*parts, strict=True)))


def synthetic_sounds(count: int, folds: int, seed: int) -> list[Recording]:
    """Hums, beeps, chords and hiss: what test patterns and machines put on a sound track."""
    random = np.random.default_rng(seed)
    time_s = np.arange(_CHUNK) / SAMPLE_RATE
    recordings = []
    for index in range(count):
        wave = (np.sin, signal.square, signal.sawtooth)[random.integers(3)]
        pitches = np.exp(random.uniform(np.log(50), np.log(3000), random.integers(1, 4)))
        samples = np.sum([wave(2 * np.pi * pitch * time_s) for pitch in pitches], axis=0)
        if index % 3 == 0:
            samples = signal.lfilter([1], [1, -random.uniform(0, 0.99)], random.normal(size=_CHUNK))
        elif index % 3 == 1:
            samples = samples * (time_s * random.uniform(0.5, 4) % 1 < random.uniform(0.1, 0.7))
        recordings.append(Recording(samples.astype(np.float32), None, index % folds))
    return recordings


def as_burst(recording: Recording, random: np.random.Generator) -> Recording:
    """The recording's loudest moment several times over, in a room: real gunfire is rarely one dry shot."""
    start = max(0, int(np.abs(recording.samples).argmax()) - SAMPLE_RATE // 30)
    shot = recording.samples[start : start + 2 * SAMPLE_RATE]
    shot = shot * np.exp(-np.arange(len(shot)) / (SAMPLE_RATE * random.uniform(0.08, 1.0)))
    times = np.cumsum(
        np.exp(random.uniform(np.log(0.08), np.log(1.2))) * random.uniform(0.7, 1.3, random.integers(1, 14))
    )
    onsets = np.zeros(_CHUNK)
    places = (times[times < SOUND_CHUNK_S - 0.3] * SAMPLE_RATE).astype(int)
    onsets[places] = random.uniform(0.6, 1, len(places))
    room = random.normal(size=SAMPLE_RATE) * np.exp(
        -np.arange(SAMPLE_RATE) / (SAMPLE_RATE * random.uniform(0.02, 0.25))
    )
    room *= random.uniform(0, 1.5) / np.linalg.norm(room)
    room[0] = 1
    samples = signal.fftconvolve(signal.fftconvolve(onsets, shot), room)[:_CHUNK]
    # Microphones and their automatic gain squash a bang.
    samples = np.tanh(samples / max(np.abs(samples).max(), 1e-6) * random.uniform(1, 6))
    return Recording(samples.astype(np.float32), recording.name, recording.fold)


def fit_projection(seconds: Seconds) -> dict[str, np.ndarray]:
    """Shrinks the statistics to the embedding that libraries store. It uses no labels."""
    statistics = seconds.statistics.astype(np.float32)
    mean, deviation = statistics.mean(axis=0), statistics.std(axis=0) + 1e-3
    _, strengths, axes = randomized_svd((statistics - mean) / deviation, _EMBEDDING_WIDTH, n_iter=3, random_state=0)
    # Half whitened: fine detail counts, without the noise of the weakest axes taking over.
    scale = (strengths / len(statistics) ** 0.5) ** -0.5 / 2
    return {"mean": mean, "projection": (axes.T * scale / deviation[:, None]).astype(np.float16)}


def fit_classifier(embeddings: np.ndarray, targets: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    torch.manual_seed(seed)
    hidden, output = nn.Linear(embeddings.shape[1], 256), nn.Linear(256, len(NAMES))
    network = nn.Sequential(nn.Dropout(0.15), hidden, nn.ReLU(), nn.Dropout(0.4), output)
    inputs, wanted = torch.tensor(embeddings, dtype=torch.float32), torch.tensor(targets)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=2000)
    for _ in range(schedule.total_steps):
        rows = torch.randint(len(inputs), (256,))
        loss = functional.binary_cross_entropy_with_logits(
            network(inputs[rows]), wanted[rows].nan_to_num(), wanted[rows].isfinite().float()
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    bias = output.bias + torch.tensor([_EAGERNESS.get(name, 0.0) for name in NAMES])
    weights = {"hidden": hidden.weight.T, "hidden_bias": hidden.bias, "output": output.weight.T, "output_bias": bias}
    return {name: value.detach().numpy().copy() for name, value in weights.items()}


def head_bytes(weights: dict[str, np.ndarray], encoder: WhisperSounds) -> bytes:
    metadata = {"version": "1", "encoder": encoder.checkpoint.fingerprint, "names": json.dumps(NAMES)}
    return save({name: np.ascontiguousarray(value) for name, value in weights.items()}, metadata)


def _varied(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    start = random.integers(max(1, len(samples) - _CHUNK))
    samples = samples[start : start + _CHUNK]
    samples = samples / max(np.abs(samples).max(), 1e-4)
    if random.random() < 0.3:  # The training bangs are 8-bit, so other sounds must sometimes be too.
        samples = np.round(samples * 127) / 127
    if random.random() < 0.6:
        samples = librosa.resample(
            samples, orig_sr=SAMPLE_RATE, target_sr=int(SAMPLE_RATE * random.uniform(0.85, 1.18))
        )
    if random.random() < 0.5:  # A cheap microphone.
        band = [random.uniform(40, 350), random.uniform(2500, 7800)]
        samples = signal.sosfilt(signal.butter(2, band, "bandpass", fs=SAMPLE_RATE, output="sos"), samples)
    return samples


def _placed(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    latest = max(_CHUNK - len(samples), _CHUNK - SAMPLE_RATE - int(np.abs(samples).argmax()), 1)
    delay = random.integers(latest) if random.random() < 0.7 else 0
    return np.pad(samples, (int(delay), _CHUNK))[:_CHUNK]


def _looped(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.resize(np.roll(samples, -random.integers(len(samples))), _CHUNK)
