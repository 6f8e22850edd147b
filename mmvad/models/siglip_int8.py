"""Convert a SigLIP checkpoint to int8 graphs, and check them against float on this CPU."""

import gc
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmvad.media.picture import resize
from mmvad.models.conversion import Wrapped, export, quantise, save_text_graph, tame_outliers
from mmvad.models.graphs import Graph, TextGraph, unit
from mmvad.models.hub import Checkpoint
from mmvad.models.vision_torch import TransformersTowers

_LEAST_COSINE = 0.99
_PROBE_TEXTS = [
    "a dog",
    "two people arguing in a car park at night",
    "thick smoke over the roof of a warehouse",
    "a cook slices onions on a wooden board while a pot boils behind her",
    "security camera footage of an empty corridor",
    "un coche rojo en la carretera",
]


def convert(checkpoint: Checkpoint, folder: Path) -> None:
    towers = TransformersTowers(checkpoint, "cpu", attn_implementation="eager")
    size, logit_scale, probes = towers.size, towers.logit_scale, _probe_images(towers.size)
    images = _export_images(towers, probes, folder)
    # SigLIP 1's SentencePiece tokenizer has no form that runs without transformers.
    texts = _export_texts(towers, folder) if hasattr(towers.processor.tokenizer, "backend_tokenizer") else None
    # Quantising holds several copies of a tower, so the float model must go first.
    del towers
    gc.collect()
    for path in list(folder.glob("*.onnx")):
        quantise(path)
    graph = Graph(folder / "image.onnx")
    cosines = [_mean_cosine(images, np.concatenate([graph(probe[None]) for probe in probes]))]
    if texts is not None:
        cosines.append(_mean_cosine(texts, np.stack(list(map(TextGraph(folder), _PROBE_TEXTS)))))
    settings = {
        "size": size,
        "logit_scale": logit_scale,
        "cosines": cosines,
        "agrees_with_float": texts is not None and min(cosines) >= _LEAST_COSINE,
    }
    (folder / "settings.json").write_text(json.dumps(settings))


def _export_images(towers: TransformersTowers, probes: np.ndarray, folder: Path) -> np.ndarray:
    """Returns the probes' float embeddings, as `_export_texts` does."""
    expected = unit(towers.images(probes))
    tame_outliers(towers.model.vision_model.encoder.layers, lambda: towers.images(probes))
    preprocessing = towers.processor.image_processor
    mean, deviation = torch.tensor(preprocessing.image_mean), torch.tensor(preprocessing.image_std)

    def forward(tower: Any, images: Tensor) -> Tensor:
        return tower(((images.float() / 255 - mean) / deviation).permute(0, 3, 1, 2)).pooler_output

    export(Wrapped(towers.model.vision_model, forward), (torch.from_numpy(probes[:1]),), folder / "image.onnx")
    return expected


def _export_texts(towers: TransformersTowers, folder: Path) -> np.ndarray:
    expected = unit(towers.texts(_PROBE_TEXTS))
    tower = towers.model.text_model
    tame_outliers(tower.encoder.layers, lambda: towers.texts(_PROBE_TEXTS))
    table, tower.embeddings.token_embedding = tower.embeddings.token_embedding.weight, None

    def forward(tower: Any, rows: Tensor) -> Tensor:
        hidden = tower.encoder(inputs_embeds=rows + tower.embeddings.position_embedding.weight).last_hidden_state
        return tower.head(tower.final_layer_norm(hidden)[:, -1])

    # The tokenizer keeps the padding and truncation of its last call, which `towers.texts` made.
    save_text_graph(Wrapped(tower, forward), table, towers.processor.tokenizer.backend_tokenizer, folder)
    return expected


def _probe_images(size: int) -> np.ndarray:
    """Noise at several scales. It excites the same outlier channels as photographs do."""
    random = np.random.default_rng(0)

    def layer(cells: int) -> np.ndarray:
        noise = random.normal(size=(cells, cells, 3)) / 2 + random.normal(size=(cells, cells, 1))
        return resize(noise, size, size) / cells**0.4

    images = [np.sum([layer(cells) for cells in (2, 5, 13, 40, size)], axis=0) for _ in range(8)]
    return (np.stack(images) * 64 + 128).clip(0, 255).astype(np.uint8)


def _mean_cosine(expected: np.ndarray, actual: np.ndarray) -> float:
    return float((expected * unit(actual)).sum(axis=1).mean())
