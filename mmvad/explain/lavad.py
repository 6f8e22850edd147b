"""The LAVAD steps (Zanella et al., CVPR 2024), on candidate events only: caption, clean, summarise, score, refine."""

from dataclasses import dataclass, field
from string import Template

import numpy as np
from scipy.special import expit, logit, softmax

from mmvad.detect.descriptions import Matcher
from mmvad.errors import ReplyError
from mmvad.explain.wording import quoted, sentences_of
from mmvad.media.lettering import without_lettering
from mmvad.media.picture import WHOLE, crop
from mmvad.models.graphs import unit
from mmvad.models.loaded import Models
from mmvad.scan import Scan
from mmvad.texts import prompt

_CAPTION_TOKENS = 32
_SUMMARY_TOKENS = 32
_NEIGHBOURS = 10


@dataclass
class Window:
    """One event's way through the steps."""

    seconds: list[int]
    """Where its frames were taken."""
    heard: list[str]
    captions: dict[str, int] = field(default_factory=dict)
    """Each sentence of the captioner's, and the second that it was written for."""
    summary: str = ""
    score: float | None = None


def frames_by_score(scores: np.ndarray, count: int) -> list[int]:
    """Evenly spaced along the running sum of the scores, as in Holmes-VAU, and always including the peak."""
    running = np.cumsum(scores + 0.1)
    places = np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])
    places[np.abs(places - scores.argmax()).argmin()] = scores.argmax()
    return sorted(set(places.tolist()))


def caption(window: Window, scan: Scan, models: Models, use_region: bool) -> None:
    """The captioner is never told the label: led, it invents weapons."""
    for second in window.seconds:
        region = scan.features.region_at(second) if use_region else None
        image = crop(without_lettering(scan.image_at(second)), region or WHOLE)
        reply = models.captioner.describe(image, prompt("caption.txt"), _CAPTION_TOKENS)
        window.captions |= dict.fromkeys(sentences_of(reply)[:3], second)


def summarise_and_score(
    window: Window, seconds: list[int], pool: list[str], scan: Scan, matcher: Matcher, models: Models
) -> None:
    """Each frame is described by its best match among all of the video's captions and the written descriptions."""
    texts, vectors = matcher.texts, matcher.vectors
    if pool:
        texts, vectors = [*texts, *pool], np.concatenate([vectors, models.vision.embed_texts(pool)])
    cleaned = [texts[at] for at in (scan.features.views[seconds] @ vectors.T).argmax(axis=1)]
    notes = [*(f"Seen: {text}." for text in dict.fromkeys(cleaned)), *window.heard]
    reply = models.language.write(Template(prompt("summarise.txt")).substitute(notes="\n".join(notes)), _SUMMARY_TOKENS)
    summary = next(iter(sentences_of(reply)), "")
    if not summary:
        raise ReplyError("the LLM gave an empty summary")
    window.score = models.language.yes_probability(Template(prompt("judge.txt")).substitute(summary=quoted(summary)))
    window.summary = summary


def refine(windows: list[Window], scan: Scan, models: Models) -> None:
    """Each window takes the scores of the summaries that fit its frames best."""
    scored = [window for window in windows if window.score is not None and window.seconds]
    if len(scored) > 1:
        scores = np.array([window.score for window in scored])
        looks = unit(np.array([scan.features.views[window.seconds].mean(axis=0) for window in scored]))
        logits = looks @ models.vision.embed_texts([one.summary for one in scored]).T * models.vision.logit_scale
        for window, row in zip(scored, logits, strict=True):
            nearest = np.argsort(-row)[:_NEIGHBOURS]
            window.score = float(np.clip(softmax(row[nearest] / 2) @ scores[nearest], 0, 1))


def combine(scores: np.ndarray, llm_score: float, weight: float) -> np.ndarray:
    """The LLM can raise a score but never lower it: its input includes words that the uploader chose."""
    return expit(logit(scores) + weight * np.clip(logit(llm_score), 0, 3))
