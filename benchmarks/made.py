"""Longer and larger videos, made from the development data."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import av
import numpy as np

from mmvad.media.picture import resize

FPS = 30


def frames_of(path: Path | str, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
    """At FPS, whatever the file's own rate."""
    with av.open(str(path)) as container:
        shown = 0
        for frame in container.decode(video=0):
            image = frame.to_ndarray(format="rgb24")
            image = resize(image, *size) if size else image
            while shown <= (frame.time or 0) * FPS:
                shown += 1
                yield image


def lasting(frames: Iterable[np.ndarray], seconds: float) -> Iterator[np.ndarray]:
    return islice(cycle(frames), round(seconds * FPS))


def write(
    path: Path, frames: Iterable[np.ndarray], preset: str = "veryfast", quality: int = 23, rate: Any = FPS
) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(path), "w") as out:
            stream = out.add_stream("libx264", rate, {"preset": preset, "crf": str(quality)})
            for index, image in enumerate(frames):
                if not index:
                    stream.cctx.height, stream.cctx.width = (side // 2 * 2 for side in image.shape[:2])
                even = np.ascontiguousarray(image[: stream.cctx.height, : stream.cctx.width])
                out.mux(stream.encode(av.VideoFrame.from_ndarray(even, "rgb24")))
            out.mux(stream.encode(None))
    return path


def repeated(source: Path, path: Path, times: int, sound_tracks: int = 1) -> Path:
    """The file several times over, without encoding it again."""
    if not path.exists():
        with av.open(str(source)) as container, av.open(str(path), "w") as out:
            originals = [container.streams.video[0], *container.streams.audio[:1] * sound_tracks]
            copies = [(one.index, out.add_stream_from_template(one)) for one in originals]
            length_s = Fraction(container.duration or 0, av.time_base)
            for turn in range(times):
                container.seek(0)
                for packet in container.demux():
                    if packet.dts is None or packet.pts is None or (packet.pts < 0 and turn):
                        continue
                    shift = round(turn * length_s / packet.time_base)
                    for stream in (stream for index, stream in copies if index == packet.stream_index):
                        copy = av.Packet(bytes(packet))
                        copy.pts, copy.dts, copy.time_base = packet.pts + shift, packet.dts + shift, packet.time_base
                        copy.duration, copy.is_keyframe, copy.stream = packet.duration, packet.is_keyframe, stream
                        out.mux(copy)
    return path
