"""Cut decoded frames into what the encoders take: one picture a second, and chunks of 16 kHz sound."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import av
import numpy as np
from av import AudioFrame, VideoFrame
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.video.stream import VideoStream

from mmvad import tuning
from mmvad.media import cells, motion
from mmvad.media.container import ready_to_decode
from mmvad.media.picture import PICTURE_PIXELS, WHOLE, Box, Renderer, area, content_box, crop, resize, to_jpeg

SAMPLE_RATE = 16_000
SOUND_CHUNK_S = 5
# A last second shorter than this counts as part of the one before.
SLIVER_S = 0.2

_THUMBNAIL_SIDE = 64
_BUFFER_QUALITY = 80
# It takes three frames to measure a jolt. A shorter shot is as often a flash or a whip of the camera.
_WHOLE_SHOT = 3


@dataclass(frozen=True)
class Picture:
    """The most telling frame of one second, and the movement in that second."""

    second: int
    time_s: float
    image: np.ndarray
    thumbnail: np.ndarray
    content: Box
    region: Box | None
    motion: np.ndarray
    signature: np.ndarray
    """The brightness of a 4 by 4 grid at each tick. It survives re-encoding, and no two recordings share it."""
    cells: list[np.ndarray]
    jpegs: list[tuple[float, bytes]]
    """Of a stream, which cannot be read again: every tick, at full size."""

    def shifted(self, seconds: int) -> Picture:
        jpegs = [(time_s + seconds, jpeg) for time_s, jpeg in self.jpegs]
        return replace(self, second=self.second + seconds, time_s=self.time_s + seconds, jpegs=jpegs)


@dataclass(frozen=True)
class Sound:
    """Mono samples of one track, from a whole second on."""

    track: int
    second: int
    samples: np.ndarray

    def shifted(self, seconds: int) -> Sound:
        return replace(self, second=self.second + seconds)


class Clock:
    """A track's times from the start of the file. They never run backwards, and stand in for missing timestamps."""

    def __init__(
        self, container: InputContainer, stream: VideoStream | AudioStream, first_s: float | None = None
    ) -> None:
        """`first_s` is the time of the first frame, for a track that is joined part of the way through."""
        rate = float(stream.guessed_rate or 0) if isinstance(stream, VideoStream) else 0
        self._frame_s = 1 / rate if 0 < rate < 1000 else 1 / 25
        self._origin_s = (container.start_time or 0) / av.time_base
        self._offset_s = -self._origin_s
        self._stamp_s = -np.inf if first_s is None else np.inf
        self.time_s = self.end_s = first_s or 0.0
        self.follows_timestamps = True

    def place(self, frame: VideoFrame | AudioFrame) -> float:
        if isinstance(frame, AudioFrame):
            length_s = frame.samples / frame.sample_rate
        else:
            length_s = float(frame.duration * frame.time_base) if frame.duration and frame.time_base else 0.0
            length_s = length_s if length_s > 1e-3 else self._frame_s
        stamp_s = frame.time if frame.time_base else None
        if stamp_s is None or abs(stamp_s - self._stamp_s) < 1e-4:
            self.time_s = self.end_s
        else:
            if stamp_s < self._stamp_s - 1:  # Joined recordings restart their timestamps.
                self._offset_s = self.end_s - stamp_s
            self.time_s = max(stamp_s + self._offset_s, self.time_s)
        self._stamp_s = self._stamp_s if stamp_s is None else stamp_s
        self.follows_timestamps &= stamp_s is not None and abs(stamp_s - self._origin_s - self.time_s) < 1
        self.end_s = self.time_s + length_s
        return self.time_s


@dataclass(frozen=True)
class _Sample:
    time_s: float
    frame: VideoFrame
    grey: np.ndarray
    step: motion.Step | None = None


def _continues(samples: list[_Sample]) -> bool:
    return all(sample.step and not sample.step.cut for sample in samples)


def _signature(samples: list[_Sample], content: Box) -> np.ndarray:
    grids = np.array([resize(crop(sample.grey, content).astype(np.float32), 4, 4).ravel() for sample in samples])
    ticks = (np.arange(motion.FRAMES_PER_S) + 0.99) / motion.FRAMES_PER_S
    return grids[(np.searchsorted([sample.time_s % 1 for sample in samples], ticks) - 1).clip(min=0)].astype(np.float16)


class PictureTrack:
    kind = "picture"

    def __init__(self, container: InputContainer, stream: VideoStream, with_cells: bool, is_live: bool) -> None:
        ready_to_decode(stream)
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self.clock = Clock(container, stream)
        self._is_live = is_live
        self._render_full = Renderer(pixel_aspect, np.inf)
        self._render_detail = Renderer(pixel_aspect, cells.PIXELS, grey=True)
        self._cell_tracker = cells.CellTracker() if with_cells else None
        self._render = Renderer(pixel_aspect, PICTURE_PIXELS)
        self._render_grey = Renderer(pixel_aspect, motion.PIXELS, grey=True)
        self._tracker = motion.MotionTracker()
        self._tracked = WHOLE
        self._last: _Sample | None = None
        self._samples: list[_Sample] = []
        self._tick = -1
        self._shown: np.ndarray | None = None
        self._is_shot_shown = False

    def add(self, frame: VideoFrame) -> Iterator[Picture]:
        time_s = self.clock.place(frame)
        tick = int(time_s * motion.FRAMES_PER_S + 1e-6)
        if tick == self._tick:
            return
        if tick // motion.FRAMES_PER_S != self._tick // motion.FRAMES_PER_S:
            yield from self.flush()
        self._tick = tick
        self._samples.append(_Sample(time_s, frame, self._render_grey(frame)))

    def flush(self) -> Iterator[Picture]:
        if not self._samples:
            return
        samples, self._samples = self._with_steps(self._samples), []
        if len(samples) <= 2 and self.clock.end_s - samples[0].time_s < SLIVER_S and _continues(samples):
            return
        shot, is_new_shot = self._newest_looking_shot(samples), self._shown is not None and not self._is_shot_shown
        self._is_shot_shown = shot[-1] is samples[-1]
        steps, own_steps = ([sample.step for sample in some if sample.step] for some in (samples, shot))
        has_cut = is_new_shot or any(step.cut for step in steps)
        # The frame at the peak of a movement is often blurred, so jolts choose it only from the middle of the shot.
        middle = shot[len(shot) // 4 : len(shot) - len(shot) // 4]
        chosen = max(middle, key=lambda sample: sample.step.jolt if sample.step else 0.0)
        self._shown = chosen.grey
        content = content_box(chosen.grey)
        yield Picture(
            second=self._tick // motion.FRAMES_PER_S,
            time_s=chosen.time_s,
            image=self._render(chosen.frame),
            thumbnail=resize(crop(chosen.grey, content), _THUMBNAIL_SIDE, _THUMBNAIL_SIDE),
            content=content,
            region=motion.busiest_region(own_steps, self._tracked),
            motion=motion.summarise(own_steps if len(shot) >= _WHOLE_SHOT else steps, has_cut),
            signature=_signature(samples, content),
            cells=self._cells(samples),
            jpegs=[
                (one.time_s, to_jpeg(self._render_full(one.frame), _BUFFER_QUALITY)) for one in samples if self._is_live
            ],
        )

    def _with_steps(self, samples: list[_Sample]) -> list[_Sample]:
        """Movement is measured inside any bars, so that they do not make it look smaller."""
        box = max((content_box(sample.grey) for sample in (samples[0], samples[-1])), key=area)
        if np.abs(np.subtract(box, self._tracked)).max() > tuning.SAME_BARS:
            self._tracked, self._tracker = box, motion.MotionTracker()
            if self._last:
                self._step(self._last)
        self._last = samples[-1]
        return [replace(sample, step=self._step(sample)) for sample in samples]

    def _step(self, sample: _Sample) -> motion.Step | None:
        box = self._tracked
        grey = sample.grey if box == WHOLE else crop(self._render_grey(sample.frame, zoom=area(box) ** -0.5), box)
        return self._tracker.step(np.ascontiguousarray(grey), sample.time_s)

    def _cells(self, samples: list[_Sample]) -> list[np.ndarray]:
        tracker = self._cell_tracker
        steps = (tracker.step(self._render_detail(one.frame), one.time_s) for one in samples) if tracker else ()
        return [step for step in steps if step is not None]

    def _newest_looking_shot(self, samples: list[_Sample]) -> list[_Sample]:
        """Of the shots in this second, the one least like what was already shown: a brief insert is not lost."""
        shots: list[list[_Sample]] = []
        for sample in samples:
            if not shots or (sample.step and sample.step.cut):
                shots.append([])
            shots[-1].append(sample)
        if len(shots) == 1:
            return samples
        shown = resize(samples[-1].grey if self._shown is None else self._shown, 16, 16).astype(int)
        lit = [shot for shot in shots if shot[len(shot) // 2].grey.std() > 4] or shots
        # One that ends here without having been shown has no other chance.
        is_continued = self._is_shot_shown and not (samples[0].step and samples[0].step.cut)
        unseen = [shot for shot in lit if len(shot) >= _WHOLE_SHOT and not (is_continued and shot is shots[0])]
        ending = [shot for shot in unseen if shot is not shots[-1]]
        return max(ending or lit, key=lambda shot: np.abs(resize(shot[len(shot) // 2].grey, 16, 16) - shown).mean())


class SoundTrack:
    kind = "sound"

    def __init__(self, container: InputContainer, stream: AudioStream, chunk_s: int = SOUND_CHUNK_S) -> None:
        self.clock = Clock(container, stream)
        self._chunk_s = chunk_s
        self._index = stream.index
        self._resampler: av.AudioResampler | None = None
        self._layout: tuple[str, str, int] | None = None
        self._second = 0
        self._pieces: list[np.ndarray] = []
        self._held = 0

    def add(self, frame: AudioFrame) -> Iterator[Sound]:
        time_s = self.clock.place(frame)
        layout = (frame.format.name, frame.layout.name, frame.sample_rate)
        if self._resampler is None or layout != self._layout:
            channels = "stereo" if frame.layout.nb_channels == 2 else "mono"
            self._resampler, self._layout = av.AudioResampler("s16p", channels, SAMPLE_RATE), layout
        missing = round((time_s - self._second) * SAMPLE_RATE) - self._held
        if missing > self._chunk_s * SAMPLE_RATE:
            yield from self.flush()
            self._second, missing = int(time_s), round(time_s % 1 * SAMPLE_RATE)
        if missing > SAMPLE_RATE // 10:
            self._hold(np.zeros(missing, np.int16))
        frame.pts = None
        for resampled in self._resampler.resample(frame):
            self._hold(resampled.to_ndarray())
        while self._held >= self._chunk_s * SAMPLE_RATE:
            yield from self.flush(self._chunk_s * SAMPLE_RATE)
            self._second += self._chunk_s

    def flush(self, count: int | None = None) -> Iterator[Sound]:
        if self._held:
            chunk, rest = np.split(np.concatenate(self._pieces, axis=1), [count or self._held], axis=1)
            self._pieces, self._held = [rest], rest.shape[1]
            yield Sound(self._index, self._second, _mono(*chunk.astype(np.float32) / 32768))

    def _hold(self, samples: np.ndarray) -> None:
        self._pieces.append(np.broadcast_to(samples, (2, samples.shape[-1])))
        self._held += samples.shape[-1]


def _mono(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    # A miswired microphone inverts one channel, and the sum of the two is then silence.
    summed, opposed = (left + right) / 2, (left - right) / 2
    return opposed if opposed.std() > 2 * summed.std() else summed
