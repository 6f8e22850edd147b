"""Write H.264 MP4 that every browser plays: previews, trimmed events and clips from streams."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, starmap
from pathlib import Path

import av
import cv2
import numpy as np

from mmvad.errors import MediaError
from mmvad.files import replacing
from mmvad.media.container import decoded, open_media
from mmvad.media.picture import PICTURE_PIXELS, Box, Renderer, obscured, resize
from mmvad.media.seeking import shown_from
from mmvad.media.tracks import SAMPLE_RATE, SoundTrack

Timed = tuple[float, np.ndarray]

BOXES_PER_S = 4

_MOST_FPS = 30


def write_mp4(path: Path, images: Iterable[Timed], sound: Iterable[Timed] = (), quality: int = 25) -> None:
    """Takes timed RGB images and timed 16 kHz samples, each in order of time."""
    images, sound = iter(images), iter(sound)
    first_image, first_sound = next(images, None), next(sound, None)
    if not first_image and not first_sound:
        raise MediaError("There is nothing to write in that stretch of the file.")
    with replacing(path) as unfinished, av.open(str(unfinished), "w", "mp4", options={"movflags": "+faststart"}) as out:
        if first_image:
            video = out.add_stream("libx264", _MOST_FPS, {"preset": "ultrafast", "crf": str(quality), "g": "30"})
            video.cctx.height, video.cctx.width = (side + side % 2 for side in first_image[1].shape[:2])
            video.cctx.time_base = Fraction(1, 1000)
        if first_sound:
            # At this rate, FFmpeg 9's other coders can loop forever on speech that follows silence.
            audio = out.add_stream("aac", SAMPLE_RATE, {"aac_coder": "fast"}, layout="mono")
        written = 0
        tracks = (chain([first], rest) for first, rest in ((first_image, images), (first_sound, sound)) if first)
        for time_s, values in heapq.merge(*tracks, key=lambda one: one[0]):
            if values.ndim == 3:
                picture = av.VideoFrame.from_ndarray(resize(values, video.cctx.width, video.cctx.height), "rgb24")
                picture.pts, picture.time_base = round(time_s * 1000), Fraction(1, 1000)
                out.mux(video.encode(picture))
            else:
                values = np.pad(values, (max(0, round(time_s * SAMPLE_RATE) - written), 0)).astype(np.float32)
                samples = av.AudioFrame.from_ndarray(values[None], "fltp", "mono")
                samples.sample_rate, samples.pts = SAMPLE_RATE, written
                written += len(values)
                out.mux(audio.encode(samples))
        for stream in out.streams:
            out.mux(stream.encode(None))  # type: ignore[attr-defined]


def transcode(source: str, out: Path, start_s: float, end_s: float, blur: bool, hidden: Sequence[list[Box]]) -> None:
    """An upright copy of a stretch of the file, on the clock that reports use. A blurred copy has no sound.

    `hidden` gives the boxes to obscure, `BOXES_PER_S` times a second from `start_s`.
    """

    def changed(time_s: float, image: np.ndarray) -> Timed:
        # Those of the neighbouring looks too, since people move and the detector blinks.
        look = min(int(time_s * BOXES_PER_S), len(hidden) - 1)
        image = obscured(image, chain(*hidden[max(look - 1, 0) : look + 3])) if hidden else image
        return time_s, _blurred(image) if blur else image

    images = starmap(changed, _images(source, start_s, end_s))
    write_mp4(out, images, () if blur else _sound(source, start_s, end_s))


def _blurred(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), max(image.shape) / 50)


def _images(source: str, start_s: float, end_s: float) -> Iterator[Timed]:
    render, last_s, held = None, -1.0, None
    for shown in shown_from(source, start_s):
        render = render or Renderer(shown.pixel_aspect, PICTURE_PIXELS)
        time_s = shown.start_s - start_s
        if time_s >= end_s - start_s:
            break
        if time_s <= 0:
            held = shown.frame
        elif time_s - last_s >= 0.95 / _MOST_FPS:
            if last_s < 0:  # The copy starts at zero, with whatever was on screen then.
                yield 0, render(held or shown.frame)
            last_s = max(time_s, 0.002)
            yield last_s, render(shown.frame)
    if last_s < 0 and held and render:
        yield 0, render(held)


def _sound(source: str, start_s: float, end_s: float) -> Iterator[Timed]:
    with open_media(source) as container:
        if not (stream := next((one for one in container.streams.audio if one.cctx), None)):
            return
        track = SoundTrack(container, stream)

        def chunks() -> Iterator[Timed]:
            for frame in decoded(container.demux(stream)):
                yield from ((one.second, one.samples) for one in track.add(frame))
            yield from ((one.second, one.samples) for one in track.flush())

        for time_s, samples in chunks():
            if time_s >= end_s:
                return
            first, last = (round(np.clip(edge - time_s, 0, 60) * SAMPLE_RATE) for edge in (start_s, end_s))
            if len(part := samples[first:last]):
                yield max(time_s - start_s, 0), part
