"""Any transformers image classifier, for labels that need a specialist."""

import difflib
import threading

import numpy as np
from scipy.special import expit, softmax

from mmvad.errors import ModelError
from mmvad.media.picture import resize
from mmvad.models.hub import fetch, loading


class ImageClassifier:
    def __init__(self, name: str, device: str) -> None:
        from transformers import AutoImageProcessor, AutoModelForImageClassification

        from mmvad.models.pretrained import load_model

        self.checkpoint, self._running = fetch(name), threading.Lock()
        with loading(self.checkpoint, "image classifier"):
            self._model = load_model(AutoModelForImageClassification, self.checkpoint, device)
            self._processor = AutoImageProcessor.from_pretrained(self.checkpoint.folder, trust_remote_code=False)

    def best_of(self, image: np.ndarray, classes: tuple[str, ...]) -> tuple[str, float]:
        """The likeliest of these classes, and the probability of any of them."""
        import torch

        config, columns = self._model.config, self.columns(classes)
        # A centre crop would hide both sides of a wide frame.
        side = min(image.shape[:2])
        pixels = self._processor(resize(image, side, side), return_tensors="pt", input_data_format="channels_last")
        with self._running, torch.inference_mode():
            logits = self._model(**pixels.to(self._model.device, self._model.dtype)).logits[0].float().cpu().numpy()
        is_multi_label = config.problem_type == "multi_label_classification" or len(logits) == 1
        shares = (expit if is_multi_label else softmax)(logits)[columns]
        best = config.id2label[columns[shares.argmax()]]
        return best, min(float(shares.max() if is_multi_label else shares.sum()), 1)

    def columns(self, classes: tuple[str, ...]) -> list[int]:
        """A class such as "tabby, tabby cat" goes by each of its names."""
        known: dict[str, list[int]] = {}
        for column, names in self._model.config.id2label.items():
            for name in names.casefold().split(","):
                known.setdefault(name.strip(), []).append(column)
        if unknown := next((name for name in classes if name.casefold() not in known), None):
            nearest = ", ".join(map(repr, difflib.get_close_matches(unknown.casefold(), known, n=5, cutoff=0)))
            raise ModelError(f"{self.checkpoint.name} has no class {unknown!r}; the nearest are {nearest}.")
        return sorted({column for name in classes for column in known[name.casefold()]})
