"""Read one live source on a thread of its own, and open it again when it drops."""

import threading
import time
from collections import deque
from contextlib import closing
from typing import Literal, NamedTuple

from mmvad.errors import MediaError
from mmvad.media.decoder import Finished, Opened
from mmvad.media.process import read_media
from mmvad.media.streams import is_file
from mmvad.media.tracks import Picture, Sound

_MOST_WAITING = 8
_FIRST_RETRY_S = 0.5
_LONGEST_RETRY_S = 5.0


class Trouble(NamedTuple):
    kind: Literal["gap", "error"]
    start_s: float
    end_s: float
    message: str


class Reader:
    """Times count from when it was made. The oldest waiting items are dropped, so that no backlog builds up."""

    def __init__(self, source: str, cells: bool, wake: threading.Event, stop: threading.Event) -> None:
        self.items: deque[Picture | Sound] = deque(maxlen=_MOST_WAITING)
        self.troubles: deque[Trouble] = deque()
        self._source = source
        self._cells = cells
        self._wake, self._stop = wake, stop
        self._began = time.monotonic()
        self._second = -1
        self._is_down = False
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    @property
    def has_ended(self) -> bool:
        return not self._thread.is_alive()

    def _read(self) -> None:
        retry_s = _FIRST_RETRY_S
        while not self._stop.is_set():
            try:
                if self._read_once():
                    break
                problem = "The stream ended or went silent."
            except MediaError as error:
                problem = str(error)
                if is_file(self._source):
                    self._tell(Trouble("error", 0, 0, problem))
                    break
            if not self._is_down:
                self._is_down, retry_s, now_s = True, _FIRST_RETRY_S, time.monotonic() - self._began
                self._tell(Trouble("gap", now_s, now_s, f"Not examined from now on. {problem} Reconnecting."))
            self._stop.wait(retry_s)
            retry_s = min(retry_s * 2, _LONGEST_RETRY_S)
        self._wake.set()

    def _read_once(self) -> bool:
        """Whether the source came to its proper end."""
        has_length, offset, read_before = False, 0, self._second
        with closing(read_media(self._source, live=True, cells=self._cells)) as items:
            for item in items:
                if self._stop.is_set():
                    return True
                if isinstance(item, Opened):
                    has_length = is_file(self._source) or bool(item.claimed_s)
                    offset = 0 if has_length else max(int(time.monotonic() - self._began), self._second + 1)
                elif isinstance(item, Finished):
                    for gap in item.gaps if has_length else ():
                        self._tell(Trouble("gap", gap.start_s, gap.end_s, f"Not examined: {gap.reason}."))
                # A source with a length starts again from its beginning.
                elif isinstance(item, Picture | Sound) and item.second + offset > read_before:
                    self._is_down, self._second = False, max(self._second, item.second + offset)
                    self.items.append(item.shifted(offset))
                    self._wake.set()
        return has_length

    def _tell(self, trouble: Trouble) -> None:
        self.troubles.append(trouble)
        self._wake.set()
