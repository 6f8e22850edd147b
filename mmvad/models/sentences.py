"""Sentence embeddings, to compare words by meaning, in some fifty languages."""

import logging
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mmvad.models.cache import remembered_vectors
from mmvad.models.graphs import TextGraph, converted
from mmvad.models.hub import fetch, loading

log = logging.getLogger(__name__)


class SentenceEncoder:
    def __init__(self, name: str) -> None:
        self.checkpoint = fetch(name)
        # Each label asks about the same words, and a stream asks each second.
        self._embed_one = lru_cache(maxsize=4096)(lambda text: self._graph(text))

    @cached_property
    def _graph(self) -> TextGraph:
        with loading(self.checkpoint, "sentence encoder"):
            return TextGraph(converted("sentences", self.checkpoint.fingerprint, self._convert))

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return np.stack([self._embed_one(text.lower().strip(" .,!?")) for text in texts])

    def embed_phrases(self, texts: Sequence[str]) -> np.ndarray:
        """`embed`, remembered on disk."""
        return remembered_vectors(self.checkpoint.fingerprint, texts, self.embed)

    def _convert(self, folder: Path) -> None:
        log.info("Converting %s for spoken words (once only).", self.checkpoint.name)
        from tokenizers import Tokenizer
        from transformers import AutoModel

        from mmvad.models.conversion import Wrapped, quantise, save_text_graph
        from mmvad.models.pretrained import load_model

        def forward(model: Any, rows: Any) -> Any:
            return model.encoder(model.embeddings(inputs_embeds=rows)).last_hidden_state.mean(dim=1)

        model = load_model(AutoModel, self.checkpoint, attn_implementation="eager")
        tokenizer = Tokenizer.from_file(str(self.checkpoint.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(128)
        save_text_graph(Wrapped(model, forward), model.get_input_embeddings().weight, tokenizer, folder)
        quantise(folder / "text.onnx")
