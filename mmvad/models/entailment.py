"""Whether a sentence bears a statement out, by a model of natural language inference."""

import logging
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmvad.models.graphs import TextGraph, converted
from mmvad.models.hub import fetch, loading

log = logging.getLogger(__name__)


class Judgement(NamedTuple):
    logit: float
    """Of entailment against all else."""
    features: np.ndarray
    """The mean state two thirds of the way up, which tells an idiom from a threat better than the top does."""


class Entailment:
    def __init__(self, name: str) -> None:
        self.checkpoint = fetch(name)
        # A stream's words are scored again each second.
        self.judge = lru_cache(maxsize=1024)(self._judge)

    def _judge(self, sentence: str, statement: str) -> Judgement:
        # Captions come in capitals, and transcripts with whatever stops.
        output = self._graph.output(sentence.lower().strip(" .,!?"), statement)
        return Judgement(float(output[0]), output[1:])

    @cached_property
    def _graph(self) -> TextGraph:
        with loading(self.checkpoint, "meaning model"):
            return TextGraph(converted("meaning", self.checkpoint.fingerprint, self._convert))

    def _convert(self, folder: Path) -> None:
        log.info("Converting %s for the meaning of words (once only).", self.checkpoint.name)
        import torch
        from tokenizers import Tokenizer
        from transformers import AutoModelForSequenceClassification

        from mmvad.models.conversion import Wrapped, save_text_graph
        from mmvad.models.pretrained import load_model

        model = load_model(AutoModelForSequenceClassification, self.checkpoint)
        yes = model.config.label2id["entailment"]
        others = [one for one in range(model.config.num_labels) if one != yes]

        def forward(model: Any, rows: Any) -> Any:
            output = model(inputs_embeds=rows, output_hidden_states=True)
            logit = output.logits[:, [yes]] - output.logits[:, others].logsumexp(dim=1, keepdim=True)
            return torch.cat([logit, output.hidden_states[model.config.num_hidden_layers * 2 // 3].mean(dim=1)], dim=1)

        tokenizer = Tokenizer.from_file(str(self.checkpoint.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(192)
        save_text_graph(Wrapped(model, forward), model.get_input_embeddings().weight, tokenizer, folder)
