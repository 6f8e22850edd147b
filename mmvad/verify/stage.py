"""Run verifiers over a video's events. What they see is stored as a signal, so no event is examined twice."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from mmvad.detect.candidates import Candidate
from mmvad.detect.proposal import Detection
from mmvad.media.frames import Frames
from mmvad.signals.observations import Row, Signal
from mmvad.stages import Progress, StageLog, skipped
from mmvad.verify.findings import Finding, revise

Examined = Sequence[tuple[Candidate, Signal]]

_EVENTS_PER_MINUTE = 4


class Verifier(Protocol):
    name: str
    """Of its stage, and of its signal."""
    activity: str
    """As a progress bar names it."""

    @property
    def model(self) -> str:
        """Empty where none was named. It then wants nothing, though what an earlier one stored still counts."""

    def wants(self, candidate: Candidate) -> bool: ...

    def examine(self, candidate: Candidate, detection: Detection, frames: Frames) -> Sequence[Row]:
        """The costly part: at least one row of what its model makes of the frames."""

    def decide(self, examined: Examined, detection: Detection) -> Iterable[Finding]:
        """The cheap part, which runs again from the stored rows whenever the policy changes."""


def verify(
    detection: Detection,
    verifiers: Sequence[Verifier],
    frames: Frames | None,
    progress: Progress,
    why_not: str,
) -> Detection:
    """Without frames, only stored rows count. A verifier that fails leaves the candidates as they were."""
    for verifier in verifiers:
        log = StageLog()
        if frames:
            detection = _examined(detection, verifier, frames, log, progress)
        signal = detection.observations[verifier.name]
        examined = [(one, rows) for one in detection.candidates if len(rows := _rows_about(one, signal))]
        wanted = sum(map(verifier.wants, detection.candidates))
        if examined:
            if len(examined) < wanted:
                log.notes[verifier.name] = f"on {len(examined)} of {wanted} events"
            with log.running(verifier.name):
                detection = revise(detection, verifier.name, verifier.decide(examined, detection))
        stage = log.stages().get(verifier.name) or skipped(_why_idle(verifier, why_not if wanted else None))
        detection = replace(detection, stages={**detection.stages, verifier.name: stage})
    return detection


def unexamined(detection: Detection, verifier: Verifier) -> list[Candidate]:
    """The strongest of those that it wants, of which its present model has stored nothing."""
    signal = _own_signal(detection, verifier)
    wanted = sorted(filter(verifier.wants, detection.candidates), key=lambda one: -one.score)
    limit = _EVENTS_PER_MINUTE * (1 + detection.observations.seconds // 60)
    return [one for one in wanted[:limit] if not len(_rows_about(one, signal))]


def _why_idle(verifier: Verifier, why_not: str | None) -> str:
    return (why_not or "no event needs it") if verifier.model else "no model was named"


def _examined(detection: Detection, verifier: Verifier, frames: Frames, log: StageLog, progress: Progress) -> Detection:
    waiting, rows = unexamined(detection, verifier), []
    for done, candidate in enumerate(waiting):
        progress(verifier.activity, done / len(waiting))
        about = {"start_s": candidate.start_s, "end_s": candidate.end_s, "label": candidate.label.weights_key}
        with log.running(verifier.name):
            rows += [about | row for row in verifier.examine(candidate, detection, frames)]
        if log.errors:
            break
    own, stored = _own_signal(detection, verifier), detection.observations[verifier.name]
    # Another model's rows give way only to a full set.
    if not rows or (log.errors and len(stored) > len(own)):
        return detection
    signal = Signal.of(verifier.model, own.rows() + rows)
    return replace(detection, observations=detection.observations.with_signal(verifier.name, signal))


def _own_signal(detection: Detection, verifier: Verifier) -> Signal:
    return detection.observations.made_by(verifier.name, verifier.model)


def _rows_about(candidate: Candidate, signal: Signal) -> Signal:
    during = signal.during(candidate.start_s, candidate.end_s)
    return during.where(during["label"] == candidate.label.weights_key) if len(during) else during
