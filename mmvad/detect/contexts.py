"""Where a context, such as combat sport, holds for a label."""

import numpy as np

from mmvad import tuning
from mmvad.detect.calibration import review_band
from mmvad.detect.descriptions import Matcher
from mmvad.detect.scenes import Scenes
from mmvad.policy import Policy
from mmvad.signals.picture import FrameEmbeddings

NO_CONTEXT = -1


def find_contexts(
    pictures: FrameEmbeddings, scenes: Scenes, matcher: Matcher, causal: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Labels by seconds: an index into the policy's contexts, and the scores that contexts raise by themselves."""
    policy = matcher.policy
    over_everyday, over_labels = (
        scenes.average(lead, pictures.whole, tuning.CONTEXT_REACH_S, tuning.SMOOTHING_RAMP, causal)
        for lead in matcher.context_leads(pictures.mean)
    )
    found = np.full((len(policy.labels), len(pictures.whole)), NO_CONTEXT)
    best_lead, raised = np.zeros(found.shape), np.zeros(found.shape)
    for index, context in enumerate(policy.contexts):
        for row, label in enumerate(policy.labels):
            lead = np.minimum(over_everyday[index] - tuning.CONTEXT_LEAD, over_labels[index, row] + tuning.CONTEXT_LEAD)
            lead *= context.applies_to(label)
            found[row, lead > best_lead[row]] = index
            best_lead[row] = np.maximum(best_lead[row], lead)
            if context.counts_as and label == policy.label_called(context.counts_as):
                strength = (over_everyday[index] - tuning.CONTEXT_RAISING_LEAD) / tuning.CONTEXT_RAISING_SPAN
                raised[row] = np.maximum(raised[row], review_band(strength))
    return found, raised


def has_effect(contexts: np.ndarray, policy: Policy, effect: str) -> np.ndarray:
    return np.isin(contexts, [index for index, context in enumerate(policy.contexts) if context.effect == effect])
