"""The scan: one decoding pass, which feeds every extractor."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from mmvad.errors import MediaError, ModelError
from mmvad.media.decoder import Finished, Opened
from mmvad.media.frames import FileFrames, Frames
from mmvad.media.process import read_media
from mmvad.media.subtitles import Cue
from mmvad.media.tracks import SLIVER_S, Picture, Sound
from mmvad.report import Gap, Stage
from mmvad.signals.extractor import Extractor
from mmvad.signals.observations import NO_TRACK, UNFINISHED, Observations, Signal
from mmvad.signals.scene.extractor import SCENE
from mmvad.stages import Progress, StageLog, skipped

DECODE = "decode"

_WITHOUT = {Picture: "there is no picture", Sound: "there is no sound track", Cue: "there are no subtitles"}


@dataclass(frozen=True)
class Scan:
    source: str
    observations: Observations
    frames: Frames | None = None
    """Without them, verifiers have only their stored results."""
    is_live: bool = False
    """Part of a stream, where no second's score may depend on a later picture."""


def still_needed(extractors: Sequence[Extractor], stored: Mapping[str, str]) -> list[Extractor]:
    """`stored` gives the model of each signal that a video already has."""

    def is_done(extractor: Extractor, model: str) -> bool:
        return model == NO_TRACK or (model != UNFINISHED and extractor.accepts(model))

    return [one for one in extractors if not is_done(one, stored.get(one.name, UNFINISHED))]


def scan_file(path: str, extractors: Sequence[Extractor], known: Observations | None, progress: Progress) -> Scan:
    """Adds to `known` only the signals that it lacks. Raises MediaError where nothing at all can be read."""
    progress("opening", None)
    frames = FileFrames.of(path)
    needed = still_needed(extractors, {name: one.model for name, one in known.signals.items()} if known else {})
    observations = known if known and not needed else _merged(known, _observe(path, needed, progress))
    return Scan(path, observations, replace(frames, seek_points=observations.seek_points))


def _observe(path: str, extractors: Sequence[Extractor], progress: Progress) -> Observations:
    scanner, claimed_s, end = Scanner(extractors), 0.0, None
    with closing(read_media(path, cells=any(one.name == SCENE for one in extractors))) as items:
        while item := _next(items, scanner.log):
            if isinstance(item, Opened):
                claimed_s = item.claimed_s or 0
            elif isinstance(item, Finished):
                end = item
            else:
                scanner.add([item])
                progress("scanning", min(item.second / claimed_s, 1) if claimed_s else None)
    if not end:
        if not (read_s := max(scanner.seconds.values())):
            raise scanner.log.errors[DECODE]
        rest = Gap(start_s=read_s, end_s=max(claimed_s, read_s + 1), reason="the rest could not be decoded")
        end = Finished(read_s, 0, [rest])
    scanner.finish(end.picture_end_s)
    seconds = max(1, math.ceil(end.duration_s - SLIVER_S), scanner.seconds[Picture])
    return Observations(end.duration_s, seconds, scanner.signals(), tuple(end.gaps), scanner.stages(), end.seek_points)


def _next(items: Any, log: StageLog) -> Any:
    with log.running(DECODE):
        return next(items, None)


def _merged(known: Observations | None, new: Observations) -> Observations:
    """A failure never replaces what was stored."""
    if not known:
        return new
    if new.stages[DECODE].status == "failed" and known.stages[DECODE].status == "failed":
        return max(known, new, key=lambda one: one.seconds)
    if new.stages[DECODE].status == "failed":
        raise MediaError(f"{new.stages[DECODE].reason}.")

    def is_better(name: str, signal: Signal) -> bool:
        old = known.signals.get(name)
        return signal.model != UNFINISHED or old is None or (old.model == UNFINISHED and len(signal) > len(old))

    fresh = {name: signal for name, signal in new.signals.items() if is_better(name, signal)}
    return replace(new, signals={**known.signals, **fresh}, stages={**known.stages, **new.stages})


class Scanner:
    """Feeds one video to the extractors. One that fails costs only its own signal."""

    def __init__(self, extractors: Sequence[Extractor], is_live: bool = False) -> None:
        """In a stream, an extractor counts as failed only until it next succeeds."""
        self._is_live = is_live
        self.log = StageLog()
        self.seconds: dict[type, int] = {Picture: 0, Sound: 0}
        """How far each kind of track has come."""
        self._extractors = extractors
        self._models: dict[str, str] = {}

    def add(self, items: Sequence[Picture | Sound | Cue]) -> None:
        for item in (one for one in items if not isinstance(one, Cue)):
            self.seconds[type(item)] = item.second + 1
        for extractor in self._working():
            if own := [item for item in items if isinstance(item, extractor.reads)]:
                if self._is_live:
                    self.log.errors.pop(extractor.name, None)
                with self.log.running(extractor.name):
                    if extractor.name not in self._models:
                        self._models[extractor.name] = extractor.model
                    extractor.add(own)

    def finish(self, picture_end_s: float) -> None:
        for extractor in self._working():
            if extractor.name in self._models:
                with self.log.running(extractor.name):
                    extractor.finish(picture_end_s)

    def signals(self) -> dict[str, Signal]:
        def model(name: str) -> str:
            return UNFINISHED if self.log.errors.keys() & {name, DECODE} else self._models.get(name, NO_TRACK)

        return {one.name: Signal.of(model(one.name), one.rows) for one in self._extractors}

    def stages(self) -> dict[str, Stage]:
        return {one.name: skipped(_WITHOUT[one.reads]) for one in self._extractors} | self.log.stages()

    def window(self, start: int, stop: int) -> Observations:
        """These seconds of a stream, as a video of their own."""
        signals = {name: signal.during(start, stop).shifted(-start) for name, signal in self.signals().items()}
        return Observations(stop - start, stop - start, signals, stages=self.stages())

    def forget(self, before_s: float) -> None:
        for extractor in self._extractors:
            # The last row may yet be extended.
            extractor.rows[:-1] = [row for row in extractor.rows[:-1] if row["end_s"] > before_s]

    def _working(self) -> list[Extractor]:
        """A model that could not be loaded is not tried again for each second."""
        return [one for one in self._extractors if not isinstance(self.log.errors.get(one.name), ModelError)]
