"""Score every label at every second of a video: on the scan alone, and again with the verifier's looks."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit

from mmvad.detect.audio import AudioScores
from mmvad.detect.calibration import finite_logit
from mmvad.detect.contexts import find_contexts
from mmvad.detect.cues import Cues, gather_cues, with_looks
from mmvad.detect.descriptions import Matcher
from mmvad.detect.head import PROPOSER, VERIFIER, Head
from mmvad.detect.ranker import Ranker
from mmvad.detect.scenes import Scenes
from mmvad.detect.scores import Glance, Rating
from mmvad.detect.specialists import class_scores
from mmvad.models.loaded import Models
from mmvad.policy import Policy
from mmvad.signals.looks import Looks
from mmvad.signals.motion import motion_of
from mmvad.signals.observations import Observations
from mmvad.signals.picture import FrameEmbeddings

# Before a model that typed labels need, and that could not be loaded, is tried again.
_RETRY_S = 60


class Scorer:
    """One policy, ready to score. It loads each encoder only for a video that needs it."""

    def __init__(self, policy: Policy, models: Models, head: Head | None) -> None:
        self.policy = policy
        self.models = models
        self.head = head
        self._matchers: dict[str, tuple[Matcher, float]] = {}

    @property
    def matcher(self) -> Matcher:
        return self._matcher("vision")

    @property
    def look_matchers(self) -> tuple[Matcher, Matcher]:
        return self._matcher("large_vision"), self._matcher("video")

    def prepare(self, verifying: bool) -> None:
        """Encodes the descriptions now rather than on first use."""
        for encoder in ("vision", *("large_vision", "video") * verifying):
            self._matcher(encoder)

    def encoders(self, stage: str) -> str:
        encoders = (self.models.vision,) if stage == PROPOSER else (self.models.large_vision, self.models.video)
        return " ".join(one.checkpoint.fingerprint for one in encoders)

    def trained(self, stage: str) -> Ranker | None:
        """None also where the head was trained on other encoders."""
        ranker = self.head.rankers.get(stage) if self.head and (stage == PROPOSER or self.trained(PROPOSER)) else None
        return ranker if ranker and ranker.card.encoders == self.encoders(stage) else None

    def zero_shot_rankers(self) -> dict[str, Ranker]:
        return {stage: Ranker.zero_shot(stage, self.encoders(stage)) for stage in (PROPOSER, VERIFIER)}

    def glance(self, observations: Observations, pictures: FrameEmbeddings, audio: AudioScores, causal: bool) -> Glance:
        """With `causal`, no second's score depends on a later picture."""
        # Footage that looks alike across a cut may be the incident's own lead-in, which sets it off, or padding,
        # which would hide it. So it is scored both ways, and the higher score counts.
        scenes = Scenes.of(pictures.whole)
        shots = scenes.split_at(motion_of(observations, "cut") > 0)
        divisions = (shots, scenes) if (shots.starts != scenes.starts).any() else (scenes,)
        cues = tuple(gather_cues(observations, pictures, audio, self.matcher, one, causal) for one in divisions)
        ranker, labels = self.trained(PROPOSER) or Ranker.zero_shot(PROPOSER), self.policy.labels
        margin = (cues[0]["whole_best"] + cues[0]["crop_best"]) / 2
        rating = _rated(cues, partial(ranker.scores, labels=labels, stage=PROPOSER, causal=causal), margin)
        shifts = self.head.corrections.shifts(pictures, labels) if self.head and self.trained(PROPOSER) else 0 * margin
        contexts = find_contexts(pictures, shots, self.matcher, causal)
        return Glance(rating, cues, shifts, *contexts, shots, class_scores(observations, self.policy))

    def verified(self, glance: Glance, looks: Looks) -> Rating:
        cues, labels = tuple(with_looks(one, looks, *self.look_matchers) for one in glance.cues), self.policy.labels
        trained = self.trained(VERIFIER)
        scores = partial((trained or Ranker.zero_shot(VERIFIER)).scores, labels=labels, stage=VERIFIER)
        rating = _rated(cues, scores, cues[0]["large_best"])
        if trained or not (self.head and self.trained(PROPOSER)):
            return rating
        # A head that only proposes still has its say, and the whole of it on labels that no words describe.
        share = np.array([[1 if label.name in self.head.added_labels else 0.5] for label in labels])
        with_audio, alone = (
            expit(share * finite_logit(own) + (1 - share) * finite_logit(other))
            for own, other in zip(glance.rating[:2], rating[:2], strict=True)
        )
        return Rating(with_audio, alone, rating.margin)

    def note(self, stage: str, cues: Cues) -> str | None:
        """Any reservation about this stage's scores."""
        if ranker := self.trained(stage):
            lost = ", ".join(name for name in ranker.card.inputs if stage == PROPOSER and name not in cues.values)
            return f"the head was trained with inputs that are gone ({lost}); train it again" if lost else None
        if stage == VERIFIER:
            is_half_trained = self.trained(PROPOSER)
            return "the head was not trained to verify with these models; train it again" if is_half_trained else None
        why = f"the head was trained on {self.head.encoder}, not this encoder" if self.head else "no head was chosen"
        return f"zero-shot and roughly calibrated: {why}"

    def _matcher(self, encoder: str) -> Matcher:
        matcher, made_at = self._matchers.get(encoder, (None, 0.0))
        if not matcher or (matcher.failure and time.monotonic() > made_at + _RETRY_S):
            matcher = Matcher(self.policy, self.models, getattr(self.models, encoder))
            self._matchers[encoder] = matcher, time.monotonic()
        return matcher


def _rated(divisions: tuple[Cues, ...], scores: Callable[[Cues], np.ndarray], margin: np.ndarray) -> Rating:
    with_audio = np.max([scores(cues) for cues in divisions], axis=0)
    return Rating(with_audio, np.max([scores(cues.without_audio()) for cues in divisions], axis=0), margin)
