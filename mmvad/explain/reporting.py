"""Report: the verdict on the whole video, with all that led to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mmvad.detect.audio import SOUND_EVENTS
from mmvad.detect.candidates import UNUSUAL
from mmvad.detect.head import PROPOSER
from mmvad.detect.proposal import SCORING, TYPED_LABELS, Detection
from mmvad.detect.specialists import CLASSES
from mmvad.detect.words import MEANING, PHRASES
from mmvad.explain.stage import Explanation
from mmvad.explain.summary import summarise
from mmvad.files import write_whole
from mmvad.media.frames import Frames, frame_at
from mmvad.media.picture import mark, to_jpeg
from mmvad.models.cache import digest
from mmvad.models.hub import versioned
from mmvad.models.loaded import Models
from mmvad.report import VERIFY, Event, Gap, KeyFrame, Report, Stage, TimelinePoint, Verdict
from mmvad.signals.looks import LOOKS
from mmvad.signals.picture import PICTURE
from mmvad.signals.scanner import DECODE, Scan
from mmvad.signals.scene.extractor import SCENE
from mmvad.signals.speech import SPEECH, transcript_of
from mmvad.signals.writing import SCREEN_TEXT, written_of
from mmvad.stages import StageLog, skipped
from mmvad.texts import prompts_digest
from mmvad.verify.captions import CAPTIONS
from mmvad.verify.llm import LLM
from mmvad.verify.participants import PARTICIPANTS
from mmvad.verify.phrases import ANSWERS
from mmvad.verify.story import STORY

# Without one of these, and with nothing found by the rest, a video counts as not analysed.
_ESSENTIAL = (DECODE, PICTURE, SCORING)
_SUBJECTS = {
    SCORING: "picture", SOUND_EVENTS: "sound", PHRASES: "words", TYPED_LABELS: "typed labels", SCENE: "learned scene",
    SCREEN_TEXT: "text on screen", CLASSES: "classifiers' labels", MEANING: "words",
}  # fmt: skip
_NOT_RUN = {SPEECH: skipped("turned off"), SCENE: skipped("none was given"), SCORING: skipped("there is no picture")}
_ROLES = {SPEECH: "speech", CAPTIONS: "captioner", LLM: "llm", PARTICIPANTS: "detector", STORY: "vqa", ANSWERS: "vqa"}


@dataclass(frozen=True)
class Analysis:
    """A report, with the values that it was made from. Its events are in the order of the candidates."""

    scan: Scan
    detection: Detection
    report: Report


def error_report(source: str, error: Exception | str, stages: dict[str, Stage] | None = None) -> Report:
    return Report(
        source=source,
        verdict="error",
        summary="The file was not analysed.",
        error=str(error),
        stages=stages or {DECODE: Stage(status="failed", reason=str(error))},
    )


def write_report(source: str, detection: Detection, explanation: Explanation) -> Report:
    observations, events = detection.observations, list(explanation.events)
    stages = _NOT_RUN | {**detection.stages, **explanation.stages}
    if not events and (failed := next((name for name in _ESSENTIAL if name in detection.failures), None)):
        return error_report(source, f"{detection.failures[failed]}.", stages)
    gaps = [*observations.gaps, *_failure_gaps(detection)]
    return Report(
        source=source,
        duration_s=observations.duration_s,
        verdict=_verdict(events, gaps),
        score=float(detection.timeline.max()),
        summary=summarise(events, gaps, explanation.scene),
        events=events,
        rejected=list(explanation.rejected),
        unexamined=gaps,
        sounds=list(detection.audio.sound_events),
        transcript=transcript_of(observations),
        written=written_of(observations),
        timeline=[
            TimelinePoint(start_s=second, end_s=observations.end_of(second), score=score)
            for second, score in enumerate(detection.timeline.tolist())
        ],
        stages=stages,
        labels=[label.name for label in detection.policy.labels] + [UNUSUAL.name] * bool(len(observations[SCENE])),
        models=_model_names(detection),
        prompts=prompts_digest(),
        policy=detection.policy.digest,
    )


def _failure_gaps(detection: Detection) -> list[Gap]:
    """A failed decoder notes its own gap, and what could not be verified is an event."""
    subjects = dict.fromkeys(_SUBJECTS.get(name, name) for name in detection.failures if name not in (DECODE, VERIFY))
    end_s = detection.observations.duration_s
    return [Gap(start_s=0, end_s=end_s, reason=f"a stage failed, so the {one} went unchecked") for one in subjects]


def keep_ids(detection: Detection, earlier: Sequence[Event]) -> Detection:
    """A candidate takes the id of an earlier event of its label that it overlaps, unless another has that id."""
    taken, known = {one.id for one in detection.candidates}, {event.id for event in earlier}
    candidates = []
    for one in detection.candidates:
        same = (old.id for old in earlier if old.label == one.label.name and one.overlaps(old.start_s, old.end_s))
        kept = one.id if one.id in known else next((old for old in same if old not in taken), one.id)
        taken.add(kept)
        candidates.append(replace(one, id=kept))
    return replace(detection, candidates=tuple(candidates))


def save_key_frames(report: Report, frames: Frames, folder: Path, models: Models) -> Report:
    """Writes each event's key frames as JPEG, with the region marked, and notes their paths."""
    stem, log = re.sub(r"[^\w-]", "_", Path(report.source).stem)[:40], StageLog()

    def saved(frame: KeyFrame) -> KeyFrame:
        path = folder / f"{stem}-{frame.time_s:.2f}s-{digest(report.source, frame.region)[:8]}.jpg"
        image = frame_at(frames, frame.time_s)
        image = models.detector.without_people(image) if models.options.obscure_people else image
        write_whole(path, to_jpeg(mark(image, frame.region)))
        return frame.model_copy(update={"path": str(path)})

    events = report.events
    with log.running("key_frames"):
        events = [event.model_copy(update={"key_frames": list(map(saved, event.key_frames))}) for event in events]
    return report.model_copy(update={"events": events, "stages": report.stages | log.stages()})


def _verdict(events: list[Event], gaps: list[Gap]) -> Verdict:
    if any(event.verdict == "flag" for event in events):
        return "flag"
    return "review" if events or gaps else "clear"


def _model_names(detection: Detection) -> dict[str, str]:
    models, ran = detection.scorer.models, {name for name, stage in detection.stages.items() if stage.status == "ran"}
    scorer, names = detection.scorer, {}
    if SCORING in ran:
        names["vision"] = f"{models.vision.checkpoint} ({models.vision.precision})"
        names["head"] = scorer.head.digest if scorer.head and scorer.trained(PROPOSER) else "zero-shot"
    if VERIFY in ran:
        names[VERIFY] = detection.observations[LOOKS].model
    if SOUND_EVENTS in ran:
        names["sound"] = str(models.sound.checkpoint)
    if PHRASES in ran:
        names["sentences"] = models.options.sentence_model
    if MEANING in ran:
        names[MEANING] = versioned(models.options.meaning_model)
    names |= {f"classifier of {one.name}": one.classifier for one in detection.policy.labels if one.classifier}
    verifiers = {check.verifier for one in detection.candidates + detection.rejected for check in one.checks}
    named = verifiers | ran & {SPEECH, SCREEN_TEXT, ANSWERS}
    signals = (name for name in detection.observations.signals if name in named)
    return names | {_ROLES.get(name, name): detection.observations[name].model for name in signals}
