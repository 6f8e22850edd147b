"""Longer, larger and altered videos, made from the development data."""

from collections.abc import Callable, Iterable, Iterator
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
            while shown <= frame.time * FPS:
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
                    stream.height, stream.width = (side // 2 * 2 for side in image.shape[:2])
                even = np.ascontiguousarray(image[: stream.height, : stream.width])
                out.mux(stream.encode(av.VideoFrame.from_ndarray(even, "rgb24")))
            out.mux(stream.encode(None))
    return path


def repeated(source: Path, path: Path, times: int) -> Path:
    """The file's picture several times over, without encoding it again."""
    if not path.exists():
        with av.open(str(source)) as container, av.open(str(path), "w") as out:
            video = container.streams.video[0]
            stream = out.add_stream_from_template(video)
            for turn in range(times):
                container.seek(0)
                for packet in container.demux(video):
                    if packet.dts is not None and packet.pts is not None:
                        packet.pts += turn * (video.duration or 0)
                        packet.dts += turn * (video.duration or 0)
                        packet.stream = stream
                        out.mux(packet)
    return path


def altered(source: Path | str, path: Path, change: Callable[[np.ndarray], np.ndarray], quality: int = 23) -> Path:
    """With the source's own frame times, and no sound."""
    path.unlink(missing_ok=True)
    with av.open(str(source)) as container:
        frames = (change(frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0))
        return write(path, frames, "ultrafast", quality, container.streams.video[0].guessed_rate)
