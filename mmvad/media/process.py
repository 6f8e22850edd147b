"""Decode in a child process: it overlaps with inference, and a decoder that hangs or crashes costs one file."""

import atexit
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

import av
import cv2

from mmvad.errors import MediaError, MmvadError
from mmvad.media.container import check_file
from mmvad.media.decoder import Item, Request, decode
from mmvad.media.picture import Box
from mmvad.media.streams import is_file
from mmvad.media.writing import transcode

STALL_LIMIT_S = 120.0

_COPY_LIMIT_S = 1800.0
_READ_AHEAD = 16


class _Child:
    def __init__(self) -> None:
        # Not multiprocessing, which would run the caller's main script again.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        )
        self._items: queue.Queue[Any] = queue.Queue(_READ_AHEAD)
        self._reader = threading.Thread(target=self._read, args=(self.process.stdout,), daemon=True)
        self._reader.start()

    def _read(self, pipe: IO[bytes]) -> None:
        try:
            while True:
                self._items.put(pickle.load(pipe))
        except EOFError, pickle.UnpicklingError:
            self._items.put(MediaError("The decoder crashed on this file; export it again as MP4."))

    def start(self, job: Callable[[], object]) -> None:
        assert self.process.stdin
        pickle.dump(job, self.process.stdin)
        self.process.stdin.flush()

    def next(self, limit_s: float) -> Any:
        """None once the job is done."""
        try:
            item = self._items.get(timeout=limit_s)
        except queue.Empty:
            raise MediaError("The decoder hung on this file; export it again as MP4.") from None
        if isinstance(item, MediaError):
            raise item
        return item

    def stop(self) -> None:
        with self.process:
            self.process.kill()
            while self._reader.is_alive():
                while not self._items.empty():
                    self._items.get()
                self._reader.join(0.01)


_idle: queue.SimpleQueue[_Child] = queue.SimpleQueue()


def read_media(source: str, **request: bool) -> Generator[Item]:
    """`decode`, run in a child process that is kept for the next file."""
    if is_file(source) or not request.get("live"):
        check_file(source)
        source = os.path.abspath(source)  # noqa: PTH100
    yield from in_child(partial(decode, Request(source, **request)))


def write_copy(
    source: str,
    out: Path,
    start_s: float = 0,
    end_s: float = math.inf,
    blur: bool = False,
    hidden: Sequence[list[Box]] = (),
) -> None:
    """`transcode`, run in a child process."""
    job = partial(transcode, os.path.abspath(source), out.absolute(), start_s, end_s, blur, hidden)  # noqa: PTH100
    list(in_child(job, _COPY_LIMIT_S))


def in_child[Result](job: Callable[[], Iterable[Result] | None], limit_s: float | None = None) -> Generator[Result]:
    """What the job yields. `limit_s` is the longest wait for each result."""
    child = _take_idle() or _Child()
    try:
        child.start(job)
        while (result := child.next(limit_s or STALL_LIMIT_S)) is not None:
            yield result
    except BaseException:
        child.stop()
        raise
    _idle.put(child)


def _take_idle() -> _Child | None:
    try:
        while (child := _idle.get_nowait()).process.poll() is not None:
            child.stop()
    except queue.Empty:
        return None
    return child


@atexit.register
def _stop_idle() -> None:
    while child := _take_idle():
        child.stop()


def serve() -> None:
    """The child's loop: jobs in, items out, until the parent goes away."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)

    def send(item: object) -> None:
        pickle.dump(item, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()

    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        try:
            for item in pickle.load(sys.stdin.buffer)() or ():
                send(item)
            send(None)
        except MmvadError as error:
            send(MediaError(str(error)))
