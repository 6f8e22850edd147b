"""Image and text towers in torch: the path for GPUs, and the reference for int8."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor

from mmvad.models.hub import Checkpoint
from mmvad.models.pretrained import load_model

_TEXT_BATCH = 64


def _batches(texts: Sequence[str]) -> list[list[str]]:
    return [list(texts[start : start + _TEXT_BATCH]) for start in range(0, len(texts), _TEXT_BATCH)]


class TransformersTowers:
    def __init__(self, checkpoint: Checkpoint, device: str, **settings: Any) -> None:
        self.model = load_model(AutoModel, checkpoint, device, **settings)
        self.processor = AutoProcessor.from_pretrained(checkpoint.folder)
        self.precision = str(self.model.dtype).removeprefix("torch.")
        self.size = getattr(self.model.config.vision_config, "image_size", 256)
        self.logit_scale = self.model.logit_scale.exp().item()
        self.text_length = self.model.config.text_config.max_position_embeddings

    @torch.inference_mode()
    def images(self, images: np.ndarray) -> np.ndarray:
        inputs = self.processor.image_processor(images=list(images), return_tensors="pt")
        inputs = inputs.to(self.model.device, self.model.dtype)
        return self.model.get_image_features(**inputs).pooler_output.float().cpu().numpy()

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> np.ndarray:
        outputs = (self.model.get_text_features(self.token_ids(batch)).pooler_output for batch in _batches(texts))
        return torch.stack(list(chain.from_iterable(outputs))).float().cpu().numpy()

    def token_ids(self, texts: list[str]) -> torch.Tensor:
        # SigLIP pools the last position, so any other padding would make a vector depend on its batch.
        tokens = self.processor.tokenizer(
            texts, padding="max_length", padding_side="right", max_length=self.text_length, truncation=True
        )
        return torch.tensor(tokens["input_ids"], device=self.model.device)


class OpenClipTowers:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        import open_clip

        source = f"local-dir:{checkpoint.folder}"
        # Unlike `create_model`, this raises when it finds no weights.
        model, self._prepare = open_clip.create_model_from_pretrained(source, device=device)
        self._model = model.eval()
        self._tokenize = open_clip.get_tokenizer(source)
        self._device = torch.device(device)
        self.precision = "float32" if device == "cpu" else "float16"
        self.size = int(np.max(model.visual.image_size))
        self.logit_scale = model.logit_scale.exp().item()

    def images(self, images: np.ndarray) -> np.ndarray:
        return self._run(self._model.encode_image, torch.stack([self._prepare(Image.fromarray(one)) for one in images]))

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        return np.concatenate([self._run(self._model.encode_text, self._tokenize(batch)) for batch in _batches(texts)])

    @torch.inference_mode()
    def _run(self, tower: Any, inputs: torch.Tensor) -> np.ndarray:
        with torch.autocast(self._device.type, torch.float16, enabled=self.precision == "float16"):
            return tower(inputs.to(self._device)).float().cpu().numpy()
