"""A labelled video."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from mmvad.policy import Policy
from mmvad.texts import plain

_HARMLESS = {
    "normal", "harmless", "clear", "none", "negative", "ok", "safe", "no", "false", "0", "nonviolence",
    "non_violence", "nonviolent", "non_violent", "nofight", "no_fight", "nonfight", "non_fight",
}  # fmt: skip
# The benchmarks' names for the default labels.
_SYNONYMS = {
    "fighting": "fight", "assault": "fight", "abuse": "fight", "violence": "fight", "arson": "fire",
    "roadaccidents": "crash", "accident": "crash", "burglary": "theft", "shoplifting": "theft", "stealing": "theft",
}  # fmt: skip

Interval = tuple[float, float]


@dataclass(frozen=True)
class Example:
    path: str
    labels: tuple[str, ...]
    """Empty for a harmless video."""
    group: str
    """Videos that share a scene or a source; never split between training and testing."""
    spans: tuple[Interval, ...] = ()
    """All of the anomalous time, where that is known."""
    moments: tuple[float, ...] = ()
    """Instants known to be anomalous; they say nothing about the rest."""
    masks: str = ""
    """A file or folder of per-frame pixel masks."""

    def anomalous_at(self, times_s: np.ndarray) -> np.ndarray:
        return np.any([np.zeros(len(times_s), bool), *((a <= times_s) & (times_s < b) for a, b in self.spans)], axis=0)

    def is_context(self, policy: Policy) -> bool:
        """Whether it is labelled only as a context, such as combat sport: neither harmful nor harmless."""
        return bool(self.labels) and set(self.labels) <= {context.name.casefold() for context in policy.contexts}


def label_names(text: str, policy: Policy) -> tuple[str, ...]:
    """The policy's names for the labels in a cell or a folder name."""
    known = {_plain(label.category): label.key for label in policy.labels if label.category} | {
        _plain(name): name.casefold()
        for name in [one.name for one in policy.labels] + [one.name for one in policy.contexts]
    }
    names = []
    for part in [text] if _plain(text) in known else re.split(r"[;,|]", text):
        name = _plain(part)
        if name in known or (
            name and name not in _HARMLESS and not name.startswith(("normal_", "testing_normal", "training_normal"))
        ):
            spellings = (name, name.removesuffix("s"), name.removesuffix("es"), _SYNONYMS.get(name, ""))
            names.append(next((known[one] for one in spellings if one in known), name.replace("_", " ")))
    return tuple(dict.fromkeys(names))


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", plain(name)).strip(" .").casefold())


def fold_of(group: str, folds: int) -> int:
    """A fold that depends on nothing but the group's name."""
    return int(hashlib.sha256(group.encode()).hexdigest(), 16) % folds
