"""Learn a camera's normal from its footage, with or without anomalies in it."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from scipy.special import expit, logit

from mmvad import tuning
from mmvad.analyzer import Analyzer
from mmvad.detect.calibration import REVIEW_SCORE
from mmvad.detect.candidates import stretches
from mmvad.detect.runs import runs
from mmvad.errors import MediaError, UsageError
from mmvad.explain.anomalies import phrase_of
from mmvad.media.picture import from_jpeg, to_jpeg
from mmvad.media.process import read_media
from mmvad.media.tracks import Picture
from mmvad.report import Hit
from mmvad.signals.scene.anomalies import region_around, strongest_anomaly
from mmvad.signals.scene.file import Rules, Scene, TopSpeeds
from mmvad.signals.scene.memory import ZONES, Memory, Patches, patches_of, peak
from mmvad.signals.scene.naming import SOMETHING, name_thing
from mmvad.stages import Progress, no_progress
from mmvad.training.research.frame_folders import as_videos

_LEAST_SECONDS = 10
_MOST_SECONDS = 3000
_MOST_NAMED = 60


@dataclass(frozen=True)
class Second:
    source: str
    second: int
    steps: list[Patches]
    jpeg: bytes


def learn_scene(
    paths: Iterable[str | os.PathLike[str]],
    analyzer: Analyzer,
    unlabelled: bool = False,
    progress: Progress = no_progress,
) -> Scene:
    """With `unlabelled`, the footage may itself hold anomalies."""
    seconds = _read(paths, progress, _MOST_SECONDS)
    progress("learning", None)
    normal = _likely_normal(seconds) if unlabelled else seconds
    scene = _fit(normal)
    return replace(scene, rules=scene.rules.model_copy(update={"usually_seen": _usual_things(normal, analyzer)}))


def rank_unusual(
    paths: Iterable[str | os.PathLike[str]], analyzer: Analyzer, k: int = 10, progress: Progress = no_progress
) -> list[Hit]:
    """The most unusual moments of one camera's footage, with no labels."""
    seconds = _read(paths, progress)
    scene = _fit(_likely_normal(seconds[:: len(seconds) // _MOST_SECONDS + 1]))
    found = []
    for _, group in groupby(seconds, lambda one: one.source):
        own = list(group)
        anomalies = [strongest_anomaly(one.steps, scene) for one in own]
        track = np.array([anomaly.score for anomaly in anomalies])
        # A video with no unusual stretch is ranked by its most unusual second.
        for start, stop in stretches(track) or [(int(track.argmax()), int(track.argmax()) + 1)]:
            at = start + int(track[start:stop].argmax())
            # The moment is the part near the peak, not the mildly unusual seconds around it.
            near = runs(track >= min(track[at], expit(logit(track[at]) / 2)))
            first, last = next(run for run in near if run[0] <= at < run[1])
            found.append((anomalies[at], own[at], own[first].second, own[last - 1].second + 1))
    hits = []
    for anomaly, one, start_s, end_s in sorted(found, key=lambda moment: -moment[0].score)[:k]:
        why = "Within the usual range."
        if anomaly.region and anomaly.score >= REVIEW_SCORE:
            thing = name_thing(from_jpeg(one.jpeg), anomaly.region, analyzer.models.vision)
            why = f"{thing.capitalize()}, {phrase_of(vars(anomaly))}."
        hits.append(Hit(source=one.source, start_s=start_s, end_s=end_s, score=anomaly.score, why=why))
    return hits


def _read(paths: Iterable[str | os.PathLike[str]], progress: Progress, most: float = np.inf) -> list[Second]:
    """Past `most` seconds, the footage is thinned evenly."""
    files, seconds, stride, count = as_videos(paths), [], 1, 0
    for done, file in enumerate(files):
        before = None
        try:
            for item in read_media(file, cells=True):
                progress("watching", done / len(files))
                if isinstance(item, Picture) and item.cells:
                    if (count := count + 1) % stride == 0:
                        steps = list(map(patches_of, item.cells, [before, *item.cells], strict=False))
                        seconds.append(Second(file, item.second, steps, to_jpeg(item.image, 70)))
                    before = item.cells[-1]
                if len(seconds) > most:
                    seconds, stride = seconds[::2], stride * 2
        except MediaError as error:
            raise MediaError(f"{file}: {error}") from None
    if len(seconds) < _LEAST_SECONDS:
        raise UsageError(f"A scene needs at least {_LEAST_SECONDS} seconds of video, and minutes are better; add more.")
    return seconds


def _fit(seconds: list[Second], within: float = tuning.NORMAL_SHARE) -> Scene:
    """Limits are set so that this share of the seconds lies within them."""
    memory = Memory.fit([step for one in seconds for step in one.steps])
    # Limits come from each half as the other half's memory sees it: new footage surprises more than seen footage.
    halves = seconds[: len(seconds) // 2], seconds[len(seconds) // 2 :]
    surprises = []
    for learned, other in (halves, halves[::-1]):
        partial = Memory.fit([step for one in learned for step in one.steps])
        surprises += [
            np.median([list(map(peak, partial.surprises(step))) for step in one.steps], axis=0) for one in other
        ]
    memory = replace(memory, limits=np.maximum(np.quantile(surprises, within, axis=0), 0.5) * tuning.SCENE_HEADROOM)

    speeds = [
        [np.median([peak(step.speeds[step.zones // ZONES[1] == band]) for step in one.steps]) for band in range(3)]
        for one in seconds
    ]
    edges = np.quantile(speeds, within, axis=0)
    top, middle, bottom = np.round(
        np.maximum(edges, max(tuning.BORROWED_SPEED_SHARE * edges.max(), tuning.SLOWEST_SPEED)) * 100, 1
    ).tolist()
    return Scene(Rules(top_speed=TopSpeeds(top=top, middle=middle, bottom=bottom)), memory)


def _likely_normal(seconds: list[Second]) -> list[Second]:
    """Self-training, as in SDOR and GCL: learn from the calmer part, then let the result choose that part again."""
    moving = [one for one in seconds if any(len(step.rows) for step in one.steps)]
    if len(moving) < _LEAST_SECONDS:
        return seconds
    scores = np.array([np.median([peak(step.speeds) for step in one.steps]) for one in moving])
    chosen = scores <= np.quantile(scores, tuning.CALMEST_SHARE)
    for _ in range(tuning.SELF_TRAINING_ROUNDS):
        scene = _fit([one for one, kept in zip(moving, chosen, strict=True) if kept], within=tuning.BULK_SHARE)
        chosen |= np.array([strongest_anomaly(one.steps, scene).score < REVIEW_SCORE for one in moving])
    return [one for one, kept in zip(moving, chosen, strict=True) if kept]


def _usual_things(seconds: list[Second], analyzer: Analyzer) -> tuple[str, ...]:
    names: Counter[str] = Counter()
    for one in seconds[:: len(seconds) // _MOST_NAMED + 1]:
        step = one.steps[len(one.steps) // 2]
        if region := region_around(step, step.speeds):
            names[name_thing(from_jpeg(one.jpeg), region, analyzer.models.vision)] += 1
    return tuple(name for name, count in names.most_common() if name != SOMETHING and count > names.total() / 20)
