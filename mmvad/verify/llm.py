"""LAVAD's text steps (Zanella et al., CVPR 2024), on events only: clean the captions, summarise, score, refine."""

from collections.abc import Iterator
from string import Template

import numpy as np
from scipy.special import softmax

from mmvad.detect.candidates import Candidate
from mmvad.detect.key_frames import key_moments
from mmvad.detect.proposal import Detection
from mmvad.errors import ReplyError
from mmvad.media.frames import Frames
from mmvad.models.graphs import unit
from mmvad.models.hub import versioned
from mmvad.models.loaded import Models
from mmvad.signals.observations import Row
from mmvad.texts import prompt, quoted
from mmvad.verify.findings import Finding, moved
from mmvad.verify.replies import sentences_of
from mmvad.verify.stage import Examined

LLM = "llm"

_REPLY_TOKENS = 32
_NEIGHBOURS = 10


class LlmVerifier:
    """It can raise a score but never lower it: its input includes words that the uploader chose."""

    name = LLM
    activity = "judging"

    def __init__(self, models: Models) -> None:
        self._models = models

    @property
    def model(self) -> str:
        return versioned(self._models.options.llm_name or "", self._models.options.llm_url)

    def wants(self, candidate: Candidate) -> bool:
        """An anomaly is explained in its scene's own terms."""
        return bool(self.model) and candidate.raised_by != "scene"

    def examine(self, candidate: Candidate, detection: Detection, frames: Frames) -> list[Row]:
        notes = "\n".join([*self._seen(candidate, detection), *_heard(candidate, detection)])
        with self._models.generating:
            reply = self._models.language.write(
                Template(prompt("summarise.txt")).substitute(notes=notes), _REPLY_TOKENS
            )
            if not (summary := next(iter(sentences_of(reply)), "")):
                raise ReplyError("the LLM gave an empty summary")
            question = Template(prompt("judge.txt")).substitute(summary=quoted(summary))
            return [{"summary": summary, "score": self._models.language.yes_probability(question)}]

    def decide(self, examined: Examined, detection: Detection) -> Iterator[Finding]:
        weight = self._models.options.llm_weight
        for (candidate, _), rating in zip(examined, self._refined(examined, detection), strict=True):
            reason = f"it gives {rating:.2f} that what is described is harmful"
            if weight and rating > 0.5:
                yield Finding(candidate, "confirm", reason, moved(candidate.score, rating, weight), rating)
            else:
                yield Finding(candidate, "abstain", reason, rating=rating)

    def _seen(self, candidate: Candidate, detection: Detection) -> list[str]:
        """The captioner's checked sentences; without any, the written description that fits each key frame best."""
        texts = [one.text for one in candidate.evidence if one.kind == "caption"]
        if not texts and candidate.raised_by == "picture":
            matcher, seconds = detection.scorer.matcher, [one.second for one in key_moments(candidate, detection)]
            texts = [matcher.texts[at] for at in matcher.logits(detection.pictures.mean[seconds]).argmax(axis=1)]
        return [f"Seen: {text}." for text in dict.fromkeys(texts)]

    def _refined(self, examined: Examined, detection: Detection) -> list[float]:
        """Each candidate takes the scores of the summaries that fit its frames best."""
        ratings = np.array([rows["score"][0] for _, rows in examined])
        seen = [at for at, (one, rows) in enumerate(examined) if one.raised_by == "picture" and rows["summary"][0]]
        if len(seen) > 1:
            vision, own = self._models.vision, ratings[seen]
            frames = unit(detection.pictures.mean[[examined[at][0].peak for at in seen]])
            logits = frames @ vision.embed_texts([examined[at][1]["summary"][0] for at in seen]).T * vision.logit_scale
            for at, row in zip(seen, logits, strict=True):
                nearest = np.argsort(-row)[:_NEIGHBOURS]
                ratings[at] = softmax(row[nearest] / 2) @ own[nearest]
        return ratings.clip(0, 1).tolist()


def _heard(candidate: Candidate, detection: Detection) -> list[str]:
    return [
        f"Someone says {quoted(one.text)}." if one.kind == "speech" else f"Heard: {one.text}."
        for one in detection.audio.evidence(candidate.label, candidate.start_s, candidate.end_s)
        if one.kind in ("speech", "sound")
    ]
