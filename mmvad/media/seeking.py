"""Decode a file's picture from any time on, on the clock that reports use, without decoding what comes before."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from typing import Any, NamedTuple

import av
from av import VideoFrame
from av.container import InputContainer

from mmvad.errors import MediaError
from mmvad.media.container import decoded, main_video, open_media, ready_to_decode
from mmvad.media.tracks import Clock

# Reports round times to a millisecond.
SAME_TIME_S = 6e-4

# Their timestamps may be missing or start again, but a player can join them at any key frame.
_JOINABLE = ("mpegts", "h264", "hevc", "obu", "m4v", "mpegvideo", "mjpeg")
# Their timestamps can be trusted without a scan.
_INDEXED = ("mov", "avi")
# A container may land on a key frame that is shown after the wanted time; then an earlier time is tried.
_LEADS_S = (0, 1, 4, 16)


class SeekPoint(NamedTuple):
    """A key frame of a file that cannot be searched by its timestamps."""

    time_s: float
    byte: int


class Shown(NamedTuple):
    start_s: float
    end_s: float
    frame: VideoFrame
    pixel_aspect: float


class KeyFrameLog:
    """Notes during the scan where the key frames lie, since only then are their times known."""

    def __init__(self, container: InputContainer, clock: Clock) -> None:
        self._is_joinable = container.format.name in _JOINABLE
        self._clock = clock
        self._bytes: dict[int | None, list[int | None]] = defaultdict(list)
        self._times: dict[int | None, list[float]] = defaultdict(list)

    def note_packet(self, packet: av.Packet) -> None:
        if self._is_joinable and packet.is_keyframe:
            self._bytes[packet.pts].append(packet.pos)

    def note_frame(self, frame: VideoFrame) -> None:
        if self._is_joinable and frame.key_frame:
            self._times[frame.pts].append(self._clock.time_s)

    def seek_points(self) -> tuple[SeekPoint, ...]:
        """Empty where the timestamps serve."""
        if not self._is_joinable and self._clock.follows_timestamps:
            return ()
        by_second = {0: SeekPoint(0.0, 0)}
        for stamp, times in self._times.items():
            # Packets and frames pair up in order, unless one was lost.
            if len(times) == len(self._bytes[stamp]):
                for time_s, byte in zip(times, self._bytes[stamp], strict=True):
                    if byte is not None:
                        by_second.setdefault(int(time_s), SeekPoint(time_s, byte))
        return tuple(sorted(by_second.values()))


def shown_from(path: str, start_s: float, points: Sequence[SeekPoint] | None = None) -> Iterator[Shown]:
    """Every frame from a key frame at or before `start_s`. Where no such frame can be found, from the first.

    `points` are the scan's; None for a file that has not been scanned for them.
    """
    if points:
        point = points[max(bisect_right(points, start_s + SAME_TIME_S, key=lambda one: one.time_s) - 1, 0)]
        attempts = [_joined_at(path, point)] if point.byte else []
    else:
        attempts = [
            _after_seeking(path, start_s - lead_s, points is not None) for lead_s in _LEADS_S if start_s > lead_s
        ]
    for attempt in attempts:
        with closing(attempt):  # type: ignore[type-var]
            first = None
            with suppress(av.FFmpegError, MediaError):
                first = next((one for one in attempt if one.frame.key_frame or one.start_s > start_s), None)
            if first and first.frame.key_frame and first.start_s <= start_s + SAME_TIME_S:
                yield from chain([first], attempt)
                return
    with open_media(path) as container:
        if stream := main_video(container):
            yield from _timed(stream, decoded(container.demux(stream)), Clock(container, stream))


def _after_seeking(path: str, time_s: float, was_scanned: bool) -> Iterator[Shown]:
    with open_media(path) as container:
        stream = main_video(container)
        if stream and stream.time_base and (was_scanned or container.format.name.startswith(_INDEXED)):
            container.seek(int((time_s + (container.start_time or 0) / av.time_base) / stream.time_base), stream=stream)
            yield from _timed(stream, decoded(container.demux(stream)), Clock(container, stream))


def _joined_at(path: str, point: SeekPoint) -> Iterator[Shown]:
    with open_media(path, from_byte=point.byte) as container:
        if not (stream := main_video(container)):
            return
        ready_to_decode(stream)
        packets = container.demux(stream)
        if (first := next(packets, None)) is not None and first.is_keyframe and not first.pos:
            frames = decoded(chain([first], packets))
            if (key := next(frames, None)) and key.key_frame:
                yield from _timed(stream, chain([key], frames), Clock(container, stream, first_s=point.time_s))


def _timed(stream: av.VideoStream, frames: Iterator[Any], clock: Clock) -> Iterator[Shown]:
    if not stream.cctx.is_open:
        ready_to_decode(stream)
    for frame in frames:
        frame.time_base = stream.time_base
        yield Shown(clock.place(frame), clock.end_s, frame, float(stream.sample_aspect_ratio or 1))
