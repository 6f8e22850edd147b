"""One streaming pass over a file, which also notes every part that could not be read."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import av
from av.container import InputContainer

from mmvad.errors import MediaError
from mmvad.media.container import MAX_PIXELS, has_more_pages, is_cover_art, main_video, open_media
from mmvad.media.seeking import KeyFrameLog, SeekPoint
from mmvad.media.streams import in_real_time, is_file, open_stream
from mmvad.media.subtitles import Cue, UnreadableCueError, cues_in
from mmvad.media.tracks import SOUND_CHUNK_S, Picture, PictureTrack, Sound, SoundTrack
from mmvad.report import Gap

MAX_DURATION_S = 24 * 3600

_TOO_LONG = f"The file is longer than {MAX_DURATION_S // 3600} hours; split it into parts."
_LIVE_SOUND_CHUNK_S = 2
# These formats' lengths are guesses from the bit rate or from timestamps that may jump.
_GUESSED_LENGTH = ("mp3", "aac", "ac3", "eac3", "amr", "mpeg", "mpegts", "mpegvideo", "ivf", "gif", "apng")
_LENGTH_SLACK_S = 0.5
_PADDING_BYTES = 4


@dataclass(frozen=True)
class Request:
    source: str
    live: bool = False
    cells: bool = False


@dataclass(frozen=True)
class Opened:
    """First item of a pass. The claimed length is only good for a progress bar."""

    claimed_s: float | None


@dataclass(frozen=True)
class Finished:
    """Last item of a pass."""

    duration_s: float
    picture_end_s: float
    gaps: list[Gap]
    seek_points: tuple[SeekPoint, ...] | None = None


Item = Opened | Picture | Sound | Cue | Finished


def decode(request: Request) -> Iterator[Item]:
    with (open_stream if request.live else open_media)(request.source) as container:
        claimed_s = container.duration / av.time_base if container.duration else None
        if not request.live and (claimed_s or 0) > MAX_DURATION_S and _outlasts(request.source, MAX_DURATION_S):
            raise MediaError(_TOO_LONG)
        yield Opened(claimed_s)
        yield from _Pass(container, request).run()


def _outlasts(source: str, limit_s: int) -> bool:
    """A header can be wrong, so this looks for a packet that late, without decoding any."""
    with open_media(source) as container, suppress(av.FFmpegError):
        limit = (container.start_time or 0) + limit_s * av.time_base
        container.seek(limit)
        ends = (((one.pts or 0) + (one.duration or 0)) * one.time_base for one in container.demux() if one.time_base)
        return any(end * av.time_base > limit for end in ends)
    return False


class _Pass:
    def __init__(self, container: InputContainer, request: Request) -> None:
        self._container = container
        self._request = request
        self._origin_s = (container.start_time or 0) / av.time_base
        self._tracks: dict[int, Any] = {}
        self._skipped: list[str] = []
        self._gaps: list[Gap] = []
        self._other_end_s = 0.0
        self._subtitles: set[int] = set()
        self._key_frames: KeyFrameLog | None = None

        if not container.streams.video and not container.streams.audio:
            raise MediaError("The file has no picture or sound track; check that it is the right file.")
        if container.format.name == "tiff_pipe" and has_more_pages(request.source):
            self._skipped.append("the image has more pages, and only the first is examined")
        main = main_video(container)
        for stream in (*container.streams.video, *container.streams.audio, *container.streams.subtitles):
            if stream.cctx is None:
                self._skipped.append(f"{stream.type} track {stream.index} uses a codec that cannot be decoded")
            elif stream.type == "subtitle":
                self._subtitles |= set() if request.live else {stream.index}
            elif isinstance(stream, av.AudioStream):
                chunk_s = _LIVE_SOUND_CHUNK_S if request.live else SOUND_CHUNK_S
                self._tracks[stream.index] = SoundTrack(container, stream, chunk_s)
            elif main and stream.index == main.index:
                self._tracks[stream.index] = PictureTrack(container, main, request.cells, request.live)
                self._key_frames = None if request.live else KeyFrameLog(container, self._tracks[stream.index].clock)
            elif not is_cover_art(stream):
                self._skipped.append(f"video track {stream.index} is an extra one, and only the first is examined")

    def run(self) -> Iterator[Item]:
        packets, source = self._packets(), self._request.source
        if self._request.live:
            packets = in_real_time(packets, arrives_early=is_file(source) or self._container.format.name == "hls")
        for packet in packets:
            if packet.stream_index in self._tracks:
                yield from self._decode(packet.stream, packet)
            elif packet.pts is not None and packet.time_base:
                end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base) - self._origin_s
                self._other_end_s = max(self._other_end_s, end_s)
            if packet.stream_index in self._subtitles:
                yield from self._cues(packet)
        for index, track in self._tracks.items():
            yield from self._decode(self._container.streams[index], None)
            yield from track.flush()
        if not self._end_s():
            # FFmpeg gives no size to a picture that is past its own limit.
            has_no_size = (video := main_video(self._container)) and not video.cctx.width
            too_large = f", or has more than {MAX_PIXELS // 10**6} megapixels" if has_no_size else ""
            cause = self._skipped[0] if self._skipped else f"it is damaged or cut short{too_large}"
            raise MediaError(f"Nothing in the file could be decoded: {cause}; get a good copy or export it as MP4.")
        self._note_missing_parts()
        seek_points = self._key_frames.seek_points() if self._key_frames else None
        yield Finished(self._end_s(), self._end_s("picture"), self._gaps, seek_points)

    def _packets(self) -> Iterator[av.Packet]:
        try:
            # Some demuxers skip over damage and say so only in their log.
            with av.logging.Capture() as log:
                for packet in self._container.demux():
                    # A browser's recording states no length and stops mid-block, which is not damage.
                    could_be_damage = packet.size or self._container.duration
                    if could_be_damage and any(name == self._container.format.name for _, name, _ in log):
                        self._note_damage("file", self._end_s())
                    log.clear()
                    if packet.size:
                        yield packet
        except av.FFmpegError, OSError:
            self._note_damage("file", self._end_s())

    def _decode(self, stream: Any, packet: av.Packet | None) -> Iterator[Item]:
        track = self._tracks[stream.index]
        key_frames = self._key_frames if track.kind == "picture" else None
        if key_frames and packet is not None:
            key_frames.note_packet(packet)
        try:
            for frame in stream.decode(packet):
                frame.time_base = stream.time_base
                yield from track.add(frame)
                if key_frames:
                    key_frames.note_frame(frame)
                if track.clock.end_s > MAX_DURATION_S and not self._request.live:
                    raise MediaError(_TOO_LONG)
                if frame.is_corrupt or (packet is not None and packet.is_corrupt):
                    self._note_damage(track.kind, track.clock.end_s)
        except av.FFmpegError:
            if packet is None or packet.size > _PADDING_BYTES:
                self._note_damage(track.kind, track.clock.end_s)

    def _cues(self, packet: av.Packet) -> Iterator[Cue]:
        try:
            yield from cues_in(packet, self._origin_s)
        except UnreadableCueError as error:
            if (reason := f"subtitle track {packet.stream_index} {error}") not in self._skipped:
                self._skipped.append(reason)

    def _end_s(self, kind: str | None = None) -> float:
        return max((track.clock.end_s for track in self._tracks.values() if kind in (None, track.kind)), default=0.0)

    def _note_damage(self, what: str, time_s: float) -> None:
        reason = f"the {what} is damaged"
        earlier = next((gap for gap in reversed(self._gaps) if gap.reason == reason), None)
        if earlier and time_s <= earlier.end_s + 1:
            earlier.end_s = int(time_s) + 1
        else:
            self._gaps.append(Gap(start_s=int(time_s), end_s=int(time_s) + 1, reason=reason))

    def _note_missing_parts(self) -> None:
        end_s = self._end_s()
        self._gaps += [Gap(start_s=0, end_s=end_s, reason=reason) for reason in self._skipped]
        guessed = self._container.format.name in _GUESSED_LENGTH
        claims = [("file", max(end_s, self._other_end_s), (self._container.duration or 0) / av.time_base)]
        for index, track in self._tracks.items():
            stream = self._container.streams[index]
            if is_cover_art(stream):
                continue
            if not track.clock.end_s:
                self._gaps.append(Gap(start_s=0, end_s=end_s, reason=f"the {track.kind} could not be decoded"))
            elif stream.frames and stream.duration and stream.time_base:
                claims.append((track.kind, track.clock.end_s, float(stream.duration * stream.time_base)))
        for what, read_s, claimed_s in claims:
            # Matroska and FLV count their length from zero rather than from the first timestamp.
            if not guessed and claimed_s > read_s + max(self._origin_s, 0) + _LENGTH_SLACK_S:
                reason = f"the {what} ends before its stated length, so it was probably cut short"
                self._gaps.append(Gap(start_s=read_s, end_s=claimed_s, reason=reason))
                break
