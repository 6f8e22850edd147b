"""The cues of a subtitle track."""

from collections.abc import Iterator
from dataclasses import dataclass

import av
from av.subtitles.subtitle import AssSubtitle

# For a format that shows a cue until the next.
_UNSTATED_S = 3.0


@dataclass(frozen=True)
class Cue:
    start_s: float
    end_s: float
    text: str

    @property
    def second(self) -> int:
        return int(self.start_s)


class UnreadableCueError(Exception):
    """Its message completes "subtitle track 2 …"."""


def cues_in(packet: av.Packet, origin_s: float) -> Iterator[Cue]:
    time_base = packet.time_base or 0
    start_s = max(float((packet.pts or 0) * time_base) - origin_s, 0)
    end_s = start_s + (float((packet.duration or 0) * time_base) or _UNSTATED_S)
    try:
        parts = packet.decode()
    except av.FFmpegError:
        raise UnreadableCueError("is damaged, or its text is not UTF-8") from None
    for part in parts:
        if not isinstance(part, AssSubtitle):
            raise UnreadableCueError("holds pictures of words, which are not read")
        if text := " ".join(part.dialogue.decode(errors="replace").replace(r"\h", " ").split()):
            yield Cue(start_s, end_s, text)
