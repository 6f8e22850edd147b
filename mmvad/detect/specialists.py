"""Labels that an image classifier scores, on the frames that the scan sampled."""

from dataclasses import replace

import numpy as np

from mmvad.media.frames import Frames, frame_at
from mmvad.models.hub import versioned
from mmvad.models.loaded import Models
from mmvad.policy import Label, Policy
from mmvad.signals.observations import Observations, Row, Signal
from mmvad.signals.picture import PICTURE
from mmvad.stages import Progress, StageLog

CLASSES = "classes"


def with_classes(
    observations: Observations, policy: Policy, models: Models, frames: Frames, log: StageLog, progress: Progress
) -> Observations:
    """Adds the rows that are missing. One classifier's failure costs only its own."""
    rows: list[Row] = []
    missing, failed = unclassified(observations, policy), set()
    for done, (sample, labels) in enumerate(missing):
        progress("classifying", done / len(missing))
        image = None
        for label in (one for one in labels if one not in failed):
            assert label.classifier
            failed.add(label)
            with log.running(CLASSES):
                image = frame_at(frames, sample["time_s"]) if image is None else image
                name, score = models.classifier(label.classifier).best_of(image, label.classes)
                rows.append({"start_s": sample["start_s"], "end_s": sample["end_s"]})
                rows[-1] |= {"asked": _asked(label), "name": name, "score": score}
                failed.remove(label)
    if not rows:
        return observations
    return observations.with_signal(CLASSES, Signal.of(CLASSES, observations[CLASSES].rows() + rows))


def unclassified(observations: Observations, policy: Policy) -> list[tuple[Row, list[Label]]]:
    """The samples that lack a row, each with the labels that want one."""
    done = {label: set(classes_of(observations, label)["start_s"]) for label in policy.labels if label.classifier}
    samples = observations[PICTURE].rows() if done else []
    wanted = ((one, [label for label, starts in done.items() if one["start_s"] not in starts]) for one in samples)
    return [(sample, labels) for sample, labels in wanted if labels]


def classes_of(observations: Observations, label: Label) -> Signal:
    signal = observations[CLASSES]
    return signal.where(signal["asked"] == _asked(label)) if len(signal) and label.classifier else Signal()


def class_scores(observations: Observations, policy: Policy) -> np.ndarray:
    """Labels by seconds. A row holds for as long as its sample does."""
    pictures, scores = observations[PICTURE], np.zeros((len(policy.labels), observations.seconds))
    for row, label in enumerate(policy.labels):
        if len(own := classes_of(observations, label)):
            by_start = dict(zip(own["start_s"], own["score"], strict=True))
            column = np.array([by_start.get(start_s, 0.0) for start_s in pictures["start_s"]])
            samples = replace(pictures, columns={**pictures.columns, "score": column})
            scores[row] = samples.by_second("score", observations.seconds, 0.0)
    return scores


def _asked(label: Label) -> str:
    return f"{versioned(label.classifier or '')}: {', '.join(sorted(label.classes))}"
