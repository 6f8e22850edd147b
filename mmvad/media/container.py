"""Find media files, and open them so that an upload cannot make FFmpeg read anything else."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

import av
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from mmvad.errors import MediaError

MAX_STREAMS = 64
MAX_PIXELS = 120_000_000

# Self-contained formats only: hls, dash, concat and image2 can name other files and URLs.
_DEMUXERS = (
    "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,ivf,mxf,rm,dv,dhav,h264,hevc,obu,m4v,mpegvideo,mjpeg,yuv4mpegpipe,"
    "mp3,wav,w64,flac,aac,ac3,eac3,aiff,caf,amr,gif,apng,jpeg_pipe,png_pipe,webp_pipe,bmp_pipe,tiff_pipe"
)

# A folder's other files are all tried, so that a video with an odd suffix is not passed over in silence.
_SIDECAR_SUFFIXES = {
    ".txt", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".yaml", ".yml", ".md", ".log", ".ini", ".db", ".srt",
    ".vtt", ".ass", ".nfo", ".xmp", ".aae", ".pdf", ".html", ".xlsx", ".docx", ".safetensors", ".npz",
}  # fmt: skip


def find_media(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Replace each folder by the files under it, in name order. An empty folder stays, to be reported."""
    return [file for path in [os.fspath(one) for one in paths] for file in _files_under(path, frozenset()) or [path]]


def _files_under(path: str, parents: frozenset[str]) -> list[str]:
    try:
        names = sorted(entry.name for entry in Path(path).iterdir()) if path else []
    except OSError:
        return [path]  # A file, or a folder that cannot be listed: opening it says which.
    if (real := os.path.realpath(path)) in parents:
        return []
    return [
        file
        for name in names
        if not name.startswith(".") and Path(name).suffix.lower() not in _SIDECAR_SUFFIXES
        for file in _files_under(os.path.join(path, name), parents | {real})  # noqa: PTH118 - keeps the path as typed
    ]


def check_file(path: str) -> None:
    """Raise unless the path is a regular file with something in it."""
    try:
        status = Path(path).stat()
    except FileNotFoundError:
        raise MediaError("The file does not exist; check the path.") from None
    except (OSError, ValueError) as error:
        raise _unreadable(error) from None
    if stat.S_ISDIR(status.st_mode):
        raise MediaError("This is a folder with no media file that can be listed; give a video, sound or image file.")
    if not stat.S_ISREG(status.st_mode):
        raise MediaError("This is not a regular file; save the video to a file first.")
    if status.st_size == 0:
        raise MediaError("The file is empty (0 bytes); upload or copy it again.")


@contextmanager
def open_media(path: str, from_byte: int = 0) -> Iterator[InputContainer]:
    """With `from_byte`, the rest of the file is read as a stream."""
    check_file(path)
    try:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    except OSError as error:
        raise _unreadable(error) from None
    # Opened by descriptor, so that FFmpeg picks the format from the content and never from the name.
    with os.fdopen(descriptor, "rb") as file:
        file.seek(from_byte)
        try:
            container = av.open(
                SimpleNamespace(read=file.read) if from_byte else file,
                "r",
                container_options={"format_whitelist": _DEMUXERS, "protocol_whitelist": "none"},
                io_open=_refuse_other_files,
            )
        except av.FFmpegError, OSError:
            raise MediaError(
                "The file is not a video, sound or image in a supported format, or it is damaged or cut short; "
                "get a complete copy or export it as MP4."
            ) from None
        with container:
            if len(container.streams) > MAX_STREAMS:
                raise MediaError(f"The file has more than {MAX_STREAMS} tracks; export the ones that matter.")
            yield container


def main_video(container: InputContainer) -> VideoStream | None:
    """The first video track that can be decoded; cover art only where there is no other."""
    decodable = [stream for stream in container.streams.video if stream.cctx]
    return min(decodable, key=is_cover_art, default=None)


def ready_to_decode(stream: VideoStream) -> None:
    if stream.cctx.width * stream.cctx.height > MAX_PIXELS:
        raise MediaError(f"The picture has more than {MAX_PIXELS // 10**6} megapixels; make it smaller.")
    stream.cctx.thread_type = "AUTO"
    # For frames that grow later on.
    stream.cctx.options = {"max_pixels": str(MAX_PIXELS)}


def decoded(packets: Iterable[av.Packet]) -> Iterator[Any]:
    """The frames that can be decoded; the scan has already reported those that cannot."""
    with suppress(av.FFmpegError):
        for packet in packets:
            with suppress(av.FFmpegError):
                yield from packet.decode()


def has_more_pages(tiff: str) -> bool:
    from PIL import TiffImagePlugin

    with TiffImagePlugin.TiffImageFile(tiff) as image:
        return image.is_animated


def is_cover_art(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def _refuse_other_files(*_: object) -> NoReturn:
    raise MediaError("The file refers to other files, which are never opened; export it as one MP4.")


def _unreadable(error: Exception) -> MediaError:
    return MediaError(f"The file cannot be read ({getattr(error, 'strerror', error)}); check its path and permissions.")


def content_hash(path: str) -> str:
    check_file(path)
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise _unreadable(error) from None
