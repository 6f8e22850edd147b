"""Open-vocabulary matching: how far each label's descriptions lead the harmless ones on an image."""

from dataclasses import dataclass

import numpy as np

from mmvad.detect.steadying import Steadier
from mmvad.models.graphs import similarities
from mmvad.models.loaded import Models
from mmvad.policy import Label, Policy
from mmvad.texts import bank

# All in logits of the encoder.
MARGINS = ("best", "broad", "mean", "nearest")
_SAME_THING = 0.55


@dataclass(frozen=True)
class _Columns:
    """Where one label's texts lie in `Matcher.texts`."""

    own: np.ndarray
    rivals: np.ndarray
    is_steadied: bool
    """Only for shipped descriptions. A user's label may turn on colour or light, which steadying takes out."""


class Matcher:
    def __init__(self, policy: Policy, models: Models) -> None:
        vision = models.vision
        self._models = models
        self.policy = policy
        self.steadied = Steadier(vision.checkpoint)
        self._scale = vision.logit_scale
        everyday = bank("everyday.txt")
        own = [label.descriptions or _from_name(label.name) for label in policy.labels]
        groups = [
            everyday,
            *own,
            *(label.look_alikes for label in policy.labels),
            *(context.descriptions for context in policy.contexts),
        ]
        self.texts = list(dict.fromkeys(text for group in groups for text in group))
        self.vectors = vision.embed_descriptions(self.texts)
        self._column = {text: column for column, text in enumerate(self.texts)}
        self._everyday = self._columns(everyday)
        self.harmless = np.union1d(self._everyday, self._columns([t for one in policy.labels for t in one.look_alikes]))
        self._labels = [self._compile(label, texts) for label, texts in zip(policy.labels, own, strict=True)]
        self._contexts = [self._columns(context.descriptions) for context in policy.contexts]

    def logits(self, embeddings: np.ndarray) -> np.ndarray:
        return similarities(embeddings, self.vectors) * self._scale

    def margins(self, embeddings: np.ndarray) -> np.ndarray:
        """Labels by images by MARGINS."""
        versions = {
            is_steadied: self.logits(self.steadied(embeddings) if is_steadied else embeddings)
            for is_steadied in {label.is_steadied for label in self._labels}
        }
        typical = {is_steadied: logits[:, self._everyday].mean(axis=1) for is_steadied, logits in versions.items()}
        margins = []
        for label in self._labels:
            logits = versions[label.is_steadied]
            own, rivals = _ranked(logits, label.own), _ranked(logits, label.rivals)
            best = own[:, :3].mean(axis=1)
            margins.append(
                [
                    best - rivals[:, :3].mean(axis=1),
                    own[:, : (len(label.own) + 1) // 2].mean(axis=1) - rivals[:, :40].mean(axis=1),
                    own.mean(axis=1) - typical[label.is_steadied],
                    best - rivals[:, 0],
                ]
            )
        return np.array(margins, np.float32).transpose(0, 2, 1)

    def suspicion(self, embedding: np.ndarray) -> float:
        """How much one image calls for a closer look."""
        return float(self.margins(embedding[None])[:, 0, :2].mean(axis=1).max())

    def everyday_level(self, embeddings: np.ndarray) -> np.ndarray:
        """The logit that a fitting description reaches on each image."""
        return _ranked(self.logits(embeddings), self._everyday)[:, :10].mean(axis=1)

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

    def _columns(self, texts: "list[str] | tuple[str, ...]") -> np.ndarray:
        return np.array([self._column[text] for text in texts], int)

    def _compile(self, label: Label, descriptions: tuple[str, ...]) -> _Columns:
        everyday = self._everyday
        # A user may look for something ordinary, such as a dog. The bank's dogs must not compete with it.
        shipped = {text for default in Policy.default().labels for text in default.descriptions}
        if written := [text for text in label.descriptions or (label.name,) if text not in shipped]:
            embed = self._models.sentences.embed_phrases
            likeness = embed(bank("everyday.txt")) @ embed(written).T
            everyday = everyday[likeness.max(axis=1) < _SAME_THING]
        rivals = np.union1d(everyday, self._columns(label.look_alikes))
        return _Columns(self._columns(descriptions), rivals, is_steadied=not shipped.isdisjoint(label.descriptions))


def _from_name(name: str) -> tuple[str, ...]:
    return name, f"a photo of {name}", f"a video frame showing {name}"


def _ranked(logits: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.sort(logits.take(columns, axis=1), axis=1)[:, ::-1]
