"""Check a model's sentences against the frames before anyone reads them."""

import numpy as np

from mmvad import tuning
from mmvad.detect.calibration import FLAG_SCORE
from mmvad.detect.candidates import Candidate
from mmvad.detect.key_frames import strongest_seconds
from mmvad.detect.proposal import Detection
from mmvad.explain.evidence import visual_score
from mmvad.explain.wording import claims_unknowable, makes_light, names_weapon
from mmvad.report import Evidence

_FEWEST_WORDS = 4
_MOST_QUOTED = 2


def believable_captions(candidate: Candidate, detection: Detection) -> list[Evidence]:
    """The best first; no more than there are captioned frames."""
    captions = [one for one in candidate.evidence if one.kind == "caption"]
    # Small captioners go wrong after their first clause, so that competes by itself too.
    offered = {text: one for one in reversed(captions) for text in (one.text, _first_clause(one.text))}
    if not (texts := [text for text in offered if _is_sayable(text, candidate, detection)]):
        return []
    margins = leads(texts, detection, strongest_seconds(candidate, detection))
    margins -= [tuning.CAPTION_LEAD_PER_CLAUSE * text.count(", ") for text in texts]
    distinct: dict[str, Evidence] = {}
    for margin, text in sorted(zip(margins, texts, strict=True), reverse=True):
        if margin > tuning.CAPTION_LEAD:
            distinct.setdefault(_first_clause(text), offered[text].model_copy(update={"text": text}))
    return list(distinct.values())[: min(_MOST_QUOTED, len({one.time_s for one in captions}))]


def leads(sentences: list[str], detection: Detection, seconds: np.ndarray | list[int]) -> np.ndarray:
    """In logits, how much better each sentence fits these seconds than the best written description does."""
    vision, views = detection.scorer.models.vision, detection.pictures.mean[seconds]
    logits = vision.embed_texts(sentences) @ views.T * vision.logit_scale
    return (logits - detection.scorer.matcher.logits(views).max(axis=1)).mean(axis=1)


def _is_sayable(text: str, candidate: Candidate, detection: Detection) -> bool:
    label, scorer = candidate.label, detection.scorer
    if (
        text in scorer.matcher.texts
        or claims_unknowable(text)
        or makes_light(text)
        or len(text.split()) < _FEWEST_WORDS
    ):
        return False
    if names_weapon(text) and not (label.shows_weapon and visual_score(candidate, detection) >= FLAG_SCORE):
        return False
    about = scorer.models.sentences.embed_phrases(label.descriptions or (label.name,))
    return bool((about @ scorer.models.sentences.embed([_first_clause(text)])[0]).max() >= tuning.ON_TOPIC_COSINE)


def _first_clause(text: str) -> str:
    return text.partition(", ")[0]
