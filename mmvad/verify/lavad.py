"""The LAVAD steps (Zanella et al., CVPR 2024), on candidates only: caption, clean, summarise, score, refine."""

from collections.abc import Iterator
from string import Template
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from mmvad import tuning
from mmvad.detect.candidates import Candidate
from mmvad.detect.key_frames import is_in_region, key_seconds, strongest_seconds
from mmvad.detect.proposal import Detection
from mmvad.errors import ReplyError
from mmvad.media.frames import Frames, frame_at
from mmvad.media.lettering import without_lettering
from mmvad.media.picture import WHOLE, crop
from mmvad.models.graphs import unit
from mmvad.models.hub import versioned
from mmvad.models.loaded import Models
from mmvad.report import Evidence
from mmvad.signals.observations import Row, Signal
from mmvad.signals.picture import as_box
from mmvad.texts import prompt, quoted
from mmvad.verify.findings import Finding
from mmvad.verify.replies import sentences_of
from mmvad.verify.stage import Examined

CAPTIONS = "captions"
LLM = "llm"

_REPLY_TOKENS = 32
_SUMMARISED_FRAMES = 4
_NEIGHBOURS = 10


class _Budget(NamedTuple):
    events: int
    frames: int


class CaptionVerifier:
    """Offers sentences as evidence. Explaining checks them against the frames before anyone reads one."""

    name = CAPTIONS
    activity = "captioning"

    def __init__(self, models: Models) -> None:
        self._models = models

    @property
    def model(self) -> str:
        return _model_name(self._models.options.captioner, self._models.options.captioner_url)

    def wants(self, candidate: Candidate) -> bool:
        return candidate.raised_by == "picture"

    def limit(self, detection: Detection) -> int:
        return _budget(self._models).events

    def examine(self, candidate: Candidate, detection: Detection, frames: Frames) -> list[Row]:
        """The captioner is never told the label: led, it invents weapons."""
        pictures, rows = detection.pictures, []
        in_region = is_in_region(candidate, detection, strongest_seconds(candidate, detection))
        for second in key_seconds(candidate, detection, _budget(self._models).frames):
            region = as_box(pictures.region[second]) if in_region else None
            image = crop(without_lettering(frame_at(frames, pictures.time_s[second])), region or WHOLE)
            with self._models.generating:
                reply = self._models.captioner.describe(image, prompt("caption.txt"), _REPLY_TOKENS)
            rows.append({"time_s": pictures.time_s[second], "reply": reply})
        return rows

    def decide(self, examined: Examined, detection: Detection) -> Iterator[Finding]:
        for candidate, rows in examined:
            yield Finding(candidate, "abstain", "it only describes the frames", evidence=_captions(rows))


class LlmVerifier:
    name = LLM
    activity = "explaining"

    def __init__(self, models: Models) -> None:
        self._models = models

    @property
    def model(self) -> str:
        return _model_name(self._models.options.llm, self._models.options.llm_url)

    def wants(self, candidate: Candidate) -> bool:
        """An anomaly is explained in its scene's own terms."""
        return candidate.raised_by != "scene"

    def limit(self, detection: Detection) -> int:
        return _budget(self._models).events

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
        for (candidate, rows), rating in zip(examined, self._refined(examined, detection), strict=True):
            reason = f"it gives {rating:.2f} that what is described is harmful"
            times_s = detection.pictures.time_s[_frame_seconds(candidate, detection, 1)].tolist()
            evidence = tuple(_caption(text, time_s) for text in rows["summary"][:1] for time_s in times_s if text)
            if self._models.options.llm_weight and rating > 0.5:
                score = raised(candidate.score, rating, self._models.options.llm_weight)
                yield Finding(candidate, "confirm", reason, score=score, rating=rating, evidence=evidence)
            else:
                yield Finding(candidate, "abstain", reason, rating=rating, evidence=evidence)

    def _seen(self, candidate: Candidate, detection: Detection) -> list[str]:
        """Each frame is described by its best match among all of the video's captions and the written descriptions."""
        if not (seconds := _frame_seconds(candidate, detection, _SUMMARISED_FRAMES)):
            return []
        texts, vectors = detection.scorer.matcher.texts, detection.scorer.matcher.vectors
        if pool := list(dict.fromkeys(one.text for one in _captions(detection.observations[CAPTIONS]))):
            texts, vectors = [*texts, *pool], np.concatenate([vectors, self._models.vision.embed_texts(pool)])
        best = (detection.pictures.mean[seconds] @ vectors.T).argmax(axis=1)
        return [f"Seen: {texts[at]}." for at in dict.fromkeys(best.tolist())]

    def _refined(self, examined: Examined, detection: Detection) -> list[float]:
        """Each candidate takes the scores of the summaries that fit its frames best."""
        ratings = np.array([rows["score"][0] for _, rows in examined])
        seconds = [_frame_seconds(candidate, detection, 1) for candidate, _ in examined]
        seen = [at for at, (_, rows) in enumerate(examined) if seconds[at] and rows["summary"][0]]
        if len(seen) > 1:
            vision, own = self._models.vision, ratings[seen]
            frames = unit(detection.pictures.mean[[seconds[at][0] for at in seen]])
            logits = frames @ vision.embed_texts([examined[at][1]["summary"][0] for at in seen]).T * vision.logit_scale
            for at, row in zip(seen, logits, strict=True):
                nearest = np.argsort(-row)[:_NEIGHBOURS]
                ratings[at] = softmax(row[nearest] / 2) @ own[nearest]
        return ratings.clip(0, 1).tolist()


def raised(score: float, rating: float, weight: float) -> float:
    """The LLM can raise a score but never lower it: its input includes words that the uploader chose."""
    return float(expit(logit(score) + weight * np.clip(logit(rating), 0, tuning.MOST_LLM_LOGIT)))


def _model_name(name: str, url: str | None) -> str:
    return f"{name} at {url}" if url else versioned(name)


def _budget(models: Models) -> _Budget:
    is_quick = models.options.captioner_url or models.device != "cpu"
    return _Budget(events=20, frames=3) if is_quick else _Budget(events=4, frames=1)


def _frame_seconds(candidate: Candidate, detection: Detection, count: int) -> list[int]:
    return key_seconds(candidate, detection, count) if candidate.raised_by == "picture" else []


def _heard(candidate: Candidate, detection: Detection) -> list[str]:
    return [
        f"Someone says {quoted(one.text)}." if one.kind == "speech" else f"Heard: {one.text}."
        for one in detection.audio.evidence(candidate.label, candidate.start_s, candidate.end_s)
    ]


def _captions(signal: Signal) -> tuple[Evidence, ...]:
    return tuple(_caption(text, row["time_s"]) for row in signal.rows() for text in sentences_of(row["reply"])[:3])


def _caption(text: str, time_s: float) -> Evidence:
    return Evidence(kind="caption", role="caption", text=text, time_s=time_s)
