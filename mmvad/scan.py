"""Run what the decoder yields through the encoders, and gather the results by second."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mmvad.features import Departure, Features
from mmvad.media.decoder import Finished
from mmvad.media.frames import Frames, FrameStore, RecentFrames
from mmvad.media.lettering import without_lettering
from mmvad.media.motion import MEASURES
from mmvad.media.picture import Box, brightened, crop
from mmvad.media.sampling import Look, Pace, Sampler
from mmvad.media.tracks import SLIVER_S, Picture, Sound
from mmvad.models.loaded import Models
from mmvad.models.sound import by_second, is_audible
from mmvad.report import Stage, Utterance

if TYPE_CHECKING:
    from mmvad.models.speech import Listener
    from mmvad.signals.scene.file import Scene


@dataclass(frozen=True)
class Scan:
    features: Features
    frames: Frames = ()
    """Without them, the features can be judged but not captioned."""
    pulse: np.ndarray | None = None

    def image_at(self, time_s: float) -> np.ndarray:
        """The examined frame that stands for this time."""
        return self.frames[self.features.frame[min(int(time_s + 1e-3), len(self.features) - 1)]]


class Stopwatch:
    def __init__(self) -> None:
        self.spent_s: dict[str, float] = defaultdict(float)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.spent_s[stage] += time.perf_counter() - started

    def stage(self, name: str, why_skipped: str) -> Stage:
        if name in self.spent_s:
            return Stage(status="ran", time_s=self.spent_s[name])
        return Stage(status="skipped", reason=why_skipped)


class Scanner:
    """Encodes one video's pictures and sounds as they arrive."""

    def __init__(
        self,
        models: Models,
        suspicion: Callable[[np.ndarray], float],
        pace: Pace,
        speech: bool,
        scene: "Scene | None" = None,
        live_seconds: int | None = None,
    ) -> None:
        """With `live_seconds`, only that many frames are kept, and speech is transcribed in short windows."""
        self.stopwatch = Stopwatch()
        self._frames = RecentFrames(live_seconds) if live_seconds else FrameStore()
        self._sampler = Sampler(self._embed, suspicion, pace)
        self._models = models
        self._speech = speech
        self._is_live = bool(live_seconds)
        self._observer = scene.observer(models.vision) if scene else None
        self._prepared: tuple[Picture | None, np.ndarray] = (None, np.zeros(0))
        self._batch: list[Picture] = []
        self._ahead: dict[tuple[int, Box], np.ndarray] = {}
        self._listeners: dict[int, Listener] = {}
        self._transcript: list[Utterance] = []
        # By second.
        self._looks: dict[int, dict[str, Any]] = {}
        self._motion: dict[int, np.ndarray] = {}
        self._pulse: dict[int, np.ndarray] = {}
        self._sound: dict[int, list[np.ndarray]] = defaultdict(list)
        self._departures: dict[int, Departure] = {}

    def add(self, item: Picture | Sound, look: bool = True) -> None:
        """Without `look`, a picture's motion is kept but its frame is not encoded."""
        if isinstance(item, Sound):
            self._add_sound(item)
            return
        if self._observer:
            with self.stopwatch.timing("scene"):
                self._departures[item.second] = self._observer.see(item)
        self._motion[item.second], self._pulse[item.second] = item.motion, item.pulse
        if look:
            self._batch.append(item)
        if self._is_live or len(self._batch) >= self._models.vision.batch_size:
            self._look_at_batch()

    def finish_listening(self) -> None:
        for listener in self._listeners.values():
            with self.stopwatch.timing("speech"):
                self._transcript += listener.finish()

    def finish(self, end: Finished) -> Scan:
        self._look_at_batch()
        self.finish_listening()
        count = max(1, math.ceil(end.duration_s - SLIVER_S), *(second + 1 for second in self._motion))
        return self._scan(0, count, end)

    def window(self, start: int, stop: int) -> Scan:
        """These seconds of a stream, as a video of their own."""
        return self._scan(start, stop, Finished(stop - start, max(self._motion, default=-1) + 1, []))

    def forget(self, before: int) -> None:
        held = max((second for second in self._looks if second <= before), default=before)
        for kept in (self._looks, self._motion, self._pulse, self._sound, self._departures):
            for second in [second for second in kept if second < (held if kept is self._looks else before)]:
                del kept[second]
        self._transcript = [said for said in self._transcript if said.start_s >= before]

    def _look_at_batch(self) -> None:
        pictures, self._batch = self._batch, []
        if not pictures:
            return
        with self.stopwatch.timing("picture"):
            if len(pictures) > 1:
                # A GPU does every view at once sooner than the chosen ones in turn. The sampler still chooses.
                views = [(one, box) for one in pictures for box in (one.content, one.region) if box]
                embeddings = self._models.vision.embed_images([self._view(*view) for view in views])
                self._ahead = {(one.second, box): row for (one, box), row in zip(views, embeddings, strict=True)}
            for picture in pictures:
                urgent = bool(self._observer and self._departures[picture.second].thing)
                for look in self._sampler.offer(picture, urgent):
                    self._keep(look)

    def _embed(self, picture: Picture, box: Box) -> np.ndarray:
        ready = self._ahead.get((picture.second, box))
        return self._models.vision.embed_images([self._view(picture, box)])[0] if ready is None else ready

    def _view(self, picture: Picture, box: Box) -> np.ndarray:
        if self._prepared[0] is not picture:
            self._prepared = (picture, brightened(without_lettering(picture.image)))
        return crop(self._prepared[1], box)

    def _keep(self, look: Look) -> None:
        self._looks[look.picture.second] = {
            "frame": self._frames.add(look.picture.image),
            "frame_time_s": look.picture.time_s,
            "region": look.picture.region or np.nan,
            "whole": look.whole.astype(np.float16),
            "crop": look.crop.astype(np.float16),
        }

    def _add_sound(self, sound: Sound) -> None:
        with self.stopwatch.timing("sound"):
            seconds = by_second(sound.samples)
            if len(audible := np.flatnonzero(is_audible(seconds))):
                embeddings = self._models.sound.embed(seconds).astype(np.float16)
                for offset in audible.tolist():
                    self._sound[sound.second + offset].append(embeddings[offset])
        if self._speech:
            with self.stopwatch.timing("speech"):
                if sound.track not in self._listeners:
                    from mmvad.models.speech import Listener

                    self._listeners[sound.track] = Listener(self._models.speech, self._is_live)
                self._transcript += self._listeners[sound.track].hear(sound)

    def _scan(self, start: int, stop: int, end: Finished) -> Scan:
        seconds, no_sound = range(start, stop), "there is no sound track"
        # Two tracks often carry the same words.
        distinct = {(round(said.start_s), said.text): said for said in self._transcript if said.start_s >= start}
        features = Features(
            duration_s=end.duration_s,
            **self._picture_arrays(start, stop, math.ceil(end.picture_end_s)),
            sound=self._sound_array(seconds),
            transcript=[
                Utterance(start_s=said.start_s - start, end_s=said.end_s - start, text=said.text)
                for said in sorted(distinct.values(), key=lambda said: said.start_s)
            ],
            gaps=end.gaps,
            stages={
                "decode": self.stopwatch.stage("decode", "it runs beside the other stages"),
                "picture": self.stopwatch.stage("picture", "there is no picture"),
                "sound": self.stopwatch.stage("sound", no_sound),
                "speech": self.stopwatch.stage("speech", no_sound if self._speech else "turned off"),
                "scene": self.stopwatch.stage("scene", "there is no picture" if self._observer else "none was given"),
            },
            departures=[self._departures.get(second, Departure(score=0)) for second in seconds if self._observer],
        )
        pulse = [self._pulse.get(second, next(iter(self._pulse.values()))) for second in seconds if self._pulse]
        return Scan(features, self._frames.snapshot(), np.concatenate(pulse) if pulse else None)

    def _picture_arrays(self, start: int, stop: int, picture_end: int) -> dict[str, Any]:
        count, width = stop - start, self._models.vision.width
        arrays: dict[str, np.ndarray] = {
            "frame": np.full(count, -1, np.int32),
            "frame_time_s": np.zeros(count, np.float32),
            "region": np.full((count, 4), np.nan, np.float32),
            "whole": np.zeros((count, width), np.float16),
            "crop": np.zeros((count, width), np.float16),
            "motion": np.zeros((count, len(MEASURES)), np.float32),
        }
        looked = sorted(self._looks)
        for first, last in zip(looked, [*looked[1:], picture_end], strict=False):
            held = slice(max(first - start, 0), max(max(last, first + 1) - start, 0))
            for name, value in self._looks[first].items():
                arrays[name][held] = max(value - start, 0) if name == "frame_time_s" else value
        for second, measures in self._motion.items():
            if start <= second < stop:
                arrays["motion"][second - start] = measures
        return arrays

    def _sound_array(self, seconds: range) -> np.ndarray:
        heard = {second - seconds.start: tracks for second, tracks in self._sound.items() if second in seconds}
        width = len(next(iter(heard.values()))[0]) if heard else 0
        array = np.zeros((len(seconds), max(map(len, heard.values()), default=0), width), np.float16)
        for second, tracks in heard.items():
            array[second, : len(tracks)] = tracks
        return array
