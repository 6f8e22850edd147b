"""Open-vocabulary matching: how far each label's descriptions lead the harmless ones on an image."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mmvad import tuning
from mmvad.errors import ModelError
from mmvad.models.graphs import similarities
from mmvad.models.loaded import Models
from mmvad.policy import Label, Policy
from mmvad.texts import bank

# All in logits of the encoder.
MARGINS = ("best", "broad", "mean", "nearest")
RULED_OUT = 20

# Naming the camera makes every frame from such a camera fit, whatever happens in it.
_CAMERA = r"(?:cctv|surveillance|dashcam|(?:security|traffic|body|doorbell|home) camera)"
_MEDIUM = re.compile(
    rf"^(?:[\w ]+ )?(?:{_CAMERA}|night vision|phone|low resolution) (?:footage|video) of "
    rf"|,? (?:caught |seen |filmed )?on (?:a )?{_CAMERA}$",
    re.IGNORECASE,
)


class Encoder(Protocol):
    logit_scale: float

    def embed_descriptions(self, texts: Sequence[str]) -> np.ndarray: ...


@dataclass(frozen=True)
class _Columns:
    """Where one label's texts lie in `Matcher.texts`."""

    own: np.ndarray
    rivals: np.ndarray


class Matcher:
    def __init__(self, policy: Policy, models: Models, encoder: Encoder) -> None:
        self._models = models
        self.policy = policy
        self.failure: ModelError | None = None
        """Why `everyday` labels have all the harmless descriptions against them, their own likenesses too."""
        self._scale = encoder.logit_scale
        everyday = bank("everyday.txt")
        own = [label.descriptions or _from_name(without_medium(label.name)) for label in policy.labels]
        groups = [
            everyday,
            *own,
            *(label.look_alikes for label in policy.labels),
            *(context.descriptions for context in policy.contexts),
        ]
        self.texts = list(dict.fromkeys(without_medium(text) for group in groups for text in group))
        self.vectors = encoder.embed_descriptions(self.texts)
        self._column = {text: column for column, text in enumerate(self.texts)}
        self._everyday = self._columns(everyday)
        self.harmless = np.union1d(self._everyday, self._columns([t for one in policy.labels for t in one.look_alikes]))
        self._labels = [self._compile(label, texts) for label, texts in zip(policy.labels, own, strict=True)]
        self._contexts = [self._columns(context.descriptions) for context in policy.contexts]

    def logits(self, embeddings: np.ndarray) -> np.ndarray:
        return similarities(embeddings, self.vectors) * self._scale

    def margins(self, embeddings: np.ndarray) -> np.ndarray:
        """Labels by MARGINS by images."""
        logits, margins = self.logits(embeddings), []
        typical = logits[:, self._everyday].mean(axis=1)
        for label, declared in zip(self._labels, self.policy.labels, strict=True):
            if not declared.is_described:
                margins.append(list(np.full((len(MARGINS), len(logits)), -RULED_OUT)))
                continue
            own, rivals = _ranked(logits, label.own), _ranked(logits, label.rivals)
            best = own[:, : tuning.BEST_TEXTS].mean(axis=1)
            margins.append(
                [
                    best - rivals[:, : tuning.BEST_TEXTS].mean(axis=1),
                    own[:, : (len(label.own) + 1) // 2].mean(axis=1) - rivals[:, : tuning.BROAD_RIVALS].mean(axis=1),
                    own.mean(axis=1) - typical,
                    best - rivals[:, 0],
                ]
            )
        return np.array(margins, np.float32)

    def best_margin(self, embedding: np.ndarray) -> float:
        """How far the best label leads on one image."""
        return float(self.margins(embedding[None])[:, :2, 0].mean(axis=1).max())

    def context_leads(self, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each context's lead over harmless scenes (contexts by images), and over each label (and by labels)."""
        logits = self.logits(embeddings)

        def best(columns: list[np.ndarray]) -> np.ndarray:
            return np.array([_ranked(logits, one)[:, :2].mean(axis=1) for one in columns]).reshape(-1, len(logits))

        contexts = best(self._contexts)
        return contexts - best([self._everyday]), contexts[:, None] - best([label.own for label in self._labels])

    def best_description(self, label: int, embeddings: np.ndarray) -> tuple[str, float]:
        return self._best(self._labels[label].own, embeddings)

    def best_rival(self, label: int, embeddings: np.ndarray) -> tuple[str, float]:
        return self._best(self._labels[label].rivals, embeddings)

    def _best(self, columns: np.ndarray, embeddings: np.ndarray) -> tuple[str, float]:
        logits = self.logits(embeddings).mean(axis=0)[columns]
        return self.texts[columns[logits.argmax()]], float(logits.max())

    def _columns(self, texts: Iterable[str]) -> np.ndarray:
        return np.array([self._column[without_medium(text)] for text in texts], int)

    def _compile(self, label: Label, descriptions: tuple[str, ...]) -> _Columns:
        everyday = self._everyday
        if label.everyday and label.is_described:
            try:
                embed = self._models.sentences.embed_phrases
                cosines = embed(bank("everyday.txt")) @ embed(label.descriptions or (label.name,)).T
                everyday = everyday[cosines.max(axis=1) < tuning.SAME_THING_COSINE]
            except ModelError as error:
                self.failure = error
        rivals = np.union1d(everyday, self._columns(label.look_alikes))
        return _Columns(self._columns(descriptions), rivals)


def without_medium(description: str) -> str:
    return _MEDIUM.sub("", description)


def everyday_level(embeddings: np.ndarray, encoder: Encoder) -> np.ndarray:
    """The logit that a fitting description reaches on each image."""
    logits = similarities(embeddings, encoder.embed_descriptions(bank("everyday.txt"))) * encoder.logit_scale
    return np.sort(logits, axis=1)[:, -10:].mean(axis=1)


def _from_name(name: str) -> tuple[str, ...]:
    return name, f"a photo of {name}", f"a video frame showing {name}"


def _ranked(logits: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.sort(logits.take(columns, axis=1), axis=1)[:, ::-1]
