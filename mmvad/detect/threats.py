"""The shipped threat classifier: on frozen models, a linear filter, then a support vector machine for what passes."""

from functools import cache
from importlib.resources import files

import numpy as np
import safetensors.numpy
from scipy.special import expit

from mmvad import tuning
from mmvad.models.loaded import Models
from mmvad.options import Options

THREAT = "threat"
WEIGHTS_FILE = "threats.safetensors"
# The support vectors are stored as int8, in this many steps for each standard deviation.
STEPS = 16

_STATEMENT = "The speaker threatens violence."


def knows_threats(options: Options) -> bool:
    """The weights belong to the default models."""
    return (options.sentence_model, options.meaning_model) == (Options.sentence_model, Options.meaning_model)


def may_be_threats(embeddings: np.ndarray) -> np.ndarray:
    return _logits("filter", embeddings) >= tuning.POSSIBLE_THREAT


def threat_probability(sentence: str, embedding: np.ndarray, models: Models) -> float:
    doubt = tuning.THREAT_DOUBT_WEIGHT * min(models.entailment.judge(sentence, _STATEMENT).logit, 0)
    weights = _weights()
    features = (threat_features(sentence, embedding, models) - weights["mean"]) / weights["scale"]
    distances = np.square(weights["support"] / np.float32(STEPS) - features).mean(axis=1)
    return float(expit(_logits("judge", np.exp(-distances)) + doubt))


def threat_features(sentence: str, embedding: np.ndarray, models: Models) -> np.ndarray:
    return np.r_[embedding, models.entailment.judge(sentence, _STATEMENT).features]


def _logits(name: str, features: np.ndarray) -> np.ndarray:
    """The bias is the last weight."""
    weights = _weights()[name]
    return np.einsum("...f,f->...", features, weights[:-1]) + weights[-1]


@cache
def _weights() -> dict[str, np.ndarray]:
    return safetensors.numpy.load((files("mmvad.weights") / WEIGHTS_FILE).read_bytes())
